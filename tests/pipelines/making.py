"""Small pipelines, and the command line without a process."""

import io
import json
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

from waypost import Task
from waypost.cli import main

TASK_DIR = Path(".waypost/tasks/job")


def write(*phases, top='goal = "Sort things"'):
    """Each phase is its name, or that and then more lines of TOML."""
    parts = (phase.partition("\n") for phase in phases)
    tables = (f'[[phase]]\nname = "{name}"\nprompt = "Do {name}."\n{more}' for name, _, more in parts)
    Path("job.toml").write_text("\n".join([top, *tables]), encoding="utf-8")


def start(*phases, items="ant bee cat", **options):
    Path("items.txt").write_text("".join(f"{item}\n" for item in items.split()), encoding="utf-8")
    write(*phases)
    return Task.start("job.toml", **options)


def finish(task, phase):
    """Do what is left of a phase. Returns the units."""
    units = []
    while (unit := task.next()) and unit.phase == phase:
        task.done(unit.id, output=f"{phase} {unit.id}", phase=phase)
        units.append(unit)
    return units


def call(*words, code=0):
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(out):
        assert main(list(map(str, words))) == code, out.getvalue()
    return out.getvalue()


def results(phase):
    """The latest line of each unit."""
    lines = map(json.loads, (TASK_DIR / "phases" / phase / "output.jsonl").read_bytes().splitlines())
    return {line["id"]: line for line in lines}
