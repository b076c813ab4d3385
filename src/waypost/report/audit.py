"""Reads all that a report tells, and changes nothing. The history is read without the lock, so agents work on."""

import heapq
from collections.abc import Iterator
from contextlib import ExitStack
from typing import NamedTuple

from waypost.core import position
from waypost.core.transaction import visiting
from waypost.externalize import history
from waypost.externalize.state import TaskState
from waypost.externalize.store import Store
from waypost.externalize.task_dir import TaskDir
from waypost.model import Counts, Finding, Phase
from waypost.report.lines import Lines
from waypost.report.listing import Listing, Row, words
from waypost.report.past import RULE_LIMIT, Past
from waypost.text import one_line


class Progress(NamedTuple):
    name: str
    kind: str
    counts: Counts
    obstacle: str = ""  # why there are no counts


class Subject(NamedTuple):
    """A unit that some row is about, as it is now."""

    kind: str
    title: str
    status: str


class Audit:
    def __init__(self, folder: TaskDir) -> None:
        self._folder, store = folder, Store(folder)
        with ExitStack() as files:
            with visiting(store, write=False) as visit:
                books, unit = visit.books, position.due(visit.books)
                self.position = visit.position(unit, position.world(books, unit, records=True))
                self.memory, self.commands = books.memory, books.commands
                self.phases = [_progress(books, phase) for phase in books.memory.phases]
                lines = [Lines(ledger, files) for ledger in books.ledgers if ledger.readable]
                journal = history.everything(history.files(books)[:1])
            # At equal times a line goes first, so that work from just before a loss does not pass for its recovery.
            events = heapq.merge(*lines, journal, key=lambda event: str(event.get("at", "")))
            self.past = Past(events, self.memory, self.commands)
        self.lists = self.past.lists | self._present()
        with store.open(write=False) as books:
            self.subjects = dict(_subjects(books, self._rows()))

    @property
    def state(self) -> str:
        if any(finding.stops for finding in self.position.findings):
            return "damaged"
        return "shelved" if self.memory.shelved else self.position.state

    @property
    def counts(self) -> Counts:
        return Counts(*map(sum, zip(*(phase.counts for phase in self.phases), strict=True)))

    def _present(self) -> dict[str, Listing]:
        show = self.commands("show")
        return {
            "rules": Listing(show, (Row(words(text, RULE_LIMIT)) for text in self.position.rules)),
            "criteria": Listing(show, (Row(words(text)) for text in self.memory.layer.criteria)),
            "findings": Listing(self.commands("check"), map(_finding, self.position.findings)),
        }

    def _rows(self) -> list[Row]:
        return [*self.past.marks.rows, *(row for listing in self.lists.values() for row in listing.rows)]


def _progress(books: TaskState, phase: Phase) -> Progress:
    ledger = next((ledger for ledger in books.ledgers if ledger.phase.name == phase.name), None)
    if ledger and ledger.readable:
        return Progress(phase.name, phase.kind, ledger.index.counts)
    return Progress(phase.name, phase.kind, Counts(), "its units cannot be read" if ledger else "not opened yet")


def _finding(finding: Finding) -> Row:
    remedy = f"To clear it: {finding.command}" if finding.command else ""
    return Row(words(finding.message), words(remedy), finding.kind)


def _subjects(books: TaskState, rows: list[Row]) -> Iterator[tuple[tuple[str, str], Subject]]:
    ledgers = {ledger.phase.name: ledger for ledger in books.ledgers if ledger.readable}
    for phase, id in {(row.phase, row.unit) for row in rows if row.unit and row.phase in ledgers}:
        ledger = ledgers[phase]
        if unit := ledger.find(id):
            yield (phase, id), Subject(ledger.phase.kind, one_line(unit.title, 80), ledger.index.status(unit.index))
