"""A phase's units joined to their winning output lines, as they stood at one moment."""

import glob
import os
from array import array
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any, BinaryIO

from waypost.errors import InputError, WaypostError
from waypost.externalize import outputs, units
from waypost.externalize.books import Books, Store
from waypost.externalize.folder import Folder
from waypost.externalize.ledger import Ledger
from waypost.model import Outcome, Unit
from waypost.recognize import cursor

Row = dict[str, Any]

_HARMLESS = ("cursor-behind", "progress-lost", "duplicate")  # no result is missing or in doubt


class Export:
    """Can be iterated more than once, and holds no lock.

    Lines are only ever appended, and a repair or a replan renames a new file into place. So the files that were opened
    under the lock still say afterwards what they said then.
    """

    def __init__(self, folder: Folder, phase: str | None) -> None:
        with Store(folder).open(write=False) as books, ExitStack() as files:
            ledger = _chosen(books, phase)
            self.task, self.phase, self.total = folder.name, ledger.phase.name, ledger.index.total
            self.findings = [finding for finding in cursor.findings(books) if finding.kind not in _HARMLESS]
            self._project, self._memory = folder.home.project, books.memory
            self._kind = ledger.phase.kind
            self._offsets = _winning_offsets(ledger)
            self._units = files.enter_context(open(ledger.units_path, "rb"))
            self._output = files.enter_context(open(os.devnull if ledger.missing else ledger.output_path, "rb"))
            self.close = files.pop_all().close

    def __iter__(self) -> Iterator[Row]:
        self._units.seek(0)
        for index, (raw, offset) in enumerate(zip(filter(bytes.strip, self._units), self._offsets, strict=False)):
            unit = units.decode(raw, index, "")
            outcome = unit and (Outcome(unit.id) if offset < 0 else _outcome_at(self._output, offset))
            if not unit or not outcome or outcome.id != unit.id:
                raise WaypostError("The task's files were rewritten during the export. Run it again.")
            yield _row(unit, outcome, self._kind)

    def inputs(self) -> Iterator[str]:
        """The files that the task is made from."""
        source, each = self._memory.source, [phase.each for phase in self._memory.phases if phase.each]
        matches = (match for pattern in each for match in glob.iglob(pattern, root_dir=self._project, recursive=True))
        for path in filter(None, [source.get("path"), *source.get("files", ()), *each, *matches]):
            yield os.path.join(self._project, path)


def _chosen(books: Books, name: str | None) -> Ledger:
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


def _winning_offsets(ledger: Ledger) -> "array[int]":
    """-1 for a unit with no line."""
    found = map(ledger.index.output_offset, range(ledger.index.total))
    offsets = array("q", (-1 if offset is None else offset for offset in found))
    if scan := ledger.scan:
        # After a conflict, or the loss of its latest line, a unit is open whatever its other lines say.
        for conflict in scan.conflicts:
            offsets[conflict.index] = -1
        for gap in scan.gaps:
            if scan.revs[gap.index] < gap.rev:
                offsets[gap.index] = -1
    return offsets


def _outcome_at(file: BinaryIO, offset: int) -> Outcome | None:
    file.seek(offset)
    return outputs.parse(file.readline())


def _row(unit: Unit, outcome: Outcome, kind: str) -> Row:
    return {
        "id": unit.id,
        "status": outcome.status,
        "input": unit.data if kind == "record" else {"title": unit.title, "text": unit.text},
        "output": outcome.output,
        "summary": outcome.summary,
        "reason": outcome.reason,
    }
