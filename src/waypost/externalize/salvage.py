"""Rebuilds the head of a journal that has lost it, from what else the task left on disk."""

import os

from waypost.errors import InputError
from waypost.externalize import taskfile, units
from waypost.externalize.journal_state import Entry, JournalState
from waypost.externalize.task_dir import TaskDir
from waypost.externalize.version import FileVersion
from waypost.model import Phase
from waypost.system import disk


def head(folder: TaskDir, left: JournalState, last_seen: Entry) -> Entry:
    """`left` is what the rest of the journal adds up to. It has a head if a replan has restated the task."""
    if known := last_seen | left.head:
        return known
    try:
        layer = taskfile.parse(disk.read(folder.file(taskfile.NAME)) or b"")
        # Of several phases, neither the order nor those still to open can be told from the folders.
        (name,) = (name for name in os.listdir(folder.file("phases")) if not name.startswith("."))
        return {**layer._asdict(), "phases": [_phase(folder, name)._asdict()]}
    except (InputError, ValueError, FileNotFoundError):
        raise InputError(
            f"Task {folder.name} is damaged: journal.jsonl has lost its first line, and the task cannot be rebuilt from"
            f" the other files. Nothing was changed. Restore {folder.shown(folder.path)} from git or a backup."
        ) from None


def _phase(folder: TaskDir, name: str) -> Phase:
    reader = units.Reader(FileVersion(folder.file(f"phases/{name}/units.jsonl")))
    if not sum(len(table.ids) for table in reader) or not reader.digest:
        raise ValueError("no units")
    first = next(units.read_all(reader.file, ""), None)
    instructions = taskfile.parse_instructions(disk.read(folder.file(taskfile.instructions_name(name))) or b"")
    return Phase(name, "step" if first and first.data is None else "record", instructions, reader.digest)
