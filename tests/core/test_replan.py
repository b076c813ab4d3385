"""A replan keeps finished work, and never gives one step's "done" to another."""

import re
import shutil
import tempfile
from pathlib import Path

import pytest
from core.acting import TASK, begin, edit, finished, only, refusal, run, steps, write
from hypothesis import given, settings
from hypothesis import strategies as st
from support import contents, kinds

from waypost import InputError, Refused, Task


def replanned(task, plan, **options):
    write("plan.md", plan)
    return task.replan(**options).rows


def test_ids_stay_when_the_plan_is_renumbered_and_replies_give_both():
    task = begin(steps("1. Parse", "2. Lint", "3. Ship"), done=1)
    rows = replanned(task, steps("1. Design", "2. Parse", "3. Ship"))
    assert [row[:4] for row in rows] == [
        ("added", "4", "1", "open"),
        ("kept", "1", "2", "done"),
        ("kept", "3", "3", "open"),
        ("removed", "2", "", "open"),
    ]
    assert "1 of 3 (id 4)" in task.resume().text
    assert "a replan removed it" in only(refusal(task.done, 2), "unknown-unit").message
    task.done(4)
    assert "[x] 1. Design" in Path("plan.md").read_text()


def test_the_id_of_a_removed_step_is_never_used_again():
    task = begin(steps("1. Parse", "2. Lint"), done=2)
    replanned(task, steps("1. Parse", "3. Ship"))
    rows = replanned(task, steps("1. Parse", "2. Document", "3. Ship"))
    assert rows[1].id != "2"
    assert (finished(rows), kinds(task.check())) == (["Parse"], [])


@pytest.mark.parametrize(
    ("before", "after", "kept"),
    [
        ("Deploy to staging", "Deploy to production", False),
        ("Deploy\n  - to staging", "Deploy\n  - to production", False),
        ("Deploy\n  - 10 replicas", "Deploy\n  - 20 replicas", False),
        ("Deploy\n  - to staging", "Deploy\n  - to staging\n  - it took an hour", True),
        ("Deploy\n  1. build\n  2. copy", "Deploy\n  4. build\n  5. copy", True),
    ],
)
def test_a_finished_step_may_gain_text_but_a_rewritten_one_is_new(before, after, kept):
    task = begin(steps(before, "Ship"), done=1)
    assert bool(finished(replanned(task, steps(after, "Ship")))) == kept


def test_a_step_is_matched_by_what_it_says_now_and_not_by_what_it_once_said():
    task = begin(steps("Deploy\n  - to staging", "Ship"))
    task.block(1, "which one?")
    task.reopen(1)
    replanned(task, steps("Deploy\n  - to production", "Ship"))
    task.done(1)
    rows = replanned(task, steps("Deploy\n  - to staging", "Deploy\n  - to production", "Ship"))
    assert [row.status for row in rows] == ["open", "done", "open"]


def test_equal_steps_are_known_by_the_step_that_they_follow():
    task = begin(steps("Parse", "Commit", "Lint", "Commit"), done=2)
    rows = replanned(task, steps("Design", "Commit", "Parse", "Commit", "Lint", "Commit"))
    assert [row.status for row in rows] == ["open", "open", "done", "done", "open", "open"]


@pytest.mark.parametrize(("first", "second"), [("\n  - for a", "\n  - for b"), ("", ""), ("\n  - all", "\n  - all")])
@pytest.mark.parametrize("added", [("\n  - took 3 s", "\n  - took 3 s"), ("\n  - took 3 s", ""), ("", "\n  - slow")])
@pytest.mark.parametrize("done", [2, 4])
def test_finished_steps_that_share_a_title_may_gain_text(first, second, added, done):
    task = begin(steps("Port a", f"Test{first}", "Port b", f"Test{second}", "Ship"), done=done)
    rows = replanned(task, steps("Port a", f"Test{first}{added[0]}", "Port b", f"Test{second}{added[1]}", "Ship"))
    assert [(row.id, row.status) for row in rows] == [(str(n), "done" if n <= done else "open") for n in range(1, 6)]


def test_steps_that_share_a_title_may_gain_text_and_change_places():
    task = begin(steps("Test\n  - a", "Test\n  - b", "Ship"), done=1)
    rows = replanned(task, steps("Test\n  - b\n  - slow", "Test\n  - a\n  - fast", "Ship"))
    assert [(row.id, row.status) for row in rows] == [("2", "open"), ("1", "done"), ("3", "open")]


def test_replan_refuses_to_guess_which_of_two_steps_grew_from_a_finished_one():
    task = begin(steps("Parse", "Test", "Ship"), done=2)
    with pytest.raises(InputError, match="could be 2, 3 in the plan"):
        replanned(task, steps("Parse", "Test\n  - a", "Test\n  - b", "Ship"))


def test_replan_refuses_to_guess_between_equal_steps():
    task = begin(steps("Parse", "Commit", "Ship"), done=2)
    write("plan.md", steps("Parse", "Commit", "Commit", "Ship"))
    before = contents(TASK)
    with pytest.raises(InputError, match="could be 2, 3 in the plan"):
        task.replan()
    assert contents(TASK) == before
    assert [row.status for row in task.replan(same={"2": "3"}).rows] == ["done", "open", "done", "open"]


def headed(heading):
    return f"# Plan\n\n## {heading}\n- [ ] Deploy\n- [ ] Probe\n\n## Phase 9: Wrap up\n- [ ] Report\n"


@pytest.mark.parametrize("heading", ["Phase 2: Staging", "Phase 1: Staging and its database"])
def test_a_renumbered_or_extended_heading_keeps_its_work(heading):
    task = begin(headed("Phase 1: Staging"), done=2)
    assert finished(replanned(task, headed(heading))) == ["Deploy", "Probe"]


@pytest.mark.parametrize(("answer", "done"), [("same work", 2), ("new work", 0)])
@pytest.mark.parametrize(("old", "new"), [("Staging", "Production"), ("Python 2 hosts", "Python 3 hosts")])
def test_replan_asks_about_a_replaced_heading_and_either_answer_works(old, new, answer, done):
    task = begin(headed(old), done=2)
    with pytest.raises(InputError, match=f"{old}.*{new}") as raised:
        replanned(task, headed(new))
    run("waypost replan " + re.search(f"{answer}, add ([^;]*)", str(raised.value))[1])
    assert task.status().counts.done == done


def test_a_replan_dry_run_changes_nothing():
    task = begin(done=2)
    edit("Tag the release", "Sign the release")
    before = contents(TASK)
    assert [row.change for row in task.replan(dry_run=True).rows][-2:] == ["added", "removed"]
    assert contents(TASK) == before


def test_edits_to_task_md_and_to_the_plan_are_both_taken_in():
    task = begin()
    task.rule("Ask first.")
    edit("- Use uv, not pip.\n", "- Keep it small.\n", TASK / "task.md")
    edit("Never push to main.", "Never push.")
    assert "Rule removed: Use uv, not pip." in task.replan().changes
    task.replan()
    assert set(task.status().rules) == {"Keep it small.", "Never push.", "Ask first."}


@pytest.mark.parametrize(("given_goal", "goal"), [(None, "Ship it."), ("Mine.", "Mine.")])
def test_a_goal_added_to_the_plan_replaces_only_the_stand_in(given_goal, goal):
    task = begin("- [ ] One\n- [ ] Two\n", goal=given_goal)
    replanned(task, "Goal: Ship it.\n\n- [ ] One\n- [ ] Two\n")
    assert task.status().goal == goal


def left(task):
    seen = []
    while unit := task.next():
        seen.append(unit.data)
        task.done(unit.id)
    assert kinds(task.check()) == []
    return seen


def test_records_without_ids_are_matched_by_their_data():
    task = Task.start(["a", "b", "a", "c"], goal="Label")
    task.done("1..2")
    task.replan(["new", "c", "b", "a", "a"])
    assert left(task) == ["new", "c", "a"]


def test_a_record_whose_data_changed_is_open_again():
    write("rows.csv", "id,text\nx,one\ny,two\nz,three\n")
    task = Task.start(records="rows.csv", goal="Label", id_field="id")
    task.done("x..z")
    edit("y,two", "y,2\nw,four", "rows.csv")
    task.replan()
    assert [data["id"] for data in left(task)] == ["y", "w"]


EDITS = st.lists(
    st.tuples(
        st.sampled_from(["insert", "remove", "move", "reword", "renumber", "finish", "finish", "replan"]),
        st.integers(0, 9),
        st.integers(0, 9),
    ),
    min_size=4,
    max_size=20,
)


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(EDITS, st.booleans())
def test_after_any_edits_exactly_the_finished_steps_are_done(edits, titles_repeat):
    work, done, fresh, first = [0, 1, 2, 3], set(), iter(range(4, 99)), 1

    def save():
        titles = (f"Job {job % 2 if titles_repeat else job}\n  - about part {job}" for job in work)
        write(plan, steps(*(f"{number}. {title}" for number, title in enumerate(titles, first))))

    def accept():
        save()
        rows = [row for row in task.replan().rows if row.change != "removed"]
        assert [row.status == "done" for row in rows] == [job in done for job in work]
        for row, job in zip(rows, work, strict=True):
            assert owners.setdefault(row.id, job) == job or job not in done
            owners[row.id] = job
        return rows

    with tempfile.TemporaryDirectory() as folder:
        plan, owners = Path(folder, "plan.md"), {}
        save()
        task = Task.start(plan, folder=folder)
        for verb, one, other in edits:
            at = one % len(work)
            if verb == "insert":
                work.insert(one, next(fresh))
            elif verb == "remove" and len(work) > 2:
                del work[at]
            elif verb == "move":
                work.insert(other, work.pop(at))
            elif verb == "reword":
                work[at] = next(fresh)
            elif verb == "renumber":
                first = other + 1
            elif verb == "finish" and work[at] not in done:
                task.done(accept()[at].id, early="any order")
                done.add(work[at])
            elif verb == "replan":
                accept()
        accept()
        assert kinds(task.check()) == []


def test_a_changed_record_is_no_damage_and_keeps_its_history(waypost):
    task = Task.start([{"id": "x", "n": 1}, {"id": "y", "n": 2}], id_field="id", goal="Label", name="job")
    task.done("x", output="about one")
    task.done("y")
    for number in (5, 1):  # the result does not come back with the data, since later work may rest on the change
        task.replan([{"id": "x", "n": number}, {"id": "y", "n": 2}])
        assert [result.status for result in task.results()] == ["open", "done"]
        task.done("x", output=f"about {number}")
    shutil.rmtree(".waypost/local")
    assert kinds(task.check()) == []
    log = waypost("log").stdout
    assert "about one" in log and "finding" not in log
    assert not list(Path(".waypost").rglob("damaged"))


def test_a_safe_replan_does_not_take_a_result_from_a_changed_record():
    task = Task.start([{"id": "x", "n": 1}, {"id": "y", "n": 2}], id_field="id", goal="Label")
    task.done("x")
    task.replan([{"id": "x", "n": 1}, {"id": "y", "n": 3}], safe=True)
    with pytest.raises(Refused, match="records"):
        task.replan([{"id": "x", "n": 5}, {"id": "y", "n": 3}], safe=True)
    assert left(task) == [{"id": "y", "n": 3}]
