import shutil
from pathlib import Path

import pytest
from pipelines.making import TASK_DIR, call, finish, results, start, write
from storage.faults import WRITES, Died, Fault, calls, die, intercepted, plainly
from support import git, kinds

from waypost import Task
from waypost.errors import InputError

A, B = 'a\neach = "items.txt"', 'b\neach = "a"'


@pytest.fixture(autouse=True)
def without_real_syncs():
    with intercepted(plainly):
        yield


def test_a_live_chat_goes_through_the_phases_in_order():
    start('find\nwrites = "bugs.txt"', 'fix\neach = "bugs.txt"')
    assert "has not opened" in call("done", 1, "--phase", "fix", code=3)
    Path("bugs.txt").write_text("leak\n")
    assert "waypost done 1 --output '<the result, as JSON>' --phase fix" in call("done", "find")
    assert "already recorded" in call("done", "find")
    assert "find wrote bugs.txt" in call("resume")
    assert "complete" in call("done", 1, "--phase", "fix")


@pytest.mark.parametrize(
    ("first", "again", "code"),
    [
        ("done 1 --phase a", "done 1 --phase a", 0),
        ("done 1", "done 1", 0),
        ("done 1 --output 1", "done 1 --output 2", 3),
        ("done 1 --worker w", "done 1 --worker w", 3),
        ("done 1", "skip 1 --reason x", 3),
        ("done 1", "block 1 --reason x", 3),
    ],
)
def test_a_repeat_never_lands_on_the_next_phase(first, again, code):
    start(A, B, items="ant")
    call(*first.split())
    call(*again.split(), code=code)
    assert results("b") == {}


def test_a_repeated_range_or_a_repeat_after_next_never_lands_on_the_next_phase():
    start(A, B)
    call("done", "1..3")
    call("done", "1..3", code=3)
    assert results("b") == {}
    shutil.rmtree(".waypost")
    start(A, B, items="ant")
    call("done", 1, "--output", 7)
    call("next")
    assert "--phase b" in call("done", 1, "--output", 7, code=3)


def test_a_repeat_after_earlier_work_was_redone_never_lands_on_the_next_phase():
    task = start(A, B)
    finish(task, "a"), finish(task, "b")
    task.reopen(2, phase="a")
    for _ in range(2):
        here = task.done(2, output="new")
    assert (here.phase, here.unit.id, here.unit.data["output"]) == ("b", "2", "new")


def test_the_plain_loop_needs_no_phase():
    task, seen = start(A, B, "c"), []
    while unit := task.next():
        seen.append(unit.phase + unit.id)
        task.done(unit.id, output="same")
    assert seen == ["a1", "a2", "a3", "b1", "b2", "b3", "cc"]


def finished():
    task = start(A, B, "c")
    for phase in "abc":
        finish(task, phase)
    return task


def redone(task):
    seen = []
    while unit := task.next():
        seen.append(unit.phase + unit.id)
        task.done(unit.id, output="new", phase=unit.phase)
    assert Task.open().check().findings == ()
    return seen


def test_reopening_names_the_stale_phases_and_only_what_changed_is_redone():
    task = finished()
    assert "stale, because earlier work was reopened: phase b" in call("reopen", 2, "--phase", "a")
    assert redone(task) == ["a2", "b2", "cc"]


def test_a_unit_that_a_repair_reopens_makes_later_phases_stale_too():
    task, path = finished(), TASK_DIR / "phases/a/output.jsonl"
    path.write_text(path.read_text().replace('{"id":"2"', "garbage"))
    assert redone(task) == ["a2", "b2", "cc"]


def test_replan_takes_new_prompts_and_phases_and_keeps_the_work():
    task = start(A, "b")
    finish(task, "a")
    write(A, "b", "c")
    Path("job.toml").write_text(Path("job.toml").read_text().replace("Do b.", "Think again."))
    assert kinds(task.status()) == ["plan-changed"]
    assert task.replan().changes == ["Phase b has new instructions.", "Phase c was added."]
    assert "Do b." not in task.resume().text
    assert redone(task) == ["bb", "cc"]


def test_replan_refuses_to_move_a_phase_that_has_opened():
    task = start(A, "b")
    write("b", A)
    with pytest.raises(InputError, match="has opened"):
        task.replan()
    assert task.next().phase == "a"


@pytest.mark.parametrize("short", [False, True])
@pytest.mark.parametrize("stale", [False, True])
def test_a_kill_at_any_write_of_opening_a_phase_loses_nothing(stale, short):
    task = finished() if stale else start(A, B, "c", items="ant")
    if stale:
        task.reopen(1, phase="a")
    shutil.copytree(".waypost", "../saved")

    def afresh():
        shutil.rmtree(".waypost")
        shutil.copytree("../saved", ".waypost")
        return lambda: Task.open().done(1, output="new", phase="a")

    for at, name in enumerate(calls(afresh())):
        if short and name not in WRITES:
            continue
        action = afresh()
        with pytest.raises(Died), intercepted(Fault(at, die, short=short, lasting=True)):
            action()
        assert redone(Task.open()) in (["a1", "b1", "cc"], ["b1", "cc"]), at


@pytest.mark.parametrize("lost", ["b", "c"])
def test_a_lost_phase_line_loses_no_work(lost):
    task, path = start(A, B, 'c\neach = "b"'), TASK_DIR / "journal.jsonl"
    finish(task, "a"), finish(task, "b")
    task.done(1, phase="c")
    lines = path.read_text().splitlines(keepends=True)
    path.write_text("".join(line for line in lines if f'"phase":"{lost}","digest"' not in line))
    assert len(path.read_text().splitlines()) == len(lines) - 1
    assert Task.open().status().state == "waiting"
    assert redone(Task.open()) == ["c2", "c3"]


@pytest.mark.parametrize("harm", [Path.unlink, lambda path: path.write_bytes(path.read_bytes()[:-9])])
@pytest.mark.parametrize("phase", ["b", "c"])
def test_damaged_units_of_a_later_phase_stop_the_work_until_replan(phase, harm):
    task = finished()
    harm(TASK_DIR / "phases" / phase / "units.jsonl")
    assert task.status().state == "waiting"
    assert "waypost replan" in call("next", code=3)
    task.replan()
    assert redone(task) == []


def test_a_lost_output_of_a_later_phase_is_done_again():
    task = finished()
    (TASK_DIR / "phases/b/output.jsonl").unlink()
    assert task.status().state != "complete"
    assert redone(task) == ["b1", "b2", "b3", "cc"]


@pytest.mark.parametrize("theirs", ["x y z", "x q z"])
def test_a_merge_of_branches_that_both_opened_a_phase_keeps_the_work_of_both(theirs):
    task = start("a", 'b\neach = "../bugs.txt"')
    task.done("a")  # its input is missing, so the next phase stays shut
    git("init", "-b", "main"), git("add", "."), git("commit", "-m", "start")
    for branch, bugs, id in (("theirs", theirs, 3), ("ours", "x y z", 1)):
        git("checkout", "-b", branch, "main")
        Path("../bugs.txt").write_text(bugs.replace(" ", "\n"))
        Task.open().done(id, early="split", phase="b")
        git("add", "."), git("commit", "-m", branch)
    git("merge", "theirs", "-m", "merge")
    if theirs != "x y z":
        assert "conflict" in call("next", code=3)
        Task.open().replan()
    assert [unit.data for unit in finish(Task.open(), "b")] == ["y"]
    assert Task.open().check().findings == ()
