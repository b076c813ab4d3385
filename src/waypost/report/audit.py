"""Reads all that a report tells, and changes nothing. The history is read without the lock, so agents work on."""

from typing import NamedTuple

from waypost.api.inspector import Inspector
from waypost.model import Finding, Status, UnitKind
from waypost.report.advice import advise
from waypost.report.history import RULE_LIMIT, History
from waypost.report.listing import Listing, Row, words
from waypost.report.run_view import RunView
from waypost.report.status_view import shown_state
from waypost.report.work import Work
from waypost.runner.options import needing_trust, unapproved
from waypost.task import Task
from waypost.text import one_line

_STOPS = {"halted": "halted", "killed": "halted", "interrupted": "stopped", "limited": "stopped"}
_SLACK_SECONDS = 5  # a run that is killed may have finished a unit since it last recorded itself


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
        self.work = Work(inspector, self.details)
        self.remarks = [remark.split("`") for remark in inspector.remarks()]  # words and commands in turn
        with inspector.timeline() as events:
            self.history = History(events, self.details)
        self.lists = self.history.lists | self._current_lists()
        units = inspector.unit_states({(row.phase, row.unit) for row in self._rows() if row.unit})
        self.subjects = {key: Subject(one.kind, one_line(one.unit.title, 80), one.status) for key, one in units.items()}
        of_phases = (command for one in self.details.phases for command in needing_trust(one.phase))
        needs_trust = bool(unapproved(self.details.project, [*inspector.verify_commands(), *of_phases]))
        view = RunView(task, self.position)
        self.runs, self.run_lines = view.runs, view.lines()
        self.advice = list(advise(self.position, self.work, self.runs, needs_trust=needs_trust))

    @property
    def state(self) -> str:
        if any(finding.stops for finding in self.position.findings):
            return "damaged"
        if self.position.shelved or self.position.state == "complete":
            return shown_state(self.position)
        if self.runs.alive:
            return "running"
        if (last := self.runs.last) and last.status in _STOPS and not self._has_work_since(last.updated):
            return _STOPS[last.status]
        return "waiting" if self.awaited_command else self.position.state

    @property
    def awaited_command(self) -> str:
        """A command that the next unit needs, and that the user has not approved."""
        unit = self.position.unit
        commands = [*needing_trust(self.details.phase), unit.verify] if unit else []
        return next(iter(unapproved(self.details.project, commands)), "")

    @property
    def phase_number(self) -> int:
        return [phase.name for phase in self.work.phases].index(self.position.phase) + 1

    @property
    def finished_phases(self) -> int:
        phases = (one for one in self.work.phases if not one.why_no_counts and one.name not in self.position.stale)
        return sum(phase.counts.done + phase.counts.skipped == phase.counts.total for phase in phases)

    def _has_work_since(self, moment: float) -> bool:
        finishes = self.history.curve.ups
        return bool(finishes) and finishes[-1] > moment + _SLACK_SECONDS

    def _current_lists(self) -> dict[str, Listing]:
        show = self.commands("show")
        return {
            "rules": Listing(show, (Row(words(text, RULE_LIMIT)) for text in self.position.rules)),
            "criteria": Listing(show, (Row(words(text)) for text in self.details.spec.criteria)),
            "findings": Listing(self.commands("check"), map(_finding, self.position.findings)),
        }

    def _rows(self) -> list[Row]:
        listings = [*self.lists.values(), self.work.causes]
        return [*self.history.incidents.rows, *(row for listing in listings for row in listing.rows)]


def _finding(finding: Finding) -> Row:
    remedy = f"To clear it: {finding.command}" if finding.command else ""
    return Row(words(finding.message), words(remedy), finding.kind)
