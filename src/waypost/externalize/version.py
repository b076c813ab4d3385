"""Reads and appends to one version of a file. Git takes no lock, so it may replace the file at any moment."""

import io
import os
from collections.abc import Iterator
from typing import BinaryIO

from waypost.errors import WaypostError
from waypost.system import disk


class FileChanged(WaypostError):
    """Another program replaced, cut or removed a file while a call was using it."""

    def __init__(self, filename: str) -> None:
        super().__init__(filename)
        self.filename = filename

    def __str__(self) -> str:
        return (
            f"{self.filename} was changed by another program, such as git, during this call. Do not count the call as"
            " recorded. When that program has finished, run the same command again."
        )


class FileVersion:
    """A file as it was when first seen, plus what was appended through this object.

    Every read and write compares its own descriptor with that version, and raises FileChanged if they differ. So a
    cache that records `stamp` describes exactly the bytes that were read or written. A missing file reads as empty.
    """

    def __init__(self, path: str) -> None:
        self.path, self.stamp = path, disk.stamp(path)

    @property
    def exists(self) -> bool:
        return self.stamp != disk.NO_FILE

    def is_current(self) -> bool:
        return disk.stamp(self.path) == self.stamp

    def require_current(self) -> None:
        self._require(self.path)

    def open(self) -> BinaryIO:
        """Open it for reading. The caller closes it."""
        return open(self._open(disk.READ), "rb") if self.exists else io.BytesIO()

    def lines(self) -> Iterator[bytes]:
        with self.open() as file:
            yield from file
            self._require(file.fileno() if self.exists else self.path)

    def line_at(self, offset: int) -> bytes:
        fd = self._open(disk.READ)
        try:
            os.lseek(fd, offset, os.SEEK_SET)
            line, end, _ = os.read(fd, 2048).partition(b"\n")
            if end:
                return line + end
            with open(fd, "rb", closefd=False) as file:
                line += file.readline()
            self._require(fd)  # a line with no end may have just been cut
            return line
        finally:
            os.close(fd)

    def append(self, lines: bytes) -> int:
        """Add whole lines durably, or leave the file as it was. Returns the offset of the first."""
        fd, size = self._open(disk.APPEND), self.stamp.size
        try:
            os.lseek(fd, max(size - 1, 0), os.SEEK_SET)
            lead = b"" if os.read(fd, 1) in (b"", b"\n") else b"\n"
            try:
                disk.write_all(fd, lead + lines)
                disk.sync(fd)
            except OSError:
                # After a failed sync the bytes may be readable now and gone later, so they must not stay.
                os.ftruncate(fd, size)
                raise
            grown = disk.stamp(fd)
            # The open descriptor keeps the inode's number from being given to a new file at this path.
            if grown.size != size + len(lead + lines) or disk.stamp(self.path).inode != grown.inode:
                raise FileChanged(self.path)
            self.stamp = grown
            return size + len(lead)
        finally:
            os.close(fd)

    def _open(self, flags: int) -> int:
        fd = os.open(self.path, flags)
        try:
            self._require(fd)
        except BaseException:
            os.close(fd)
            raise
        return fd

    def _require(self, file: str | int) -> None:
        if disk.stamp(file) != self.stamp:
            raise FileChanged(self.path)
