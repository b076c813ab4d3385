"""For a scan: every unit's id, digest and place, packed so that a million take little memory."""

from array import array
from collections.abc import Iterable, Iterator
from itertools import accumulate, islice
from typing import Protocol
from zlib import crc32

from waypost.externalize.units import Table
from waypost.model import Unit

_LEAST_ROOM = 256


class Numbers(Protocol):
    def __len__(self) -> int: ...
    def __getitem__(self, index: int, /) -> int: ...


class Texts:
    """Many short strings as one. Number `n` is `joined[ends[n] : ends[n + 1]]`."""

    def __init__(self) -> None:
        self.joined, self.ends = "", array("Q", [0])
        self._parts: list[str] = []

    def extend(self, texts: list[str]) -> None:
        self._parts.append("".join(texts))
        self.ends.extend(islice(accumulate(map(len, texts), initial=self.ends[-1]), 1, None))

    def join(self) -> None:
        self.joined, self._parts = "".join(self._parts), []

    def __getitem__(self, index: int) -> str:
        return self.joined[self.ends[index] : self.ends[index + 1]]


class UnitTable:
    """The units of one phase."""

    def __init__(self, tables: Iterable[Table], *, named: bool) -> None:
        """Ids and digests are kept only if `named`: they are of no use without output lines to match them with."""
        self.offsets, self.ids, self.digests = array("Q"), Texts(), Texts()
        hashes = array("I")
        for table in tables:
            first = len(self.offsets) + 1
            if hashes or table.ids != list(map(str, range(first, first + len(table.ids)))):
                hashes.extend(_hash(str(number)) for number in range(len(hashes) + 1, first))
                hashes.extend(map(_hash, table.ids))
            self.offsets.extend(table.offsets)
            if named:
                self.ids.extend(table.ids)
                self.digests.extend(table.digests)
        self.ids.join()
        self.digests.join()
        self.total = len(self.offsets)
        self.slots = _hash_table(hashes)  # empty where the ids are 1, 2, 3...
        self.room = _LEAST_ROOM + self.total // 8  # how many units can be added before the index is built again

    @classmethod
    def of(cls, unit: Unit) -> "UnitTable":
        return cls([Table([0], [unit.id], [unit.digest])], named=True)

    def find(self, id: str) -> int:
        """The index of the unit with this id, or -1."""
        for index in candidates(id, self.total, self.slots):
            if self.ids[index] == id:
                return index
        return -1


def candidates(id: str, total: int, slots: Numbers) -> Iterator[int]:
    """Indexes whose unit may have this id."""
    if not (size := len(slots)):
        if id.isascii() and id.isdigit() and len(id) < 19 and 0 < int(id) <= total:
            yield int(id) - 1
        return
    slot = _hash(id) % size
    while found := slots[slot]:
        yield found - 1
        slot = (slot + 1) % size


def free_slot(id: str, slots: Numbers) -> int:
    """Where a new id goes."""
    slot = _hash(id) % len(slots)
    while slots[slot]:
        slot = (slot + 1) % len(slots)
    return slot


def place_of(number: int, members: Numbers) -> int:
    """Where a number is in a hash set, or else where it goes. 0 marks an empty place."""
    place = number % len(members)
    while members[place] not in (0, number):
        place = (place + 1) % len(members)
    return place


def _hash(id: str) -> int:
    return crc32(id.encode(errors="replace"))


def _hash_table(hashes: "array[int]") -> "array[int]":
    slots = 2 * (len(hashes) + _LEAST_ROOM) + 1 if hashes else 0
    table = array("I", bytes(4 * slots))
    for number, hashed in enumerate(hashes, 1):
        slot = hashed % slots
        while table[slot]:
            slot = (slot + 1) % slots
        table[slot] = number
    return table
