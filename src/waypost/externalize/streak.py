"""The short way through `next` and `done`, for one caller that works through plain records while nothing else happens.

A visit reasons about whatever may have changed since the last one, which costs several times as much as the sync. A
streak is worked out in advance, and each call only makes sure that nothing has changed. If anything has, it gives None
before it writes, and the call makes a visit. Either way, the files and the answer come out the same.
"""

import marshal
import os
from operator import attrgetter
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

from waypost.externalize import disk, index, outputs, slots
from waypost.externalize.books import Books
from waypost.externalize.kept import Kept
from waypost.model import Position, Unit

MOST_AT_ONCE = 4  # in a process, which may have thousands of tasks and few descriptors

# A stamp, and the number of links: an open file that has been deleted or replaced has none.
_seen = attrgetter("st_ino", "st_size", "st_mtime_ns", "st_ctime_ns", "st_nlink")
_under_way: "WeakValueDictionary[int, Streak]" = WeakValueDictionary()  # oldest first


class Turn(NamedTuple):
    """One record, with all that can be known before it is done."""

    id: str
    unit: bytes  # marshalled, because each caller gets a copy: it may change the unit's data
    leases: bytes
    line: outputs.Blank
    entry: index.Entry
    progress: bytes
    answer: Position


class Streak:
    def __init__(self, books: Books, turns: list[Turn]) -> None:
        """`books` must be in order. A streak shares nothing with them, so each sees the other as any other writer."""
        ledger, kept = books.ledger, Kept(books)
        self.taken = 0
        self._kept: Kept | None = kept
        self._turns, self._folder, self._phase = turns, books.folder, ledger.phase.name
        self._output_path = ledger.output_path  # by path, which also shows if the task's folder was moved
        self._journal, self._index = (*books.journal.stamp, 1), (*(ledger.index.stamp or ()), 1)
        self._units, self._output = (*ledger.index.stamps[:4], 1), (*ledger.index.stamps[4:], 1)
        # Two are compared whole, because they are rewritten faster than file times advance.
        self._leases, self._progress = ledger.leases_seen[0], books.progress_seen[0]
        _under_way[id(self)] = self
        _end_all(but=MOST_AT_ONCE)

    def __reduce__(self) -> tuple[type[None], tuple[()]]:
        """A copy of a Task, as in another process, has no streak."""
        return type(None), ()

    def next(self) -> Unit | None:
        if not (kept := self._kept):
            return None
        with kept:
            if not (turn := self._turn(kept)):
                return None
            disk.write_at(kept.leases, leases := disk.padded(turn.leases, len(self._leases)), 0)
            self._leases = leases
        return Unit._make(marshal.loads(turn.unit))

    def done(self, id: str, summary: str, output: Any, phase: str) -> Position | None:
        if not (kept := self._kept) or phase not in ("", self._phase):
            return None
        with kept:
            turn = self._turn(kept)
            if not turn or id != turn.id or slots.reviewing(self._folder):
                return None
            if _seen(os.fstat(kept.index)) != self._index or not kept.holds(kept.progress, self._progress):
                return None
            disk.extend(kept.output, size := self._output[1], outputs.fill(turn.line, summary, output))
            grown = _seen(os.fstat(kept.output))
            index.enter(kept.index, turn.entry, size, self._units[:4] + grown[:4])
            disk.write_at(kept.progress, progress := disk.padded(turn.progress, len(self._progress)), 0)
            self._index, self._progress, self.taken = _seen(os.fstat(kept.index)), progress, self.taken + 1
            self._output = grown  # last, so that a call which stops half way has ended the streak
            return turn.answer

    def end(self) -> None:
        self._kept = None
        _under_way.pop(id(self), None)

    def _turn(self, kept: Kept) -> Turn | None:
        try:
            if (
                self.taken < len(self._turns)
                and _seen(os.stat(self._output_path)) == self._output
                and _seen(os.fstat(kept.journal)) == self._journal
                and _seen(os.fstat(kept.units)) == self._units
                and kept.is_in_place(kept.lock)
                and kept.holds(kept.leases, self._leases)
            ):
                return self._turns[self.taken]
        except OSError:
            pass  # the visit will mend it, or say what is wrong
        self.end()
        return None


def _end_all(but: int = 0) -> None:
    for ref in _under_way.valuerefs()[::-1][but:]:
        if streak := ref():
            streak.end()


# A child that kept the lock's file open would go on holding the lock for a parent that was killed with it.
os.register_at_fork(after_in_child=_end_all)
