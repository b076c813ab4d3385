"""Repairs a task's files. Every part is safe to kill and to repeat, and no byte is thrown away."""

import os
import re
from collections.abc import Iterable
from itertools import chain

from waypost.errors import InputError
from waypost.externalize import outputs, taskfile, units
from waypost.externalize.journal import Journal, entry, first_entry
from waypost.externalize.journal_state import Entry, stored_phase
from waypost.externalize.phase_log import PhaseLog
from waypost.externalize.scan import needs_reopening
from waypost.externalize.state import TaskState
from waypost.externalize.task_dir import TaskDir
from waypost.externalize.version import FileVersion
from waypost.model import Finding, Outcome, Phase, statement_id
from waypost.system import disk, jsonl
from waypost.system.jsonl import BadLine

_NO_RULE = rb'\{"event":"(?:note|resume|finding|refusal|early|readback|repair|shelve|phase|retire|undone)"'
_LINE_LOST = "Its latest output line was lost. Check the work, then record it again."
_CONFLICT = "Two different results were recorded, perhaps on two branches. Check the work, then record the right one."


def repair(state: TaskState, findings: Iterable[Finding]) -> None:
    """Repair the journal, the outputs and progress.json, and journal these findings."""
    # The journal comes first, so that a kill can leave a repair unfinished but never unreported.
    entries = list(map(_entry_for, findings))
    if gaps := [gap.named_by for log in state.logs if log.damage for gap in log.damage.gaps if gap.named_by]:
        entries.append(entry("repair", gaps=gaps))
    if state.journal.intact:
        state.journal.append(*entries)
    else:
        _repair_journal(state, entries)
    for log in state.logs:
        if log.readable:
            _repair_output(state.directory, log)
    state.open_logs()
    repair_progress(state)


def log_once(state: TaskState, findings: Iterable[Finding]) -> None:
    """Journal those of the findings that are not already waiting to go into the journal."""
    waiting = {one.get("message") for one in state.journal.pending}
    if entries := [_entry_for(finding) for finding in findings if finding.message not in waiting]:
        state.journal.append(*entries)


def repair_progress(state: TaskState) -> None:
    """Make progress.json agree with the output."""
    if all(log.readable for log in state.logs):
        if not state.progress() and (garbled := disk.read(state.directory.file("progress.json"))):
            move_aside(state.directory, "progress.json", garbled)
        state.save_progress()


def restore_spec_files(state: TaskState, names: Iterable[str]) -> None:
    """Write task.md or an instructions.md again, from the journal."""
    contents = taskfile.rendered(state.name, state.spec, state.phases)
    for name in names:
        path = state.directory.file(name)
        if old := disk.read(path):
            move_aside(state.directory, os.path.basename(name), old)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        disk.replace(path, [contents[name]])


def salvaged_start(directory: TaskDir, journal: Journal) -> Entry:
    """Rebuild a lost start entry: from the cache and any replan entry, or else from task.md and the units."""
    if known := journal.known_head | journal.state.head:
        return known
    try:
        spec = taskfile.parse(disk.read(directory.file(taskfile.NAME)) or b"")
        # Of several phases, neither the order nor those still to open can be told from the folders.
        (name,) = (name for name in os.listdir(directory.file("phases")) if not name.startswith("."))
        return {**spec._asdict(), "phases": [stored_phase(_salvaged_phase(directory, name))]}
    except (InputError, ValueError, FileNotFoundError):
        raise InputError(
            f"Task {directory.name} is damaged: journal.jsonl has lost its first line, and the task cannot be rebuilt"
            f" from the other files. Nothing was changed. Restore {directory.shown(directory.path)} from git or a"
            " backup."
        ) from None


def move_aside(directory: TaskDir, name: str, data: bytes) -> None:
    """Save bytes in damaged/, named by their content, so that a repeated repair writes the same file."""
    os.makedirs(directory.file("damaged"), exist_ok=True)
    disk.replace(directory.file(f"damaged/{name}.{jsonl.digest(data)[:8]}.damaged"), [data])
    disk.sync_folder(directory.path)


def _entry_for(finding: Finding) -> Entry:
    return entry("finding", kind=finding.kind, message=finding.message, repair=finding.repair)


def _salvaged_phase(directory: TaskDir, name: str) -> Phase:
    reader = units.Reader(FileVersion(directory.file(f"phases/{name}/units.jsonl")))
    if not sum(len(table.ids) for table in reader) or not reader.digest:
        raise ValueError("no units")
    first = next(units.read_all(reader.file, ""), None)
    instructions = taskfile.parse_instructions(disk.read(directory.file(taskfile.instructions_name(name))) or b"")
    return Phase(name, "step" if first and first.data is None else "record", instructions, reader.digest)


def _rewrite(directory: TaskDir, file: FileVersion, bad: list[BadLine], head: list[bytes], tail: list[bytes]) -> None:
    if bad:
        move_aside(directory, os.path.basename(file.path), b"".join(line.raw for line in bad))
    numbers = {line.number for line in bad}
    kept = (raw.removesuffix(b"\n") + b"\n" for number, raw in enumerate(file.lines(), 1) if number not in numbers)
    disk.write(draft := file.path + ".tmp", chain(head, kept, tail))
    file.require_current()
    disk.rename(draft, file.path)
    disk.sync_folder(os.path.dirname(file.path))


def _repair_journal(state: TaskState, entries: list[Entry]) -> None:
    old = state.journal
    # The time stays, since it says which backup is this task's.
    head = [first_entry(**old.state.head, at=old.created or jsonl.now())] if old.missing_start else []
    warnings = [entry("rule", id=statement_id("rule", text), text=text) for text in _lost_rule_warnings(old)]
    tail = [*old.pending, *warnings, *entries]
    _rewrite(state.directory, old.file, old.bad_lines, list(map(jsonl.encode, head)), list(map(jsonl.encode, tail)))
    state.journal = Journal(state.directory, rescan=True)
    state.journal.secure()
    state.journal.write_back()


def _lost_rule_warnings(old: Journal) -> list[str]:
    """Describe what may have been a rule and has no second copy. Each stays a rule until the user retires it."""
    if old.missing_start and not old.known_head:
        return ["The journal was damaged, so rules and decisions may be missing. Ask the user to state them again."]
    return [
        "A damaged journal line may have held a rule or decision. Ask the user what it was. What is left of it: "
        + "".join(filter(str.isprintable, line.raw.decode(errors="replace")))[:400]
        for line in old.bad_lines
        if _may_hide_a_rule(line, old)
    ][:5]


def _may_hide_a_rule(line: BadLine, old: Journal) -> bool:
    if old.known_head:
        # The backup has every rule given here, so a torn one was never acknowledged. It lacks those that git brought.
        known = any(id.encode() in line.raw or jsonl.encode(t)[:-1] in line.raw for id, t in old.state.added.items())
        return line.kind == "corrupt-line" and b'"rule"' in line.raw and not known and not old.lost
    run_together = line.raw.count(b'"at":') > 1 or b"\0" in line.raw
    return run_together or not re.match(_NO_RULE, line.raw)


def _repair_output(directory: TaskDir, log: PhaseLog) -> None:
    """Move bad lines aside, and reopen every unit that an older or a conflicting line would otherwise speak for.

    A line that only progress.json has seen does not count. Git may bring it back, and nothing must outrank it then.
    """
    reopened = {first.id: (first.rev, _CONFLICT) for first, _ in log.conflicts}
    for lost in sorted(log.lost_lines, key=lambda lost: (lost.unit.index, lost.rev)):
        if needs_reopening(lost.highest_rev, lost.rev):
            reopened[lost.unit.id] = (lost.rev, _LINE_LOST)
    tail, after = [], log.last_line()
    for unit in filter(None, map(log.find, reopened)):
        rev, reason = reopened[unit.id]
        tail.append(outputs.encode(Outcome(unit.id, rev + 1, "open", jsonl.now(), reason=reason), unit.digest, after))
        after = (unit.id, rev + 1)
    if tail or log.bad_lines or not log.output_file.exists:
        _rewrite(directory, log.output_file, log.bad_lines, [], tail)
