"""Puts the books in order. Every part is safe to kill and to repeat, and no byte is thrown away."""

import os
import re
from collections.abc import Iterable, Iterator
from itertools import chain

from waypost.externalize import disk, journal, lines, outputs, taskfile
from waypost.externalize.books import Books
from waypost.externalize.folder import Folder
from waypost.externalize.journal import Journal
from waypost.externalize.ledger import Ledger
from waypost.externalize.lines import Flaw
from waypost.externalize.memory import Entry, entry_id
from waypost.model import Finding, Outcome

_NO_RULE = rb'^\{"event":"(?:note|resume|finding|refusal|early|readback|repair|shelve|phase|retire)"'


def repair(books: Books, findings: Iterable[Finding]) -> None:
    if not books.journal.whole:
        _mend_journal(books)
    # The journal comes first, so that a kill can leave a repair unfinished but never untold.
    told = [journal.entry("finding", kind=f.kind, message=f.message, repair=f.repair) for f in findings]
    gaps = [gap.witness for ledger in books.ledgers if ledger.scan for gap in ledger.scan.gaps]
    books.journal.append(*told, *([journal.entry("repair", gaps=gaps)] if gaps else []))
    progress = books.progress()
    for ledger in books.ledgers:
        if ledger.readable:
            last = progress.last[1:] if progress and progress.last and progress.last[0] == ledger.phase.name else None
            _mend_output(books.folder, ledger, last)
    books.open_ledgers()
    if all(ledger.readable for ledger in books.ledgers):
        books.save_progress()


def restore_layer(books: Books, names: Iterable[str]) -> None:
    """Write files of the task layer again, from the journal."""
    contents = {
        f"phases/{p.name}/instructions.md": taskfile.render_instructions(p.instructions) for p in books.memory.phases
    }
    contents["task.md"] = taskfile.render(books.folder.name, books.memory.layer)
    for name in names:
        path = books.folder.file(name)
        if old := disk.read(path):
            move_aside(books.folder, os.path.basename(name), old)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        disk.replace(path, [contents[name]])


def move_aside(folder: Folder, name: str, data: bytes) -> None:
    os.makedirs(folder.file("damaged"), exist_ok=True)
    # Named by its content, so that a repeated repair writes the same file.
    disk.replace(folder.file(f"damaged/{name}.{lines.digest(data)[:8]}.damaged"), [data])
    disk.sync_folder(folder.path)


def _without(path: str, flaws: list[Flaw]) -> Iterator[bytes]:
    bad = {flaw.number for flaw in flaws}
    if disk.stamp(path) != disk.NO_FILE:
        with open(path, "rb") as file:
            yield from (raw.removesuffix(b"\n") + b"\n" for number, raw in enumerate(file, 1) if number not in bad)


def _rewrite(folder: Folder, path: str, flaws: list[Flaw], head: list[bytes], tail: list[bytes]) -> None:
    if flaws:
        move_aside(folder, os.path.basename(path), b"".join(flaw.raw for flaw in flaws))
    disk.replace(path, chain(head, _without(path, flaws), tail))


def _mend_journal(books: Books) -> None:
    old = books.journal
    head = (
        [journal.first_entry(**books.memory.head, removed=old.copy.removed if old.copy else {})] if old.headless else []
    )
    tail = [journal.entry("rule", id=id, text=text) for id, text in old.lost_rules.items()]
    if old.copy and (old.flaws or old.headless):
        known = {*old.memory.decisions, *old.memory.retired}
        lost = {id: said for id, said in old.copy.decisions.items() if id not in known}
        tail += [journal.entry("decision", id=id, text=text, why=why) for id, (text, why) in lost.items()]
        tail += [journal.entry("retire", id=id) for id in old.copy.retired if id not in old.memory.retired]
    elif not old.copy:
        tail += _doubts(old)
    _rewrite(books.folder, old.path, old.flaws, list(map(lines.encode, head)), list(map(lines.encode, tail)))
    books.journal = Journal(old.path, books.folder.local("memory.json"), rescan=True)
    books.memory = books.journal.memory


def _doubts(old: Journal) -> list[Entry]:
    """With no second copy, what may have been a rule stays in every brief, as a rule, until a person retires it."""
    texts = [
        "A damaged journal line may have held a rule or decision. Ask the person what it was. What is left of it: "
        + "".join(filter(str.isprintable, flaw.raw.decode(errors="replace")))[:400]
        for flaw in old.flaws
        if not re.match(_NO_RULE, flaw.raw)
    ][:5]
    if old.headless:
        texts = ["The journal was damaged, so rules and decisions may be missing. Ask the person to state them again."]
    return [journal.entry("rule", id=entry_id("rule", text), text=text) for text in texts]


def _mend_output(folder: Folder, ledger: Ledger, last: tuple[str, int] | None) -> None:
    """Move flawed lines aside, and reopen every unit that an older or a rival line would otherwise speak for."""
    scan, reopened = ledger.scan, {}
    lost = [(ledger.unit(gap.index), gap.rev) for gap in (scan.gaps if scan else ())]
    if last and (unit := ledger.find(last[0])):
        lost.append((unit, last[1]))
    for unit, rev in lost:
        if 0 < ledger.outcome(unit).rev < rev:
            reopened[unit.index] = (rev, "Its latest output line was lost. Check the work, then record it again.")
    for index, first, _ in scan.conflicts if scan else ():
        reason = (
            "Two different results were recorded, perhaps on two branches. Check the work, then record the right one."
        )
        reopened.setdefault(index, (first.rev, reason))
    tail = [
        outputs.encode(Outcome(unit.id, rev + 1, "open", lines.now(), reason=reason), unit.digest, None)
        for unit, (rev, reason) in zip(map(ledger.unit, reopened), reopened.values(), strict=True)
    ]
    if tail or ledger.missing or (scan and scan.flaws):
        _rewrite(folder, ledger.output_path, scan.flaws if scan else [], [], tail)
