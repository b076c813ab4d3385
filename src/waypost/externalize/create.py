"""Makes a task's folder. It is built out of sight, and one rename commits it."""

import os
import shutil
from collections.abc import Iterable, Mapping
from typing import Any

from waypost.errors import InputError
from waypost.externalize import journal, outputs, taskfile, units
from waypost.externalize.lock import Lock
from waypost.externalize.state import TaskState
from waypost.externalize.task_dir import TaskDir
from waypost.externalize.version import FileVersion
from waypost.model import FINISHED, Outcome, Phase, TaskSpec, Unit
from waypost.system import disk, jsonl

_TICKED = "Already done when the plan was imported."


def create(
    folder: TaskDir,
    layer: TaskSpec,
    phases: list[Phase],
    first: Iterable[Unit],
    statuses: Mapping[str, str],
    **facts: Any,
) -> bool:
    """`first` is the first phase's units and `statuses` those that are not open. False if the name is taken."""
    folder.require_safe()
    with Lock(folder, write=True):
        folder.home.make()
        if _taken(folder):
            return False
        _forget(folder)
        draft = folder.local("draft")
        try:
            for phase in phases:
                os.makedirs(f"{draft}/phases/{phase.name}")
            for name, content in taskfile.rendered(folder.name, layer, phases).items():
                disk.write(f"{draft}/{name}", [content])
            opened = phases[0]._replace(digest=_write_phase(f"{draft}/phases/{phases[0].name}", first, statuses))
            specs = [phase.spec for phase in (opened, *phases[1:])]
            disk.write(
                f"{draft}/journal.jsonl", [jsonl.encode(journal.first_entry(**layer._asdict(), phases=specs, **facts))]
            )
            cursor = _cursor(f"{draft}/phases/{opened.name}", statuses)
            disk.write(f"{draft}/progress.json", [jsonl.encode({"phase": opened.name, "cursor": cursor})])
            for made, _, _ in os.walk(draft):
                disk.sync_folder(made)
            os.rename(draft, folder.path)
            disk.sync_folder(os.path.dirname(folder.path))
        finally:
            shutil.rmtree(draft, ignore_errors=True)
    return True


def open_phase(books: TaskState, phase: Phase, members: Iterable[Unit]) -> None:
    """Its files are written first, and a journal line commits them."""
    books.folder.require_safe()  # a checkout can bring a link to a place that no call has needed yet
    path = books.folder.file(f"phases/{phase.name}")
    os.makedirs(path, exist_ok=True)
    digest = units.write(f"{path}/units.jsonl", members)
    # Lines that are already there belong to an opening that the journal has lost. Their digests vouch for them.
    if not os.path.exists(f"{path}/output.jsonl"):
        disk.write(f"{path}/output.jsonl", [])
    disk.sync_folder(path)
    books.journal.append(journal.entry("phase", phase=phase.name, digest=digest))
    books.open_ledgers()
    books.save_progress()


def _write_phase(path: str, members: Iterable[Unit], statuses: Mapping[str, str]) -> str:
    """Write a phase's units and first output lines. Returns the digest of its units."""
    digest = units.write(f"{path}/units.jsonl", members)
    stated, after = [], None
    for unit in units.read_all(FileVersion(f"{path}/units.jsonl"), "") if statuses else ():
        if status := statuses.get(unit.id):
            summary, reason = (_TICKED, "") if status == "done" else ("", "The plan says so.")
            outcome = Outcome(unit.id, 1, status, jsonl.now(), summary, reason=reason)
            stated.append(outputs.encode(outcome, unit.digest, after))
            after = (unit.id, 1)
    disk.write(f"{path}/output.jsonl", stated)
    return digest


def _cursor(path: str, statuses: Mapping[str, str]) -> int:
    unfinished = (
        unit.index
        for unit in units.read_all(FileVersion(f"{path}/units.jsonl"), "")
        if statuses.get(unit.id) not in FINISHED
    )
    return next(unfinished, len(statuses))


def _taken(folder: TaskDir) -> bool:
    if folder.home.has(folder.name):
        return True
    for other in os.listdir(os.path.dirname(folder.path)):
        if other.casefold() == folder.name.casefold():  # one folder on macOS and Windows
            raise InputError(
                f"The name {folder.name} is taken by {folder.shown(folder.home.task(other))}, whose files may be on"
                " another branch or in a stash. Choose another with --name."
            )
    return False


def _forget(folder: TaskDir) -> None:
    """Drop what an earlier task of this name, or a start that was killed, left on this machine."""
    shutil.rmtree(folder.local("draft"), ignore_errors=True)
    for name in os.listdir(folder.local()):
        if name != "lock" and os.path.isfile(folder.local(name)):
            os.remove(folder.local(name))
