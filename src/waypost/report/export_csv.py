"""Rows as CSV that a spreadsheet opens without running or reinterpreting anything.

CSV has no way to say "this is text", and quotes do not. So text that a spreadsheet would take for something else gets
an apostrophe in front, as does text that starts with one: dropping one leading apostrophe always restores the value.
Raw CSV is for other programs, and has each value as it is, in one cell.
"""

import csv
import io
import json
import re
import unicodedata
from collections.abc import Iterable, Iterator
from typing import Any

from waypost.errors import InputError

Row = dict[str, Any]

MAX_ROWS = 1_048_576
MAX_COLUMNS = 16_384
MAX_CELL = 32_767  # in UTF-16 code units
_EXACT_DIGITS = 15

_Column = tuple[str, str | None]  # a key of the row, and the field if its value is an object
_KEYS = ("id", "status", "input", "output", "summary", "reason")

_PLAIN_INTEGER = re.compile(r"0|[1-9][0-9]{0,10}")  # shown just as it is written; one more digit gives 1.2E+11
_MONTHS = "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?"
_MONTHS += "|nov(?:ember)?|dec(?:ember)?"
_IN_A_VALUE = re.compile(rf"{_MONTHS}|(?<=\d) ?[ap]m?|(?<=[\d.])[etz]|^[hrs](?=\d)|令和|平成|昭和|[年月日時分秒円]")
_CONSTANT = re.compile(r"true|false|#[a-z/0_]+[!?]?")


def lines(rows: Iterable[Row], *, raw: bool = False) -> Iterator[str]:
    """Return the lines of the CSV. The rows are read twice: first to learn the columns."""
    return _lines(rows, _columns(rows, raw), raw)


def _lines(rows: Iterable[Row], columns: dict[_Column, int], raw: bool) -> Iterator[str]:
    mark = "" if raw else "\ufeff"  # Excel needs it to read UTF-8
    yield mark + _line(_heading(column, part) for column, parts in columns.items() for part in range(parts))
    for row in rows:
        cells = dict(_cells(row, raw))
        padded = ((cells.get(column, []) + [""] * parts)[:parts] for column, parts in columns.items())
        yield _line(cell for parts in padded for cell in parts)


def _line(cells: Iterable[object]) -> str:
    line = io.StringIO()
    # All text is quoted, since some programs also split at semicolons and tabs.
    csv.writer(line, quoting=csv.QUOTE_NONNUMERIC).writerow(cells)
    return line.getvalue()


def _columns(rows: Iterable[Row], raw: bool) -> dict[_Column, int]:
    """Each column, with the number of cells that its longest value takes."""
    found: dict[_Column, int] = {}
    for row in rows:
        for column, cells in _cells(row, raw):
            found[column] = max(found.get(column, 0), len(cells))
    found |= {(key, None): 1 for key in set(_KEYS) - {key for key, _ in found}}
    if sum(found.values()) > MAX_COLUMNS and not raw:
        raise InputError(f"The results have more than the {MAX_COLUMNS:,} columns that Excel has. Use --format jsonl.")
    return dict(sorted(found.items(), key=lambda item: _KEYS.index(item[0][0])))


def _heading(column: _Column, part: int) -> str:
    """Name a column. The name starts with our key, so no two are the same and none is a formula."""
    key, field = column
    return key + (f" (part {part + 1})" if part else "") + ("" if field is None else f".{field}")


def _cells(row: Row, raw: bool) -> Iterator[tuple[_Column, list[object]]]:
    for key, value in row.items():
        if isinstance(value, dict):
            yield from (((key, field), _parts(inner, raw)) for field, inner in value.items())
        elif value is not None:
            yield (key, None), _parts(value, raw)


def _parts(value: Any, raw: bool) -> list[object]:
    if value is None or isinstance(value, bool):
        return ["" if value is None else json.dumps(value)]
    if isinstance(value, float) or (isinstance(value, int) and (raw or abs(value) < 10**_EXACT_DIGITS)):
        return [value]
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return [text] if raw else ["'" + piece if _would_change(piece) else piece for piece in _pieces(text)]


def _pieces(text: str) -> Iterator[str]:
    """Cut text into pieces that each fit a cell, with room for an apostrophe."""
    room = MAX_CELL - 1
    if len(text) <= room // 2:
        yield text
        return
    start = 0
    while start < len(text):
        fitting = text[start : start + room].encode("utf-16-le", "replace")[: 2 * room]
        size = len(fitting.decode("utf-16-le", "ignore"))  # without a character that the cut has halved
        yield text[start : start + size]
        start += size


def _would_change(text: str) -> bool:
    if not text or _PLAIN_INTEGER.fullmatch(text):
        return False
    # Japanese Excel reads full-width signs and digits as the usual ones.
    seen = unicodedata.normalize("NFKC", text).replace("\0", "").strip().lower()
    if text[0] in "'\t\r\n" or seen.startswith(("=", "+", "-", "@", "−")) or _CONSTANT.fullmatch(seen):
        return True
    # What is a number, date or time depends on the locale, so anything with digits and no real word counts.
    return any(map(str.isdigit, seen)) and not any(map(str.isalpha, _IN_A_VALUE.sub("", seen)))
