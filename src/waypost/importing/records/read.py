"""Reads records from a file or from Python values, and gives each an id that no other has."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from hashlib import blake2b
from typing import Any, BinaryIO, get_args

from waypost.errors import InputError
from waypost.importing.records.detect import Format, detect_format
from waypost.importing.records.json_records import BadValue, JsonArray, as_json, read_jsonl
from waypost.importing.records.record import MAX_ID, NoRecords, Record
from waypost.importing.records.record_file import NumberedValues, RecordFile
from waypost.importing.records.rows import find_separator
from waypost.importing.records.table import Table
from waypost.text import field_names, in_quotes

FORMATS = get_args(Format)

_INPUT = "The input"

_CONTROL = re.compile("[\0-\x1f\x7f-\x9f\u2028\u2029]")
_OR_NUMBER = "or leave out --id-field to number the records."


class Records:
    """A file's records, streamed, once. A fault further down the file raises `InputError` when it is reached."""

    def __init__(self, source: RecordFile, format: str, id_field: str | None) -> None:
        self._format = format
        self._values: Table | JsonArray | NumberedValues
        if format == "lines":
            self._values = ((number, line.rstrip("\r\n")) for number, line in source.lines() if not line.isspace())
        elif format == "jsonl":
            self._values = read_jsonl(source)
        elif format == "json":
            self._values = JsonArray(source)
        else:
            self._values = Table(source, "\t" if format == "tsv" else find_separator(source))
        self._records = _with_ids(iter(self._values), id_field, name=source.name, place="line")

    def __iter__(self) -> Iterator[Record]:
        return self._records

    @property
    def reading(self) -> str:
        """How the file was understood, as a phrase for people. Final once iteration has ended."""
        if isinstance(self._values, Table | JsonArray):
            return self._values.reading
        return "lines of text" if self._format == "lines" else "JSONL, one value a line"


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
        raise InputError(f"{in_quotes(format)} is not a format of records. Give --format one of {', '.join(FORMATS)}.")
    source = RecordFile(stream, name, encoding)
    return Records(source, format or detect_format(source), id_field)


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
    return _with_ids(_json_values(values), id_field, name=_INPUT, place="record")


def _json_values(values: Iterable[Any]) -> NumberedValues:
    for position, value in enumerate(values, 1):
        try:
            yield position, as_json(value)
        except BadValue as problem:
            raise InputError(f"{_INPUT}, record {position}: {problem}") from None


def _with_ids(found: NumberedValues, id_field: str | None, *, name: str, place: str) -> Iterator[Record]:
    """Records with their ids. `place` is what the positions in `found` count: "line" or "record"."""
    seen = _Seen()
    count = 0
    for count, (position, data) in enumerate(found, 1):
        if id_field is None:
            yield Record(str(count), data)
            continue
        try:
            id = _as_id(_field(data, id_field), id_field)
            if first := seen.add(id, position):
                raise BadValue(f"the id {in_quotes(id)} is already used by {place} {first}. Change one, {_OR_NUMBER}")
        except BadValue as problem:
            raise InputError(f"{name}, {place} {position}: {problem}") from None
        yield Record(id, data)
    if not count:
        raise NoRecords(f"{name} has no records. Add at least one (in a table, below the header row).")


def _field(data: Any, field: str) -> Any:
    if not isinstance(data, dict):
        raise BadValue(f"the record has no fields, so no {in_quotes(field)}. Use a table or JSON objects, {_OR_NUMBER}")
    if field in data:
        return data[field]
    wanted = folded(field)
    alike = [key for key in data if folded(key) == wanted]
    if len(alike) > 1:
        raise BadValue(f"{in_quotes(field)} could be any of {field_names(alike)}. Give --id-field the exact name.")
    if not alike:
        raise BadValue(
            f"there is no field {in_quotes(field)} among: {field_names(data)}. Add it, name another, {_OR_NUMBER}"
        )
    return data[alike[0]]


def folded(name: str) -> str:
    """Text as it is compared: without padding, letter case or full-width forms."""
    return unicodedata.normalize("NFKC", name).strip().casefold()


def _as_id(value: Any, field: str) -> str:
    # Nobody types an id's padding back on a command line.
    text = "" if value is None else str(value).strip()
    if isinstance(value, bool | list | dict):
        fault = "is neither text nor a number. Name another field"
    elif not text:
        fault = "is empty. Fill it in"
    elif len(text) > MAX_ID:
        fault = f"is longer than {MAX_ID} characters. Shorten it"
    elif not text.isprintable() and _CONTROL.search(text):
        fault = "has a line break or a control character. Remove that"
    else:
        return text
    raise BadValue(f"the id in {in_quotes(field)} {fault}, {_OR_NUMBER}")


class _Seen:
    """Where each id first stood, in 24 bytes an id: a dict of a million long ids takes over 200 MB."""

    def __init__(self) -> None:
        self._buckets: defaultdict[bytes, bytearray] = defaultdict(bytearray)

    def add(self, id: str, position: int) -> int | None:
        """Remembers a new id. For a known one, returns its first position."""
        digest = blake2b(id.encode(), digest_size=18).digest()
        bucket, mark = self._buckets[digest[:2]], digest[2:]
        if (at := bucket.find(mark)) >= 0:
            return int.from_bytes(bucket[at + 16 : at + 24])
        bucket += mark + position.to_bytes(8)
        return None
