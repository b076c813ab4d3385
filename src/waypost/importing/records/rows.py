"""Text to rows of cells, for a given separator."""

import csv
import re
from collections.abc import Generator, Iterator
from contextlib import closing
from typing import NamedTuple

from waypost.importing.records.limits import MAX_COLUMNS, MAX_RECORD, TOO_LONG
from waypost.importing.records.source import Source

# No text gets past Source with a NUL in it, so this separator keeps a row whole and still honours quotes.
NO_SEPARATOR = "\0"

_DECLARATION = re.compile(r'"?sep=([^"\r\n])"?[,;\t ]*[\r\n]*', re.IGNORECASE)
_LONGEST_ROW = MAX_RECORD + len("\r\n")
_SAMPLE_ROWS = 200
_SAMPLE_CHARACTERS = 1024 * 1024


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


def declared_separator(source: Source) -> str | None:
    """The separator in a first line such as `sep=;`, which Excel obeys."""
    with closing(source.lines()) as lines:
        found = _DECLARATION.fullmatch(next(lines, (1, ""))[1])
    return found[1] if found else None


def sample_rows(source: Source, separator: str) -> list[Row]:
    """The first rows, forgiving stray quotes, because the separator may be the wrong one."""
    sample, size = [], 0
    with closing(read_rows(source, separator, strict=False)) as rows:
        for row in rows:
            sample.append(row)
            size += len(row.cells) + sum(map(len, row.cells))
            if len(sample) == _SAMPLE_ROWS or size > _SAMPLE_CHARACTERS:
                break
    return sample


def read_rows(source: Source, separator: str, *, strict: bool = True) -> Generator[Row, None, None]:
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


def _next_cells(reader: Iterator[list[str]], source: Source, line: int) -> list[str] | None:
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
