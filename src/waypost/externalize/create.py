"""Makes a task's folder. It is built out of sight, and one rename commits it."""

import os
import shutil
from collections.abc import Iterable, Mapping, Sequence

from waypost.errors import InputError
from waypost.externalize import journal, outputs, taskfile, units
from waypost.externalize.journal_state import stored_phase, stored_steps
from waypost.externalize.state import TaskState
from waypost.externalize.store import lock
from waypost.externalize.task_dir import TaskDir
from waypost.externalize.version import FileVersion
from waypost.model import FINISHED, SAVED_MESSAGES, Outcome, Phase, SourceInfo, Status, TaskSpec, Unit
from waypost.system import disk, jsonl

_STATED = "The plan says so."
_TICKED = "Already done when the plan was imported."


def create(
    directory: TaskDir,
    spec: TaskSpec,
    phases: list[Phase],
    first: Iterable[Unit],
    statuses: Mapping[str, Status],
    *,
    review: bool,
    source: SourceInfo,
    decisions: Sequence[tuple[str, str]],
    background: str,
) -> bool:
    """Make a task, unless the name is taken. `first` is its first phase's units, and `statuses` those not open."""
    facts: dict[str, object] = {"review": review, "source": source, "decisions": decisions}
    if background:
        facts["background"] = background
    if source.get("own_steps"):
        facts["added"] = stored_steps(first := list(first))
    directory.require_safe()
    with lock(directory, write=True):
        directory.workspace.make()
        if _taken(directory):
            return False
        _forget(directory)
        draft = directory.local("draft")
        try:
            for phase in phases:
                os.makedirs(f"{draft}/phases/{phase.name}")
            for name, content in taskfile.rendered(directory.name, spec, phases).items():
                disk.write(f"{draft}/{name}", [content])
            opened = phases[0]._replace(digest=_write_phase(f"{draft}/phases/{phases[0].name}", first, statuses))
            specs = [stored_phase(phase) for phase in (opened, *phases[1:])]
            disk.write(
                f"{draft}/journal.jsonl", [jsonl.encode(journal.first_entry(**spec._asdict(), phases=specs, **facts))]
            )
            cursor = _cursor(f"{draft}/phases/{opened.name}", statuses)
            disk.write(f"{draft}/progress.json", [jsonl.encode({"phase": opened.name, "cursor": cursor})])
            for made, _, _ in os.walk(draft):
                disk.sync_folder(made)
            os.rename(draft, directory.path)
            disk.sync_folder(os.path.dirname(directory.path))
        finally:
            shutil.rmtree(draft, ignore_errors=True)
    return True


def open_phase(state: TaskState, phase: Phase, members: Iterable[Unit]) -> None:
    """Open a later phase. Its files are written first, and a journal line commits them."""
    state.directory.require_safe()  # a checkout can bring a link to a place that no call has needed yet
    path = state.directory.file(f"phases/{phase.name}")
    os.makedirs(path, exist_ok=True)
    digest = units.write(f"{path}/units.jsonl", members)
    # Lines that are already there belong to an opening that the journal has lost. Their digests say if they fit.
    if not os.path.exists(f"{path}/output.jsonl"):
        disk.write(f"{path}/output.jsonl", [])
    disk.sync_folder(path)
    state.record("phase", phase=phase.name, digest=digest)
    state.open_logs()
    state.save_progress()


def is_from_the_plan(outcome: Outcome) -> bool:
    """Whether a line only repeats the status that the plan gave its step at the start."""
    return outcome.rev == 1 and (outcome.summary == _TICKED or outcome.reason == _STATED)


def _write_phase(path: str, members: Iterable[Unit], statuses: Mapping[str, Status]) -> str:
    """Write a phase's units and first output lines. Returns the digest of its units."""
    digest = units.write(f"{path}/units.jsonl", members)
    stated, after = [], None
    for unit in units.read_all(FileVersion(f"{path}/units.jsonl"), "") if statuses else ():
        if status := statuses.get(unit.id):
            summary, reason = (_TICKED, "") if status == "done" else ("", _STATED)
            outcome = Outcome(unit.id, 1, status, jsonl.now(), summary, reason=reason)
            stated.append(outputs.encode(outcome, unit.digest, after))
            after = (unit.id, 1)
    disk.write(f"{path}/output.jsonl", stated)
    return digest


def _cursor(path: str, statuses: Mapping[str, Status]) -> int:
    stored = units.read_all(FileVersion(f"{path}/units.jsonl"), "")
    return next((unit.index for unit in stored if statuses.get(unit.id) not in FINISHED), len(statuses))


def _taken(directory: TaskDir) -> bool:
    if directory.workspace.has(directory.name):
        return True
    for other in os.listdir(os.path.dirname(directory.path)):
        if other.casefold() == directory.name.casefold():  # one folder on macOS and Windows
            raise InputError(
                f"The name {directory.name} is taken by {directory.shown(directory.workspace.task(other))}, whose files"
                " may be on another branch or in a stash. Choose another with --name."
            )
    return False


def _forget(directory: TaskDir) -> None:
    """Drop what an earlier task of this name, or a start that was killed, left on this machine."""
    for name in ("draft", SAVED_MESSAGES):
        shutil.rmtree(directory.local(name), ignore_errors=True)
    for name in os.listdir(directory.local()):
        if name != "lock" and os.path.isfile(directory.local(name)):
            os.remove(directory.local(name))
