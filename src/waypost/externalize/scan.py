"""Reads a whole output.jsonl: each unit's winning line, and everything that is wrong."""

import json
from array import array
from typing import Any, NamedTuple

from waypost.externalize.outputs import CODES, MAX_REV, decode, read_at
from waypost.externalize.unit_table import UnitTable
from waypost.externalize.version import FileVersion
from waypost.model import Outcome
from waypost.system import jsonl
from waypost.system.jsonl import BadLine


class Gap(NamedTuple):
    """A line that is gone, known because the line written after it names it, or the journal does."""

    index: int  # type: ignore[assignment]
    rev: int
    number: int  # of the line that names it; 0 for the journal
    named_by: str  # that line's phase, id and rev


class Conflict(NamedTuple):
    index: int  # type: ignore[assignment]
    first: Outcome
    second: Outcome


class Scan:
    """What one reading of an output file found."""

    def __init__(self, file: FileVersion, total: int) -> None:
        self.file = file
        self.statuses = bytearray(total)
        self.revs = array("I", bytes(4 * total))
        self.offsets = array("Q", bytes(8 * total))  # of the winning line, plus one; 0 means none
        self.count = 0
        self.bad_lines: list[BadLine] = []
        self.gaps: list[Gap] = []
        self.conflicts: list[Conflict] = []
        self._history: dict[int, dict[int, list[int]]] = {}  # where revs do not just rise: index, rev, offsets
        # For the others, a million dicts would take too much room, so their earlier lines are linked lists in an array.
        self._earlier = array("Q", [0])  # rev, offset, and where the line before that is
        self._latest = array("Q", bytes(8 * total))  # where each unit's list begins; 0 means none

    def read(
        self, phase: str, table: UnitTable, removed: set[str], undone: dict[str, int], superseded: dict[str, int]
    ) -> None:
        # This loop is the cost of `check`, so the usual line takes no call of ours and no look-up by id.
        statuses, revs, offsets, codes, total = self.statuses, self.revs, self.offsets, CODES, table.total
        ids, id_ends = table.ids.joined, table.ids.ends
        digests, digest_ends = table.digests.joined, table.digests.ends
        parse = json.JSONDecoder().raw_decode
        suspect_refs: list[tuple[Any, int, str]] = []
        index, end, previous, number = -1, 0, None, 0
        with self.file.open() as file:
            for number, raw in enumerate(file, 1):
                offset, end = end, end + len(raw)
                try:
                    text = raw.decode()
                    line, stop = parse(text)
                    if text[stop:] != "\n":
                        line = jsonl.decode(raw)
                except (ValueError, RecursionError):
                    line = jsonl.decode(raw)
                try:
                    id, rev, code = line["id"], line["rev"], codes[line["status"]]
                    valid = type(id) is str and type(rev) is int and 0 < rev < MAX_REV
                except (TypeError, KeyError):
                    valid = False
                if not valid:
                    if raw.strip():
                        self.bad_lines.append(jsonl.unreadable(number, raw))
                    continue
                index += 1
                if index >= total or ids[id_ends[index] : id_ends[index + 1]] != id:
                    index = table.find(id)
                if index < 0:
                    if id not in removed:
                        self.bad_lines.append(BadLine("orphan", number, raw, f"id {id}, which no unit has"))
                    continue
                digest = digests[digest_ends[index] : digest_ends[index + 1]]
                if line.get("digest", digest) != digest and rev > superseded.get(id, 0):
                    detail = f"id {id} with digest {line['digest']}, but that unit's digest is {digest}"
                    self.bad_lines.append(BadLine("orphan", number, raw, detail))
                    continue
                if line.get("after") != previous:
                    suspect_refs.append((line.get("after"), number, f"{phase}/{id}/{rev}"))
                previous = [id, rev]
                if revs[index]:
                    self._add_later_line(index, line, number, offset, raw)
                if rev > revs[index]:
                    statuses[index], revs[index], offsets[index] = code, rev, offset + 1
        self.file.require_current()
        self.count = number
        self._find_conflicts()
        suspect_refs = [ref for ref in suspect_refs if _is_reference(ref[0])]
        named = {tuple(after) for after, _, _ in suspect_refs}
        undone = undone | {id: max(rev, undone.get(id, 0)) for id, rev in superseded.items()}
        suspect_refs += (([id, rev], 0, "") for id, rev in undone.items() if (id, rev) not in named)
        self._find_gaps(suspect_refs, table)

    def _add_later_line(self, index: int, line: dict[str, Any], number: int, offset: int, raw: bytes) -> None:
        if line["rev"] > self.revs[index] and index not in self._history:
            self._earlier.extend((self.revs[index], self.offsets[index] - 1, self._latest[index]))
            self._latest[index] = len(self._earlier) - 3
            return
        self._history[index] = self._lines_of(index)
        rivals = self._history[index].setdefault(line["rev"], [])
        if any(read_at(self.file, rival) == decode(line) for rival in rivals):
            self.bad_lines.append(BadLine("duplicate", number, raw, line["id"]))
        else:
            rivals.append(offset)

    def _lines_of(self, index: int) -> dict[int, list[int]]:
        """The offsets of a unit's lines so far, by rev."""
        if index in self._history:
            return self._history[index]
        found, at = {self.revs[index]: [self.offsets[index] - 1]}, self._latest[index]
        while at:
            rev, offset, at = self._earlier[at : at + 3]
            found[rev] = [offset]
        return found

    def _find_conflicts(self) -> None:
        for index, history in self._history.items():
            # Rivals at a lower rev are history: a later line has settled them.
            if len(rivals := history[self.revs[index]]) > 1:
                self.conflicts.append(Conflict(index, read_at(self.file, rivals[0]), read_at(self.file, rivals[1])))
                self.statuses[index] = CODES["open"]

    def _find_gaps(self, suspect_refs: list[tuple[Any, int, str]], table: UnitTable) -> None:
        for (id, rev), number, named_by in suspect_refs:
            if (index := table.find(id)) >= 0 and 0 < rev < MAX_REV - 2:
                self._look_for(Gap(index, rev, number, named_by))

    def _look_for(self, gap: Gap) -> None:
        if self.revs[gap.index] < gap.rev:
            self.gaps.append(gap)
            self.statuses[gap.index] = CODES["open"]
        elif gap.number and gap.rev not in self._lines_of(gap.index):
            self.gaps.append(gap)  # a later line speaks for that unit, but its neighbours may have gone with it


def _is_reference(after: Any) -> bool:
    return isinstance(after, list) and [type(part) for part in after] == [str, int]


def needs_reopening(has: int, lost: int) -> bool:
    """Whether a unit that lost rev `lost` needs a new line: to outrank an older one, or to count on from the lost."""
    return has < lost and lost > 1
