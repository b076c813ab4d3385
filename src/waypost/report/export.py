"""The rows of an export."""

from collections.abc import Iterator
from typing import Any

from waypost.errors import InputError, WaypostError
from waypost.externalize.phase_log import PhaseLog
from waypost.externalize.results import Results
from waypost.externalize.state import TaskState
from waypost.externalize.store import Store
from waypost.externalize.task_dir import TaskDir
from waypost.model import Outcome, Unit
from waypost.recognize import storage

Row = dict[str, Any]

_HARMLESS = ("cursor-behind", "progress-lost", "duplicate")  # no result is missing or in doubt


class Export:
    """Can be iterated more than once, and holds no lock."""

    def __init__(self, folder: TaskDir, phase: str | None) -> None:
        with Store(folder).open(write=False) as books:
            ledger = _chosen(books, phase)
            self.task, self.phase, self.total = folder.name, ledger.phase.name, ledger.index.total
            self.findings = [finding for finding in storage.findings(books) if finding.kind not in _HARMLESS]
            self.stale = self.phase in (*books.memory.stale, *books.outdated)
            self.memory, self._kind, self._results = books.memory, ledger.phase.kind, Results(ledger)
        self.close = self._results.close

    def __iter__(self) -> Iterator[Row]:
        return (_row(unit, outcome, self._kind) for unit, outcome in self._results)


def _chosen(books: TaskState, name: str | None) -> PhaseLog:
    opened = {ledger.phase.name: ledger for ledger in books.ledgers}
    if name is not None and name not in opened:
        known = any(phase.name == name for phase in books.memory.phases)
        problem = f"Phase {name} has not opened yet" if known else f"There is no phase {name!r}"
        raise InputError(f"{problem}. Give --phase one of: {', '.join(opened)}.")
    ledger = books.ledgers[-1] if name is None else opened[name]
    if not ledger.readable:
        shown = books.folder.shown(ledger.units_path)
        raise WaypostError(f"{shown} is missing or damaged. Run `{books.commands('check')}`.")
    return ledger


def _row(unit: Unit, outcome: Outcome, kind: str) -> Row:
    return {
        "id": unit.id,
        "status": outcome.status,
        "input": unit.data if kind == "record" else {"title": unit.title, "text": unit.text},
        "output": outcome.output,
        "summary": outcome.summary,
        "reason": outcome.reason,
    }
