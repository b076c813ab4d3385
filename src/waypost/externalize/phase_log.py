"""One phase's units and outputs, read and appended through its index."""

import marshal
import os
from collections.abc import Iterator
from typing import Any

from waypost.errors import WaypostError
from waypost.externalize import outputs, units
from waypost.externalize.index import Index
from waypost.externalize.journal import Journal
from waypost.externalize.scan import Gap, Scan, needs_reopening
from waypost.externalize.task_dir import TaskDir
from waypost.externalize.unit_table import UnitTable
from waypost.externalize.version import FileVersion
from waypost.model import Outcome, Phase, Unit
from waypost.placeholders import filled
from waypost.system import disk

_UNITS_KEPT = 64


class PhaseLog:
    def __init__(self, folder: TaskDir, phase: Phase, journal: Journal, *, write: bool, rescan: bool) -> None:
        self.phase, memory = phase, journal.memory
        self.units_path = folder.current(f"phases/{phase.name}/units.jsonl", memory)
        self.output_path = folder.file(f"phases/{phase.name}/output.jsonl")
        self.leases_path = folder.local(f"{phase.name}.leases")
        self.index_path = folder.local(f"{phase.name}.index")
        self._scope = f"{folder.name}:{phase.name}"
        self._units: dict[int, Unit] = {}  # those that this call has seen
        self._kept: dict[int, bytes] = {}  # for later calls, which get copies: a caller may change a unit's data
        self.appended: tuple[str, int] | None = None  # the id and rev of the last line, if this object wrote it
        self.leases_seen: tuple[bytes, list[Any]] = (b"", [])  # that file's content, and the leases in it
        self.scan: Scan | None = None  # kept only if it found something wrong
        self.units_digest = phase.digest
        self.units_file, self.output = FileVersion(self.units_path), FileVersion(self.output_path)
        self.missing = not self.output.exists
        saved = None if rescan else Index.open(self.index_path, phase.digest, self._stamps, write=write)
        self.index, self.scanned = saved or self._rescan(journal), not saved
        if write and not saved and self.whole:
            # A process killed before its sync has left a line, or a renamed file, that is readable but not yet safe.
            disk.sync_file(self.output_path)
            disk.sync_folder(os.path.dirname(self.output_path))
            self.index.save()

    def is_as_left(self) -> bool:
        """Whether it can serve another call: none of its files has changed since the last."""
        return self.units_file.is_current() and self.output.is_current() and self.index.is_current()

    @property
    def _stamps(self) -> tuple[int, ...]:
        return self.units_file.stamp + self.output.stamp

    def close(self) -> None:
        self.index.close()
        self._units.clear()

    @property
    def readable(self) -> bool:
        """False if units.jsonl is not the file that the journal describes. Nothing is known of the units then."""
        return self.units_digest == self.phase.digest

    @property
    def whole(self) -> bool:
        return self.readable and not self.missing and not self.scan

    @property
    def complete(self) -> bool:
        return self.readable and self.index.cursor == self.index.total

    @property
    def written_ns(self) -> int:
        """When the output last changed."""
        return self.output.stamp.modified_ns

    def unit(self, index: int) -> Unit:
        if index not in self._units:
            kept = self._kept.get(index)
            self._units[index] = self._with_evidence(Unit._make(marshal.loads(kept)) if kept else self._read(index))
        return self._units[index]

    def find(self, id: str) -> Unit | None:
        for index in self.index.candidates(id):
            if (unit := self.unit(index)).id == id:
                return unit
        return None

    def units(self) -> Iterator[Unit]:
        return map(self._with_evidence, units.read_all(self.units_file, self._scope, self.phase.name))

    def outcome(self, unit: Unit) -> Outcome:
        offset = self.index.output_offset(unit.index)
        return Outcome(unit.id) if offset is None else outputs.read_at(self.output, offset)

    def recent(self) -> Iterator[tuple[Unit, Outcome]]:
        """The units that changed last, newest first."""
        return ((unit, self.outcome(unit)) for unit in map(self.unit, self.index.recent))

    def history(self) -> Iterator[Outcome]:
        """Every readable output line, in the file's order."""
        return filter(None, map(outputs.parse, self.output.lines()))

    def last(self) -> tuple[str, int] | None:
        return self.appended or next(((outcome.id, outcome.rev) for _, outcome in self.recent()), None)

    def append(self, unit: Unit, outcome: Outcome) -> None:
        offset = self.output.append(outputs.encode(outcome, unit.digest, self.last()))
        self.index.record(unit.index, outcome.status, offset, self._stamps)
        self.appended = (unit.id, outcome.rev)

    def _read(self, index: int) -> Unit:
        raw = self.units_file.line_at(self.index.unit_offset(index))
        if not (unit := units.decode(raw, index, self._scope, self.phase.name)):
            raise WaypostError(f"{self.index_path} does not match the units. Run `waypost check --repair`.")
        if len(self._kept) >= _UNITS_KEPT:
            self._kept.clear()
        self._kept[index] = marshal.dumps(tuple(unit))
        return unit

    def _with_evidence(self, unit: Unit) -> Unit:
        """A pipeline states its evidence once, for all the units of a phase."""
        phase = self.phase
        if not (phase.writes or phase.verify) and phase.schema is None:
            return unit
        writes = tuple(filled(path, unit) for path in phase.writes)
        return unit._replace(writes=writes, verify=phase.verify, argv=phase.argv, schema=phase.schema)

    def _rescan(self, journal: Journal) -> Index:
        memory, stamps = journal.memory, self._stamps
        reader, undone = units.Reader(self.units_file), journal.undone(self.phase.name)
        members = UnitTable(reader, named=bool(self.output.stamp.size or undone))
        self.units_file.require_current()
        self.units_digest = reader.digest
        if not self.readable:
            return Index.build(self.index_path, "", stamps, Scan(self.output, 0), UnitTable((), named=False))
        scan = Scan(self.output, members.total)
        scan.read(self.phase.name, members, set(memory.removed.get(self.phase.name, ())), undone)
        repaired = set(memory.gaps)
        scan.gaps = [gap for gap in scan.gaps if _stands(gap, scan, repaired)]
        if scan.flaws or scan.gaps or scan.conflicts:
            self.scan = scan
        return Index.build(self.index_path, self.phase.digest, stamps, scan, members)


def _stands(gap: Gap, scan: Scan, repaired: set[str]) -> bool:
    return gap.witness not in repaired or needs_reopening(scan.revs[gap.index], gap.rev)
