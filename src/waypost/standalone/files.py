"""Reads a hand-kept progress file and JSONL output as they are, and repairs them in their own style."""

import json
import os
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import Any, NamedTuple, TextIO

from waypost.errors import InputError
from waypost.model import FindingKind
from waypost.shapes import Json, at, obj, parsed
from waypost.system import disk, jsonl
from waypost.system.encoding import open_text
from waypost.system.jsonl import BadLine
from waypost.text import some

MAX_CHARS = 1 << 24  # of the progress file, and of one output line
_TIMESTAMP_FIELD = r"(?i)(last_?)?(updated?|modified|timestamp|time|ts|at|(written|completed|processed|saved))(_?at)?"


class Timestamp(NamedTuple):
    field: str
    written: Any
    seconds: float


class ProgressFile:
    """A JSON file that holds a cursor, and perhaps a timestamp."""

    def __init__(self, path: str, field: str) -> None:
        self.path, self._field = path, field
        self._text, self._encoding = "", "utf-8"
        if os.path.exists(path):
            with _opened(path) as file:
                self._text, self._encoding = next(_bounded(file.read, path), ""), file.encoding
        saved = obj(parsed(self._text))
        self.cursor = _integer(saved, field)
        self.timestamp = _timestamp(saved)
        if saved and self.cursor is None:
            raise InputError(
                f"{path} has no whole number in {field!r}; it has {some(saved, 10, repr)}. Use --cursor-field."
            )

    def repair(self, cursor: int, timestamp: Timestamp | None) -> None:
        """Set the cursor and bring the timestamp up to date. A file that cannot be read is moved aside."""
        if self.cursor is None:
            _move_aside(self.path, disk.read(self.path) or b"")
            value: Any = cursor
            for key in reversed(self._field.split(".")):
                value = {key: value}
            text = json.dumps(value) + "\n"
        else:
            text = _with_value(self._text, self._field, cursor)
            if timestamp and self.timestamp and self.timestamp.seconds < timestamp.seconds:
                text = _with_value(text, self.timestamp.field, timestamp.written)
        _replace(self.path, text, self._encoding)


class OutputFile:
    """A JSONL file with an index on each line: the indexes that it has, and its bad lines."""

    def __init__(self, path: str, field: str) -> None:
        self.path, self._field = path, field
        self.indexes: set[int] = set()
        self.bad_lines: list[BadLine] = []
        last: Json = {}
        unindexed: Json = {}
        for number, text in self._lines():
            line = obj(parsed(text))
            if (index := _integer(line, field)) is not None:
                self.indexes.add(index)
                last = line
            elif text.strip():
                unindexed = unindexed or line
                if not (line and number == 1):  # a first line may be a header
                    kind: FindingKind = "corrupt-line" if line or text.endswith(("\n", "\r")) else "torn-line"
                    self.bad_lines.append(BadLine(kind, number, text.encode(errors="replace")))
        self.timestamp = _timestamp(last)
        if not self.indexes and unindexed:
            raise InputError(
                f"No line of {path} has a whole number in {field!r}; one has {some(unindexed, 10, repr)}."
                " Use --index-field."
            )
        is_array = any(line.raw.startswith(b"[") for line in self.bad_lines[:1])  # a whole document on one line
        if not self.indexes and (is_array or len(self.bad_lines) > 1):
            raise InputError(f"{path} is not JSONL: no line of it is a JSON object. Name the file that has one a line.")

    def repair(self, keep_below: int | None) -> None:
        """Move aside the bad lines and, with `keep_below`, every line from that index on."""
        bad = {line.number for line in self.bad_lines}
        kept: list[str] = []
        aside: list[str] = []
        for number, text in self._lines():
            index = None if keep_below is None else _integer(obj(parsed(text)), self._field)
            late = index is not None and keep_below is not None and index >= keep_below
            (aside if late or number in bad else kept).append(text)
        if aside:
            _move_aside(self.path, "".join(aside).encode(errors="surrogateescape"))
            _replace(self.path, "".join(kept), self._encoding)

    def _lines(self) -> Iterator[tuple[int, str]]:
        if os.path.exists(self.path):
            with _opened(self.path) as file:
                self._encoding = file.encoding
                yield from enumerate(_bounded(file.readline, self.path), 1)


@contextmanager
def _opened(path: str) -> Iterator[TextIO]:
    try:
        # A cut in the middle of a character is damage to one line, and its bytes must survive a repair.
        with open(path, "rb") as file, open_text(file, path, errors="surrogateescape", has_option=False) as text:
            yield text
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None


def _bounded(read: Callable[[int], str], path: str) -> Iterator[str]:
    while text := read(MAX_CHARS):
        if len(text) == MAX_CHARS:
            raise InputError(
                f"{path} has a value of more than {MAX_CHARS:,} characters. Check that it is the right file."
            )
        yield text


def _value(saved: Json, field: str) -> object:
    return saved[field] if field in saved else at(saved, *field.split("."))


def _integer(saved: Json, field: str) -> int | None:
    value = _value(saved, field)
    written = re.fullmatch(r"(-?\d{1,18})(\.0)?", str(value)) if isinstance(value, int | float | str) else None
    return int(written[1]) if written else None


def _timestamp(saved: Json) -> Timestamp | None:
    for field, value in saved.items():
        if re.fullmatch(_TIMESTAMP_FIELD, field):
            with suppress(ValueError, TypeError, OverflowError):
                if isinstance(value, int | float) and value > 1e9:
                    return Timestamp(field, value, value / 1000 if value > 1e11 else float(value))
                moment = datetime.fromisoformat(value)
                if len(value) > len("2000-01-01"):  # a bare date says nothing of the order within a day
                    return Timestamp(field, value, moment.replace(tzinfo=moment.tzinfo or UTC).timestamp())
    return None


def _with_value(text: str, field: str, value: Any) -> str:
    """The same JSON text, byte for byte, but for one value."""
    if isinstance(value, int) and isinstance(_value(obj(parsed(text)), field), str):
        value = str(value)
    for found in re.finditer(r'"\s*:\s*("[^"\\]*"|-?[\d.]+)', text):
        changed = text[: found.start(1)] + "null" + text[found.end(1) :]
        if (saved := obj(parsed(changed))) and _value(saved, field) is None:
            return text[: found.start(1)] + json.dumps(value) + text[found.end(1) :]
    raise InputError(f"The value of {field!r} could not be changed in place. Set it to {value} yourself.")


def _move_aside(path: str, data: bytes) -> None:
    if data:
        disk.replace(f"{os.path.abspath(path)}.{jsonl.digest(data)[:8]}.damaged", [data])


def _replace(path: str, text: str, encoding: str) -> None:
    real = os.path.realpath(path)
    draft = f"{real}.{os.getpid()}.tmp"
    disk.write(draft, [text.encode(encoding, errors="surrogateescape")])
    with suppress(FileNotFoundError):
        shutil.copymode(real, draft)
    disk.rename(draft, real)
    disk.sync_folder(os.path.dirname(real))
