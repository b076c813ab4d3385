"""Which character separates a table's cells."""

import re
from collections import Counter
from typing import NamedTuple

from waypost.importing.records.header import is_value
from waypost.importing.records.rows import NO_SEPARATOR, Row, declared_separator, sample_rows
from waypost.importing.records.source import Source
from waypost.importing.records.wording import quoted

SEPARATORS = ",;\t|"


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


def find_separator(source: Source) -> str:
    """The declared separator, or the one that makes the best table, or `NO_SEPARATOR` for one column."""
    if declared := declared_separator(source):
        return declared
    splits = best_splits(source, SEPARATORS)
    if len(splits) > 1:
        first, second = (split.separator for split in splits[:2])
        raise source.error(
            splits[0].line,
            f"cells could be separated by {quoted(first)} or by {quoted(second)}. "
            f'Add a first line that says which: "sep={first}" or "sep={second}".',
        )
    return splits[0].separator if splits and not _is_one_column(source, splits[0]) else NO_SEPARATOR


def best_splits(source: Source, separators: str) -> list[Split]:
    """The separators that make the best table: none, one, or several that tie."""
    splits = [split for separator in separators if (split := _split(source, separator))]
    splits = [split for split in splits if not any(_starts_inside(split, other) for other in splits)]
    best = max(map(_merit, splits), default=None)
    tied = [split for split in splits if _merit(split) == best]
    return [split for split in tied if not _cuts_decimals(split)] or tied


def _merit(split: Split) -> tuple[float, int, bool]:
    # Commas and semicolons are typed into cells; tabs hardly ever.
    return split.evenness, -split.line, split.separator == "\t"


def _split(source: Source, separator: str) -> Split | None:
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


def _is_one_column(source: Source, split: Split) -> bool:
    """Where Excel separates by semicolons, it leaves the commas in a lone column unquoted."""
    first = split.rows[0]
    if not split.above or any(len(row.cells) > 1 for row in split.above):
        return False
    if split.separator == "," and all(is_value(",".join(row.cells)) for row in split.rows):
        return True
    is_ragged = len(split.above) >= len(split.rows) or any(len(row.cells) == 1 for row in split.rows)
    if split.is_prose or (is_ragged and not first.after_blank):
        raise source.error(
            first.line,
            f"this could be a value in a single column, or a header separated by {quoted(split.separator)}. "
            f'For one column, add a first line "sep={"," if split.separator == ";" else ";"}". '
            "For a header, delete the lines above it.",
        )
    return False
