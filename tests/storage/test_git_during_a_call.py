"""Git replaces, cuts or removes a file between any two system calls of a call."""

import shutil
from contextlib import suppress

import pytest
from storage import faults, jobs
from storage.jobs import JOURNAL, LOCAL, OUTPUT, UNITS
from support import git, read_lines

from waypost import Refused, Task

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")  # a call that runs again is not a second caller

WRITERS = {
    "stash": lambda: git("stash", "-q"),
    "clean": lambda: git("clean", "-qfdx"),
    "checkout of all": lambda: (UNITS.touch(), JOURNAL.touch(), git("checkout", "-qf")),
    "cut in place": lambda: OUTPUT.write_bytes(OUTPUT.read_bytes().partition(b"\n")[0] + b"\n"),
}


@pytest.mark.parametrize("writer", WRITERS.values(), ids=WRITERS)
@pytest.mark.parametrize("fresh", [False, True], ids=["in a loop", "with no caches"])
def test_the_loop_ends_complete_only_with_every_result_in_the_file(writer, fresh):
    git("init", "-q")
    jobs.records(1, total=4)
    git("add", "-A"), git("commit", "-qm", "one done")
    at = 0
    while True:
        git("checkout", "-qf")
        shutil.rmtree(LOCAL)
        task = Task.open()
        task.done(2), task.rule(jobs.RULE)
        if fresh:
            (LOCAL / "tasks/job/memory.json").unlink(), jobs.INDEX.unlink()
            task = Task.open()
        # A `done` whose earlier units have just been opened again may be refused as out of order.
        with faults.interleaved(at, writer) as happened, suppress(Refused):
            task.resume() if fresh else task.done(task.next().id)
        if not happened:
            break
        while unit := task.next():
            task.done(unit.id)
        assert sorted(line["id"] for line in read_lines(OUTPUT)) == list("1234"), at
        assert Task.open().status().state == task.check().state == "complete"
        assert writer is WRITERS["clean"] or jobs.RULE in task.status().rules
        jobs.PROGRESS.unlink()
        at += 1
    assert at > 20
