"""Outdated results, reopening and skipping many units at once, and whose unit is whose."""

import json
import re
import shutil
from pathlib import Path

import pytest
from pipelines.making import TASK_DIR, call, finish, results, start, write
from storage.faults import WRITES, Died, Fault, calls, die, intercepted, plainly
from support import PLAN, kinds

from waypost import Task
from waypost.api.worker import WorkerStore
from waypost.core import bulk
from waypost.errors import Refused
from waypost.frameworks.tools import Tools

A, B = 'a\neach = "items.txt"', 'b\neach = "a"'


@pytest.fixture(autouse=True)
def without_real_syncs():
    with intercepted(plainly):
        yield


def edit(old, new):
    Path("job.toml").write_text(Path("job.toml").read_text().replace(old, new))


def statuses(phase="a"):
    return [json.loads(line)["status"] for line in call("export", "--phase", phase).splitlines()]


def test_only_the_results_of_the_old_prompt_are_counted_and_reopened():
    task = start(A, B, items="ant bee cat dog")
    task.done(1, output=1), task.skip(2, "no need")
    edit("Do a.", "Do a, with care.")
    for dry_run in (True, False):
        assert "1 result of phase a is outdated" in task.replan(dry_run=dry_run).changes[-1]
    finish(task, "a"), finish(task, "b")
    assert "Reopened 1 outdated record of phase a." in call("reopen", "--outdated")
    assert (statuses(), task.status().stale) == (["open", "skipped", "done", "done"], ("b",))
    task.done(1, output=1, phase="a")
    assert (task.replan().changes, task.status().state) == ([], "complete")
    assert "Reopened 0" in call("reopen", "--outdated")


def test_a_prompt_that_is_put_back_makes_its_results_current_again():
    task = start(A)
    finish(task, "a")
    edit("Do a.", "Oops."), task.replan(), edit("Oops.", "Do a.")
    assert task.replan().changes == ["Phase a has new instructions."]


def test_a_tightened_schema_shows_which_results_are_invalid():
    task = start(A + '\nschema = { type = "integer" }')
    for n in (1, 2, 3):
        task.done(n, output=n)
    edit('"integer"', '"integer", maximum = 2')
    assert re.search("3 results are outdated.* 1 result is no longer valid", call("replan"))
    (finding,) = task.check(verify=True).findings
    assert (finding.kind, finding.command) == ("schema-failed", "waypost reopen --invalid")
    assert "greater than the maximum" in call("reopen", "--invalid")
    assert (statuses(), kinds(task.check(verify=True))) == (["done", "done", "open"], [])


def test_a_unit_that_a_worker_had_during_the_replan_is_outdated():
    task = start(A)
    with WorkerStore(task, "a", reviewed=False) as store:
        (unit,) = store.take(len, set()).units
        edit("Do a.", "Think."), task.replan()
        store.renew_leases()
        assert "still alive" in task.reopen(unit.id).news
        store.submit(unit, "", 1)
    task.done(task.next("w").id, output=2, worker="w")
    call("reopen", "--outdated")
    assert statuses() == ["open", "done", "open"]


def as_the_first_release_stored_it(*times):
    """Take `made_with` out of the lines, and give the journal's statements and then the lines these hours."""
    hours = iter(times)
    for path in (TASK_DIR / "journal.jsonl", TASK_DIR / "phases/a/output.jsonl"):
        text = re.sub(r',"made_with":"\w+"', "", path.read_text())
        path.write_text(re.sub(r'"at":"[^"]+"', lambda _: f'"at":"2020-01-01T0{next(hours)}:00:00.000Z"', text))


@pytest.mark.parametrize("review", [False, True])
def test_a_result_that_names_no_prompt_has_the_one_of_its_time(review):
    task = start(A, review=review)
    task.done(1, output=1), edit("Do a.", "Think."), task.replan(), task.done(2, output=2)
    as_the_first_release_stored_it(1, 3, 2, 4)
    if review:
        task.approve(1), task.approve(2)
    assert "1 result is outdated" in call("replan")
    edit("Think.", "Think twice.")
    assert "2 results are outdated" in call("replan")


def test_a_range_and_all_reopen_units_of_every_status_and_clear_their_boxes():
    Path("plan.md").write_text(PLAN)
    task = Task.start("plan.md")
    task.done("1..4"), task.skip(5, "no need"), task.block(6, "no key")
    assert "Reopened 3 steps." in task.reopen("3..5", "again").news
    assert (Path("plan.md").read_text().count("[x]"), task.next().id) == (2, "3")
    assert "backwards" in call("reopen", "2..1", code=2)
    assert "Reopened 3 steps." in call("reopen", "--all")
    assert (Path("plan.md").read_text(), task.check().counts.open, task.check().findings) == (PLAN, 7, ())


@pytest.mark.parametrize("words", ["reopen", "reopen 1 --all", "reopen --all --blocked", "skip 1", "skip 1 --blocked"])
def test_a_call_that_does_not_say_which_units_changes_nothing(words):
    start(A)
    call(*words.split(), code=2)
    assert results("a") == {}


def test_skipping_the_blocked_records_opens_the_next_phase():
    task = start(A, B)
    task.block(1, "unreadable"), task.done(2, output=2), task.block(3, "too long")
    assert "Skipped 2 blocked records of phase a." in call("skip", "--blocked")
    assert results("a")["3"]["reason"] == "It was blocked: too long"
    assert [unit.id for unit in finish(task, "b")] == ["2"]


def test_skipping_the_blocked_records_does_not_escape_a_review():
    task = start(A, review=True)
    task.block(1, "unreadable")
    assert "in review" in call("skip", "--blocked")
    assert task.approve(1).counts.skipped == 1


@pytest.mark.slow
@pytest.mark.parametrize("short", [False, True])
def test_after_a_kill_at_any_write_the_same_command_reopens_the_rest(short, monkeypatch):
    monkeypatch.setattr(bulk, "_PER_SYNC", 2)
    task = start(A, B)
    finish(task, "a"), finish(task, "b")
    shutil.copytree(".waypost", "../saved")

    def afresh():
        shutil.rmtree(".waypost")
        shutil.copytree("../saved", ".waypost")
        return lambda: Task.open().reopen("1..3", phase="a")

    for at, name in enumerate(calls(afresh())):
        if short and name not in WRITES:
            continue
        reopen = afresh()
        with pytest.raises(Died), intercepted(Fault(at, die, short=short)):
            reopen()
        assert Task.open().status().counts == Task.open().check().counts
        reopen()
        after = Task.open().check()
        assert (after.phase, after.counts.open, after.stale, after.findings) == ("a", 3, ("b",), ())


@pytest.mark.parametrize("verb", ["skip", "block"])
def test_a_worker_cannot_skip_or_block_the_unit_of_another(verb):
    task = start(A)
    task.next("ann"), task.next("bob")
    refusal = call(verb, 1, "--reason", "no", "--worker", "bob", code=3)
    assert "worker ann has it now" in refusal
    assert "The next record is 2 of 3" in refusal
    with pytest.raises(Refused):
        getattr(task, verb)(1, "no", worker="bob")
    call(verb, 2, "--reason", "no", "--worker", "bob")
    assert {id: line["worker"] for id, line in results("a").items()} == {"2": "bob"}


def test_a_framework_tool_takes_a_phase():
    task = start(A, B, items="ant")
    tools = {tool.__name__: tool for tool in Tools(task, "w").all}
    tools["done"](id=1, output=1)
    assert "phase" in tools["skip"].__signature__.parameters
    tools["skip"](id=1, reason="no need", phase="b")
    assert statuses("b") == ["skipped"]


@pytest.mark.parametrize("what", ["1", "1..2", "--all"])
def test_reopen_frees_the_unit_of_a_dead_worker(what):
    task = start(A, items="ant bee")
    task.next("dead")
    assert "back from worker dead" in call("reopen", what)
    taken = task.hand_out("new")
    assert (taken.unit.id, kinds(taken)) == ("1", ["interrupted"])


def test_a_replan_says_when_finished_records_leave_the_export():
    task = Task.start(["a", "b"], goal="Sort")
    task.done("1..2")
    with pytest.warns(RuntimeWarning):
        (change,) = task.replan(["c"]).changes
    assert "lacks 2 finished records" in change


def test_a_replan_that_adds_a_phase_to_finished_work_says_to_go_on():
    finish(start(A), "a")
    write(A, B)
    told = call("replan")
    assert ("another worker" in told, told.endswith("To go on, run: waypost next\n")) == (False, True)


def test_a_step_in_review_is_reopened_when_earlier_work_is_redone():
    task = start(A, "b", items="ant", review=True)
    task.done(1, output=1), task.approve(1)
    task.done(task.next().id, summary="Summed up.", phase="b")
    assert statuses("b") == ["review"]
    task.reopen(1, phase="a"), task.done(1, output=2, phase="a"), task.approve(1, phase="a")
    assert task.next().phase == "b"
