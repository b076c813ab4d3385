"""CSV and TSV: each row below the header is a dict of text."""

import re
from statistics import mode

from waypost.errors import InputError
from waypost.importing.records.header import column_names, find_header, names_values
from waypost.importing.records.rows import NO_SEPARATOR, Row, read_rows, sample_rows
from waypost.importing.records.source import Found, Source
from waypost.importing.records.wording import listed, quoted
from waypost.text import clip

_TOTAL = re.compile(r"((grand |sub)?total[ei]?|sum(me)?|gesamt|totaal|итого|合計|合计|总计|총계|합계):?", re.IGNORECASE)

_NAMES_SHOWN = 240  # bytes; `start` cuts a long reading short, and the doubts that follow the names must survive


class Table:
    """A table's records. `reading` names the separator, the header, and any row that may have been misjudged."""

    def __init__(self, source: Source, separator: str) -> None:
        self._source = source
        self._separator = separator
        sample = sample_rows(source, separator)
        self._header = find_header(source, sample) if sample else Row(1, ["-"], False)
        below = [row for row in sample if row.line > self._header.line] or [self._header]
        self._names = column_names(self._header.cells)
        self._fewest = self._header.extent
        # Empty cells past the header are padding if most rows have them, and otherwise a row that has shifted.
        self._most = max(len(self._names), mode(len(row.cells) for row in below))
        used = max(row.extent for row in [self._header, *below])
        self._columns = self._names[:used]
        shown = clip(listed(self._columns), _NAMES_SHOWN)
        self.reading = f"{_kind(separator)}, header on line {self._header.line}: {shown}"
        if not names_values(self._header, below):
            # Words above words: nothing tells a header from a first record, so only the user can.
            self.reading += (
                f"; line {self._header.line} is NOT a record (if it should be one, add a row of column names above it,"
                " and run `waypost replan` if the task is already started)"
            )
        if below[1:] and not below[0].cells[0].strip() and all(row.cells[0].strip() for row in below[1:]):
            self._doubt(below[0].line, "more of the header")

    def __iter__(self) -> Found:
        columns, row = self._columns, self._header
        for row in read_rows(self._source, self._separator):
            if row.line > self._header.line:
                fits = len(row.cells) == len(columns)
                yield row.line, dict(zip(columns, row.cells, strict=True)) if fits else self._uneven(row)
        if _TOTAL.fullmatch(next(filter(None, map(str.strip, row.cells)))):
            self._doubt(row.line, "a total")

    def _doubt(self, line: int, what: str) -> None:
        """Such a row may well be a record, and an extra record does less harm than a lost one."""
        self.reading += f"; line {line} is kept as a record but may be {what}"

    def _uneven(self, row: Row) -> dict[str, str]:
        line, cells, _ = row
        if len(cells) < self._fewest:
            raise self._misfit(line, cells, "Add the missing cells, even if empty, or delete the row.")
        if len(cells) > self._most or "".join(cells[len(self._names) :]).strip():
            raise self._misfit(line, cells, f"Quote any cell with {quoted(self._separator)} in it, or add a column.")
        data = dict.fromkeys(self._columns, "")
        data.update(
            (name, cell) for name, cell in zip(self._names, cells, strict=False) if name in data or cell.strip()
        )
        return data

    def _misfit(self, line: int, cells: list[str], action: str) -> InputError:
        count = "1 cell" if len(cells) == 1 else f"{len(cells)} cells"
        header = f"the header on line {self._header.line} has {len(self._columns)}"
        return self._source.error(line, f"the row has {count}, but {header}. {action}")


def _kind(separator: str) -> str:
    return {NO_SEPARATOR: "a table of one column", "\t": "TSV"}.get(separator, f"CSV separated by {quoted(separator)}")
