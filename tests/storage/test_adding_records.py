import shutil
import subprocess
from pathlib import Path

import pytest

from waypost import InputError, Refused, Task
from waypost.cli import main
from waypost.externalize import units

UNITS = Path(".waypost/tasks/job/phases/main/units.jsonl")
JOURNAL = Path(".waypost/tasks/job/journal.jsonl")


def start(records, **more):
    return Task.start(records, name="job", goal="G", exist_ok=True, **more)


def stored():
    """Each record's id and data, which must be the same from the caches and from the files alone."""
    cached = [(one.id, one.data) for one in Task.open().results()]
    shutil.rmtree(".waypost/local", ignore_errors=True)
    assert [(one.id, one.data) for one in Task.open().results()] == cached
    assert not Task.open().check().findings
    return cached


@pytest.mark.parametrize("first", [[], ["a", "b"]])
def test_a_script_that_adds_can_be_run_again(first):
    more = ["c", "c", None, 0, {"digest": "日本\n", "added": True}]
    for _ in range(2):
        task = start(first)
        task.add(iter(more))
        task.add("one string")
        task.add([])
        assert task.map(lambda unit: unit.id).state == "complete"
        assert stored() == [(str(number), data) for number, data in enumerate([*first, *more, "one string"], 1)]
    assert '"format":2' in JOURNAL.read_text()


@pytest.mark.parametrize("first", [[], [{"id": 1}], [{"id": "x"}]])
def test_records_with_ids_of_their_own(first):
    task = start(first, id_field="id")
    task.add([*first, {"id": "y"}])
    task.add([{"id": "y"}, {"id": "z"}])
    with pytest.raises(InputError, match="other data"):
        task.add([{"id": "new"}, {"id": "z", "more": 1}])
    task.done("z", early="to find it")
    assert [id for id, _ in stored()][len(first) :] == ["y", "z"]


def test_adding_reads_none_of_the_records_until_the_index_is_full(monkeypatch):
    task, scans, real = start(range(2000)), [], units.Reader.__iter__
    task.next("ann"), task.add([0])
    monkeypatch.setattr(units, "read_all", lambda *_: (scans.append(1) for _ in range(1)))
    monkeypatch.setattr(units.Reader, "__iter__", lambda reader: scans.append(1) or real(reader))
    for number in range(10):
        Task.open().add([f"{number}.{part}" for part in range(50)])
    assert not scans
    assert task.add(range(2000, 2100)).counts.total == 2600
    assert (len(scans), task.next("bob").id) == (1, "2")


def test_a_kill_at_any_byte_of_an_add_is_made_up_by_the_next():
    start(["a"]).add(["b"])
    before, journal = UNITS.read_bytes(), JOURNAL.read_bytes()
    Task.open().add(["c", "d"])
    after = UNITS.read_bytes()
    for size in range(len(before), len(after) + 1, 3):
        shutil.rmtree(".waypost/local", ignore_errors=True)
        UNITS.write_bytes(after[:size])
        JOURNAL.write_bytes(journal)
        start(["a"]).add(["c", "d"])
        assert [data for _, data in stored()] == ["a", "b", "c", "d"]


@pytest.mark.parametrize("damage", [lambda text: text[: text.rindex(b"{")], lambda text: text.replace(b'"c"', b'"x"')])
def test_a_lost_or_edited_record_is_damage(damage):
    task = start(["a"])
    task.add(["b", "c"])
    UNITS.write_bytes(damage(UNITS.read_bytes()))
    with pytest.raises(Refused, match="edited, cut short"):
        task.next()
    task.replan(["a"])
    assert stored()[:2] == [("1", "a"), ("2", "b")]


def test_added_records_survive_crlf_and_replans():
    task = start(["a", "b"])
    task.add(["c"])
    UNITS.write_bytes(UNITS.read_bytes().replace(b"\n", b"\r\n"))
    task.map(lambda unit: 1)
    task.replan()
    with pytest.warns(RuntimeWarning):
        task.replan(["a", "e"])
    assert start(["a", "e"]).add(["c", "f"]).counts.done == 2
    assert [data for _, data in stored()] == ["a", "e", "c", "f"]


@pytest.mark.slow
def test_records_that_two_branches_added_survive_their_merge():
    def git(*words):
        subprocess.run(["git", *words], check=True, capture_output=True)

    git("init", "-b", "one")
    task = start([])
    task.add(["a"])
    git("add", ".")
    git("commit", "-m", "Start")
    git("branch", "two")
    for branch in ("one", "two"):
        git("checkout", branch)
        task.add([branch])
        git("commit", "-am", "Add")
    git("merge", "one")
    with pytest.raises(Refused, match="merged"):
        task.next()
    task.replan([])
    assert sorted(data for _, data in stored()) == ["a", "one", "two"]
    assert len(dict(stored())) == 3


@pytest.mark.parametrize(("again", "left_to_do"), [({"id": "a"}, []), ({"id": "a", "text": "other"}, ["a"])])
def test_a_record_that_a_replan_removed_and_add_brings_back_is_done_at_most_once_more(again, left_to_do):
    task = start([{"id": "a"}, {"id": "b"}], id_field="id")
    task.map(lambda unit: "first")
    with pytest.warns(RuntimeWarning):
        task.replan([{"id": "b"}])
    task.add([again])
    done = []
    task.map(lambda unit: done.append(unit.id))
    assert done == left_to_do
    assert stored() == [("b", {"id": "b"}), ("a", again)]
    assert Task.open().status().state == "complete"


@pytest.mark.parametrize("id_field", [None, "id"])
def test_add_leaves_out_the_starting_records_in_any_order_of_keys(id_field):
    task = start([{"id": 1, "of": {"x": 1, "y": 2}}], id_field=id_field)
    assert "Left out 1 record" in task.add([{"of": {"y": 2, "x": 1}, "id": 1}, {"id": 2, "a": 0}]).news
    assert "Left out 1 record" in Task.open().add([{"a": 0, "id": 2}]).news
    assert len(stored()) == 2
    assert task.add([{"a": 0, "id": 2}]).counts.total == 2


def test_a_script_that_adds_a_step_can_be_run_again():
    seen = []
    for _ in range(2):
        task = start(None, steps=["one", "two"])
        news = task.add("three").news
        task.map(lambda unit: seen.append(unit.title))
    assert (seen, news) == (["one", "two", "three"], "Left out 1 step that the task has.")
    assert main(["add", "three", "--task", "job"]) == 0
    assert task.status().counts.open == 1
    with pytest.raises(InputError, match=r"more steps with .*add\(") as refusal:
        start(None, steps=["one", "two", "four"])
    assert "replan" not in str(refusal.value)


def test_a_replan_warns_of_the_results_that_it_drops_and_another_brings_them_back():
    task, seen = start(["a", "b", "a"]), []
    task.map(lambda unit: unit.id)
    with pytest.raises(InputError, match=r"add\(.*all of them"):
        start(["a", "b", "a", "c"])
    with pytest.warns(RuntimeWarning, match="lacks 3 finished records"):
        task.replan(["c"])
    task.replan(["a", "b", "a", "c", "a"])
    start(["a", "b", "a", "c", "a"]).map(lambda unit: seen.append(unit.data))
    assert (seen, [one.output for one in task.results()]) == (["c", "a"], ["1", "2", "3", None, None])
    task.add(["d"])
    assert len(dict(stored())) == 6


def test_the_log_can_be_asked_for_added_records(capsys):
    start(["a"]).add(["b"])
    assert main(["log", "--only", "append"]) == 0
    assert "append" in capsys.readouterr().out
