"""CSV and TSV: each row below the header is a dict of text."""

from statistics import mode

from waypost.records.header import column_names, find_header
from waypost.records.rows import NO_SEPARATOR, Row, read_rows, sample_rows
from waypost.records.source import Found, Source
from waypost.records.wording import listed, quoted


class Table:
    """A table's records. `reading` names the separator and the header."""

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
        self.reading = f"{_kind(separator)}, header on line {self._header.line}: {listed(self._columns)}"

    def __iter__(self) -> Found:
        columns, width = self._columns, len(self._columns)
        for line, cells, _ in read_rows(self._source, self._separator):
            if line > self._header.line:
                yield line, dict(zip(columns, cells, strict=True)) if len(cells) == width else self._uneven(line, cells)

    def _uneven(self, line: int, cells: list[str]) -> dict[str, str]:
        if len(cells) < self._fewest:
            raise self._misfit(line, cells, "Add the missing cells, even if empty, or delete the row.")
        if len(cells) > self._most or "".join(cells[len(self._names) :]).strip():
            raise self._misfit(line, cells, f"Quote any cell with {quoted(self._separator)} in it, or add a column.")
        data = dict.fromkeys(self._columns, "")
        data.update(
            (name, cell) for name, cell in zip(self._names, cells, strict=False) if name in data or cell.strip()
        )
        return data

    def _misfit(self, line: int, cells: list[str], action: str) -> Exception:
        count = "1 cell" if len(cells) == 1 else f"{len(cells)} cells"
        header = f"the header on line {self._header.line} has {len(self._columns)}"
        return self._source.error(line, f"the row has {count}, but {header}. {action}")


def _kind(separator: str) -> str:
    return {NO_SEPARATOR: "a table of one column", "\t": "TSV"}.get(separator, f"CSV separated by {quoted(separator)}")
