"""A Task keeps what it has read from one call to the next. That must never hide what happened in between."""

import os
import shutil
from pathlib import Path

import pytest
from storage import jobs

from waypost import Task


def test_an_open_task_sees_what_another_has_recorded():
    task, other = jobs.records(done=2), Task.open()
    other.done(3)
    other.reopen(1)
    assert task.next().id == "1"
    assert task.done(1).unit.id == other.next().id == "4"


def test_an_open_task_sees_another_workers_lease():
    task = jobs.records(done=2)
    assert Task.open().next("ann").id == "3"
    assert task.next("bob").id == "4"


def test_an_open_task_sees_an_edit_to_the_cursor_of_the_same_size():
    task = jobs.records(done=2)
    jobs.PROGRESS.write_bytes(jobs.PROGRESS.read_bytes().replace(b'"cursor":2', b'"cursor":5'))
    assert [finding.kind for finding in task.hand_out().findings] == ["cursor-ahead"]


@pytest.mark.parametrize("damage", [lambda: shutil.rmtree(jobs.LOCAL), lambda: jobs.INDEX.write_bytes(b"x" * 400)])
def test_an_open_task_rebuilds_a_lost_index(damage):
    task = jobs.records(done=2)
    damage()
    assert (task.done(3).findings, jobs.statuses()) == ((), "dddooooo")


def test_a_caller_may_change_the_data_that_it_is_given():
    task = Task.start([{"tags": ["a"]}], goal="Label.")
    task.next().data["tags"].append("b")
    task.next().data["tags"].append("c")
    assert task.next().data == {"tags": ["a"]}


@pytest.mark.skipif(not Path("/dev/fd").is_dir(), reason="needs a list of open files")
def test_a_single_checkpoint_leaves_no_file_open():
    task, before = jobs.records(), len(os.listdir("/dev/fd"))
    task.done(task.next().id)
    assert len(os.listdir("/dev/fd")) == before


@pytest.mark.parametrize("prefix", ["", "key-"])
def test_work_crosses_the_pages_of_the_index(prefix):
    task = Task.start(({"id": f"{prefix}{n}"} for n in range(1, 521)), goal="Label.", id_field="id")
    task.block(f"{prefix}1", "unclear")
    for number in range(2, 521):
        task.done(f"{prefix}{number}")
    task.reopen(f"{prefix}1")
    assert (task.done(f"{prefix}1").state, task.check().findings) == ("complete", ())
