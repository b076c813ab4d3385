"""Takes in an edited plan, records file or task.md, and keeps the work that is finished."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from waypost.core.phases import refresh
from waypost.core.transaction import Transaction
from waypost.errors import InputError
from waypost.externalize import inputs, taskfile, units
from waypost.externalize.journal_state import entry_id
from waypost.externalize.leases import Leases
from waypost.externalize.phase_log import PhaseLog
from waypost.externalize.staging import StagedUpdate
from waypost.externalize.state import TaskState
from waypost.importing import planfile, replan_pipeline
from waypost.importing.mapping import Mapping, Row
from waypost.importing.plans.boxes import blanked
from waypost.importing.sources import FALLBACK_GOAL, STDIN, PipelineSource, PlanSource, RecordsSource, Source
from waypost.model import TaskSpec


class Replanned(NamedTuple):
    rows: list[Row]
    changes: list[str]  # to everything but the units, as sentences


def replan(
    visit: Transaction, given: str | Iterable[Any] | None, section: str | None, same: dict[str, str], *, dry_run: bool
) -> Replanned:
    books = visit.books
    memory, ledger = books.memory, books.ledgers[0]
    layer = taskfile.parse(books.written(taskfile.NAME))
    phases = [p._replace(instructions=_instructions(books, p.name)) for p in memory.phases]
    changes = []
    source, facts = _source(books, given, section), {}
    restatement, mapping = StagedUpdate(books), Mapping(ledger, memory.removed.get(ledger.phase.name, []))
    try:
        if isinstance(source, PipelineSource):
            layer = _merged(layer, memory.source.get("said", {}), source)
            phases = replan_pipeline.merged(memory.phases, phases, source.phases)
            phases = [replan_pipeline.retitled(restatement, phase) for phase in phases]
        elif source and not ledger.readable and _restores(books, given, section):
            phases[0] = restatement.units(phases[0], source.units)
            changes.append("The units were written again, exactly as they were before the damage.")
        elif isinstance(source, PlanSource):
            layer = _merged(layer, memory.source.get("said", {}), source)
            phases[0] = restatement.units(phases[0], mapping.steps(source.units, same))
            known = {*memory.decisions, *memory.retired}
            facts["decisions"] = [said for said in source.plan.decisions if entry_id("decision", said[0]) not in known]
        elif source:
            phases[0] = restatement.units(
                phases[0], mapping.records(source.units, own_ids=bool(source.facts["id_field"]))
            )
            source.facts["given"] = mapping.as_given.text
        elif memory.source.get("path"):
            changes.append(
                f"{memory.source['path']} is gone, so the task no longer follows it. To follow a file, name it."
            )
    except BaseException:
        restatement.discard()
        raise
    changes += [*replan_pipeline.differences(memory.phases, phases), *_differences(memory.layer, layer)]
    if dry_run:
        restatement.discard()
        return Replanned(mapping.rows, changes)
    followed = source.facts if source else {**memory.source, "path": ""}
    if source and given is None:
        followed["path"] = memory.source["path"]  # still relative, even if it was found in the main checkout
    if source and (given is not None or inputs.was_named(books.folder, memory, memory.source["path"])):
        inputs.allow(books.folder, source.facts, source.phases)
    with _keeping_leases(books):
        restatement.commit(layer, phases, source=followed, removed={ledger.phase.name: mapping.removed}, **facts)
    for name in [other.phase.name for other in books.ledgers if not other.readable]:  # only in a pipeline, by now
        refresh(books, next(other for other in books.ledgers if other.phase.name == name))
    visit.look_again()
    for outcome in mapping.carried:
        if unit := books.ledgers[0].find(outcome.id):
            books.checkpoint(books.ledgers[0], unit, outcome)
    return Replanned([_as_recorded(books.ledgers[0], row) for row in mapping.rows], changes)


@contextmanager
def _keeping_leases(books: TaskState) -> Iterator[None]:
    """Leases go by position, which a replan changes. Without them, two workers could be handed one unit."""
    held = [(books.ledgers[0].unit(at), lease) for at, lease in Leases(books.ledgers[0]).held.items()]
    yield
    leases = Leases(books.ledgers[0])
    leases.held = {now.index: lease for unit, lease in held if (now := books.ledgers[0].find(unit.id))}
    if held:
        leases.save()


def _restores(books: TaskState, given: str | Iterable[Any] | None, section: str | None) -> bool:
    """Whether the source still gives the very units that were damaged, so that nothing has to be matched."""
    if given == STDIN or isinstance(given, Iterator):  # these can be read only once
        return False
    source = _source(books, given, section)
    return bool(source and units.Digest(source.units).text == books.memory.phases[0].digest)


def _as_recorded(ledger: PhaseLog, row: Row) -> Row:
    """After a merge, the line that an id seemed to have may turn out to be another step's."""
    unit = ledger.find(row.id) if row.change != "removed" else None
    return row._replace(status=ledger.index.status(unit.index)) if unit else row


def _instructions(books: TaskState, phase: str) -> str:
    return taskfile.parse_instructions(books.written(taskfile.instructions_name(phase)))


def _source(books: TaskState, given: str | Iterable[Any] | None, section: str | None) -> Source | None:
    known, project, ledger = books.memory.source, books.folder.home.project, books.ledgers[0]
    if given is None and known.get("path"):
        given = planfile.locate(project, known["path"])
        if given:
            inputs.require(books.folder, books.memory, given)
            if known.get("type") == "pipeline":
                return _followed_pipeline(books, given)
    if given is None:
        if not ledger.readable:
            raise InputError(
                "The units have to be rebuilt from the plan or records. Name that file: waypost replan FILE"
            )
        return None
    if known.get("type") == "pipeline" and isinstance(given, str):
        return PipelineSource.read(project, given, known.get("encoding"))
    if ledger.phase.kind == "record":
        return RecordsSource(project, given, known.get("id_field"), known.get("encoding"), known.get("format"))
    if not isinstance(given, str):
        raise InputError("This task has steps, not records. Pass the path of its plan.")
    return PlanSource.read(project, given, section or known.get("section"), known.get("encoding"))


def _followed_pipeline(books: TaskState, path: str) -> PipelineSource:
    """One that only the journal names may be a stranger's, and so may the prompts and schemas that it takes in."""
    source = PipelineSource.read(books.folder.home.project, path, books.memory.source.get("encoding"))
    if not inputs.was_named(books.folder, books.memory, path):
        for opened in source.opened:
            inputs.require(books.folder, books.memory, opened)
    return source


def _merged(layer: TaskSpec, before: dict[str, Any], source: PlanSource | PipelineSource) -> TaskSpec:
    """task.md's layer, with what the plan has changed since it was last read."""

    def merge(ours: Sequence[str], then: Sequence[str], now: Sequence[str]) -> tuple[str, ...]:
        gone = {blanked(text) for text in then} - {blanked(text) for text in now}
        added = [text for text in now if blanked(text) not in map(blanked, then)]
        return tuple(dict.fromkeys([text for text in ours if blanked(text) not in gone] + added))

    plan = source.layer
    from_plan = layer.goal == before.get("goal") or (not before.get("goal") and layer.goal.startswith(FALLBACK_GOAL))
    goal = plan.goal if plan.goal and from_plan else layer.goal
    criteria = merge(layer.criteria, before.get("criteria", ()), plan.criteria)
    return TaskSpec(goal, criteria, merge(layer.rules, before.get("rules", ()), plan.rules))


def _differences(old: TaskSpec, new: TaskSpec) -> Iterator[str]:
    if old.goal != new.goal:
        yield f"The goal is now: {new.goal}"
    for noun, then, now in (("Rule", old.rules, new.rules), ("Success criterion", old.criteria, new.criteria)):
        yield from (f"{noun} removed: {text}" for text in then if text not in now)
        yield from (f"{noun} added: {text}" for text in now if text not in then)
