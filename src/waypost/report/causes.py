"""Groups blocked units by cause: reasons that differ only in the unit's own name, or in numbers, paths and quotes."""

import re
from collections import Counter
from typing import NamedTuple

from waypost.model import Unit
from waypost.report.listing import Row, printed, words
from waypost.text import one_line

_MOST_NAMED = 8
_MOST_COMPARED = 2000  # characters of a line
_ATTEMPTS = re.compile(r"^\d+ attempts failed\. The last: ")
# An exit code or an HTTP status is the cause itself, so it stays.
_PARTICULARS = re.compile(
    r"""(?P<kept>\b(?:code|status|exit|exited|http|error|errno):? \d{1,3}\b)"""
    r"""|(?<!\w)'[^']{0,200}'|"[^"]{0,200}"|(?<![\w.~/\\-])[\w.~-]*[/\\][\w.~/\\-]*|\b[0-9a-f]{7,}\b|\d+(?:[.,]\d+)*""",
    re.IGNORECASE,
)


class _Group(NamedTuple):
    reason: str  # of the first unit
    units: list[tuple[str, str]]  # the ids and titles of the first few


class Causes:
    """The units that are blocked now."""

    def __init__(self) -> None:
        self._groups: dict[tuple[str, str, str], _Group] = {}
        self._sizes: Counter[tuple[str, str, str]] = Counter()

    def add(self, phase: str, unit: Unit, reason: str) -> None:
        # A traceback names its cause last, and a failed check names its command first.
        lines = _ATTEMPTS.sub("", reason).strip().split("\n")
        key = phase, _pattern(lines[0], unit), _pattern(lines[-1], unit)
        self._sizes[key] += 1
        if self._sizes[key] <= _MOST_NAMED:
            self._groups.setdefault(key, _Group(reason, [])).units.append((unit.id, unit.title))

    def rows(self) -> list[Row]:
        """One row for each cause, the commonest first. Its text is the reason of the first of its units."""
        return [_row(key[0], self._groups[key], size) for key, size in self._sizes.most_common()]


def _pattern(line: str, unit: Unit) -> str:
    line = line[:_MOST_COMPARED]
    for name in (unit.title, unit.id):
        if name and not name.isdecimal():
            line = _without(name, line)
    return _PARTICULARS.sub(lambda found: found["kept"] or "…", line)


def _without(name: str, line: str) -> str:
    """Replace a name where it is a whole word. A pattern for each unit would be compiled once for each."""
    first, *rest = line.split(name)
    for after in rest:
        first += (name if first[-1:].isalnum() or after[:1].isalnum() else "…") + after
    return first


def _row(phase: str, group: _Group, size: int) -> Row:
    names = ", ".join(one_line(id if title in ("", id) else f"{id} ({title})", 80) for id, title in group.units)
    if size > _MOST_NAMED:
        names += f" and {size - _MOST_NAMED:,} more"
    last = printed(_ATTEMPTS.sub("", group.reason).strip()).rpartition("\n")[2]
    title = printed(last, 240) or "No reason was given."
    return Row(printed(group.reason), names, phase=phase, unit=words(group.units[0][0], 200), title=title, units=size)
