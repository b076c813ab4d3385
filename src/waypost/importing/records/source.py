"""Bytes to text, in pieces of bounded size."""

import io
import json
import re
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from typing import Any, BinaryIO

from waypost.errors import InputError
from waypost.importing.records.limits import MAX_RECORD, TOO_LONG
from waypost.importing.records.wording import quoted

# What every format yields: the line on which a record starts, and its data.
Found = Iterator[tuple[int, Any]]

_CHUNK = 64 * 1024
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")
_EXAMPLES = "such as --encoding cp932 (Japanese Windows) or --encoding cp1252 (Western Windows)"
_SIGNATURES = {
    b"PK\x03\x04": "a workbook (xlsx, ods) or a zip archive. Save the sheet as CSV UTF-8, or unpack the archive.",
    b"\xd0\xcf\x11\xe0": "an Excel workbook (xls) or another Office file. Save the sheet as CSV UTF-8.",
    b"\x1f\x8b": "compressed with gzip. Unpack it first.",
    b"%PDF-": "a PDF. Export the records as CSV or JSONL.",
}


class Source:
    """A seekable stream as text. Every pass starts from the beginning, and none closes the stream."""

    def __init__(self, stream: BinaryIO, name: str, encoding: str | None) -> None:
        self.name = name
        self._stream = stream
        stream.seek(0)
        head = stream.read(8)
        for signature, what in _SIGNATURES.items():
            if head.startswith(signature):
                raise InputError(f"{name} is not text: it is {what}")
        self._encoding = encoding or json.detect_encoding(head)

    def error(self, line: int, problem: str) -> InputError:
        """An error that points at a line of this file."""
        return InputError(f"{self.name}, line {line}: {problem}")

    def lines(self) -> Generator[tuple[int, str], None, None]:
        """Each line, with its number and its line ending."""
        with self._text() as text:
            number = 1
            line = text.readline(MAX_RECORD + 3).removeprefix("\ufeff")
            while line:
                if len(line) > MAX_RECORD and len(line.rstrip("\r\n")) > MAX_RECORD:
                    raise self.error(number, TOO_LONG)
                if "\0" in line or not line.isascii():
                    self._refuse_binary(line, number)
                yield number, line
                number += 1
                line = text.readline(MAX_RECORD + 3)

    def chunks(self) -> Generator[str, None, None]:
        """The text in pieces that ignore lines, for a format that may be one giant line."""
        with self._text() as text:
            number = 1
            chunk = text.read(_CHUNK).removeprefix("\ufeff")
            while chunk:
                if "\0" in chunk or not chunk.isascii():
                    self._refuse_binary(chunk, number)
                yield chunk
                number += chunk.count("\n")
                chunk = text.read(_CHUNK)

    def _refuse_binary(self, text: str, line: int) -> None:
        if found := _NOT_TEXT.search(text):
            what = "a NUL character" if found[0] == "\0" else "a lone surrogate"
            raise self.error(
                line + text.count("\n", 0, found.start()),
                f"{what} means that this is not {self._encoding} text. "
                "Export the records as CSV or JSONL, or name the file's encoding with --encoding.",
            )

    @contextmanager
    def _text(self) -> Iterator[io.TextIOWrapper]:
        try:
            with self._wrapper() as text:
                yield text
        except UnicodeError:
            raise self.error(
                self._undecodable_line(),
                f"the text is not valid {self._encoding}. Save it as UTF-8, or name its encoding, {_EXAMPLES}.",
            ) from None

    @contextmanager
    def _wrapper(self) -> Iterator[io.TextIOWrapper]:
        self._stream.seek(0)
        try:
            text = io.TextIOWrapper(self._stream, self._encoding, newline="")
        except (LookupError, ValueError):
            raise InputError(f"{quoted(self._encoding)} is not a text encoding. Name one, {_EXAMPLES}.") from None
        try:
            yield text
        finally:
            # A wrapper closes its stream when collected. The caller may have closed it already.
            with suppress(ValueError):
                text.detach()

    def _undecodable_line(self) -> int:
        """Text is decoded ahead of the line being read, so the fault's line takes a second pass."""
        line = 1
        with self._wrapper() as text, suppress(UnicodeError):
            try:
                while piece := text.readline(_CHUNK):
                    line += piece.endswith(("\n", "\r"))
            except UnicodeDecodeError as error:
                before = error.object[: error.start].decode(error.encoding, "replace")
                line += before.count("\n") or before.count("\r")
        return line
