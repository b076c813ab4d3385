"""Who has been handed which unit, on this machine."""

import time
from collections.abc import Iterator
from typing import NamedTuple

from waypost.externalize import cache
from waypost.externalize.phase_log import PhaseLog
from waypost.system import disk

DEFAULT_SECONDS = 1800.0


class Lease(NamedTuple):
    worker: str  # empty for a caller that named none: it records the hand-out and keeps nobody away
    until: float
    review: bool = False  # the result has to be approved

    def bars(self, worker: str) -> bool:
        return bool(self.worker) and self.worker != worker and time.time() < self.until


def _valid(saved: object, total: int) -> Iterator[tuple[int, Lease]]:
    """The leases in a file that may have come with a clone."""
    for one in saved if isinstance(saved, list) else ():
        match one:
            case [int(index), str(worker), int(until) | float(until), bool(review)] if 0 <= index < total:
                yield index, Lease(worker, until, review)


class Leases:
    def __init__(self, ledger: PhaseLog) -> None:
        self._ledger = ledger
        content = disk.read(ledger.leases_path) or b""
        if content != ledger.leases_seen[0]:
            saved = cache.unsealed(content)
            ours = saved.get("units") == ledger.phase.digest and ledger.readable
            ledger.leases_seen = content, list(_valid(saved.get("held"), ledger.index.total)) if ours else []
        # By the unit's index. A lease ends with its unit, so a checkpoint has nothing to write here.
        self.held: dict[int, Lease] = {
            i: lease for i, lease in ledger.leases_seen[1] if ledger.index.status(i) == "open"
        }

    def workable(self) -> Iterator[int]:
        """The open units that may be worked on now, in order: any record, or the next step and its [P] neighbours."""
        ledger, index = self._ledger, self._ledger.index
        if ledger.phase.kind == "record":
            yield from index.having("open")
        elif index.cursor < index.total and not index.counts.review and index.status(index.cursor) == "open":
            first = ledger.unit(index.cursor)
            yield first.index
            for unit in map(ledger.unit, range(first.index + 1, index.total) if first.parallel else ()):
                if not unit.parallel or unit.group != first.group:
                    return
                if index.status(unit.index) == "open":
                    yield unit.index

    def free_for(self, worker: str) -> Iterator[int]:
        """The units that a worker may be handed, those that it already has first."""
        own = sorted(index for index, lease in self.held.items() if lease.worker == worker) if worker else []
        if own and self._ledger.phase.kind == "step":
            own = [index for index in self.workable() if index in own]
        yield from own
        for index in self.workable():
            if index not in own and not (index in self.held and self.held[index].bars(worker)):
                yield index

    def grant(self, indexes: list[int], worker: str, seconds: float, *, review: bool = False) -> None:
        # An agent that asks for its own unit again does not thereby escape the review.
        review = review or any(self.held[i].review for i in indexes if i in self.held and self.held[i].worker == worker)
        lease = Lease(worker, time.time() + seconds if worker else 0, review)
        if any(self.held.get(index) != lease for index in indexes):
            self.held.update(dict.fromkeys(indexes, lease))
            self.save()

    def release(self, workers: set[str]) -> None:
        if workers:
            self.held = {index: lease for index, lease in self.held.items() if lease.worker not in workers}
            self.save()

    def save(self) -> None:
        ledger, held = self._ledger, list(self.held.items())
        content = cache.sealed({"units": ledger.phase.digest, "held": [(index, *lease) for index, lease in held]})
        ledger.leases_seen = disk.overwrite(ledger.leases_path, content), held
