"""The results file: a line for each answer, written as it comes, so that a stopped run loses nothing."""

import json
import threading
from pathlib import Path
from typing import NamedTuple

_WRITING = threading.Lock()


class Run(NamedTuple):
    """One file may hold several of these."""

    model: str
    set: str
    seed: int


def rows(path: Path, run: Run) -> dict[tuple[str, int], dict]:
    """The latest for each arm and trial. Marks are not stored: they are worked out again from the answers."""
    lines = path.read_text(encoding="utf-8").splitlines() if path.exists() else []
    ours = [row for row in map(_parsed, lines) if tuple(map(row.get, Run._fields)) == run]
    return {(row["arm"], row["trial"]): row for row in ours}


def record(path: Path, run: Run, **row: object) -> None:
    with _WRITING, path.open("a", encoding="utf-8", newline="\n") as file:
        torn = path.read_bytes()[-1:] not in (b"", b"\n")
        file.write("\n" * torn + json.dumps({**run._asdict(), **row}) + "\n")


def _parsed(line: str) -> dict:
    try:
        return json.loads(line)
    except ValueError:  # torn by a kill, so that trial is asked again
        return {}
