"""Splits a table into rows of cells, and finds the character that separates them."""

import csv
import re
from collections import Counter
from collections.abc import Generator, Iterator
from contextlib import closing
from typing import NamedTuple

from waypost.importing.records.record import MAX_COLUMNS, MAX_RECORD, TOO_LONG
from waypost.importing.records.record_file import RecordFile
from waypost.text import in_quotes

# No text gets past RecordFile with a NUL in it, so this separator keeps a row whole and still honours quotes.
NO_SEPARATOR = "\0"

_DECLARATION = re.compile(r'"?sep=([^"\r\n])"?[,;\t ]*[\r\n]*', re.IGNORECASE)
_LONGEST_ROW = MAX_RECORD + len("\r\n")
_SAMPLE_ROWS = 200
_SAMPLE_CHARACTERS = 1024 * 1024

SEPARATORS = ",;\t|"
# A number, date, time, email address or URL: things that fill a column but do not name one.
_VALUE = re.compile(r"[-+$€£¥]?\d[\d.,:/ T'-]*[%Z€]?|[^\s@]+@[^\s@]+|https?://\S+")


class Row(NamedTuple):
    """A row that is not blank."""

    line: int
    cells: list[str]
    after_blank: bool

    @property
    def filled(self) -> int:
        """How many cells hold something."""
        return sum(1 for cell in self.cells if cell.strip())

    @property
    def extent(self) -> int:
        """How many cells there are, up to the last that holds something."""
        return max(number for number, cell in enumerate(self.cells, 1) if cell.strip())


def declared_separator(source: RecordFile) -> str | None:
    """The separator in a first line such as `sep=;`, which Excel obeys."""
    with closing(source.lines()) as lines:
        found = _DECLARATION.fullmatch(next(lines, (1, ""))[1])
    return found[1] if found else None


def sample_rows(source: RecordFile, separator: str) -> list[Row]:
    """The first rows, forgiving stray quotes, because the separator may be the wrong one."""
    sample, size = [], 0
    with closing(read_rows(source, separator, strict=False)) as rows:
        for row in rows:
            sample.append(row)
            size += len(row.cells) + sum(map(len, row.cells))
            if len(sample) == _SAMPLE_ROWS or size > _SAMPLE_CHARACTERS:
                break
    return sample


def read_rows(source: RecordFile, separator: str, *, strict: bool = True) -> Generator[Row, None, None]:
    """Every row that is not blank, with the line on which it starts."""
    start, size, after_blank = 1, 0, False

    def feed(lines: Iterator[tuple[int, str]]) -> Iterator[str]:
        nonlocal size
        for number, line in lines:
            size += len(line)
            if size > _LONGEST_ROW:
                if not strict:
                    return
                raise source.error(start, f"a quote is never closed, or {TOO_LONG}")
            yield "" if number == 1 and _DECLARATION.fullmatch(line) else line

    with closing(source.lines()) as lines:
        reader = csv.reader(feed(lines), delimiter=separator, strict=strict)
        while (cells := _next_cells(reader, source, start)) is not None:
            if strict and len(cells) > MAX_COLUMNS:
                raise source.error(start, f"the row has more than {MAX_COLUMNS:,} cells. Remove some columns.")
            blank = not "".join(cells).strip()
            if not blank:
                yield Row(start, cells, after_blank)
            start, size, after_blank = reader.line_num + 1, 0, blank


def _next_cells(reader: Iterator[list[str]], source: RecordFile, line: int) -> list[str] | None:
    # The limit belongs to the whole process, so it is put back before any of the caller's code runs.
    limit = csv.field_size_limit(_LONGEST_ROW)
    try:
        return next(reader, None)
    except csv.Error:
        raise source.error(
            line,
            "a quote in this row is never closed, or text follows the closing quote. "
            'Put the whole cell in quotes and double each quote inside it ("").',
        ) from None
    finally:
        csv.field_size_limit(limit)


class Split(NamedTuple):
    """The first rows as one separator divides them, from the first row that has the usual number of cells."""

    separator: str
    above: list[Row]
    rows: list[Row]

    @property
    def line(self) -> int:
        """Where the table would start."""
        return self.rows[0].line

    @property
    def evenness(self) -> float:
        """The share of rows that have as many cells as the first."""
        return sum(len(row.cells) == len(self.rows[0].cells) for row in self.rows) / len(self.rows)

    @property
    def is_prose(self) -> bool:
        """Whether a space follows each separator, as in a sentence."""
        return self.separator != "\t" and all(cell[:1] == " " for cell in self.rows[0].cells[1:])


def find_separator(source: RecordFile) -> str:
    """The declared separator, or the one that makes the best table, or `NO_SEPARATOR` for one column."""
    if declared := declared_separator(source):
        return declared
    splits = best_splits(source, SEPARATORS)
    if len(splits) > 1:
        first, second = (split.separator for split in splits[:2])
        raise source.error(
            splits[0].line,
            f"cells could be separated by {in_quotes(first)} or by {in_quotes(second)}. "
            f'Add a first line that says which: "sep={first}" or "sep={second}".',
        )
    return splits[0].separator if splits and not _is_one_column(source, splits[0]) else NO_SEPARATOR


def best_splits(source: RecordFile, separators: str) -> list[Split]:
    """The separators that make the best table: none, one, or several that tie."""
    splits = [split for separator in separators if (split := _split(source, separator))]
    splits = [split for split in splits if not any(_starts_inside(split, other) for other in splits)]
    best = max(map(_score, splits), default=None)
    tied = [split for split in splits if _score(split) == best]
    return [split for split in tied if not _cuts_decimals(split)] or tied


def _score(split: Split) -> tuple[float, int, bool]:
    # Commas and semicolons are typed into cells; tabs hardly ever.
    return split.evenness, -split.line, split.separator == "\t"


def _split(source: RecordFile, separator: str) -> Split | None:
    sample = sample_rows(source, separator)
    widths = Counter(len(row.cells) for row in sample if len(row.cells) > 1)
    if not widths:
        return None
    width = max(widths, key=widths.__getitem__)
    start = next(index for index, row in enumerate(sample) if len(row.cells) == width)
    rows = sample[start:]
    divided = sum(len(row.cells) > 1 for row in rows)
    is_table = len(sample[0].cells) > 1 or divided > max(1, len(rows) / 2)
    return Split(separator, sample[:start], rows) if is_table else None


def _starts_inside(split: Split, other: Split) -> bool:
    """Whether `split` would take the header of the other's table for a title."""
    shared = [row for row in other.rows if row.line <= split.line]
    return len(shared) > 1 and all(len(row.cells) > 1 for row in shared) and other.evenness >= 0.5


def _cuts_decimals(split: Split) -> bool:
    rows = [",".join(row.cells) for row in split.rows[1:]]
    return split.separator == "," and all(";" in row and not re.search(r"(?<!\d),|,(?!\d)", row) for row in rows)


def _is_one_column(source: RecordFile, split: Split) -> bool:
    """Whether the table has one column. Excel that separates by semicolons leaves its commas unquoted."""
    first = split.rows[0]
    if not split.above or any(len(row.cells) > 1 for row in split.above):
        return False
    if split.separator == "," and all(is_value(",".join(row.cells)) for row in split.rows):
        return True
    is_ragged = len(split.above) >= len(split.rows) or any(len(row.cells) == 1 for row in split.rows)
    if split.is_prose or (is_ragged and not first.after_blank):
        raise source.error(
            first.line,
            f"this could be a value in a single column, or a header separated by {in_quotes(split.separator)}. "
            f'For one column, add a first line "sep={"," if split.separator == ";" else ";"}". '
            "For a header, delete the lines above it.",
        )
    return False


def is_value(cell: str) -> bool:
    """Whether the cell looks like data and not like a column's name."""
    return _VALUE.fullmatch(cell.strip()) is not None
