"""A phase's results as they stood at one moment.

Each object is made under the task's lock and read after it. That is safe because lines are only ever appended, and a
repair or a replan renames a new file into place: a file that was opened under the lock goes on saying what it said.
"""

from array import array
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Self

from waypost.errors import WaypostError
from waypost.externalize import outputs, units
from waypost.externalize.phase_log import PhaseLog
from waypost.model import FINISHED, Event, Outcome, Unit


class Results:
    """Each unit of a phase with its latest outcome. It can be iterated more than once, inside a `with` statement."""

    def __init__(self, log: PhaseLog) -> None:
        self._phase, self._size = log.name, log.output_file.stamp.size
        self._offsets = array("q", (-1 if offset is None else offset for offset in log.offsets()))
        with ExitStack() as files:
            self._units = files.enter_context(log.units_file.open())
            self._output = files.enter_context(log.output_file.open())
            self._files = files.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._files.close()

    def __iter__(self) -> Iterator[tuple[Unit, Outcome]]:
        self._units.seek(0)
        for place, (raw, offset) in enumerate(zip(filter(bytes.strip, self._units), self._offsets, strict=False)):
            unit = units.decode(raw, place, "")
            outcome = unit and (Outcome(unit.id) if offset < 0 else self._outcome_at(offset))
            if not unit or not outcome or outcome.id != unit.id:
                raise WaypostError("The task's files were rewritten during the export. Run it again.")
            yield unit, outcome

    def lines(self) -> Iterator[Event]:
        """Every output line, each saying whether it is why its unit counts as finished."""
        latest = iter(array("q", sorted(offset for offset in self._offsets if offset >= 0)))
        end, awaited = self._output.seek(0), next(latest, self._size)
        for raw in self._output:
            if end >= self._size:
                return
            end += len(raw)
            if is_latest := awaited < end:
                awaited = next(latest, self._size)
            if line := outputs.parse(raw):
                yield Event(
                    event="output",
                    phase=self._phase,
                    unit=line.id,
                    rev=line.rev,
                    status=line.status,
                    at=line.at,
                    reason=line.reason,
                    stands=is_latest and line.status in FINISHED,
                )

    def _outcome_at(self, offset: int) -> Outcome | None:
        self._output.seek(offset)
        return outputs.parse(self._output.readline())
