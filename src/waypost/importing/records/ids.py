"""Gives each record its id, and makes sure that no id is used twice."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from hashlib import blake2b
from typing import Any

from waypost.errors import InputError
from waypost.importing.records.limits import MAX_ID
from waypost.importing.records.record import Record
from waypost.importing.records.source import Found
from waypost.importing.records.values import Unfit
from waypost.importing.records.wording import listed, quoted

_CONTROL = re.compile("[\0-\x1f\x7f-\x9f\u2028\u2029]")
_OR_NUMBER = "or leave out --id-field to number the records."


class NoRecords(InputError):
    """The input is readable, and empty."""


def identify(found: Found, id_field: str | None, *, name: str, place: str) -> Iterator[Record]:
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
                raise Unfit(f"the id {quoted(id)} is already used by {place} {first}. Change one, {_OR_NUMBER}")
        except Unfit as problem:
            raise InputError(f"{name}, {place} {position}: {problem}") from None
        yield Record(id, data)
    if not count:
        raise NoRecords(f"{name} has no records. Add at least one (in a table, below the header row).")


def _field(data: Any, field: str) -> Any:
    if not isinstance(data, dict):
        raise Unfit(f"the record has no fields, so no {quoted(field)}. Use a table or JSON objects, {_OR_NUMBER}")
    if field in data:
        return data[field]
    wanted = _folded(field)
    alike = [key for key in data if _folded(key) == wanted]
    if len(alike) > 1:
        raise Unfit(f"{quoted(field)} could be any of {listed(alike)}. Give --id-field the exact name.")
    if not alike:
        raise Unfit(f"there is no field {quoted(field)} among: {listed(data)}. Add it, name another, {_OR_NUMBER}")
    return data[alike[0]]


def _folded(name: str) -> str:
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
    raise Unfit(f"the id in {quoted(field)} {fault}, {_OR_NUMBER}")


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
