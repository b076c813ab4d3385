"""A record, and how large one may be. docs/records.md states the same figures."""

from typing import Any, NamedTuple

from waypost.errors import InputError
from waypost.system.jsonl import MAX_DEPTH

MAX_RECORD = 16 * 1024 * 1024  # characters in one line, row or array item
MAX_ID = 200
MAX_COLUMNS = 16_384  # as many as a spreadsheet has

TOO_LONG = f"the record is longer than {MAX_RECORD:,} characters. Move large content to files and list their paths."
TOO_DEEP = f"the record is nested more than {MAX_DEPTH} levels deep. Flatten it."


class Record(NamedTuple):
    """One item of input, with its id."""

    id: str
    data: Any  # any JSON value


class NoRecords(InputError):
    """The input is readable, and empty."""
