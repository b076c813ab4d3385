"""`Task.guard` on any message loop."""

import copy
from types import SimpleNamespace

import clerk
import pytest

from waypost import Task

ASKED = {"role": "user", "content": "Go."}
CHAT_CALL = {"role": "assistant", "content": None, "tool_calls": [{"id": "a"}, {"id": "b"}]}
CHAT_A, CHAT_B = ({"role": "tool", "tool_call_id": id, "content": "ok"} for id in "ab")
USE = {"role": "assistant", "content": [{"type": "text", "text": "On it."}, {"type": "tool_use", "id": "a"}]}
RESULT = {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a", "content": "ok"}]}
THOUGHT = {"type": "reasoning", "summary": []}
CALL_A, CALL_B = ({"type": "function_call", "call_id": id} for id in "ab")
OUT_A, OUT_B = ({"type": "function_call_output", "call_id": id, "output": "ok"} for id in "ab")


def test_guard_changes_nothing_while_nothing_is_lost(job):
    messages = job.task.guard([ASKED])
    job.task.done("1")
    messages += [CHAT_CALL, CHAT_A, CHAT_B]
    assert job.task.guard(messages) is messages
    assert (job.journalled("resume"), job.journalled("compacted")) == (1, 0)


def test_a_loss_is_journalled_and_the_brief_appended_to_a_copy(job):
    job.task.guard([ASKED])
    messages = [ASKED, CHAT_CALL, CHAT_A, CHAT_B]
    before = copy.deepcopy(messages)
    *kept, added = job.task.guard(messages)
    assert kept == messages == before
    assert clerk.RULE in added["content"]
    assert job.journalled("compacted") == 1


@pytest.mark.parametrize(
    "garble",
    [
        lambda brief: f"Summary: waypost's brief said: {clerk.GOAL} {clerk.RULE}",
        lambda brief: f"Summary of what was said:\n{brief}",
        lambda brief: brief[: brief.index("-zq")],
        lambda brief: brief.replace("-zq", "-qz"),
    ],
)
def test_guard_does_not_take_a_summary_or_a_cut_brief_for_the_brief(job, garble):
    brief = job.task.guard([])[0]["content"]
    assert len(job.task.guard([{"role": "user", "content": garble(brief)}])) == 2


@pytest.mark.parametrize(
    "wrap",
    [
        lambda text: {"role": "system", "content": text},
        lambda text: {"role": "user", "content": [{"type": "image"}, {"type": "text", "text": text}]},
        lambda text: {
            "role": "user",
            "content": [{"type": "tool_result", "content": [{"type": "text", "text": text}]}],
        },
        lambda text: {"type": "function_call_output", "output": text},
        lambda text: SimpleNamespace(role="user", content=[SimpleNamespace(type="text", text=text.strip())]),
    ],
)
def test_the_brief_is_found_in_every_layout(job, wrap):
    messages = [ASKED, wrap(job.task.resume().text)]
    assert job.task.guard(messages) is messages


def test_a_new_or_retired_rule_makes_the_old_brief_out_of_date(job):
    messages = job.task.guard([])
    id = job.task.rule("Be brief.")
    (with_rule,) = job.task.guard(messages)[1:]
    assert "Be brief." in with_rule["content"]
    job.task.retire(id)
    assert "Be brief." not in job.task.guard([with_rule])[1]["content"]
    assert (job.journalled("task-changed"), job.journalled("compacted")) == (2, 0)


def test_a_layer_larger_than_the_brief_is_given_whole_and_once():
    rules = [f"Rule {number}: " + "長" * 100 for number in range(60)]
    task = Task.start(["a"], goal="A goal.\n" * 400, rules=rules)
    messages = task.guard([])
    assert all(rule in messages[0]["content"] for rule in rules)
    assert task.guard(messages) is messages


@pytest.mark.parametrize(
    ("messages", "place"),
    [
        ([ASKED, CHAT_CALL], 1),
        ([ASKED, CHAT_CALL, CHAT_A], 1),
        ([ASKED, CHAT_CALL, CHAT_A, CHAT_B], 4),
        ([ASKED, USE], 1),
        ([ASKED, USE, RESULT], 3),
        ([ASKED, USE, RESULT, CHAT_CALL | {"tool_calls": [{"id": "c"}]}], 3),
        ([ASKED, THOUGHT, CALL_A, CALL_B, OUT_B], 1),
        ([ASKED, THOUGHT, CALL_A, CALL_B, OUT_A, OUT_B], 6),
    ],
)
def test_a_tool_call_is_never_parted_from_its_result(job, messages, place):
    guarded = job.task.guard(messages)
    assert guarded.pop(place)["content"].startswith("# waypost brief")
    assert guarded == messages


@pytest.mark.parametrize("guarded", [True, False])
def test_a_plain_loop_with_a_small_window_needs_the_guard(job, guarded):
    messages = [{"role": "user", "content": clerk.ASK}]
    while unit := job.task.next():
        messages = [*messages[-6:], {"role": "user", "content": f"Label item{unit.id}"}]
        messages = job.task.guard(messages) if guarded else messages
        label = f"item{unit.id}" + "-zq" * any(clerk.RULE in message["content"] for message in messages)
        job.task.done(unit.id, output=label)
        messages.append({"role": "assistant", "content": label})
    assert (job.saved == clerk.WANTED) == guarded


def test_a_hook_that_does_not_keep_the_brief_gets_it_each_time_and_no_loss_is_reported(job):
    job.task.resume()
    job.task.next()
    journal = (job.folder / "journal.jsonl").read_bytes()
    for _ in range(5):
        brief = job.task.guard([ASKED, CALL_A, OUT_A], kept=False)[-1]["content"]
        assert clerk.RULE in brief
        assert not any(kind in brief for kind in ("compacted", "stalled", "interrupted"))
    assert (job.folder / "journal.jsonl").read_bytes() == journal


def test_two_workers_whose_briefs_are_not_kept_are_told_different_units(job):
    for worker, number in (("a", 1), ("b", 2), ("a", 1)):
        assert f"The next record is {number} of" in job.task.guard([], worker=worker, kept=False)[0]["content"]


def test_a_brief_for_a_new_rule_is_no_loss():
    task = Task.start(goal="Ship", steps=["Build", "Test"], name="ruled")
    messages = task.guard([{"role": "user", "content": "Go"}])
    for number in range(4):
        task.rule(f"Never touch file {number}.")
        messages = task.guard(messages)
    assert "Never touch file 3." in str(messages)
    assert "stalled" not in str(messages)
