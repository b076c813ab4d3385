"""Lays the chart out. Places are percentages, so that it fits any width and its labels keep their size."""

from collections import Counter
from collections.abc import Iterator
from itertools import count
from typing import Literal, NamedTuple

from waypost.report import clock
from waypost.report.history import History
from waypost.report.listing import Row

Room = Literal["", "all", "wide"]

_SAMPLES = 1000
_SLOTS = 100  # marks of one lane that fall in the same slot are drawn as one
_MOST_GUIDES = 40
_LEAST_SPAN = 0.05


class Mark(NamedTuple):
    """The events of one lane that fall at one place on the chart."""

    x: float
    y: float  # of the curve there
    events: int
    rows: list[Row]  # those of its events that are listed
    room: Room = ""  # "all" if its number fits on a phone, "wide" if only on a wide page


class Chart:
    """The progress curve, its axes, and a lane of marks for each kind of event."""

    def __init__(self, history: History, total: int) -> None:
        self._history = history
        start, end = history.start or 0, history.end or 0
        margin = max(end - start, _LEAST_SPAN) * 0.02
        self._start, self._span = start, max(end - start, _LEAST_SPAN) + margin
        self._heights = [history.curve.height(start + self._span * n / _SAMPLES) for n in range(_SAMPLES + 1)]
        self._top = max(total, *self._heights, 1)
        self.times = [(self._x(at), label) for at, label in clock.ticks(start, start + self._span)]
        self.levels = [(self._y(level), _short(level)) for level in _levels(self._top)]
        self.lanes = {lane: list(_numbered(self._marks(lane))) for lane in history.incidents.listings}

    @property
    def line(self) -> str:
        """An SVG path of steps, in a box of 100 by 100."""
        changes = (n for n in range(1, _SAMPLES + 1) if self._heights[n] != self._heights[n - 1])
        steps = "".join(f"H{100 * n / _SAMPLES:g}V{self._y(self._heights[n]):g}" for n in changes)
        return f"M0 100V{self._y(self._heights[0]):g}{steps}H100"

    @property
    def guides(self) -> list[tuple[str, Mark]]:
        """The marks that are repeated on the curve, one to a place, unless they would bury it."""
        places = {round(mark.x): (lane, mark) for lane in reversed(self.lanes) for mark in self.lanes[lane]}
        marks = list(places.values())
        return marks if len(marks) <= _MOST_GUIDES else []

    def _marks(self, lane: str) -> list[Mark]:
        firsts: dict[int, float] = {}
        events: Counter[int] = Counter()
        for at in self._history.incidents.times[lane]:
            firsts.setdefault(slot := self._slot(at), at)
            events[slot] += 1
        listed: dict[int, list[Row]] = {}
        for row in self._history.incidents.listings[lane].rows:
            if row.at is not None:
                listed.setdefault(self._slot(row.at), []).append(row)
        return [
            Mark(self._x(at), self._y(self._history.curve.height(at)), events[slot], listed.get(slot, []))
            for slot, at in sorted(firsts.items())
        ]

    def _slot(self, at: float) -> int:
        return int((at - self._start) / self._span * _SLOTS)

    def _x(self, at: float) -> float:
        return round(100 * (at - self._start) / self._span, 2)

    def _y(self, height: int) -> float:
        return round(100 - 100 * height / self._top, 2)


def _numbered(marks: list[Mark]) -> Iterator[Mark]:
    """Show each mark's number only where it will not run into the one before."""
    free: dict[Room, float] = {"all": -100.0, "wide": -100.0}
    for mark in marks:
        room: Room = next((room for room in free if mark.rows and mark.x >= free[room]), "")
        if room:
            digits = len(str(mark.rows[0].number)) + 2
            free["wide"] = mark.x + 0.9 * digits
            free["all"] = mark.x + 2.6 * digits if room == "all" else max(free["all"], free["wide"])
        yield mark._replace(room=room)


def _levels(top: int) -> list[int]:
    """Round numbers, and the top itself."""
    step = next(step for power in count() for digit in (1, 2, 5) if (step := digit * 10**power) * 5 >= top)
    return [*(level for level in range(0, top, step) if level < 0.9 * top), top]


def _short(number: int) -> str:
    if number >= 10**6:
        return f"{number / 10**6:.4g}M"
    return f"{number / 1000:.4g}k" if number >= 10_000 else f"{number:,}"
