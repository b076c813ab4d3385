"""Fits a list of any length into a bounded part of the page: its first rows, its last, and a count of the rest."""

from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

from markupsafe import escape

from waypost.masking import masked
from waypost.text import clip, plain, size

# The page has 15 listings, so together they stay under 1.4 MB whatever they hold.
_BUDGET = 90_000
_MARKUP = 800  # around one row, at most: tags, a time, and a unit's title
_MASKED_CHARACTERS = 5000
_CUT = "… [cut]"


class Row(NamedTuple):
    """One entry of a list on the page."""

    text: str = ""
    detail: str = ""
    tag: str = ""
    at: float | None = None
    phase: str = ""
    unit: str = ""
    lane: str = ""  # of the chart, for a row that is marked on it
    number: int = 0

    @property
    def weight(self) -> int:
        """The bytes that the row takes on the page. Escaping can make a text five times as long."""
        return _MARKUP + size(escape(self.text + self.detail + self.tag + self.phase + self.unit))


def words(value: object, limit: int = 1000) -> str:
    """Any value from a file, as text of about `limit` bytes at most."""
    text = "" if value is None else str(value)
    short = clip(text, limit)
    return plain(text).strip() if short == text else plain(short[:-1]).strip() + _CUT


def printed(value: object) -> str:
    """Shorten text that may quote a command, and mask the secrets that earlier releases stored with it."""
    return words(masked(str(value)[:_MASKED_CHARACTERS])) if value else ""


class Listing:
    """Keeps the first and last rows that fit the budget, and counts all of them."""

    def __init__(self, command: str, rows: Iterable[Row] = ()) -> None:
        self.command = command  # shows every row, whole
        self.total = 0
        self.first: list[Row] = []
        self._last: deque[tuple[Row, int]] = deque()
        self._first_weight = self._last_weight = 0
        for row in rows:
            self.add(row)

    def add(self, row: Row) -> None:
        self.total += 1
        weight = row.weight
        if not self._last and self._first_weight + weight <= _BUDGET // 2:
            self.first.append(row)
            self._first_weight += weight
            return
        self._last.append((row, weight))
        self._last_weight += weight
        while self._first_weight + self._last_weight > _BUDGET:
            self._last_weight -= self._last.popleft()[1]

    @property
    def rows(self) -> list[Row]:
        return [*self.first, *(row for row, _ in self._last)]

    @property
    def left_out(self) -> int:
        return self.total - len(self.first) - len(self._last)

    @property
    def has_cuts(self) -> bool:
        return any(text.endswith(_CUT) for row in self.rows for text in (row.text, row.detail, row.unit))
