"""Small moves that the tests of a task's work share."""

import shlex
from pathlib import Path

import pytest
from support import PLAN, git

from waypost import Refused, Task
from waypost.cli import main

TASK = Path(".waypost/tasks/plan")
OUTPUT = TASK / "phases/main/output.jsonl"
JOURNAL = TASK / "journal.jsonl"


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(text.encode())


def edit(old, new, path="plan.md"):
    text = Path(path).read_bytes().decode()
    assert old in text
    write(path, text.replace(old, new))


def begin(plan=PLAN, *, done=0, **options):
    write("plan.md", plan)
    task = Task.start("plan.md", **options)
    for _ in range(done):
        task.done(task.status().unit.id)
    return task


def steps(*items):
    return "# Plan\n\n## Steps\n" + "".join(f"- [ ] {item}\n" for item in items)


def run(command):
    """Run a command as a reply spells it."""
    program, *words = shlex.split(command)
    assert program == "waypost"
    assert main(words) == 0


def refusal(call, *arguments, **options):
    with pytest.raises(Refused) as raised:
        call(*arguments, **options)
    return raised.value


def only(reply, kind):
    (finding,) = [finding for finding in reply.findings if finding.kind == kind]
    return finding


def commit():
    git("add", "-A")
    git("commit", "-q", "--allow-empty", "-m", "work")


def repository():
    git("init", "-q", "-b", "main")
    write("README", "hello\n")
    commit()


def finished(rows):
    return [row.title for row in rows if row.change != "removed" and row.status == "done"]
