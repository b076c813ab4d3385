"""A phase's units joined to their winning output lines, as they stood at one moment."""

from array import array
from collections.abc import Iterator
from contextlib import ExitStack
from typing import BinaryIO

from waypost.errors import WaypostError
from waypost.externalize import outputs, units
from waypost.externalize.phase_log import PhaseLog
from waypost.model import Outcome, Unit


class Results:
    """Made under the lock. After that it needs none, and can be iterated more than once.

    Lines are only ever appended, and a repair or a replan renames a new file into place. So the files that were opened
    under the lock still say afterwards what they said then.
    """

    def __init__(self, ledger: PhaseLog) -> None:
        with ExitStack() as files:
            self._offsets = _winning_offsets(ledger)
            self._units = files.enter_context(ledger.units_file.open())
            self._output = files.enter_context(ledger.output.open())
            self.close = files.pop_all().close

    def __iter__(self) -> Iterator[tuple[Unit, Outcome]]:
        self._units.seek(0)
        for index, (raw, offset) in enumerate(zip(filter(bytes.strip, self._units), self._offsets, strict=False)):
            unit = units.decode(raw, index, "")
            outcome = unit and (Outcome(unit.id) if offset < 0 else _outcome_at(self._output, offset))
            if not unit or not outcome or outcome.id != unit.id:
                raise WaypostError("The task's files were rewritten during the export. Run it again.")
            yield unit, outcome


def _winning_offsets(ledger: PhaseLog) -> "array[int]":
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
