"""Who has been handed which unit, on this machine."""

import time
from typing import NamedTuple

from waypost.externalize import cache
from waypost.system import disk


class Lease(NamedTuple):
    """A worker's claim on a unit."""

    worker: str  # empty for a caller that named none: it records the hand-out and keeps nobody away
    until: float
    review: bool = False  # the result has to be approved
    made_with: str = ""  # the checksum of the prompt and schema that the worker was given

    @classmethod
    def starting(cls, worker: str, seconds: float, *, review: bool = False, made_with: str = "") -> "Lease":
        return cls(worker, time.time() + seconds if worker else 0, review, made_with)

    def renewed(self, seconds: float) -> "Lease":
        return self._replace(until=time.time() + seconds)

    def bars(self, worker: str) -> bool:
        return bool(self.worker) and self.worker != worker and time.time() < self.until


class LeaseFile:
    """The leases of one phase, by each unit's place. They hold only for the units that have this digest."""

    def __init__(self, path: str, units_digest: str) -> None:
        self._path, self._units_digest = path, units_digest
        self._content = b""
        self._leases: dict[int, Lease] = {}

    def load(self) -> dict[int, Lease]:
        if (content := disk.read(self._path) or b"") != self._content:
            saved, leases = cache.verified(content), {}
            held = saved.get("held") if saved.get("units") == self._units_digest else None
            for one in held if isinstance(held, list) else ():
                # Checked, because local/ may have come with a clone. The first release wrote no `made_with`.
                match [*one, ""][:5] if isinstance(one, list) else None:
                    case [int(place), str(worker), int(until) | float(until), bool(review), str(made_with)] if (
                        place >= 0
                    ):
                        leases[place] = Lease(worker, until, review, made_with)
            self._content, self._leases = content, leases
        return self._leases

    def save(self, leases: dict[int, Lease]) -> None:
        if leases != self._leases:
            held = [(place, *lease) for place, lease in leases.items()]
            content = cache.with_checksum({"units": self._units_digest, "held": held})
            self._content, self._leases = disk.overwrite(self._path, content), dict(leases)
