import pickle
import shutil
import subprocess
import sys
from collections import deque
from pathlib import Path

import pytest
from support import PLAN, kinds

import waypost
from waypost import InputError, Refused, Task, Waiting, WaypostError
from waypost.conversation import saved_messages
from waypost.conversation.conversation import Message


def test_the_export_list_is_short_and_typed():
    names = "Brief Finding InputError Position RateLimited Refused Task Unit Waiting WaypostError __version__"
    assert " ".join(waypost.__all__) == names
    assert all(hasattr(waypost, name) for name in waypost.__all__)
    assert Path(waypost.__file__).with_name("py.typed").exists()


def test_importing_has_no_side_effects(project):
    script = "import os; before = dict(os.environ); import waypost, waypost.cli; assert os.environ == before"
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True)
    assert ran.stdout + ran.stderr == b""
    assert sorted(path.name for path in project.parent.rglob("*")) == ["home", "project"]


@pytest.mark.parametrize("kind", [list, tuple, iter, deque, lambda words: (word for word in words)])
def test_any_iterable_can_be_worked_through(kind):
    task, seen = Task.start(kind(["a", "", "c"]), goal="Shout each."), []
    while unit := task.next():
        seen.append(unit.data)
        task.done(unit.id, output=unit.data.upper())
    assert seen == ["a", "", "c"]
    assert "complete" in task.resume().text


def test_a_plan_or_records_can_be_a_path(project):
    (project / "plan.md").write_text(PLAN)
    (project / "rows.csv").write_text("id,name\n007,Bond\n")
    assert Task.start(project / "plan.md").next().title == "Write the grammar"
    assert Task.start(records=project / "rows.csv", goal="G", id_field="id").next().id == "007"


def test_a_script_can_simply_be_run_again():
    def start(records):
        return Task.start(records, name="job", goal="G", exist_ok=True)

    start(iter([1, 2])).done(1)
    assert start(iter([1, 2])).next().id == "2"
    with pytest.raises(InputError, match="other input"):
        start([1, 2, 3])
    with pytest.raises(InputError, match="already exists"):
        Task.start([1, 2], name="job", goal="G")


def test_a_task_can_live_in_any_folder(project, tmp_path):
    Task.start([1, 2], goal="G", folder=tmp_path / "not/made/yet").done(1)
    assert Task.open(folder=tmp_path / "not/made/yet").next().id == "2"
    assert not list(project.iterdir())


def test_an_iterable_that_fails_leaves_no_task():
    with pytest.raises(ZeroDivisionError):
        Task.start((1 / n for n in (1, 0)), goal="G")
    with pytest.raises(InputError, match="no task"):
        Task.open()


def test_a_refusal_is_typed_carries_the_brief_and_pickles():
    with pytest.raises(Refused) as raised:
        Task.start([1, 2], goal="Count.").done(2)
    copy = pickle.loads(pickle.dumps(raised.value))
    assert isinstance(copy, WaypostError)
    assert (type(copy), copy.brief, kinds(copy)) == (Refused, raised.value.brief, ["skipped-ahead"])
    assert str(copy) == copy.brief.text
    assert "The next record is 1" in str(copy)


def test_waiting_raises_and_is_never_taken_for_complete():
    task = Task.start([1], goal="G")
    task.block(1, "no key")
    with pytest.raises(Waiting, match="no key") as raised:
        task.next()
    assert type(pickle.loads(pickle.dumps(raised.value))) is Waiting


@pytest.mark.parametrize("output", [object(), float("nan"), "\ud800"], ids=["object", "nan", "surrogate"])
def test_an_output_that_is_not_json_is_the_callers_error(output):
    task = Task.start([1], goal="G")
    with pytest.raises(InputError):
        task.done(1, output=output)
    assert task.next().id == "1"


class Frame:
    columns = ("text", "label")

    def __iter__(self):
        return iter(self.columns)


@pytest.mark.parametrize(("records", "advice"), [(Frame(), "its rows"), ({"a", "b"}, "sorted"), (5, "Pass a list")])
def test_records_that_would_be_misread_are_refused(records, advice):
    with pytest.raises(InputError, match=advice):
        Task.start(records, goal="Label.")


@pytest.mark.parametrize(
    ("mistake", "advice"),
    [
        (lambda task: task.done(task.next()), "Pass unit.id"),
        (lambda task: task.skip(task.next(), "No."), "Pass unit.id"),
        (lambda task: task.next("ann", lease="5m"), "number of seconds"),
        (lambda task: task.done(1, worker="ann", lease=float("nan")), "number of seconds"),
        (lambda task: task.guard("hello"), "Pass the list"),
        (lambda task: Task("job"), "Task.open"),
        (lambda task: Task.start("ab", name="job", goal="Label."), "Check the path"),
        (lambda task: Task.start(["a", "b"], name="job", goal="Label."), "exist_ok=True"),
        (lambda task: Path("r.csv").write_text("a,b\n1,2\n") and Task.start("r.csv"), "records="),
    ],
)
def test_a_common_mistake_gets_advice_and_records_nothing(mistake, advice):
    task = Task.start(["a", "b"], name="job", goal="Label.")
    with pytest.raises(InputError, match=advice):
        mistake(task)
    assert task.status().counts.open == 2


def test_a_second_run_does_not_drop_a_new_rule_or_goal_in_silence():
    def run(goal="Label.", rules=("Be brief.",)):
        return Task.start(["a"], name="job", goal=goal, rules=rules, exist_ok=True)

    task = run()
    with pytest.raises(InputError, match="no rule 'Never guess"):
        run(rules=["Be brief.", "Never guess."])
    with pytest.raises(InputError, match="another goal"):
        run(goal="Translate.")
    task.retire(task.rule("Never guess."))
    Path(".waypost/tasks/job/task.md").write_text("## Goal\nSort.\n## Rules\n")
    task.replan()
    here = run(rules=["Be brief.", "Never guess."]).status()
    assert (here.goal, here.rules) == ("Sort.", ())


def test_a_step_keeps_its_files_and_its_check_in_a_task_with_a_schema():
    Path("plan.md").write_text("# Job\n\n1. Write it\n   Writes: `out.txt`\n   Verify: `exit 1`\n2. Read it\n")
    task = Task.start("plan.md", schema={"type": "string"})
    task.add("One more")  # which writes the units again
    with pytest.raises(Refused, match=r"out\.txt is missing"):
        task.done(1, output="text")
    Path("out.txt").write_text("text")
    with pytest.raises(Refused, match="has not been approved to run"):
        task.done(1, output="text")


def test_a_task_of_records_is_not_taken_for_one_of_steps_with_the_same_name():
    Task.start(["a"], name="job", goal="G").done(1)
    with pytest.raises(InputError, match="other input"):
        Task.start(steps=["Dig"], name="job", goal="G", exist_ok=True)


def test_a_new_task_is_not_given_the_messages_of_a_deleted_one_with_its_name():
    Task.start(steps=["Dig"], name="job", goal="Plant a tree")
    said = Message(1, "Use the red spade, and dig by the fence.", "", False, False)
    saved_messages.save(".waypost/local/tasks/job/messages", saved_messages.Saved("chat", [said]))
    assert "red spade" in Task.open().brief().text
    shutil.rmtree(".waypost/tasks/job")
    assert "red spade" not in Task.start(steps=["Mix"], name="job", goal="Bake a cake").brief().text
