"""A phase's output lines as they stood at one moment, each with whether it still decides that its unit is finished."""

from array import array
from collections.abc import Iterator
from contextlib import ExitStack

from waypost.externalize import outputs
from waypost.externalize.history import Event
from waypost.externalize.phase_log import PhaseLog
from waypost.model import FINISHED

LINE = None  # in place of an event's name, so that no journal entry can pass for an output line


class Lines:
    """Made under the task's lock and read after it, which is safe because files only grow or are replaced whole."""

    def __init__(self, ledger: PhaseLog, files: ExitStack) -> None:
        index = ledger.index
        finished = (index.output_offset(at) for status in FINISHED for at in index.having(status))
        self._standing = array("q", sorted(offset for offset in finished if offset is not None))
        self._phase = ledger.phase.name
        self._file = files.enter_context(ledger.output.open())
        self._size = ledger.output.stamp.size

    def __iter__(self) -> Iterator[Event]:
        standing = iter(self._standing)
        end, awaited = 0, next(standing, self._size)
        for raw in self._file:
            if end >= self._size:
                return
            end += len(raw)
            if stands := awaited < end:
                awaited = next(standing, self._size)
            if line := outputs.parse(raw):
                yield {
                    "event": LINE,
                    "phase": self._phase,
                    "unit": line.id,
                    "rev": line.rev,
                    "status": line.status,
                    "at": line.at,
                    "reason": line.reason,
                    "stands": stands,
                }
