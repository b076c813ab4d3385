"""Takes in an edited plan, records file or task.md, and keeps the work that is finished."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from waypost.errors import InputError
from waypost.externalize import outputs, taskfile, units
from waypost.externalize.books import Books
from waypost.externalize.leases import Leases
from waypost.externalize.ledger import Ledger
from waypost.externalize.memory import entry_id
from waypost.externalize.restate import Restatement
from waypost.model import Layer, Outcome, Unit
from waypost.plans.boxes import blanked
from waypost.work.matching import match, only_gained
from waypost.work.sources import FALLBACK_GOAL, STDIN, PlanSource, RecordsSource
from waypost.work.visit import Visit
from waypost.world import planfile

_MOST_ROWS = 1000


class Row(NamedTuple):
    """What a replan does with one unit."""

    change: str  # kept, added or removed
    id: str
    label: str  # in the new plan
    status: str
    title: str


class Replanned(NamedTuple):
    rows: list[Row]
    changes: list[str]  # to everything but the units, as sentences


def replan(
    visit: Visit, given: str | Iterable[Any] | None, section: str | None, same: Mapping[str, str], *, dry_run: bool
) -> Replanned:
    books = visit.books
    memory, ledger = books.memory, books.ledgers[0]
    layer = taskfile.parse(books.written("task.md"))
    phases = [p._replace(instructions=_instructions(books, p.name)) for p in memory.phases]
    changes = [f"Phase {a.name} has new instructions." for a, b in zip(phases, memory.phases, strict=True) if a != b]
    source, facts = _source(books, given, section), {}
    restatement, mapping = Restatement(books), _Mapping(ledger, memory.removed.get(ledger.phase.name, []))
    try:
        if source and not ledger.readable and _restores(books, given, section):
            phases[0] = restatement.units(phases[0], source.units)
            changes.append("The units were written again, exactly as they were before the damage.")
        elif isinstance(source, PlanSource):
            layer = _merged(layer, memory.source.get("said", {}), source)
            phases[0] = restatement.units(phases[0], mapping.steps(source.units, same))
            known = {*memory.decisions, *memory.retired}
            facts["decisions"] = [said for said in source.plan.decisions if entry_id("decision", said[0]) not in known]
        elif source:
            phases[0] = restatement.units(phases[0], mapping.records(source))
        elif memory.source.get("path"):
            changes.append(
                f"{memory.source['path']} is gone, so the task no longer follows it. To follow a file, name it."
            )
    except BaseException:
        restatement.discard()
        raise
    changes += _differences(memory.layer, layer)
    if dry_run:
        restatement.discard()
        return Replanned(mapping.rows, changes)
    followed = source.facts if source else {**memory.source, "path": ""}
    if source and given is None:
        followed["path"] = memory.source["path"]  # still relative, even if it was found in the main checkout
    with _keeping_leases(books):
        restatement.commit(layer, phases, source=followed, removed={ledger.phase.name: mapping.removed}, **facts)
    visit.look_again()
    for outcome in mapping.carried:
        if unit := books.ledgers[0].find(outcome.id):
            books.checkpoint(books.ledgers[0], unit, outcome)
    return Replanned([_as_recorded(books.ledgers[0], row) for row in mapping.rows], changes)


@contextmanager
def _keeping_leases(books: Books) -> Iterator[None]:
    """Leases go by position, which a replan changes. Without them, two workers could be handed one unit."""
    held = [(books.ledgers[0].unit(at), lease) for at, lease in Leases(books.ledgers[0]).held.items()]
    yield
    leases = Leases(books.ledgers[0])
    leases.held = {now.index: lease for unit, lease in held if (now := books.ledgers[0].find(unit.id))}
    if held:
        leases.save()


def _restores(books: Books, given: str | Iterable[Any] | None, section: str | None) -> bool:
    """Whether the source still gives the very units that were damaged, so that nothing has to be matched."""
    if given == STDIN or isinstance(given, Iterator):  # these can be read only once
        return False
    source = _source(books, given, section)
    return bool(source and units.Digest(source.units).text == books.memory.phases[0].digest)


def _as_recorded(ledger: Ledger, row: Row) -> Row:
    """After a merge, the line that an id seemed to have may turn out to be another step's."""
    unit = ledger.find(row.id) if row.change != "removed" else None
    return row._replace(status=ledger.index.status(unit.index)) if unit else row


def _instructions(books: Books, phase: str) -> str:
    return taskfile.parse_instructions(books.written(f"phases/{phase}/instructions.md"))


def _source(books: Books, given: str | Iterable[Any] | None, section: str | None) -> PlanSource | RecordsSource | None:
    known, project, ledger = books.memory.source, books.folder.home.project, books.ledgers[0]
    if given is None and known.get("path"):
        given = planfile.locate(project, known["path"])
    if given is None:
        if not ledger.readable:
            raise InputError(
                "The units have to be rebuilt from the plan or records. Name that file: waypost replan FILE"
            )
        return None
    if ledger.phase.kind == "record":
        return RecordsSource(project, given, known.get("id_field"), known.get("encoding"), known.get("format"))
    if not isinstance(given, str):
        raise InputError("This task has steps, not records. Pass the path of its plan.")
    return PlanSource.read(project, given, section or known.get("section"), known.get("encoding"))


class _Mapping:
    """Gives each new unit its old id, or one that has never been used."""

    def __init__(self, ledger: Ledger, removed_before: list[str]) -> None:
        self._ledger = ledger
        self._status = {outcome.id: outcome.status for outcome in sorted(ledger.history(), key=lambda o: o.rev)}
        self._used = set(removed_before)
        self._fresh = 0
        self.rows: list[Row] = []
        self.removed: list[str] = []
        self.carried: list[Outcome] = []  # results to record again, under the new id of a step that lost its own

    def steps(self, new: Sequence[Unit], same: Mapping[str, str]) -> list[Unit]:
        # A merge of two replans lists a step once for each branch that moved it.
        old = list({(unit.id, unit.digest): unit for unit in self._ledger.units()}.values())
        pairs = match(old, new, {id for id, status in self._status.items() if status != "open"}, same)
        self._used.update(unit.id for unit in old)
        result: dict[str, Unit] = {}
        for at, step in enumerate(new):
            # Two branches that each added a step may have given both the same id.
            kept = old[pairs[at]] if at in pairs and old[pairs[at]].id not in result else None
            id = kept.id if kept else self._unused(step.id)
            # A rewritten step takes a new digest if it can, so that a merge cannot bring it the old wording's "done".
            digest = kept.digest if kept and (id in self._status or only_gained(kept, step)) else step.digest
            result[id] = step._replace(id=id, digest=digest, label=step.id if id != step.id else "")
            status = self._status.get(id, "open") if kept else "open"
            if at in pairs and not kept:
                self._carry(old[pairs[at]], id)
            self.rows.append(Row("kept" if at in pairs else "added", id, step.id, status, step.title))
        self._remove({unit.id: unit.title for unit in old if unit.id not in result})
        return list(result.values())

    def records(self, source: RecordsSource) -> Iterator[Unit]:
        by_digest: dict[str, list[str]] = defaultdict(list)
        for unit in self._ledger.units():
            by_digest[unit.digest].insert(0, unit.id)
            self._used.add(unit.id)
        left, as_given = {id: "" for ids in by_digest.values() for id in ids}, units.Digest()
        for record in source.units:
            as_given.add(record)
            alike = by_digest.get(record.digest, [])
            if source.facts["id_field"]:
                id, kept = record.id, record.id in alike
            else:
                kept = bool(alike) and alike[-1] in left
                id = alike.pop() if kept else self._unused(record.id)
            left.pop(id, None)
            if not kept and len(self.rows) < _MOST_ROWS:
                self.rows.append(Row("added", id, record.id, "open", ""))
            yield record._replace(id=id)
        source.facts["given"] = as_given.text
        self._remove(left)

    def _carry(self, unit: Unit, id: str) -> None:
        ledger, scan = self._ledger, outputs.Scan(self._ledger.output_path, 1)
        if not ledger.missing:
            scan.read(ledger.phase.name, [unit.id], [unit.digest], set(), {})  # only the digest tells the two apart
        if scan.offsets[0] and not scan.conflicts:
            self.carried.append(outputs.read_at(ledger.output_path, scan.offsets[0] - 1)._replace(id=id))

    def _remove(self, titles: dict[str, str]) -> None:
        self.removed = list(titles)
        self.rows += [
            Row("removed", id, "", self._status.get(id, "open"), titles[id]) for id in self.removed[:_MOST_ROWS]
        ]

    def _unused(self, id: str) -> str:
        if id in self._used:
            self._fresh = max(self._fresh, len(self._used))
            while (id := str(self._fresh + 1)) in self._used:
                self._fresh += 1
        self._used.add(id)
        return id


def _merged(layer: Layer, before: dict[str, Any], source: PlanSource) -> Layer:
    """task.md's layer, with what the plan has changed since it was last read."""

    def merge(ours: Sequence[str], then: Sequence[str], now: Sequence[str]) -> tuple[str, ...]:
        gone = {blanked(text) for text in then} - {blanked(text) for text in now}
        added = [text for text in now if blanked(text) not in map(blanked, then)]
        return tuple(dict.fromkeys([text for text in ours if blanked(text) not in gone] + added))

    plan = source.plan
    from_plan = layer.goal == before.get("goal") or (not before.get("goal") and layer.goal.startswith(FALLBACK_GOAL))
    goal = plan.goal if plan.goal and from_plan else layer.goal
    criteria = merge(layer.criteria, before.get("criteria", ()), plan.criteria)
    return Layer(goal, criteria, merge(layer.rules, before.get("rules", ()), plan.rules))


def _differences(old: Layer, new: Layer) -> Iterator[str]:
    if old.goal != new.goal:
        yield f"The goal is now: {new.goal}"
    for noun, then, now in (("Rule", old.rules, new.rules), ("Success criterion", old.criteria, new.criteria)):
        yield from (f"{noun} removed: {text}" for text in then if text not in now)
        yield from (f"{noun} added: {text}" for text in now if text not in then)
