"""Which row of a table is its header, and what the columns are called."""

import re
from statistics import median_low

from waypost.errors import InputError
from waypost.importing.records.rows import Row
from waypost.importing.records.source import Source
from waypost.importing.records.wording import listed

# A number, date, time, email address or URL: things that fill a column but do not name one.
_VALUE = re.compile(r"[-+$€£¥]?\d[\d.,:/ T'-]*[%Z€]?|[^\s@]+@[^\s@]+|https?://\S+")
_YEAR_OR_DATE = re.compile(r"(19|20)\d\d([-/]\d\d?){0,2}|\d\d?[./]\d\d?[./]\d{2,4}")


def is_value(cell: str) -> bool:
    """Whether the cell looks like data and not like a column's name."""
    return _VALUE.fullmatch(cell.strip()) is not None


def find_header(source: Source, sample: list[Row]) -> Row:
    """The first row that is not a title. Refuses where a wrong choice would lose or invent a record."""
    index = _past_titles(source, sample)
    header, below = sample[index], sample[index + 1 :]
    if _is_data(header, below):
        raise source.error(
            header.line,
            f"this row looks like data, not a header: {listed(header.cells)}. "
            "Add a row of column names above it, or use --format lines.",
        )
    if below and (rival := _rival_header(header, below)):
        raise _two_headers(source, header, rival)
    return header


def column_names(cells: list[str]) -> list[str]:
    """A distinct name for each column: `column 3` for an empty name, `name (2)` for a repeated one."""
    typed = {cell.strip() for cell in cells}
    names: dict[str, None] = {}
    copies: dict[str, int] = {}
    for number, cell in enumerate(cells, 1):
        name = base = cell.strip() or f"column {number}"
        while name in names or (name != cell.strip() and name in typed):
            copies[base] = copies.get(base, 1) + 1
            name = f"{base} ({copies[base]})"
        names[name] = None
    return list(names)


def _past_titles(source: Source, sample: list[Row]) -> int:
    """The index of the first row that is about as wide as the data."""
    extents = [row.extent for row in sample]
    for index, row in enumerate(sample[:-1]):
        extent = _usual_extent(extents[index + 1 :])
        if row.filled == 1 or sample[index + 1].after_blank:
            # Columns that are still to be filled in have a name but no data.
            extent = max(extent, extents[index + 1])
        if row.extent >= extent and (row.filled > 1 or extent <= 2):
            return index
        if not _is_title(row, sample[index + 1 :], extent):
            if row.filled == 1 and not _is_data(sample[index + 1], sample[index + 2 :]):
                raise _two_headers(source, row, sample[index + 1])
            return index
    return len(sample) - 1


def _usual_extent(extents: list[int]) -> int:
    # Several title lines can outnumber a short table, but they never come last.
    return max(median_low(extents), median_low(extents[len(extents) // 2 :]))


def _is_title(row: Row, below: list[Row], extent: int) -> bool:
    """For a row narrower than the data: whether it is a title, not a header that leaves columns unnamed."""
    rest = below[next(index for index, other in enumerate(below) if other.extent >= extent) :]
    wide = rest[0]
    if _is_data(wide, rest[1:]):
        return False
    if row.filled > 1 and not row.cells[0].startswith("#"):
        return wide.after_blank and not _is_double_spaced(rest[1:]) and wide.filled > row.filled
    is_padded = len(row.cells) >= extent
    return not is_padded or extent > 2 or wide.after_blank or wide is not below[0] or names_values(wide, rest[1:])


def _rival_header(header: Row, below: list[Row]) -> Row | None:
    first, rest = below[0], below[1:]
    if header.filled < first.filled and names_values(first, rest):
        return first
    if header.filled > 1:
        return None
    wider = next((row for row in below if header.extent < row.extent <= len(header.cells)), None)
    if wider and not any(map(is_value, wider.cells)):
        return wider
    # One column has no width to tell a title by, only the gap below it.
    return first if first.after_blank and not is_value(first.cells[0]) and not _is_double_spaced(rest) else None


def _is_double_spaced(rows: list[Row]) -> bool:
    return bool(rows) and all(row.after_blank for row in rows)


def _holds_values(rows: list[Row], column: int) -> bool:
    cells = [row.cells[column] for row in rows if column < len(row.cells) and row.cells[column].strip()]
    return bool(cells) and all(map(is_value, cells))


def names_values(row: Row, below: list[Row]) -> bool:
    """Whether the row has only words, one of them on top of a column of numbers or the like."""
    return not any(map(is_value, row.cells)) and any(
        cell.strip() and _holds_values(below, column) for column, cell in enumerate(row.cells)
    )


def _is_data(row: Row, below: list[Row]) -> bool:
    """Whether the row has a value on top of a column of values, and no word on top of one."""
    # After the first column, years and dates are common names: `country, 2023, 2024`.
    tops = [(column, cell.strip()) for column, cell in enumerate(row.cells) if _holds_values(below, column)]
    kinds = [is_value(cell) for column, cell in tops if cell and not (column and _YEAR_OR_DATE.fullmatch(cell))]
    return bool(kinds) and all(kinds)


def _two_headers(source: Source, first: Row, second: Row) -> InputError:
    return source.error(
        first.line,
        f"the header could be this row ({listed(first.cells)}) or line {second.line} ({listed(second.cells)}). "
        "Keep one header row that names every column, with nothing above it and no blank line below it.",
    )
