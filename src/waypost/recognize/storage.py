"""A witness: the cursor against the output, and each file against itself. The output wins."""

from collections.abc import Iterator
from itertools import groupby

from waypost.externalize.journal_state import Entry
from waypost.externalize.phase_log import PhaseLog
from waypost.externalize.progress import Progress
from waypost.externalize.scan import Gap, Scan
from waypost.externalize.state import TaskState
from waypost.model import Finding, Outcome
from waypost.system.jsonl import BadLine
from waypost.text import count, one_line, some

MOST_OF_A_KIND = 20
WRITTEN_BACK = "All of it still holds, and was written back from the backup in .waypost/local."
_ASIDE = "The bytes were moved to the task's damaged/ folder."


def findings(books: TaskState) -> list[Finding]:
    found = list(_journal(books))
    for ledger in books.ledgers:
        if not ledger.whole:
            found += _ledger(books, ledger)
    if all(ledger.readable for ledger in books.ledgers):
        # A line that is gone from the middle also leaves the cursor ahead, and one finding is enough for that.
        found += _progress(books, explained=any(ledger.scan and _takes_lines(ledger.scan) for ledger in books.ledgers))
    return [f if f.command else f._replace(command=books.commands("check --repair")) for f in found]


def _takes_lines(scan: Scan) -> bool:
    return bool(scan.gaps or scan.conflicts)


def _journal(books: TaskState) -> Iterator[Finding]:
    journal = books.journal
    yield from flawed("journal.jsonl", journal.flaws)
    if journal.headless:
        message = "journal.jsonl should begin with the task's goal and rules, but that line is missing."
        yield Finding("gap", message, repair="It was rebuilt from the other files.")
    elif lost := journal.lost:
        yield Finding("gap", _lost_entries(lost), repair=WRITTEN_BACK)


def _lost_entries(lost: list[Entry]) -> str:
    events = ["retirement" if entry["event"] == "retire" else entry["event"] for entry in lost]
    listed = ", ".join(count(events.count(event), event) for event in dict.fromkeys(events))
    return f"journal.jsonl lacks what this machine has recorded: {listed}."


def flawed(file: str, flaws: list[BadLine], repair: str = _ASIDE) -> Iterator[Finding]:
    for kind, group in groupby(sorted(flaws), key=lambda flaw: flaw.kind):
        alike = list(group)
        for flaw in alike[:MOST_OF_A_KIND]:
            yield Finding(kind, f"{file} line {flaw.number} {_what(flaw)}.", repair=repair)
        if rest := alike[MOST_OF_A_KIND:]:
            message = f"{file} has {len(rest):,} more such lines, from line {rest[0].number} to {rest[-1].number}."
            yield Finding(kind, message, repair=repair)


def _what(flaw: BadLine) -> str:
    seen = one_line(flaw.raw[:400].decode(errors="replace"), 80)
    return {
        "torn-line": f"should be a whole JSON line, but is cut off after {len(flaw.raw)} bytes: {seen}",
        "corrupt-line": f"should be a JSON object with the usual fields, but reads: {seen}",
        "duplicate": f"repeats an earlier line for unit {one_line(flaw.detail)}; there should be one",
        "orphan": f"should belong to a unit, but has {one_line(flaw.detail)}",
    }[flaw.kind]


def _ledger(books: TaskState, ledger: PhaseLog) -> Iterator[Finding]:
    file = f"phases/{ledger.phase.name}/output.jsonl"
    if not ledger.readable:
        yield _units_changed(books, ledger)
    elif ledger.missing:
        yield Finding(
            "gap", f"{file} should exist, but is gone.", repair="It is empty now, so every unit is open again."
        )
    elif scan := ledger.scan:
        yield from flawed(file, scan.flaws)
        yield from (_gap(file, ledger, scan, gap) for gap in scan.gaps[:MOST_OF_A_KIND])
        if rest := [ledger.unit(gap.index).id for gap in scan.gaps[MOST_OF_A_KIND:]]:
            yield Finding("gap", f"{file} has also lost the lines of {some(rest)}.", repair="They are open again.")
        for _, first, second in scan.conflicts[:MOST_OF_A_KIND]:
            message = f"{file} has two lines for {ledger.phase.kind} {first.id} at rev {first.rev}:"
            yield Finding("conflict", f"{message} {_told(first)}, and {_told(second)}.", repair="It is open again.")
        if rest := [conflict.first.id for conflict in scan.conflicts[MOST_OF_A_KIND:]]:
            yield Finding("conflict", f"{file} also has rival lines for {some(rest)}.", repair="They are open again.")


def _told(outcome: Outcome) -> str:
    words = outcome.summary or outcome.reason or ("" if outcome.output is None else str(outcome.output))
    return f'{outcome.status} at {outcome.at} ("{one_line(words, 60)}")'


def _units_changed(books: TaskState, ledger: PhaseLog) -> Finding:
    message = (
        f"phases/{ledger.phase.name}/units.jsonl should have digest {ledger.phase.digest}, but"
        f" {f'has {ledger.units_digest}' if ledger.units_digest else 'is missing or cannot be read'}:"
        " it was edited, cut short, or merged from two replans. No work can be recorded until it is rebuilt."
    )
    command = books.commands("replan", "" if books.memory.source.get("path") else "FILE")
    return Finding("conflict" if ledger.units_digest else "corrupt-line", message, command, stops=True)


def _gap(file: str, ledger: PhaseLog, scan: Scan, gap: Gap) -> Finding:
    kind, unit = ledger.phase.kind, ledger.unit(gap.index)
    rev, line = scan.revs[gap.index], f"rev {gap.rev} of {kind} {unit.id}"
    if rev > gap.rev:
        message = f"{file} line {gap.number} was written after {line}, but the file has no such line."
        return Finding("gap", message, repair=f"Rev {rev} stands, and any {kind} with no line is open again.")
    has = f"only rev {rev}" if rev else "no line for it"
    if gap.number:
        message = f"{file} line {gap.number} was written after {line}, but the file has {has}."
    else:
        message = f"journal.jsonl says that {line} reopened it, but {file} has {has}."
    return Finding(
        "gap", message, repair=f"{kind.capitalize()} {unit.id} and any other {kind} with no line is open again."
    )


def _progress(books: TaskState, *, explained: bool) -> Iterator[Finding]:
    ledger, progress = books.ledger, books.progress()
    names, cursor = [phase["name"] for phase in books.memory.head["phases"]], ledger.index.cursor
    output = f"the output puts it at {cursor}" + f" in phase {ledger.phase.name}" * (len(names) > 1)
    if not progress or progress.phase not in names:
        message = f"progress.json should hold the cursor, but is missing or cannot be read; {output}."
        yield Finding("progress-lost", message, repair=f"It was rebuilt from the output, at cursor {cursor}.")
        return
    stated, actual = (names.index(progress.phase), progress.cursor), (names.index(ledger.phase.name), cursor)
    lost = _lost_line(books, progress)
    if stated == actual and not lost:
        return
    says = f"progress.json says cursor {progress.cursor}" + f" in phase {progress.phase}" * (len(names) > 1)
    if stated > actual and (lost or not explained):
        left = ledger.index.total > cursor
        reopened = (
            f" {ledger.phase.kind.capitalize()} {ledger.unit(cursor).id} is not recorded as finished." if left else ""
        )
        repair = f"The cursor was rolled back from {progress.cursor} to {cursor}.{reopened}"
        yield Finding("cursor-ahead", f"{says}, but {output}.", repair=repair)
    elif lost:
        yield Finding(
            "cursor-ahead", lost, repair="Each unit stands as its remaining lines say, and is open if it has none."
        )
    elif stated < actual:
        repair = f"The cursor was moved forward from {progress.cursor} to {cursor}; that work is finished."
        yield Finding("cursor-behind", f"{says}, but {output}.", repair=repair)


def _lost_line(books: TaskState, progress: Progress) -> str:
    """Lines can go from the end without moving the cursor, when units are finished out of order."""
    if progress.last:
        phase, id, rev = progress.last
        for ledger in books.ledgers:
            if ledger.phase.name != phase or ledger.last() == (id, rev):
                continue
            if (unit := ledger.find(id)) and (has := ledger.outcome(unit).rev) < rev:
                there = f"only rev {has}" if has else "no line for it"
                return f"progress.json says that the last line was rev {rev} of unit {id}, but the output has {there}."
    return ""
