"""Small tasks, and what a reader sees of them."""

import os
import shlex
import shutil
from pathlib import Path

from support import PLAN, kinds

from waypost import Task
from waypost.cli import main
from waypost.externalize.store import Store
from waypost.externalize.task_dir import TaskDir
from waypost.externalize.workspace import Workspace

TASK, LOCAL = Path(".waypost/tasks/job"), Path(".waypost/local")
OUTPUT, UNITS = TASK / "phases/main/output.jsonl", TASK / "phases/main/units.jsonl"
JOURNAL, PROGRESS = TASK / "journal.jsonl", TASK / "progress.json"
INDEX = LOCAL / "tasks/job/main.index"
RULE = "Never touch the archive."


def records(done=0, total=8):
    Path("job.txt").write_text("".join(f"item {number}\n" for number in range(1, total + 1)))
    return _finish(Task.start(records="job.txt", goal="Label each item.", rules=["Be brief."]), done)


def steps(done=0):
    Path("job.md").write_text(PLAN)
    return _finish(Task.start("job.md"), done)


def _finish(task, done):
    for number in range(1, done + 1):
        task.done(number, output=f"result {number}")
    return task


def wipe():
    for path in Path().iterdir():
        shutil.rmtree(path) if path.is_dir() else path.unlink()


def read(operation):
    return Store(TaskDir(Workspace.find(), "job")).run(operation, write=False)


def state():
    """Everything that was recorded, without times. None if there is no task."""
    if not Workspace.find().names():
        return None

    def recorded(task):
        log = task.current
        units = [(u.id, u.title, log.status_of(u), log.outcome_of(u).output) for u in log.units()]
        return task.spec, tuple(task.rules.values()), units

    return read(recorded)


def statuses():
    """One letter for each unit: done, open, blocked, skipped or review."""
    return "".join(unit[2][0] for unit in state()[2])


def _save(path, data):
    # File times advance in ticks of a few milliseconds, and only a test can edit within the tick of waypost's write.
    earlier = path.stat().st_mtime - 10
    path.write_bytes(data)
    os.utime(path, (earlier, earlier))


def edit(path, change):
    _save(path, b"".join(change(path.read_bytes().splitlines(keepends=True))))


def drop(path, *numbers):
    edit(path, lambda rows: [row for number, row in enumerate(rows, 1) if number not in numbers])


def swap(path, old, new):
    assert old in path.read_bytes()
    _save(path, path.read_bytes().replace(old, new, 1))


def add(path, raw):
    path.write_bytes(path.read_bytes() + raw)


def aside():
    return b"".join(path.read_bytes() for path in TASK.glob("damaged/*.damaged"))


def found():
    return kinds(Task.open().check())


def clear():
    """Run the command that each finding names. Returns the kinds that there were."""
    before = Task.open().check()
    for command in dict.fromkeys(finding.command for finding in before.findings if finding.remains):
        assert main(shlex.split(command)[1:]) in (0, 3), command
    assert [finding for finding in Task.open().check().findings if finding.remains] == []
    return kinds(before)
