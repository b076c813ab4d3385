"""Fits a list of any length into a bounded part of the page: its first rows, its last, and a count of the rest."""

from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

from markupsafe import escape

from waypost.masking import masked
from waypost.text import clip, ends, plain, size

# The page has 17 listings of this size, and a few times as much for finished work, so it stays under 2 MB.
BUDGET = 80_000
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
    title: str = ""
    units: int = 1  # that the row stands for

    @property
    def weight(self) -> int:
        """The bytes that the row takes on the page. Escaping can make a text five times as long."""
        return _MARKUP + size(escape(self.text + self.detail + self.tag + self.phase + self.unit + self.title))


def words(value: object, limit: int = 1000) -> str:
    """Any value from a file, as text of about `limit` bytes at most."""
    text = "" if value is None else str(value)
    short = clip(text, limit)
    return plain(text).strip() if short == text else plain(short[:-1]).strip() + _CUT


def printed(value: object, limit: int = 1000) -> str:
    """Shorten text that may quote a command, and mask the secrets that earlier releases stored with it.

    The middle is what goes, since a traceback names its cause last.
    """
    text = str(value or "")
    if len(text) > 2 * _MASKED_CHARACTERS:
        text = masked(text[:_MASKED_CHARACTERS]) + masked(text[-_MASKED_CHARACTERS:])
    else:
        text = masked(text)
    return ends(text.strip(), limit, f" {_CUT} ")


class Listing:
    """Keeps the first and last rows that fit the budget, and counts all of them."""

    def __init__(self, command: str, rows: Iterable[Row] = (), budget: int = BUDGET) -> None:
        self.command = command  # shows every row, whole
        self.total, self._budget = 0, budget
        self.first: list[Row] = []
        self._last: deque[tuple[Row, int]] = deque()
        self._first_weight = self._last_weight = 0
        for row in rows:
            self.add(row)

    def add(self, row: Row) -> None:
        self.total += 1
        weight = row.weight
        if not self._last and self._first_weight + weight <= self._budget // 2:
            self.first.append(row)
            self._first_weight += weight
            return
        self._last.append((row, weight))
        self._last_weight += weight
        while self._first_weight + self._last_weight > self._budget:
            self._last_weight -= self._last.popleft()[1]

    @property
    def rows(self) -> list[Row]:
        return [*self.first, *(row for row, _ in self._last)]

    @property
    def left_out(self) -> int:
        return self.total - len(self.first) - len(self._last)

    @property
    def has_cuts(self) -> bool:
        return any(_CUT in text for row in self.rows for text in (row.text, row.detail, row.unit))
