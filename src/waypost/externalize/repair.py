"""Puts the books in order. Every part is safe to kill and to repeat, and no byte is thrown away."""

import os
import re
from collections.abc import Iterable
from itertools import chain

from waypost.externalize import journal, outputs, taskfile
from waypost.externalize.journal import Journal
from waypost.externalize.journal_state import Entry, entry_id
from waypost.externalize.phase_log import PhaseLog
from waypost.externalize.scan import needs_reopening
from waypost.externalize.state import TaskState
from waypost.externalize.task_dir import TaskDir
from waypost.externalize.version import FileVersion
from waypost.model import Finding, Outcome
from waypost.system import disk, jsonl
from waypost.system.jsonl import BadLine

_NO_RULE = rb'\{"event":"(?:note|resume|finding|refusal|early|readback|repair|shelve|phase|retire|undone)"'
_LINE_LOST = "Its latest output line was lost. Check the work, then record it again."
_RIVALS = "Two different results were recorded, perhaps on two branches. Check the work, then record the right one."


def repair(books: TaskState, findings: Iterable[Finding]) -> None:
    # The journal comes first, so that a kill can leave a repair unfinished but never untold.
    told = list(map(finding_entry, findings))
    gaps = [gap.witness for ledger in books.ledgers if ledger.scan for gap in ledger.scan.gaps if gap.witness]
    told += [journal.entry("repair", gaps=gaps)] if gaps else []
    if books.journal.whole:
        books.journal.append(*told)
    else:
        _mend_journal(books, told)
    for ledger in books.ledgers:
        if ledger.readable:
            _mend_output(books.folder, ledger)
    books.open_ledgers()
    repair_progress(books)


def finding_entry(finding: Finding) -> Entry:
    return journal.entry("finding", kind=finding.kind, message=finding.message, repair=finding.repair)


def repair_progress(books: TaskState) -> None:
    """Make progress.json agree with the output."""
    if all(ledger.readable for ledger in books.ledgers):
        if not books.progress() and (garbled := disk.read(books.progress_path)):
            move_aside(books.folder, "progress.json", garbled)
        books.save_progress()


def restore_layer(books: TaskState, names: Iterable[str]) -> None:
    """Write files of the task layer again, from the journal."""
    contents = taskfile.rendered(books.folder.name, books.memory.layer, books.memory.phases)
    for name in names:
        path = books.folder.file(name)
        if old := disk.read(path):
            move_aside(books.folder, os.path.basename(name), old)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        disk.replace(path, [contents[name]])


def move_aside(folder: TaskDir, name: str, data: bytes) -> None:
    os.makedirs(folder.file("damaged"), exist_ok=True)
    # Named by its content, so that a repeated repair writes the same file.
    disk.replace(folder.file(f"damaged/{name}.{jsonl.digest(data)[:8]}.damaged"), [data])
    disk.sync_folder(folder.path)


def _rewrite(folder: TaskDir, file: FileVersion, flaws: list[BadLine], head: list[bytes], tail: list[bytes]) -> None:
    if flaws:
        move_aside(folder, os.path.basename(file.path), b"".join(flaw.raw for flaw in flaws))
    bad = {flaw.number for flaw in flaws}
    kept = (raw.removesuffix(b"\n") + b"\n" for number, raw in enumerate(file.lines(), 1) if number not in bad)
    disk.write(draft := file.path + ".tmp", chain(head, kept, tail))
    file.require_current()
    disk.rename(draft, file.path)
    disk.sync_folder(os.path.dirname(file.path))


def _mend_journal(books: TaskState, told: list[Entry]) -> None:
    old = books.journal
    # The time stays, since it says which backup is this task's.
    head = [journal.first_entry(**books.memory.head, at=old.created or jsonl.now())] if old.headless else []
    tail = [*old.pending, *(journal.entry("rule", id=entry_id("rule", text), text=text) for text in _doubts(old))]
    _rewrite(books.folder, old.file, old.flaws, list(map(jsonl.encode, head)), list(map(jsonl.encode, tail + told)))
    books.journal = Journal(books.folder, rescan=True)
    books.memory = books.journal.memory
    books.journal.secure()
    books.journal.write_back()


def _doubts(old: Journal) -> list[str]:
    """What may have been a rule, and has no second copy, stays in every brief as a rule until a person retires it."""
    if old.headless and not old.known_head:
        return ["The journal was damaged, so rules and decisions may be missing. Ask the user to state them again."]
    return [
        "A damaged journal line may have held a rule or decision. Ask the user what it was. What is left of it: "
        + "".join(filter(str.isprintable, flaw.raw.decode(errors="replace")))[:400]
        for flaw in old.flaws
        if _may_hide_a_rule(flaw, old)
    ][:5]


def _may_hide_a_rule(flaw: BadLine, old: Journal) -> bool:
    if old.known_head:
        # The backup has every rule given here, so a torn one was never acknowledged. It lacks those that git brought.
        known = any(id.encode() in flaw.raw or jsonl.encode(t)[:-1] in flaw.raw for id, t in old.memory.added.items())
        return flaw.kind == "corrupt-line" and b'"rule"' in flaw.raw and not known and not old.lost
    run_together = flaw.raw.count(b'"at":') > 1 or b"\0" in flaw.raw
    return run_together or not re.match(_NO_RULE, flaw.raw)


def _mend_output(folder: TaskDir, ledger: PhaseLog) -> None:
    """Move flawed lines aside, and reopen every unit that an older or a rival line would otherwise speak for."""
    tail, after = [], ledger.last()
    for index, (rev, reason) in _to_reopen(ledger).items():
        unit = ledger.unit(index)
        tail.append(outputs.encode(Outcome(unit.id, rev + 1, "open", jsonl.now(), reason=reason), unit.digest, after))
        after = (unit.id, rev + 1)
    flaws = ledger.scan.flaws if ledger.scan else []
    if tail or flaws or ledger.missing:
        _rewrite(folder, ledger.output, flaws, [], tail)


def _to_reopen(ledger: PhaseLog) -> dict[int, tuple[int, str]]:
    """By index: the highest rev that the unit is known to have had, and why it is open again.

    What only progress.json has seen does not count. Git may bring that line back, and nothing must outrank it then.
    """
    scan = ledger.scan
    lost = [(gap.index, gap.rev) for gap in (scan.gaps if scan else ())]
    reopened = {index: (first.rev, _RIVALS) for index, first, _ in (scan.conflicts if scan else ())}
    for index, rev in sorted(lost):
        if needs_reopening(ledger.outcome(ledger.unit(index)).rev, rev):
            reopened[index] = (rev, _LINE_LOST)
    return reopened
