"""Arrays of numbers in a file, read a page at a time."""

import io
from array import array
from typing import BinaryIO

from waypost.externalize.version import FileChanged
from waypost.system import disk

_PAGE = 512


class File:
    """Opened when it is needed and closed after every call, because Windows cannot replace a file that is open."""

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


class Column:
    """It remembers the page that it read last: work mostly goes from one unit to its neighbour."""

    def __init__(self, file: File, start: int, form: str, length: int) -> None:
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
