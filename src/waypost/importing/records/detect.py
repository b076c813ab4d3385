"""Detects a file's format from its extension and its first lines."""

import json
import re
from contextlib import closing
from pathlib import PurePath
from typing import Any, Literal

from waypost.errors import InputError
from waypost.importing.records.record import MAX_RECORD
from waypost.importing.records.record_file import RecordFile
from waypost.importing.records.rows import SEPARATORS, Split, best_splits, declared_separator
from waypost.text import in_quotes

Format = Literal["csv", "tsv", "jsonl", "json", "lines"]

# Narrow enough to leave out "[INFO] started", "[1] Smith" and "{name} was here".
_JSON_START = re.compile(r'\{\s*["}]|\[\s*(?:[\[{"]|(?:-?\d[\d.eE+-]*|true|false|null)?\s*(?:,|\][ \t]*(?:[\r\n]|$)))')
_VISIBLE = re.compile(r"\S")


def detect_format(source: RecordFile) -> Format:
    """Detect the format, or refuse where two are about as likely."""
    extension = PurePath(source.name).suffix.lower()
    if extension in (".txt", ".text"):
        return "csv" if declared_separator(source) else _table_or_lines(source, "\t")
    with closing(source.chunks()) as chunks:
        head = next((chunk.lstrip() for chunk in chunks if not chunk.isspace()), "")
    if head.startswith("```"):
        raise InputError(f"{source.name} starts with a Markdown code fence. Remove the ``` lines around the records.")
    if extension in (".json", ".jsonl", ".ndjson") or _JSON_START.match(head):
        return _json_or_jsonl(source, extension)
    if extension == ".csv" or declared_separator(source):
        return "csv"
    if extension in (".tsv", ".tab"):
        return _tsv(source)
    return _table_or_lines(source, SEPARATORS)


def _json_or_jsonl(source: RecordFile, extension: str) -> Format:
    named_jsonl = extension in (".jsonl", ".ndjson")
    line, second = _first_line(source)
    if not second and (line == "[]" or (not named_jsonl and (extension == ".json" or line.startswith("[")))):
        return "json"
    try:
        value = json.loads(line)
    except (ValueError, RecursionError):
        # A first line that is merely broken belongs to JSONL, whose error then points at it.
        if named_jsonl:
            return "json" if line == "[" else "jsonl"
        return "jsonl" if line.startswith("{") and line.endswith("}") and second == "{" else "json"
    if not second and _may_be_many(value, named_jsonl):
        raise _either(source, "one record (--format jsonl) or a list of records (--format json)")
    return "jsonl"


def _first_line(source: RecordFile) -> tuple[str, str]:
    """The first line that is not blank, cut short past the limit, and the first visible character after it."""
    pieces: list[str] = []
    size, ended = 0, False
    with closing(source.chunks()) as chunks:
        for chunk in chunks:
            if not ended:
                piece, *rest = re.split(r"[\r\n]", chunk if size else chunk.lstrip(), maxsplit=1)
                pieces.append(piece)
                size += len(piece)
                ended, chunk = bool(rest), "".join(rest)
            if size > MAX_RECORD:
                break
            if found := _VISIBLE.search(chunk):
                return "".join(pieces).strip(), found[0]
    return "".join(pieces).strip(), ""


def _may_be_many(value: Any, named_jsonl: bool) -> bool:
    if isinstance(value, dict) and not named_jsonl:
        arrays = [item for item in value.values() if isinstance(item, list) and item]
        return any(len(value) == 1 or isinstance(array[0], dict) for array in arrays)
    return isinstance(value, list)


def _tsv(source: RecordFile) -> Format:
    if not best_splits(source, "\t"):
        for split in best_splits(source, SEPARATORS):
            if split.evenness == 1 and not split.above:
                raise _either(source, f"one column (--format tsv) or {_table(split)}")
    return "tsv"


def _table_or_lines(source: RecordFile, separators: str) -> Format:
    for split in best_splits(source, separators):
        is_indentation = not any(row.cells[0].strip() for row in split.rows) and split.rows[0].filled == 1
        if len(split.rows) < max(2, len(split.above)) or split.evenness <= 0.5 or is_indentation:
            continue
        if split.evenness == 1 and not split.is_prose:
            return "tsv" if split.separator == "\t" else "csv"
        if split.evenness == 1 or not split.is_prose:
            raise _either(source, f"lines of text (--format lines) or {_table(split)}")
    return "lines"


def _table(split: Split) -> str:
    return f"a table separated by {in_quotes(split.separator)} (--format csv)"


def _either(source: RecordFile, readings: str) -> InputError:
    return InputError(f"{source.name} could be {readings}. Choose with --format.")
