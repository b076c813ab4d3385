"""Reads all that a report tells, and changes nothing. The history is read without the lock, so agents work on."""

from typing import NamedTuple

from waypost.api.inspector import Inspector, PhaseSummary
from waypost.model import Counts, Finding, Status, UnitKind
from waypost.report.history import RULE_LIMIT, History
from waypost.report.listing import Listing, Row, words
from waypost.task import Task
from waypost.text import one_line


class PhaseProgress(NamedTuple):
    name: str
    kind: UnitKind
    counts: Counts
    why_no_counts: str = ""


class Subject(NamedTuple):
    """A unit that some row is about, as it is now."""

    kind: UnitKind
    title: str
    status: Status


class Audit:
    """All that the report of one task shows."""

    def __init__(self, task: Task) -> None:
        inspector = Inspector(task)
        self.details = inspector.details(compare=True)
        self.position, self.commands = self.details.position, self.details.position.commands
        self.phases = list(map(_progress, self.details.phases))
        with inspector.timeline() as events:
            self.history = History(events, self.details)
        self.lists = self.history.lists | self._current_lists()
        units = inspector.unit_states({(row.phase, row.unit) for row in self._rows() if row.unit})
        self.subjects = {key: Subject(one.kind, one_line(one.unit.title, 80), one.status) for key, one in units.items()}

    @property
    def state(self) -> str:
        if any(finding.stops for finding in self.position.findings):
            return "damaged"
        return "shelved" if self.position.shelved else self.position.state

    @property
    def counts(self) -> Counts:
        return Counts(*map(sum, zip(*(phase.counts for phase in self.phases), strict=True)))

    def _current_lists(self) -> dict[str, Listing]:
        show = self.commands("show")
        return {
            "rules": Listing(show, (Row(words(text, RULE_LIMIT)) for text in self.position.rules)),
            "criteria": Listing(show, (Row(words(text)) for text in self.details.spec.criteria)),
            "findings": Listing(self.commands("check"), map(_finding, self.position.findings)),
        }

    def _rows(self) -> list[Row]:
        return [*self.history.incidents.rows, *(row for listing in self.lists.values() for row in listing.rows)]


def _progress(summary: PhaseSummary) -> PhaseProgress:
    phase = summary.phase
    if summary.counts:
        return PhaseProgress(phase.name, phase.kind, summary.counts)
    why = "its units cannot be read" if summary.opened else "not opened yet"
    return PhaseProgress(phase.name, phase.kind, Counts(), why)


def _finding(finding: Finding) -> Row:
    remedy = f"To clear it: {finding.command}" if finding.command else ""
    return Row(words(finding.message), words(remedy), finding.kind)
