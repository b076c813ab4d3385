"""Reads a file of records as text, in pieces of bounded size."""

import re
from collections.abc import Generator, Iterator
from typing import Any, BinaryIO

from waypost.errors import InputError
from waypost.importing.records.record import MAX_RECORD, TOO_LONG
from waypost.system.encoding import encoding_of, open_text

# What every format yields: the line on which a record starts, and its data.
NumberedValues = Iterator[tuple[int, Any]]

_CHUNK = 64 * 1024
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")
_SIGNATURES = {
    b"PK\x03\x04": "a workbook (xlsx, ods) or a zip archive. Save the sheet as CSV UTF-8, or unpack the archive.",
    b"\xd0\xcf\x11\xe0": "an Excel workbook (xls) or another Office file. Save the sheet as CSV UTF-8.",
    b"\x1f\x8b": "compressed with gzip. Unpack it first.",
    b"%PDF-": "a PDF. Export the records as CSV or JSONL.",
}


class RecordFile:
    """A seekable stream as text. Every pass starts from the beginning, and none closes the stream."""

    def __init__(self, stream: BinaryIO, name: str, encoding: str | None) -> None:
        self.name = name
        self._stream = stream
        stream.seek(0)
        head = stream.read(8)
        for signature, what in _SIGNATURES.items():
            if head.startswith(signature):
                raise InputError(f"{name} is not text: it is {what}")
        self._encoding = encoding_of(head, encoding)

    def error(self, line: int, problem: str) -> InputError:
        """An error that points at a line of this file."""
        return InputError(f"{self.name}, line {line}: {problem}")

    def lines(self) -> Generator[tuple[int, str], None, None]:
        """Each line, with its number and its line ending."""
        with open_text(self._stream, self.name, self._encoding) as text:
            for number, line in enumerate(iter(lambda: text.readline(MAX_RECORD + 3), ""), 1):
                if len(line) > MAX_RECORD and len(line.rstrip("\r\n")) > MAX_RECORD:
                    raise self.error(number, TOO_LONG)
                if "\0" in line or not line.isascii():
                    self._refuse_binary(line, number)
                yield number, line

    def chunks(self) -> Generator[str, None, None]:
        """The text in pieces that ignore lines, for a format that may be one giant line."""
        with open_text(self._stream, self.name, self._encoding) as text:
            number = 1
            while chunk := text.read(_CHUNK):
                if "\0" in chunk or not chunk.isascii():
                    self._refuse_binary(chunk, number)
                yield chunk
                number += chunk.count("\n")

    def _refuse_binary(self, text: str, line: int) -> None:
        if found := _NOT_TEXT.search(text):
            what = "a NUL character" if found[0] == "\0" else "a lone surrogate"
            raise self.error(
                line + text.count("\n", 0, found.start()),
                f"{what} means that this is not {self._encoding} text. "
                "Export the records as CSV or JSONL, or name the file's encoding with --encoding.",
            )
