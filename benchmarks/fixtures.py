"""Large tasks, written straight in the format of docs/format.md: a million checkpoints would take minutes."""

import json
import shutil
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path

from waypost import Task

GOAL, RULE = "Label each review.", "Never guess a label."


def records(folder: Path, total: int, done: int, *, first_blocked: bool = False) -> Path:
    """A project whose task has a line for each of its first `done` records, and no index. Returns the output file."""
    folder.mkdir()
    Task.start(["placeholder"], name="job", goal=GOAL, rules=[RULE], folder=folder)
    task = folder / ".waypost" / "tasks" / "job"
    units, output = (task / "phases" / "main" / name for name in ("units.jsonl", "output.jsonl"))
    content = "".join(_units(total)).encode()
    units.write_bytes(content)
    with output.open("w", newline="\n") as file:
        file.writelines(_outputs(done, "blocked" if first_blocked else "done"))
    start = json.loads((task / "journal.jsonl").read_bytes())
    start["phases"][0]["digest"] = sha256(content).hexdigest()[:16]
    (task / "journal.jsonl").write_text(json.dumps(start) + "\n", newline="\n")
    progress = {"phase": "main", "cursor": 0 if first_blocked else done, "last": ["main", str(done), 1]}
    (task / "progress.json").write_text(json.dumps(progress))
    forget(folder)
    return output


def forget(folder: Path) -> None:
    """Delete the caches, as in a fresh clone."""
    shutil.rmtree(folder / ".waypost" / "local", ignore_errors=True)


def _units(total: int) -> Iterator[str]:
    for n in range(1, total + 1):
        yield f'{{"id":"{n}","digest":"{n:016x}","data":{{"product":"P{n % 977}","text":"Review {n}: works well."}}}}\n'


def _outputs(done: int, first: str) -> Iterator[str]:
    for n in range(1, done + 1):
        status, after = (first, "null") if n == 1 else ("done", f'["{n - 1}",1]')
        yield (
            f'{{"id":"{n}","rev":1,"status":"{status}","at":"2026-03-01T09:30:00.250Z","summary":"",'
            f'"output":{{"label":"positive","score":0.93}},"digest":"{n:016x}","after":{after}}}\n'
        )
