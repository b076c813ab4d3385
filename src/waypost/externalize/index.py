"""A phase's index: the cache that makes `next`, `done` and `resume` cost the same at any length.

After the header come five arrays: each unit's status, the offset of its winning output line, the offset of its own
line, a hash table from id to index, which is left out where the ids are 1, 2, 3..., and a hash set of the records'
fingerprints, which is left out until `add` needs it. All have room for more units, so that `add` seldom has to
build them again.
"""

import io
import os
import struct
import time
from array import array
from collections.abc import Iterable, Iterator, Sequence
from typing import BinaryIO
from zlib import crc32

from waypost.externalize import unit_table
from waypost.externalize.outputs import CODES
from waypost.externalize.scan import Scan
from waypost.externalize.unit_table import UnitTable
from waypost.externalize.units import fingerprint
from waypost.externalize.version import FileChanged
from waypost.model import STATUSES, Counts, Status, Unit
from waypost.system import disk

_VERSION = 3
_RECENT = 5
_PAGE = 512
_HEADER = struct.Struct(f"=Id16s8q{7 + len(STATUSES) + _RECENT}q")
_START = _HEADER.size + 4
# A checksum of the arrays would cost a full read. The file is given this mtime instead, which any other writer changes.
_UNTOUCHED = 1_000_000_000
_OPEN = bytes([CODES["open"]])
_UNFINISHED = bytes(CODES[status] for status in ("open", "blocked", "review"))


def _boot() -> float:
    """When this machine started."""
    return time.time() - time.monotonic()


class _IndexFile:
    """The index's file, opened when it is needed and closed after each call: Windows cannot replace an open one."""

    def __init__(self, path: str, *, write: bool = False, content: bytes | None = None) -> None:
        """With `content`, it is only in memory."""
        self.path, self.content, self._mode = path, content, "r+b" if write else "rb"
        self._opened: BinaryIO | None = None
        self.stamp: disk.Stamp | None = None  # what it must be when it is opened again

    def opened(self) -> BinaryIO:
        if not self._opened:
            self._opened = io.FileIO(self.path, self._mode)
            if self.stamp and disk.stamp(self._opened.fileno()) != self.stamp:
                raise FileChanged(self.path)
        return self._opened

    def close(self) -> None:
        if self._opened:
            self._opened.close()
            self._opened = None

    def read(self, at: int, size: int) -> bytes:
        if self.content is not None:
            return self.content[at : at + size]
        file = self.opened()
        file.seek(at)
        return file.read(size)

    def write(self, at: int, data: bytes) -> None:
        assert self.content is None, "the file on disk is an older one"
        disk.write_at(self.opened().fileno(), data, at)


class _Column:
    """An array of numbers in the file. It keeps the page that it read last: work mostly goes in order."""

    def __init__(self, file: _IndexFile, start: int, form: str, length: int) -> None:
        self._file, self._start, self._form, self._length = file, start, form, length
        self._first, self._page = 0, array(form)
        self._width = self._page.itemsize
        self.end = start + self._width * length

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, index: int) -> int:
        if not 0 <= index - self._first < len(self._page):
            first = index - index % _PAGE
            self._first, self._page = first, array(self._form, self.raw(first, _PAGE))
        number: int = self._page[index - self._first]
        return number

    def __setitem__(self, index: int, number: int) -> None:
        self._file.write(self.place(index), array(self._form, (number,)).tobytes())
        if 0 <= index - self._first < len(self._page):
            self._page[index - self._first] = number

    def place(self, index: int) -> int:
        return self._start + self._width * index

    def raw(self, first: int, most: int) -> bytes:
        return self._file.read(self.place(first), self._width * min(most, self._length - first))


class Index:
    """Each unit's status, and where its lines are."""

    def __init__(self, file: _IndexFile, header: bytes) -> None:
        self._file = file
        version, self._boot, self.digest, *numbers = _HEADER.unpack(header)
        self._current = version == _VERSION
        self.stamps: tuple[int, ...] = tuple(numbers[:8])  # of units.jsonl and output.jsonl
        self.total: int = numbers[8]
        self.count: int = numbers[10]  # of output lines
        self.cursor: int = numbers[11]
        self._first_open: int = numbers[12]
        self._capacity: int = numbers[13]
        self._counts: list[int] = numbers[15:-_RECENT]
        self.recent: list[int] = [index for index in numbers[-_RECENT:] if index >= 0]  # newest first
        self._statuses = _Column(file, _START, "B", self._capacity)
        self._outputs = _Column(file, self._statuses.end, "Q", self._capacity)
        self._units = _Column(file, self._outputs.end, "Q", self._capacity)
        self._slots = _Column(file, self._units.end, "I", numbers[9])
        self._records = _Column(file, self._slots.end, "Q", numbers[14])

    @classmethod
    def open(cls, path: str, digest: str, stamps: tuple[int, ...], *, write: bool) -> "Index | None":
        """The saved index, if it was made from exactly these files."""
        file = _IndexFile(path, write=write)
        try:
            head = file.read(0, _START)
        except FileNotFoundError:
            return None
        if len(head) == _START and head == _with_checksum(head[:-4]):
            index = cls(file, head[:-4])
            file.stamp = _, size, mtime_ns, _ = disk.stamp(file.opened().fileno())
            # The index is never synced, so after a power cut any part of it may be older than its header.
            trusted = index._current and abs(index._boot - _boot()) < 2 and mtime_ns == _UNTOUCHED * 10**9
            if trusted and size == index._records.end and (index.digest, index.stamps) == (digest.encode(), stamps):
                return index
        file.close()
        return None

    @classmethod
    def build(cls, path: str, digest: str, stamps: tuple[int, ...], scan: Scan, table: UnitTable) -> "Index":
        """Make an index in memory."""
        import heapq

        total, slots = table.total, table.slots
        cursor, first_open = (_first(scan.statuses, codes) for codes in (_UNFINISHED, _OPEN))
        counts = [scan.statuses.count(code) for code in range(len(STATUSES))]
        # From the end, where the newest lines usually are, so that the heap seldom changes.
        newest = heapq.nlargest(_RECENT, filter(None, reversed(scan.offsets)))
        recent = [scan.offsets.index(offset) for offset in newest]
        numbers = (total, len(slots), scan.count, cursor, first_open, total + table.room, 0)
        header, room = _header(digest.encode(), stamps, numbers, counts, recent), bytes(8 * table.room)
        columns = (scan.statuses, bytes(table.room), scan.offsets, room, table.offsets, room, slots)
        content = b"".join([_with_checksum(header), *columns])
        return cls(_IndexFile(path, write=True, content=content), header)

    def save(self) -> None:
        if self._file.content is not None:
            disk.replace(self._file.path, [self._file.content], durable=False)
            self._file.content = None
            self._mark_valid()

    def close(self) -> None:
        self._file.close()

    def is_current(self) -> bool:
        """Whether its file is as this object left it."""
        return disk.stamp(self._file.path) == self._file.stamp

    @property
    def counts(self) -> Counts:
        open, blocked, review, done, skipped = self._counts
        return Counts(done, skipped, blocked, review, open, self.total)

    def status(self, index: int) -> Status:
        return STATUSES[self._statuses[index]]

    def output_offset(self, index: int) -> int | None:
        offset = self._outputs[index]
        return offset - 1 if offset else None

    def unit_offset(self, index: int) -> int:
        return self._units[index]

    def candidates(self, id: str) -> Iterator[int]:
        """Indexes whose unit may have this id."""
        return unit_table.candidates(id, self.total, self._slots)

    def having(self, status: Status) -> Iterator[int]:
        """The indexes of the units with a status, in order."""
        code = CODES[status]
        at = self._first_open if status == "open" else 0 if status in ("done", "skipped") else self.cursor
        for _ in range(self._counts[code]):
            at = self._search(bytes([code]), at)
            yield at
            at += 1

    def record(self, lines: Sequence[tuple[int, Status, int]], stamps: tuple[int, ...]) -> None:
        """Take in new output lines, each as its unit's index, its status and its offset.

        The header goes last: until then its stamps are stale, which means a rescan.
        """
        first = self.total
        for index, status, offset in lines:
            self._counts[self._statuses[index]] -= 1
            self._counts[CODES[status]] += 1
            self._statuses[index], self._outputs[index] = CODES[status], offset + 1
            self.recent = [index, *[other for other in self.recent if other != index]][:_RECENT]
            first = min(first, index)
        if first <= self.cursor:
            self.cursor = self._search(_UNFINISHED, first)
        if first <= self._first_open:
            self._first_open = self._search(_OPEN, first)
        self.count += len(lines)
        self._save_header(stamps)

    def has_record(self, record: Unit, stored: Iterable[Unit]) -> bool:
        """Whether a record has the same data. The `stored` records are read only the first time that this is asked."""
        if not len(self._records):
            members = array("Q", [0]) * (2 * self._capacity)
            for number in map(fingerprint, stored):
                members[unit_table.place_of(number, members)] = number
            self._file.write(self._slots.end, members.tobytes())
            self._records = _Column(self._file, self._slots.end, "Q", len(members))
            self._save_header(self.stamps)
        return bool(self._records[unit_table.place_of(fingerprint(record), self._records)])

    def extend(self, records: Sequence[Unit], offsets: Sequence[int], stamps: tuple[int, ...]) -> bool:
        """Take in added records, with the offsets of their lines. False, with nothing done, if they do not fit."""
        numbered = all(record.id == str(number) for number, record in enumerate(records, self.total + 1))
        if self.total + len(records) > self._capacity or not (len(self._slots) or numbered):
            return False
        for record, offset in zip(records, offsets, strict=True):
            self._units[self.total] = offset
            self.total += 1
            if len(self._slots):
                self._slots[unit_table.free_slot(record.id, self._slots)] = self.total
            if len(self._records):
                number = fingerprint(record)
                self._records[unit_table.place_of(number, self._records)] = number
        self._counts[CODES["open"]] += len(records)
        self._save_header(stamps)
        return True

    def _save_header(self, stamps: tuple[int, ...]) -> None:
        self.stamps, sizes = stamps, (self._capacity, len(self._records))
        numbers = (self.total, len(self._slots), self.count, self.cursor, self._first_open, *sizes)
        self._file.write(0, _with_checksum(_header(self.digest, stamps, numbers, self._counts, self.recent)))
        self._mark_valid()

    def _mark_valid(self) -> None:
        fd = self._file.opened().fileno()
        try:
            os.utime(fd if os.utime in os.supports_fd else self._file.path, (_UNTOUCHED, _UNTOUCHED))
            self._file.stamp = disk.stamp(fd)
        except PermissionError:  # another user's file, which the next call replaces
            self._file.stamp = None

    def _search(self, codes: bytes, start: int) -> int:
        """The first index from `start` on that has one of these statuses, or else the total."""
        for at in (start, start + 1):  # nearly always one of these, whose page is in memory
            if at >= self.total or self._statuses[at] in codes:
                return min(at, self.total)
        size = 256
        while at < self.total:
            statuses = self._statuses.raw(at, size)
            if (found := _first(statuses, codes)) < len(statuses):
                return at + found
            at, size = at + size, 1 << 18
        return self.total


def _first(statuses: bytes | bytearray, codes: bytes) -> int:
    return min((at for at in map(statuses.find, codes) if at >= 0), default=len(statuses))


def _header(
    digest: bytes, stamps: tuple[int, ...], numbers: tuple[int, ...], counts: list[int], recent: list[int]
) -> bytes:
    padding = [-1] * (_RECENT - len(recent))
    return _HEADER.pack(_VERSION, _boot(), digest, *stamps, *numbers, *counts, *recent, *padding)


def _with_checksum(header: bytes) -> bytes:
    return header + crc32(header).to_bytes(4)
