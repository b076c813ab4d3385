"""PhaseLog: one phase's units, and the output lines that give each its status."""

import marshal
import os
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

from waypost.errors import WaypostError
from waypost.externalize import outputs, units
from waypost.externalize.index import Index
from waypost.externalize.journal import Journal
from waypost.externalize.leases import Lease, LeaseFile
from waypost.externalize.scan import Scan, needs_reopening
from waypost.externalize.task_dir import TaskDir
from waypost.externalize.unit_table import UnitTable
from waypost.externalize.version import FileVersion
from waypost.model import Counts, Outcome, Phase, Status, Unit
from waypost.placeholders import filled
from waypost.system import disk, jsonl
from waypost.system.jsonl import BadLine

_UNITS_KEPT = 128


class LostLine(NamedTuple):
    """An output line that is gone, known because a later line or the journal names it."""

    unit: Unit
    rev: int
    highest_rev: int  # that the unit still has; 0 if it has no line
    named_on_line: int  # 0 for the journal


class PhaseLog:
    """One phase. Looking a unit up and appending a line cost the same however many units there are."""

    def __init__(self, directory: TaskDir, phase: Phase, journal: Journal, *, write: bool, rescan: bool) -> None:
        self.phase, self.name, self.kind = phase, phase.name, phase.kind
        self.units_file = FileVersion(directory.current(f"phases/{phase.name}/units.jsonl", journal.state.staged))
        self.output_file = FileVersion(directory.file(f"phases/{phase.name}/output.jsonl"))
        self.made_with = outputs.made_with(phase)
        self.units_digest = phase.digest  # of the file as it is; empty if that cannot be read
        self.appended: tuple[str, int] | None = None  # the id and rev of the last line, if this object wrote it
        self.damage: Scan | None = None
        self._key_prefix = f"{directory.name}:{phase.name}"
        self._units: dict[int, Unit] = {}  # those that this call has seen
        self._kept: dict[int, bytes] = {}  # for later calls, which get copies: a caller may change a unit's data
        self._lease_file = LeaseFile(directory.local(f"{phase.name}.leases"), phase.digest)
        self._leases: dict[int, Lease] | None = None  # read once in each call
        index_path = directory.local(f"{phase.name}.index")
        saved = None if rescan else Index.open(index_path, phase.digest, self._stamps, write=write)
        if saved and (appended := journal.state.appended) and saved.total < appended[1]:
            saved.close()
            saved = None
        self._index, self.scanned = saved or self._scan(index_path, journal), not saved
        if write and self.scanned and self.intact:
            # A process killed before its sync has left a line, or a renamed file, that is readable but not yet safe.
            self.sync()
            if journal.state.appended:
                disk.sync_file(self.units_file.path)
            disk.sync_folder(os.path.dirname(self.output_file.path))
            self._index.save()

    # Units and their statuses

    @property
    def counts(self) -> Counts:
        return self._index.counts

    @property
    def total(self) -> int:
        return self._index.total

    @property
    def cursor(self) -> int:
        """How many units come before the first unfinished one."""
        return self._index.cursor

    @property
    def complete(self) -> bool:
        return self.readable and self._index.cursor == self._index.total

    @property
    def line_count(self) -> int:
        return self._index.count

    def unit_at(self, place: int) -> Unit:
        if place not in self._units:
            kept = self._kept.get(place)
            self._units[place] = self._with_evidence(Unit._make(marshal.loads(kept)) if kept else self._read(place))
        return self._units[place]

    def find(self, id: str) -> Unit | None:
        for place in self._index.candidates(id):
            if (unit := self.unit_at(place)).id == id:
                return unit
        return None

    def units(self) -> Iterator[Unit]:
        stored = units.read_all(self.units_file, self._key_prefix, self.name)
        whole = (unit for unit in stored if unit.index < self.total)  # a killed `add` may have left more
        return map(self._with_evidence, whole if self.readable else stored)

    def from_cursor(self) -> Iterator[Unit]:
        """The first unfinished unit, and all that follow it."""
        return map(self.unit_at, range(self.cursor, self.total))

    def with_status(self, status: Status) -> Iterator[Unit]:
        return map(self.unit_at, self._index.having(status))

    def status_of(self, unit: Unit) -> Status:
        return self._index.status(unit.index)

    def outcome_of(self, unit: Unit) -> Outcome:
        offset = self._index.output_offset(unit.index)
        return Outcome(unit.id) if offset is None else outputs.read_at(self.output_file, offset)

    def outcome_by_digest(self, unit: Unit) -> Outcome | None:
        """The latest line of a unit that shares its id with another, as after a merge of two replans."""
        scan = Scan(self.output_file, 1)
        scan.read(self.name, UnitTable.of(unit), set(), {}, {})
        return (
            outputs.read_at(self.output_file, scan.offsets[0] - 1) if scan.offsets[0] and not scan.conflicts else None
        )

    def ids_by_digest(self, ids: set[str]) -> dict[str, list[str]]:
        """Those of these ids that have output lines, by the digest of the unit that the lines were for."""
        lines = filter(None, map(jsonl.decode, self.output_file.lines() if ids else ()))
        digests = {id: str(line.get("digest")) for line in lines if (id := str(line.get("id"))) in ids}
        found: dict[str, list[str]] = {}
        for id, digest in digests.items():
            found.setdefault(digest, []).append(id)
        return found

    def recent(self) -> Iterator[tuple[Unit, Outcome]]:
        """The few units that changed last, newest first."""
        return ((unit, self.outcome_of(unit)) for unit in map(self.unit_at, self._index.recent))

    def history(self) -> Iterator[Outcome]:
        """Every readable output line, in the file's order."""
        return filter(None, map(outputs.parse, self.output_file.lines()))

    def statuses_by_id(self) -> dict[str, Status]:
        """The status of each id that has a line. Unlike `status_of`, it works where the units cannot be read."""
        return {outcome.id: outcome.status for outcome in sorted(self.history(), key=lambda outcome: outcome.rev)}

    def last_line(self) -> tuple[str, int] | None:
        """The id and rev of the newest line."""
        return self.appended or next(((outcome.id, outcome.rev) for _, outcome in self.recent()), None)

    def append(self, changes: Sequence[tuple[Unit, Outcome]]) -> None:
        """Add a line for each unit, with one sync for them all."""
        lines, after = [], self.last_line()
        for unit, outcome in changes:
            lines.append(outputs.encode(outcome, unit.digest, after))
            after = (unit.id, outcome.rev)
        offset, indexed = self.output_file.append(b"".join(lines)), []
        for (unit, outcome), line in zip(changes, lines, strict=True):
            indexed.append((unit.index, outcome.status, offset))
            offset += len(line)
            if self._leases and outcome.status != "open":
                self._leases.pop(unit.index, None)
        self._index.record(indexed, self._stamps)
        self.appended = after

    def supersede(self, digests: Mapping[str, str], reason: str) -> dict[str, int]:
        """Reopen each of these ids whose lines are about data with another digest. Returns the new lines' revs.

        An id may be one that was removed, which the index does not have, so the phase must be read again afterwards.
        """
        latest: dict[str, tuple[int, str]] = {}
        for line in map(jsonl.decode, self.output_file.lines()):
            match line:
                case {"id": str(id), "rev": int(rev), "digest": str(digest)} if id in digests:
                    latest[id] = max((rev, digest), latest.get(id, (0, "")))
        revs = {id: rev + 1 for id, (rev, digest) in latest.items() if digest != digests[id]}
        lines, after, at = [], self.last_line(), jsonl.now()
        for id, rev in revs.items():
            lines.append(outputs.encode(Outcome(id, rev, "open", at, reason=reason), latest[id][1], after))
            after = (id, rev)
        if lines:
            self.output_file.append(b"".join(lines))
        return revs

    def has_record(self, record: Unit) -> bool:
        """Whether this phase has a record with the same data."""
        return self._index.has_record(record, self.units())

    @property
    def units_end(self) -> int:
        """Where the last unit's line ends."""
        last = self._index.unit_offset(self.total - 1) if self.total else 0
        return last + len(self.units_file.line_at(last)) if self.total else 0

    def append_units(self, records: Sequence[Unit], *, may_have_lines: bool) -> bool:
        """Add records, durably. False if the index cannot take them in, so that the phase must be read again."""
        lines = list(map(units.encode, records))
        first = self.units_file.append(b"".join(lines))
        offsets = list(accumulate(map(len, lines[:-1]), initial=first))
        return not may_have_lines and self._index.extend(records, offsets, self._stamps)

    def sync(self) -> None:
        disk.sync_file(self.output_file.path)

    # Leases. One ends when its unit is no longer open, so a checkpoint has nothing to write for it.

    def leases(self) -> list[tuple[Unit, Lease]]:
        return [(self.unit_at(place), lease) for place, lease in self._held().items()]

    def lease_holders(self) -> set[str]:
        return {lease.worker for lease in self._held().values()}

    def has_lease_for_review(self) -> bool:
        return any(lease.review and lease.bars("") for lease in self._held().values())

    def lease_of(self, unit: Unit) -> Lease | None:
        return self._held().get(unit.index)

    def leased_to(self, worker: str) -> list[Unit]:
        return [self.unit_at(place) for place, lease in sorted(self._held().items()) if lease.worker == worker]

    def available_to(self, worker: str) -> Iterator[Unit]:
        """The open units, in order, that no other worker has."""
        barred = {place for place, lease in self._held().items() if lease.bars(worker)}
        return (self.unit_at(place) for place in self._index.having("open") if place not in barred)

    def set_leases(self, changes: Sequence[tuple[Unit, Lease | None]]) -> None:
        """Give each of these units a lease, or with None take it away."""
        held = self._held() | {unit.index: lease for unit, lease in changes}
        self._leases = {place: lease for place, lease in held.items() if lease}
        self._lease_file.save(self._leases)

    def restore_leases(self, leases: list[tuple[Unit, Lease]]) -> None:
        """Give rewritten units their leases again, or two workers could be handed one. A changed record is new work."""
        found = ((self.find(unit.id), unit, lease) for unit, lease in leases)
        self.set_leases([(now, lease) for now, unit, lease in found if now and now.data == unit.data])

    def _held(self) -> dict[int, Lease]:
        if self._leases is None:
            saved = self._lease_file.load().items()
            status, total = self._index.status, self.total
            self._leases = {place: lease for place, lease in saved if place < total and status(place) == "open"}
        return self._leases

    # Damage

    @property
    def readable(self) -> bool:
        """False if units.jsonl is not the file that the journal describes. Nothing is known of the units then."""
        return self.units_digest == self.phase.digest

    @property
    def intact(self) -> bool:
        return self.readable and self.output_file.exists and not self.damage

    @property
    def bad_lines(self) -> list[BadLine]:
        return self.damage.bad_lines if self.damage else []

    @property
    def lost_lines(self) -> list[LostLine]:
        if not (scan := self.damage):
            return []
        return [LostLine(self.unit_at(gap.index), gap.rev, scan.revs[gap.index], gap.number) for gap in scan.gaps]

    @property
    def conflicts(self) -> list[tuple[Outcome, Outcome]]:
        """Pairs of different lines at a unit's highest rev."""
        return [(first, second) for _, first, second in self.damage.conflicts] if self.damage else []

    # For the rest of the store

    def offsets(self) -> Iterator[int | None]:
        """For each unit, where the line that gives it its status begins."""
        # After a conflict, or the loss of its latest line, a unit is open whatever its other lines say.
        void = {lost.unit.index for lost in self.lost_lines if lost.highest_rev < lost.rev}
        void.update(conflict.index for conflict in (self.damage.conflicts if self.damage else ()))
        return (None if place in void else self._index.output_offset(place) for place in range(self.total))

    def is_current(self) -> bool:
        return self.units_file.is_current() and self.output_file.is_current() and self._index.is_current()

    def close(self) -> None:
        self._index.close()
        self._units.clear()
        self._leases = None

    @property
    def _stamps(self) -> tuple[int, ...]:
        return self.units_file.stamp + self.output_file.stamp

    def _read(self, place: int) -> Unit:
        raw = self.units_file.line_at(self._index.unit_offset(place))
        if not (unit := units.decode(raw, place, self._key_prefix, self.name)):
            raise WaypostError(f"{self.units_file.path} does not match its index. Run `waypost check --repair`.")
        if len(self._kept) >= _UNITS_KEPT:
            del self._kept[next(iter(self._kept))]  # only the oldest, since a map comes back to those in hand
        self._kept[place] = marshal.dumps(tuple(unit))
        return unit

    def _with_evidence(self, unit: Unit) -> Unit:
        """Add the evidence that is stated once, for all the units of a phase. A plan's step keeps its own."""
        phase = self.phase
        if not (phase.writes or phase.verify) and phase.schema is None:
            return unit
        writes = tuple(filled(path, unit) for path in phase.writes) or unit.writes
        return unit._replace(writes=writes, verify=phase.verify or unit.verify, argv=phase.argv, schema=phase.schema)

    def _scan(self, index_path: str, journal: Journal) -> Index:
        reader, undone = units.Reader(self.units_file, journal.state.appended), journal.undone(self.name)
        table = UnitTable(reader, named=bool(self.output_file.stamp.size or undone))
        self.units_file.require_current()
        self.units_digest = reader.digest
        if not self.readable:
            return Index.build(index_path, "", self._stamps, Scan(self.output_file, 0), UnitTable((), named=False))
        scan = Scan(self.output_file, table.total)
        removed = set(journal.state.removed.get(self.name, ()))
        scan.read(self.name, table, removed, undone, journal.state.superseded.get(self.name, {}))
        reported = set(journal.state.gaps)
        scan.gaps = [
            gap for gap in scan.gaps if gap.named_by not in reported or needs_reopening(scan.revs[gap.index], gap.rev)
        ]
        if scan.bad_lines or scan.gaps or scan.conflicts:
            self.damage = scan
        return Index.build(index_path, self.phase.digest, self._stamps, scan, table)
