"""A transcript's bytes as text, from the start, as often as a reader needs."""

import codecs
import io
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from typing import BinaryIO, cast

from waypost.errors import InputError, MissingLibraries
from waypost.system.encoding import open_text

LINE_LIMIT = 16_000_000
WHOLE_LIMIT = 200_000_000
# Stands for bytes that did not decode. JSON forbids control characters, so such a line fails to parse at no extra cost.
DAMAGED = "\x1a"
_BLOCK = 1 << 18
_ALWAYS_READ_CHARS = 4_000_000  # a busy machine must not cost an ordinary conversation its messages
_ZSTANDARD = b"\x28\xb5\x2f\xfd"


class OutOfTimeError(Exception):
    """The deadline for reading has passed."""


class Source:
    """An open transcript. `id` picks one conversation out of a file that holds several.

    Of a compressed file, only about the first `limit` bytes are unpacked.
    """

    def __init__(self, path: str, encoding: str | None, id: str = "", limit: int = sys.maxsize) -> None:
        self.path, self.id = path, id
        self.deadline: float | None = None  # by time.monotonic; after it, `lines` raises OutOfTimeError
        self.name = "Standard input" if path == "-" else path
        codecs.register_error("waypost-damaged", _mark)
        self._open_as_text(_unpacked(_open(path), self.name, limit), encoding)

    def _open_as_text(self, file: BinaryIO, encoding: str | None) -> None:
        with ExitStack() as stack:
            self._file = stack.enter_context(file)
            self.start = file.read(16)
            self._text = stack.enter_context(
                open_text(file, self.name, encoding, errors="waypost-damaged", newline=None)
            )
            self.encoding, self._beginning = self._text.encoding, self._text.tell()
            self.close = stack.pop_all().close

    def lines(self) -> Iterator[str]:
        """Each line with its newline. One that is past the limit is replaced by DAMAGED."""
        self._text.seek(self._beginning)
        pieces = iter(partial(self._text.readline, LINE_LIMIT), "")
        read = 0
        for line in pieces:
            if self.deadline is not None and (read := read + len(line)) > _ALWAYS_READ_CHARS:
                require_time(self.deadline)
            if len(line) == LINE_LIMIT:
                while len(line) == LINE_LIMIT and line[-1] != "\n":
                    line = next(pieces, "")
                line = DAMAGED
            yield line

    def lines_opening(self, wanted: bytes, unwanted: bytes, size: int) -> Iterator[bytes]:
        """The lines with one word and not the other in their first `size` bytes. The rest are not even decoded."""
        self._file.seek(0)
        raw = iter(partial(self._file.readline, LINE_LIMIT), b"")
        lines = raw if self.encoding == "utf-8" else (line.encode(errors="replace") for line in self.lines())
        return (line for line in lines if line.find(wanted, 0, size) >= 0 and line.find(unwanted, 0, size) < 0)

    def replace(self, lines: Iterable[str]) -> None:
        """From now on, read these in place of the file."""
        file = io.BytesIO()
        file.writelines(line.encode() for line in lines)
        self.close()
        self._open_as_text(file, "utf-8")

    def head(self, size: int) -> str:
        self._text.seek(self._beginning)
        return self._text.read(size)

    def whole(self) -> str:
        size = self._file.seek(0, io.SEEK_END)
        if size > WHOLE_LIMIT:
            raise InputError(
                f"{self.name} has {size:,} bytes, and the limit for anything but a host's JSON Lines is "
                f"{WHOLE_LIMIT:,}. Give the host's own transcript, or a part of this one."
            )
        return self.head(-1)

    def may_hold(self, word: str) -> bool:
        """False if this ASCII word is nowhere in the file. Many times faster than going through the lines."""
        if not self.encoding.startswith("utf-8"):
            return True
        self._file.seek(0)
        wanted, tail = word.encode(), b""
        while block := self._file.read(_BLOCK):
            if wanted in block or wanted in tail + block[: len(wanted)]:
                return True
            tail = block[-len(wanted) :]
        return False

    def undecodable(self) -> InputError:
        return InputError(
            f"{self.name} is not {self.encoding} text. Name its encoding, as in --encoding cp1252 or --encoding cp932."
        )


def require_time(deadline: float) -> None:
    if time.monotonic() >= deadline:
        raise OutOfTimeError


def _mark(error: UnicodeError) -> tuple[str, int]:
    if not isinstance(error, UnicodeDecodeError):
        raise error
    return DAMAGED, error.end


def _open(path: str) -> BinaryIO:
    if path == "-":
        if sys.stdin is None or sys.stdin.isatty():
            raise InputError("Nothing is piped to standard input. Pipe a transcript in, or name its file.")
        return _copy(sys.stdin.buffer)
    file = open(path, "rb", _BLOCK)  # noqa: SIM115 - the Source closes it
    if file.seekable():
        return file
    with file:
        return _copy(file)


def _unpacked(file: BinaryIO, name: str, limit: int) -> BinaryIO:
    """The file itself, or an unnamed copy of its contents if it is compressed with Zstandard."""
    signature = file.read(len(_ZSTANDARD))
    file.seek(0)
    if signature != _ZSTANDARD:
        return file
    import tempfile

    with file:
        try:
            if sys.version_info >= (3, 14):
                from compression import zstd
            else:
                from backports import zstd
        except MissingLibraries as error:
            raise InputError(f"{name} is compressed. {error}") from None
        except ImportError:
            raise InputError(f"{name} is compressed. Install backports.zstd, or unpack it with `zstd -d`.") from None
        copy = tempfile.TemporaryFile(buffering=_BLOCK)  # noqa: SIM115 - the Source closes it
        try:
            with zstd.ZstdFile(file) as packed:
                while copy.tell() < limit and (block := packed.read1(_BLOCK)):
                    copy.write(block)
        except (EOFError, zstd.ZstdError):
            copy.write(DAMAGED.encode())  # what came before the damage is still read
    copy.seek(0)
    return cast(BinaryIO, copy)


def _copy(pipe: BinaryIO) -> BinaryIO:
    """Copy a pipe, which cannot be read twice and may not fit in memory, to a file that goes when it is closed."""
    import shutil
    import tempfile

    copy = tempfile.TemporaryFile(buffering=_BLOCK)  # noqa: SIM115 - the Source closes it
    shutil.copyfileobj(pipe, copy)
    copy.seek(0)
    return cast(BinaryIO, copy)
