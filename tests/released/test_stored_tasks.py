"""Whatever a release stored opens whole, and work on it can go on."""

import json
from pathlib import Path

import pytest
from released import stored
from support import contents

from waypost import Task

FIXTURES = sorted(Path(__file__).parent.glob("*/tasks/*.json"))
# waypost's own sentences may be reworded. In the log they were stored, so there they may not.
WORDING = ("message", "earlier")


@pytest.fixture(params=FIXTURES, ids=lambda path: f"{path.parent.parent.name}-{path.stem}")
def release(request):
    return json.loads(request.param.read_text(encoding="ascii"))


@pytest.fixture(params=["as left", "cloned"])
def unpacked(request, release, project):
    stored.unpack(release["files"], project)
    if request.param == "cloned":
        stored.remove_ignored(release["task"])
    return {"task": release["task"], "answers": release["answers"][request.param]}


def under_released_keys(now, then, free=()):
    """`now`, less the keys that have been added since, and with the released wording under the keys in `free`."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {
            key: was if key in free and type(now[key]) is type(was) else under_released_keys(now[key], was, free)
            for key, was in then.items()
            if key in now
        }
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return [under_released_keys(*pair, free) for pair in zip(now, then, strict=True)]
    return now


def test_a_stored_task_gives_the_answers_that_its_release_gave(unpacked, project):
    before = contents(project / ".waypost" / "tasks")
    for words, then in unpacked["answers"]:
        assert under_released_keys(stored.ask(words), then, () if words[0] == "log" else WORDING) == then, words
    assert contents(project / ".waypost" / "tasks") == before


def test_a_stored_task_can_be_finished_and_keeps_its_results(unpacked, waypost):
    name = unpacked["task"]
    status = next(answer["json"] for words, answer in unpacked["answers"] if words[0] == "status" and name in words)
    brief = waypost("resume", "--task", name).stdout
    for needed in (status["goal"], *status["rules"]):
        assert needed in brief
    waypost("trust", "--task", name)

    task = Task.open(name)
    exports = [(words, answer["json"]) for words, answer in unpacked["answers"] if words[0] == "export"]
    for words, rows in exports:
        for row in rows:
            if row["status"] == "blocked":
                task.reopen(row["id"], phase=words[words.index("--phase") + 1])
    # A worker's lease may still stand, so the work goes on under that worker's name.
    while (here := task.hand_out("w1")).state != "complete":
        if here.unit:
            task.done(here.unit.id, output={"letters": 3}, phase=here.phase, worker="w1")
        else:
            task.approve(here.awaited.id)

    assert [finding for finding in task.check(verify=True).findings if finding.remains] == []
    for words, rows in exports:
        for now, then in zip(stored.ask(words)["json"], rows, strict=True):
            assert now["status"] in ("done", "skipped")
            if then["status"] in ("done", "skipped"):
                assert under_released_keys(now, then) == then


def unpack(kind, project):
    path = Path(__file__).parent / "c414e6d" / "tasks" / f"{kind}.json"
    stored.unpack(json.loads(path.read_text(encoding="ascii"))["files"], project)


def test_a_stored_hold_still_gets_its_conversation_the_brief(project, waypost):
    unpack("plan", project)
    payload = {"session_id": stored.CONVERSATION, "cwd": str(project), "source": "compact"}
    said = waypost("hook", "claude", "SessionStart", input=json.dumps(payload)).stdout
    for needed in ("Port the receipts", "Log no addresses.", "Retry three times", "Refunds are ported"):
        assert needed in said


def test_approving_a_stored_pending_skip_skips_the_step(project):
    unpack("pending_skip", project)
    counts = Task.open().approve(1).counts
    assert (counts.done, counts.skipped) == (0, 1)


def test_a_stored_script_can_be_run_again(project):
    unpack("records_from_an_iterable", project)
    task = Task.start(({"n": n} for n in range(40)), name="squares", goal="Square each number.", exist_ok=True)
    assert task.next().data == {"n": 25}
