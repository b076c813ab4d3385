"""Sorts a task's units, as they stand now, into what was done, what is left and what is blocked."""

import json
from collections import Counter
from collections.abc import Iterable

from waypost.api.inspector import Inspector, PhaseSummary, TaskDetails
from waypost.model import FINISHED, CommandFormatter, Counts, Outcome, Unit
from waypost.placeholders import filled
from waypost.report import clock
from waypost.report.causes import Causes
from waypost.report.listing import BUDGET, Listing, Row, printed, words
from waypost.text import one_line, some

MOST_PHASES = 60

_MOST_FINISHED_RECORDS = 50
_MOST_OPEN_RECORDS = 5
_MOST_FILES = 30
_FINISHED_BUDGET = 4 * BUDGET


class PhaseWork:
    """One phase: its counts, the units that it has finished, and the files that they wrote."""

    def __init__(self, summary: PhaseSummary, commands: CommandFormatter, share: int) -> None:
        """The phase gets one `share`-th of the room on the page."""
        self.phase, self.name, self.kind = summary.phase, summary.phase.name, summary.phase.kind
        self.counts, self.results = Counts(), summary.results
        self.why_no_counts = (
            "" if summary.counts else "its units cannot be read" if summary.opened else "not opened yet"
        )
        self.export = commands("export", options="" if self.name == "main" else f"--phase {self.name}")
        self.finished = Listing(self.export, budget=_FINISHED_BUDGET // share)
        self.left = Listing(self.export, budget=BUDGET // share)
        self.files: dict[str, None] = {}
        self.has_more_files = False
        self.first_in_review = ""
        self._most_files = min(_MOST_FILES, 3 * _MOST_FILES // share + 1)

    def read(self, rows: Iterable[tuple[Unit, Outcome]], causes: Causes) -> None:
        statuses: Counter[str] = Counter()
        for unit, outcome in rows:
            statuses[outcome.status] += 1
            if outcome.status == "blocked":
                causes.add(self.name, unit, outcome.reason)
            elif outcome.status in FINISHED:
                self._list(self.finished, _MOST_FINISHED_RECORDS, unit, outcome)
            else:
                most = _MOST_OPEN_RECORDS if outcome.status == "open" else _MOST_FINISHED_RECORDS
                self._list(self.left, most, unit, outcome)
            if outcome.status == "review":
                self.first_in_review = self.first_in_review or unit.id
            elif outcome.status == "done" and not self.has_more_files:
                self._add_files(self._files_of(unit, outcome))
        self.counts = Counts(**statuses, total=statuses.total())

    def _list(self, listing: Listing, most_records: int, unit: Unit, outcome: Outcome) -> None:
        if self.kind == "record" and len(listing.first) >= most_records:
            listing.total += 1
            return
        files = self._files_of(unit, outcome) if outcome.status in ("done", "review") else []
        # The files of a phase's only step are the phase's own, which are shown already.
        is_shown = self.kind == "step" and self.name != "main" and outcome.status == "done"
        row = Row(
            text=_account(outcome),
            detail=f"Files: {some(files)}" if files and not is_shown else "",
            tag={"skipped": "skipped", "review": "in review"}.get(outcome.status, ""),
            at=clock.read(outcome.at) if outcome.status != "open" else None,
            unit=words(unit.id, 200),
            title="" if unit.title == unit.id else one_line(unit.title),
        )
        listing.add(row)

    def _files_of(self, unit: Unit, outcome: Outcome) -> list[str]:
        declared = [filled(path, unit) for path in self.phase.writes] or unit.writes
        return list(dict.fromkeys([*declared, *outcome.changed]))

    def _add_files(self, paths: list[str]) -> None:
        for path in (one_line(path, 120) for path in paths):
            if len(self.files) < self._most_files:
                self.files[path] = None
            self.has_more_files |= path not in self.files


class Work:
    """Every phase of a task. The units are read without the lock, so agents work on."""

    def __init__(self, inspector: Inspector, task: TaskDetails) -> None:
        commands, causes = task.position.commands, Causes()
        share = min(max(1, sum(one.opened for one in task.phases)), MOST_PHASES)
        self.phases = [PhaseWork(summary, commands, share) for summary in task.phases]
        for phase in self.phases:
            if not phase.why_no_counts:
                with inspector.results(phase.name) as results:
                    phase.read(results.rows, causes)
        self.has_own_agents = all(one.phase.agent or one.phase.command for one in task.phases)
        self.causes = Listing(commands("log", "", "--all --only blocked"), causes.rows())
        self.counts = Counts(*map(sum, zip(*(phase.counts for phase in self.phases), strict=True)))


def _account(outcome: Outcome) -> str:
    """What a unit's latest line says of it: the summary or the reason, or else the start of the result."""
    if said := outcome.summary or outcome.reason:
        return f"Reopened: {printed(said)}" if outcome.status == "open" else printed(said)
    if (output := outcome.output) is None:
        return ""
    return printed(output if isinstance(output, str) else json.dumps(output, ensure_ascii=False), 300)
