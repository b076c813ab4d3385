"""Reads CSV and TSV: finds the header row, and makes each row below it a dict of text."""

import re
from statistics import median_low, mode

from waypost.errors import InputError
from waypost.importing.records.record_file import NumberedValues, RecordFile
from waypost.importing.records.rows import NO_SEPARATOR, Row, is_value, read_rows, sample_rows
from waypost.text import clip, count, field_names, in_quotes

_TOTAL = re.compile(r"((grand |sub)?total[ei]?|sum(me)?|gesamt|totaal|итого|合計|合计|总计|총계|합계):?", re.IGNORECASE)

_NAMES_SHOWN = 240  # bytes; `start` cuts a long reading short, and the doubts that follow the names must survive

_YEAR_OR_DATE = re.compile(r"(19|20)\d\d([-/]\d\d?){0,2}|\d\d?[./]\d\d?[./]\d{2,4}")


class Table:
    """A table's records. `reading` names the separator, the header, and any row that may have been misjudged."""

    def __init__(self, source: RecordFile, separator: str) -> None:
        self._source = source
        self._separator = separator
        sample = sample_rows(source, separator)
        self._header = _find_header(source, sample) if sample else Row(1, ["-"], False)
        below = [row for row in sample if row.line > self._header.line] or [self._header]
        self._names = _column_names(self._header.cells)
        self._fewest = self._header.extent
        # Empty cells past the header are padding if most rows have them, and otherwise a row that has shifted.
        self._most = max(len(self._names), mode(len(row.cells) for row in below))
        used = max(row.extent for row in [self._header, *below])
        self._columns = self._names[:used]
        shown = clip(field_names(self._columns), _NAMES_SHOWN)
        self.reading = f"{_kind(separator)}, header on line {self._header.line}: {shown}"
        if not _names_values(self._header, below):
            # Words above words: nothing tells a header from a first record, so only the user can.
            self.reading += (
                f"; line {self._header.line} is NOT a record (if it should be one, add a row of column names above it,"
                " and run `waypost replan` if the task is already started)"
            )
        if below[1:] and not below[0].cells[0].strip() and all(row.cells[0].strip() for row in below[1:]):
            self._warn(below[0].line, "more of the header")

    def __iter__(self) -> NumberedValues:
        columns, row = self._columns, self._header
        for row in read_rows(self._source, self._separator):
            if row.line > self._header.line:
                fits = len(row.cells) == len(columns)
                yield row.line, dict(zip(columns, row.cells, strict=True)) if fits else self._uneven(row)
        if _TOTAL.fullmatch(next(filter(None, map(str.strip, row.cells)))):
            self._warn(row.line, "a total")

    def _warn(self, line: int, what: str) -> None:
        """Point out a row that may not be a record. It is kept: an extra record does less harm than a lost one."""
        self.reading += f"; line {line} is kept as a record but may be {what}"

    def _uneven(self, row: Row) -> dict[str, str]:
        line, cells, _ = row
        if len(cells) < self._fewest:
            raise self._wrong_width(line, cells, "Add the missing cells, even if empty, or delete the row.")
        if len(cells) > self._most or "".join(cells[len(self._names) :]).strip():
            raise self._wrong_width(
                line, cells, f"Quote any cell with {in_quotes(self._separator)} in it, or add a column."
            )
        data = dict.fromkeys(self._columns, "")
        data.update(
            (name, cell) for name, cell in zip(self._names, cells, strict=False) if name in data or cell.strip()
        )
        return data

    def _wrong_width(self, line: int, cells: list[str], action: str) -> InputError:
        header = f"the header on line {self._header.line} has {len(self._columns)}"
        return self._source.error(line, f"the row has {count(len(cells), 'cell')}, but {header}. {action}")


def _kind(separator: str) -> str:
    return {NO_SEPARATOR: "a table of one column", "\t": "TSV"}.get(
        separator, f"CSV separated by {in_quotes(separator)}"
    )


def _find_header(source: RecordFile, sample: list[Row]) -> Row:
    """The first row that is not a title. Refuses where a wrong choice would lose or invent a record."""
    index = _past_titles(source, sample)
    header, below = sample[index], sample[index + 1 :]
    if _is_data(header, below):
        raise source.error(
            header.line,
            f"this row looks like data, not a header: {field_names(header.cells)}. "
            "Add a row of column names above it, or use --format lines.",
        )
    if below and (rival := _rival_header(header, below)):
        raise _two_headers(source, header, rival)
    return header


def _column_names(cells: list[str]) -> list[str]:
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


def _past_titles(source: RecordFile, sample: list[Row]) -> int:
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
    """Whether a row narrower than the data is a title, and not a header that leaves columns unnamed."""
    rest = below[next(index for index, other in enumerate(below) if other.extent >= extent) :]
    wide = rest[0]
    if _is_data(wide, rest[1:]):
        return False
    if row.filled > 1 and not row.cells[0].startswith("#"):
        return wide.after_blank and not _is_double_spaced(rest[1:]) and wide.filled > row.filled
    is_padded = len(row.cells) >= extent
    return not is_padded or extent > 2 or wide.after_blank or wide is not below[0] or _names_values(wide, rest[1:])


def _rival_header(header: Row, below: list[Row]) -> Row | None:
    first, rest = below[0], below[1:]
    if header.filled < first.filled and _names_values(first, rest):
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


def _names_values(row: Row, below: list[Row]) -> bool:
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


def _two_headers(source: RecordFile, first: Row, second: Row) -> InputError:
    return source.error(
        first.line,
        f"the header could be this row ({field_names(first.cells)}) "
        f"or line {second.line} ({field_names(second.cells)}). "
        "Keep one header row that names every column, with nothing above it and no blank line below it.",
    )
