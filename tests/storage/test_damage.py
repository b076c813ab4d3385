"""Each file of a task deleted, emptied, cut short or garbled."""

import json
import random
import shutil

import pytest
from storage import jobs
from storage.jobs import JOURNAL, LOCAL, OUTPUT, PROGRESS, RULE, TASK, UNITS
from support import contents, read_lines

from waypost import Task
from waypost.cli import main
from waypost.errors import WaypostError


def overwritten(data, filler):
    third = len(data) // 3
    return data[:third] + filler(third) + data[2 * third :]


HARMS = {
    "deleted": lambda data: None,
    "emptied": lambda data: b"",
    "halved": lambda data: data[: len(data) // 2],
    "first line only": lambda data: data.partition(b"\n")[0][: len(data) - 2] + b"\n",
    "zeroed": lambda data: overwritten(data, bytes),
    "garbled": lambda data: overwritten(data, random.Random(1).randbytes),
    "other JSON": lambda data: b'{"format":1,"memory":7,"held":[[99]]}\n',
}
every_harm = pytest.mark.parametrize("harm", HARMS.values(), ids=HARMS)


def hurt(path, harm):
    data = harm(path.read_bytes())
    path.unlink() if data is None else path.write_bytes(data)


def underway(make):
    task = make(4)
    task.rule(RULE)
    task.decide("Use tabs.", "The others do.")
    task.next("ann")
    return task


@every_harm
@pytest.mark.parametrize("local", ["kept", "lost"])
@pytest.mark.parametrize("make", [jobs.steps, jobs.records])
@pytest.mark.parametrize("path", [OUTPUT, UNITS, JOURNAL, PROGRESS, TASK / "task.md"], ids=lambda path: path.name)
def test_damage_is_found_and_never_reads_as_new_or_complete(path, make, local, harm):
    rules = underway(make).status().rules
    hurt(path, harm)
    if local == "lost":
        shutil.rmtree(LOCAL)
    before = contents(".")
    here = Task.open().check()
    assert contents(".") == before
    assert here.state != "complete" and any(finding.remains for finding in here.findings)
    with pytest.raises(WaypostError, match="already exists"):
        make()
    brief = Task.open().resume()
    assert brief.findings and set(rules) <= set(brief.position.rules)
    if path.name != "task.md":  # where it can still be read, it is an edit, and for the user to accept
        jobs.clear()
    done = jobs.statuses().count("d")
    assert done < 4 if path == OUTPUT else done == 4


@every_harm
@pytest.mark.parametrize("name", ["main.index", "main.leases", "memory.json", "baseline.json", "lock"])
def test_a_damaged_cache_is_only_a_cache(name, harm):
    underway(jobs.steps)
    before = jobs.state()
    hurt(LOCAL / "tasks/job" / name, harm)
    assert (jobs.state(), jobs.found()) == (before, [])
    assert Task.open().done(5, worker="ann").unit.id == "6"


@pytest.mark.parametrize("name", ["main.index", "main.leases", "memory.json", "baseline.json"])
def test_one_changed_byte_anywhere_in_a_cache_changes_no_answer(name):
    underway(jobs.records)
    path, before = LOCAL / "tasks/job" / name, (jobs.state(), Task.open().status("ann"))
    data = path.read_bytes()
    for at in range(0, len(data), 3):
        path.write_bytes(data[:at] + bytes([data[at] ^ 3]) + data[at + 1 :])
        assert (jobs.state(), Task.open().status("ann")) == before, at


@every_harm
def test_a_damaged_hold_is_no_hold(harm, monkeypatch):
    jobs.records(1)
    monkeypatch.setenv("WAYPOST_CONVERSATION", "one")
    assert main(["next"]) == 0
    hurt(next(LOCAL.glob("holds/*")), harm)
    assert main(["done", "2"]) == 0


@pytest.mark.parametrize("witnesses", ["kept", "lost"])
def test_one_changed_byte_in_a_rule_never_drops_it_silently(witnesses):
    task = jobs.records(1)
    task.note("A note.")
    task.rule(RULE)
    data = JOURNAL.read_bytes()
    files = contents(".waypost")
    for at in range(data.index(b'{"event":"rule"') - 1, len(data), 2):
        for path, content in files.items():
            path.write_bytes(content)
        JOURNAL.write_bytes(data[:at] + b"~" + data[at + 1 :])
        if witnesses == "lost":
            PROGRESS.unlink()
            (LOCAL / "tasks/job/memory.json").unlink()
        rules = Task.open().resume().position.rules
        assert RULE in rules or (witnesses == "lost" and "may have held a rule" in rules[-1]), at


def test_a_rule_that_was_given_again_survives_the_loss_of_that_line():
    task = jobs.records()
    task.retire(task.rule(RULE))
    task.rule(RULE)
    jobs.drop(JOURNAL, 4)
    assert jobs.clear() == ["gap"]
    assert RULE in task.status().rules


def test_a_retired_rule_is_not_brought_back_by_a_repair():
    task = jobs.records()
    task.retire(task.rule(RULE))
    JOURNAL.write_bytes(b"")
    assert jobs.clear() == ["gap"]
    assert task.status().rules == ("Be brief.",)


def test_a_journal_that_lost_its_first_line_gets_it_back_despite_a_replan():
    jobs.steps(2).replan()
    jobs.drop(JOURNAL, 1)
    assert jobs.clear() == ["gap"]
    assert read_lines(JOURNAL)[0]["format"] == 1


@pytest.mark.parametrize("value", [None, 7, "x", ["x"], [[7]], {"x": 7}])
def test_no_value_in_the_start_line_gives_a_traceback(value):
    jobs.steps(2)
    start, files = read_lines(JOURNAL)[0], contents(".")
    (phase,) = start["phases"]
    changed = [start | {key: value} for key in [*start, "staged", "removed"]]
    for entry in changed + [start | {"phases": [phase | {key: value}]} for key in phase]:
        for path, content in files.items():
            path.write_bytes(content)
        JOURNAL.write_text(json.dumps(entry) + "\n")
        assert main(["resume"]) in (0, 2, 3), entry


def test_a_task_with_neither_journal_nor_task_file_says_how_to_restore_it(capsys):
    jobs.steps(2)
    shutil.rmtree(LOCAL)
    JOURNAL.unlink()
    (TASK / "task.md").unlink()
    assert main(["resume"]) == 2
    assert "Restore .waypost/tasks/job" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("make", "field"), [(jobs.steps, b'"title":"'), (jobs.steps, b'"id":"'), (jobs.records, b'"digest":"')]
)
def test_a_replan_from_an_unchanged_source_restores_a_garbled_unit(make, field):
    make(4)
    before, data = jobs.state(), UNITS.read_bytes()
    at = data.index(field) + len(field)
    UNITS.write_bytes(data[:at] + b"Z" + data[at + 1 :])
    assert jobs.clear() in (["conflict"], ["corrupt-line"])
    assert jobs.state() == before
