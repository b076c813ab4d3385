"""The way in: records from a file, or from Python values."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, BinaryIO, Protocol

from waypost.errors import InputError
from waypost.importing.records.detect import detect_format
from waypost.importing.records.ids import identify
from waypost.importing.records.json_array import JsonArray
from waypost.importing.records.jsonl import read_jsonl
from waypost.importing.records.lines import read_lines
from waypost.importing.records.record import Record
from waypost.importing.records.separator import find_separator
from waypost.importing.records.source import Found, Source
from waypost.importing.records.table import Table
from waypost.importing.records.values import Unfit, as_json
from waypost.importing.records.wording import quoted

FORMATS = ("csv", "tsv", "jsonl", "json", "lines")

_INPUT = "The input"


class _Reader(Protocol):
    reading: str

    def __iter__(self) -> Found: ...


class _ByLine:
    """A format about which there is nothing more to say than its name."""

    def __init__(self, reading: str, found: Found) -> None:
        self.reading = reading
        self._found = found

    def __iter__(self) -> Found:
        return self._found


class Records:
    """A file's records, streamed, once. A fault further down the file raises `InputError` when it is reached."""

    def __init__(self, reader: _Reader, name: str, id_field: str | None) -> None:
        self._reader = reader
        self._records = identify(iter(reader), id_field, name=name, place="line")

    def __iter__(self) -> Iterator[Record]:
        return self._records

    @property
    def reading(self) -> str:
        """How the file was understood, as a phrase for people. Final once iteration has ended."""
        return self._reader.reading


def read_records(
    stream: BinaryIO,
    *,
    name: str,
    id_field: str | None = None,
    encoding: str | None = None,
    format: str | None = None,
) -> Records:
    """Reads a seekable stream from its start, and leaves it open.

    `name` appears in messages, and its extension hints at the format. `format`, one of `FORMATS`, overrides it.
    """
    if format is not None and format not in FORMATS:
        raise InputError(f"{quoted(format)} is not a format of records. Give --format one of {', '.join(FORMATS)}.")
    source = Source(stream, name, encoding)
    return Records(_reader(source, format or detect_format(source)), name, id_field)


def from_values(values: Iterable[Any], *, id_field: str | None = None) -> Iterator[Record]:
    """Records from any iterable of JSON values, each copied as it arrives."""
    if isinstance(values, str | bytes | Mapping) or not (
        isinstance(values, Iterable) or hasattr(values, "__getitem__")
    ):
        raise InputError(f"The records are a single {type(values).__name__}. Pass a list or another iterable of them.")
    if hasattr(values, "columns"):  # iterating it would give the names of its columns
        raise InputError('The records are a table. Pass its rows, as with pandas\' `to_dict("records")`.')
    if isinstance(values, set | frozenset):
        raise InputError("The records are a set, whose order changes from run to run. Pass `sorted(records)`.")
    return identify(_json_values(values), id_field, name=_INPUT, place="record")


def _reader(source: Source, format: str) -> _Reader:
    if format == "lines":
        return _ByLine("lines of text", read_lines(source))
    if format == "jsonl":
        return _ByLine("JSONL, one value a line", read_jsonl(source))
    if format == "json":
        return JsonArray(source)
    return Table(source, "\t" if format == "tsv" else find_separator(source))


def _json_values(values: Iterable[Any]) -> Found:
    for position, value in enumerate(values, 1):
        try:
            yield position, as_json(value)
        except Unfit as problem:
            raise InputError(f"{_INPUT}, record {position}: {problem}") from None
