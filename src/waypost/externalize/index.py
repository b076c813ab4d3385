"""A phase's index: the cache that makes `next`, `done` and `resume` cost the same at any length.

After the header come four arrays: each unit's status, the offset of its winning output line, the offset of its own
line, and a hash table from id to index, which is left out where the ids are 1, 2, 3...
"""

import heapq
import io
import os
import re
import struct
import time
from array import array
from collections.abc import Iterator
from contextlib import suppress
from typing import BinaryIO
from zlib import crc32

from waypost.externalize import disk
from waypost.externalize.outputs import CODES, RECENT, STATUSES, Scan
from waypost.model import Counts

_VERSION = 1
_HEADER = struct.Struct(f"=Id16s8q{5 + len(STATUSES) + RECENT}q")
_START = _HEADER.size + 4
# A checksum of the arrays would cost a full read. The file is given this mtime instead, which any other writer changes.
_UNTOUCHED = 1_000_000_000
_OPEN = re.compile(b"\0")
_UNFINISHED = re.compile(b"[\0-\2]")
_PATTERNS = {"open": b"\0", "blocked": b"\1", "review": b"\2", "done": b"\3", "skipped": b"\4"}


def _boot() -> float:
    return time.time() - time.monotonic()


class Index:
    def __init__(self, file: BinaryIO, header: bytes) -> None:
        self._file = file
        version, self._boot, self.digest, *numbers = _HEADER.unpack(header)
        self._current = version == _VERSION
        self.stamps: tuple[int, ...] = tuple(numbers[:8])  # of units.jsonl and output.jsonl
        self.total: int = numbers[8]
        self._slots: int = numbers[9]
        self.count: int = numbers[10]  # of output lines
        self.cursor: int = numbers[11]
        self._first_open: int = numbers[12]
        self._counts: list[int] = numbers[13:-RECENT]
        self.recent: list[int] = [index for index in numbers[-RECENT:] if index >= 0]  # newest first

    @classmethod
    def open(cls, path: str, digest: str, stamps: tuple[int, ...], *, write: bool) -> "Index | None":
        """The saved index, if it was made from exactly these files."""
        try:
            file = open(path, "r+b" if write else "rb", buffering=0)  # noqa: SIM115
        except FileNotFoundError:
            return None
        head = file.read(_START)
        if len(head) == _START and head == _sealed(head[:-4]):
            index = cls(file, head[:-4])
            # The index is never synced, so after a power cut any part of it may be older than its header.
            trusted = index._current and abs(index._boot - _boot()) < 2
            trusted = trusted and os.fstat(file.fileno()).st_mtime == _UNTOUCHED
            whole = file.seek(0, io.SEEK_END) == _START + 17 * index.total + 4 * index._slots
            if trusted and whole and (index.digest, index.stamps) == (digest.encode(), stamps):
                return index
        file.close()
        return None

    @classmethod
    def build(
        cls, digest: str, stamps: tuple[int, ...], scan: Scan, units: "array[int]", hashes: "array[int]"
    ) -> "Index":
        """An index in memory. `hashes` has each id's CRC, or nothing where the ids are 1, 2, 3..."""
        total, table = len(units), _hash_table(hashes)
        cursor, first_open = (m.start() if (m := p.search(scan.statuses)) else total for p in (_UNFINISHED, _OPEN))
        counts = [scan.statuses.count(code) for code in range(len(STATUSES))]
        # From the end, where the newest lines usually are, so that the heap seldom changes.
        newest = heapq.nlargest(RECENT, filter(None, reversed(scan.offsets)))
        recent = [scan.offsets.index(offset) for offset in newest]
        header = _header(digest.encode(), stamps, total, len(table), scan.count, cursor, first_open, counts, recent)
        return cls(io.BytesIO(b"".join([_sealed(header), scan.statuses, scan.offsets, units, table])), header)

    def save(self, path: str) -> None:
        if isinstance(self._file, io.BytesIO):
            disk.replace(path, [self._file.getvalue()], durable=False)
            self._file = open(path, "r+b", buffering=0)  # noqa: SIM115
            self._vouch()

    def close(self) -> None:
        self._file.close()

    @property
    def counts(self) -> Counts:
        open, blocked, review, done, skipped = self._counts
        return Counts(done, skipped, blocked, review, open, self.total)

    def status(self, index: int) -> str:
        return STATUSES[self._read(index, 1)[0]]

    def output_offset(self, index: int) -> int | None:
        offset = self._number(self.total + 8 * index, "=Q")
        return offset - 1 if offset else None

    def unit_offset(self, index: int) -> int:
        return self._number(9 * self.total + 8 * index, "=Q")

    def candidates(self, id: str) -> Iterator[int]:
        """Indexes whose unit may have this id."""
        if not self._slots:
            if id.isascii() and id.isdigit() and len(id) < 19 and 0 < int(id) <= self.total:
                yield int(id) - 1
            return
        slot = id_hash(id) % self._slots
        while found := self._number(17 * self.total + 4 * slot, "=I"):
            yield found - 1
            slot = (slot + 1) % self._slots

    def having(self, status: str) -> Iterator[int]:
        """The indexes of the units with a status, in order."""
        pattern = re.compile(_PATTERNS[status])
        at = self._first_open if status == "open" else 0 if status in ("done", "skipped") else self.cursor
        for _ in range(self._counts[CODES[status]]):
            at = self._search(pattern, at)
            yield at
            at += 1

    def record(self, index: int, status: str, offset: int, stamps: tuple[int, ...]) -> None:
        """Take in one new output line. The header goes last: until then its stamps are stale, which means a rescan."""
        self._counts[CODES[self.status(index)]] -= 1
        self._counts[CODES[status]] += 1
        self._write(_START + index, bytes([CODES[status]]))
        self._write(_START + self.total + 8 * index, struct.pack("=Q", offset + 1))
        self.cursor = self._search(_UNFINISHED, min(self.cursor, index))
        self._first_open = self._search(_OPEN, min(self._first_open, index))
        self.recent = [index, *(other for other in self.recent if other != index)][:RECENT]
        self.stamps, self.count = stamps, self.count + 1
        numbers = (self.total, self._slots, self.count, self.cursor, self._first_open)
        self._write(0, _sealed(_header(self.digest, stamps, *numbers, self._counts, self.recent)))
        self._vouch()

    def _vouch(self) -> None:
        with suppress(PermissionError):  # another user's file, which the next call replaces
            os.utime(self._file.name, (_UNTOUCHED, _UNTOUCHED))

    def _search(self, pattern: re.Pattern[bytes], at: int) -> int:
        size = 256
        while at < self.total:
            if found := pattern.search(self._read(at, min(size, self.total - at))):
                return at + found.start()
            at, size = at + size, 1 << 18
        return self.total

    def _read(self, at: int, size: int) -> bytes:
        self._file.seek(_START + at)
        return self._file.read(size)

    def _number(self, at: int, form: str) -> int:
        number: int = struct.unpack(form, self._read(at, struct.calcsize(form)))[0]
        return number

    def _write(self, at: int, data: bytes) -> None:
        self._file.seek(at)
        disk.write_all(self._file.fileno(), data)


def id_hash(id: str) -> int:
    return crc32(id.encode(errors="replace"))


def _header(
    digest: bytes,
    stamps: tuple[int, ...],
    total: int,
    slots: int,
    count: int,
    cursor: int,
    first_open: int,
    counts: list[int],
    recent: list[int],
) -> bytes:
    padding = [-1] * (RECENT - len(recent))
    return _HEADER.pack(
        _VERSION, _boot(), digest, *stamps, total, slots, count, cursor, first_open, *counts, *recent, *padding
    )


def _sealed(header: bytes) -> bytes:
    return header + crc32(header).to_bytes(4)


def _hash_table(hashes: "array[int]") -> "array[int]":
    slots = 2 * len(hashes) + 1 if hashes else 0
    table = array("I", bytes(4 * slots))
    for number, hashed in enumerate(hashes, 1):
        slot = hashed % slots
        while table[slot]:
            slot = (slot + 1) % slots
        table[slot] = number
    return table
