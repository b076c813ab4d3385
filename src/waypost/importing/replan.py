"""Takes in an edited plan, records file or task.md, and keeps the work that is finished."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from waypost.errors import InputError
from waypost.externalize import inputs, taskfile, units
from waypost.externalize.create import is_from_the_plan
from waypost.externalize.phase_log import PhaseLog
from waypost.externalize.staging import StagedUpdate
from waypost.externalize.state import TaskState
from waypost.importing import outdated, phase_input, pitfalls, planfile
from waypost.importing.changes import NeedsTheUser, merged_spec, spec_changes, step_changes
from waypost.importing.mapping import Mapping, Row
from waypost.importing.phases import open_or_refresh, refresh, reopen_changed
from waypost.importing.sources import STDIN, PipelineSource, PlanSource, RecordsSource, Source, own_step, with_schema
from waypost.model import Phase, SourceInfo, TaskSpec, Unit, statement_id
from waypost.text import count, some

RESULTS_LEFT_OUT = "The new input lacks"
RULE_REMOVED = "Rule removed:"
_FIXED_ONCE_OPEN = ("name", "each", "id_field")
_FILTERS = ("where", "exclude", "gitignore")


class Replanned(NamedTuple):
    """What a replan did, or would do."""

    rows: list[Row]
    changes: list[str]  # to everything but the units, as sentences


def replan(
    state: TaskState,
    given: str | Iterable[Any] | None,
    section: str | None,
    same: dict[str, str],
    recheck: Callable[[], None],
    *,
    dry_run: bool,
    safe: bool = False,
    said: str = "",
    schema: Any = None,
) -> Replanned:
    """Replan from the `given` source, or else the one that the task follows. `recheck` repairs what that orphans.

    A `safe` replan raises NeedsTheUser at an edit that takes something away, unless it has the words that they `said`.
    """
    log = state.logs[0]
    spec = as_edited = taskfile.parse(state.file_content(taskfile.NAME))
    phases = [phase._replace(instructions=_instructions(state, phase.name)) for phase in state.phases]
    if schema is not None:
        phases = with_schema(phases, state.source, schema)
    source, mapping = _source(state, given, section), Mapping(log, state.removed_ids(log.name))
    changes: list[str] = []
    decisions: list[tuple[str, str]] = []
    needs_the_user: list[str] = []
    background = state.background
    # To correct how the plan was read, before any work is recorded, takes nothing away.
    corrects = _is_read_again(state, source) and all(map(is_from_the_plan, log.history()))
    with StagedUpdate(state) as update:
        if isinstance(source, PipelineSource):
            spec = merged_spec(state, spec, source)
            phases = [_retitled(update, phase) for phase in _merged_phases(state.phases, phases, source.phases)]
        elif source and not log.readable and _restores(state, given, section):
            phases[0] = update.units(phases[0], source.units)
            changes.append("The units were written again, exactly as they were before the damage.")
        elif isinstance(source, PlanSource):
            spec = merged_spec(state, spec, source)
            steps, background = source.units, source.plan.background
            if safe and log.readable and not corrects:
                found = step_changes(state, source, same)
                steps, same, needs_the_user = found.steps, found.same, found.needs_the_user
                changes += [_stays_finished(state, unit) for unit in found.reworded_finished]
            phases[0] = update.units(phases[0], mapping.steps(steps, same, _added_steps(state)))
            if safe and mapping.reworded:
                changes.append(f"New wording taken in: step {some(mapping.reworded)}.")
            decisions = [decision for decision in source.plan.decisions if _is_new(state, decision[0])]
        elif source:
            own_ids = bool(source.info["id_field"])
            phases[0] = update.units(phases[0], mapping.records(source.units, own_ids=own_ids, restore=not own_ids))
            source.info["given"] = mapping.as_given.text
            changes += _results_left_out(state, mapping)
        elif not log.readable:
            phases[0] = update.units(phases[0], mapping.steps([], {}, _added_steps(state)))
        elif path := state.source.get("path"):
            changes.append(f"{path} is gone, so the task no longer follows it. To follow a file, name it.")
        changes += [*_phase_differences(state.phases, phases), *_differences(state.spec, spec)]
        if safe and not said:
            needs_the_user += spec_changes(state.spec, as_edited if corrects else spec)[1]
            if any(_phase_differences(state.phases, phases)) or (log.kind == "record" and mapping.takes_away):
                needs_the_user.append("a change to the phases or the records")
            if needs_the_user:
                raise NeedsTheUser(", ".join(needs_the_user))
        if isinstance(source, PipelineSource):
            changes += pitfalls.warnings(state.project, source.folder, phases, state.phases)
        if refiltered := _refiltered(state, phases):
            changes.append(
                f"Phase {refiltered[0]} reads its input again. What it now leaves out is no longer exported."
            )
        if dry_run:
            return Replanned(mapping.rows, [*changes, *outdated.sentences(state, phases)])
        if refiltered:
            state.record("stale", phases=refiltered)  # first, so that no kill can leave them passing for current
        followed: SourceInfo = source.info if source else {**state.source, "path": ""}
        if source and given is None:
            followed["path"] = state.source["path"]  # still relative, even if it was found in the main checkout
        if source and (given is not None or inputs.was_named(state, state.source["path"])):
            inputs.allow(state.directory, source.info, source.phases)
        more: dict[str, Any] = {"background": background} if background != state.background else {}
        more["superseded"] = reopen_changed(state, log, mapping.reused, "This record's data has changed.")
        dropped = [] if corrects else mapping.dropped
        update.commit_replan(
            spec, phases, followed, {log.name: mapping.removed}, decisions=decisions, dropped=dropped, said=said, **more
        )
    for place in range(len(state.logs)):
        if not state.logs[place].readable:  # only in a pipeline, by now
            refresh(state, state.logs[place])
    recheck()
    for outcome in mapping.carried:
        if unit := state.logs[0].find(outcome.id):
            state.checkpoint(state.logs[0], unit, outcome)
    if refiltered and (due := state.phase_to_open) and (obstacle := open_or_refresh(state, due)):
        changes.append(obstacle.message)
    elif refiltered:
        recheck()
    changes += outdated.sentences(state, state.phases)
    return Replanned([_as_recorded(state.logs[0], row) for row in mapping.rows], changes)


def _refiltered(state: TaskState, phases: list[Phase]) -> list[str]:
    """The names of the open phases, from the first whose filters have changed."""
    for at, (log, new) in enumerate(zip(state.logs, phases, strict=False)):
        if any(getattr(log.phase, key) != getattr(new, key) for key in _FILTERS):
            return [later.name for later in state.logs[at:]]
    return []


def _results_left_out(state: TaskState, mapping: Mapping) -> Iterator[str]:
    if gone := mapping.results_removed:
        path = state.directory.shown(state.logs[0].output_file.path)
        lost = count(gone, "finished record")
        yield f"{RESULTS_LEFT_OUT} {lost}, which `export` no longer gives. The results stay in {path}."


def _added_steps(state: TaskState) -> list[Unit]:
    """The steps that were given by command, from the journal. They are needed only where the units are damaged."""
    steps = []
    for event in () if state.logs[0].readable else state.events():
        for one in added if isinstance(added := event.get("added"), list) else ():
            match one:
                case [str(id), str(title), str(text)] if id not in state.removed_ids(state.logs[0].name):
                    steps.append(own_step(id, f"{title}\n{text}"))
    return steps


def _is_read_again(state: TaskState, source: Source | None) -> bool:
    """Whether this is the same plan with another section, so that what goes was misread, and is not dropped."""
    now, then = source.info if source else state.source, state.source
    return now.get("fingerprint") == then.get("fingerprint") and now.get("section") != then.get("section")


def _stays_finished(state: TaskState, unit: Unit) -> str:
    reopen = state.commands()("reopen", unit.id)
    return f"Step {unit.name} was reworded and keeps its result. If the work does not fit the new words: `{reopen}`"


def _is_new(state: TaskState, decision: str) -> bool:
    id = statement_id("decision", decision)
    return id not in state.decisions and not state.is_retired(id)


def _restores(state: TaskState, given: str | Iterable[Any] | None, section: str | None) -> bool:
    """Whether the source still gives the very units that were damaged, so that nothing has to be matched."""
    if state.has_appended_records:  # no source has those
        return False
    if given == STDIN or isinstance(given, Iterator):  # these can be read only once
        return False
    source = _source(state, given, section)
    return bool(source and units.Digest(source.units).text == state.phases[0].digest)


def _as_recorded(log: PhaseLog, row: Row) -> Row:
    """Correct a row's status. After a merge, the line that an id seemed to have may be another step's."""
    unit = log.find(row.id) if row.change != "removed" else None
    return row._replace(status=log.status_of(unit)) if unit else row


def _instructions(state: TaskState, phase: str) -> str:
    return taskfile.parse_instructions(state.file_content(taskfile.instructions_name(phase)))


def _source(state: TaskState, given: str | Iterable[Any] | None, section: str | None) -> Source | None:
    known, project, log = state.source, state.project, state.logs[0]
    if given is None and known.get("path"):
        given = planfile.locate(project, known["path"])
        if given:
            inputs.require(state, given)
            if known.get("type") == "pipeline":
                return _followed_pipeline(state, given)
    if given is None:
        if not log.readable and not known.get("own_steps"):
            raise InputError(
                "The units have to be rebuilt from the plan or records. Name that file: waypost replan FILE"
            )
        return None
    if known.get("type") == "pipeline" and isinstance(given, str):
        return PipelineSource.read(project, given, known.get("encoding"))
    if log.kind == "record":
        options = (known.get("id_field"), known.get("encoding"), known.get("format"))
        began_empty = known.get("given", log.phase.digest) == units.Digest().text
        return RecordsSource(project, given, *options, may_be_empty=began_empty)
    if not isinstance(given, str):
        raise InputError("This task has steps, not records. Pass the path of its plan.")
    return PlanSource.read_again(state, given, section)


def _followed_pipeline(state: TaskState, path: str) -> PipelineSource:
    """Read the task's pipeline. One that only the journal names may be a stranger's, as may its prompts and schemas."""
    source = PipelineSource.read(state.project, path, state.source.get("encoding"))
    if not inputs.was_named(state, path):
        for opened in source.opened:
            inputs.require(state, opened)
    return source


def _differences(old: TaskSpec, new: TaskSpec) -> Iterator[str]:
    if old.goal != new.goal:
        yield f"The goal is now: {new.goal}"
    yield from (f"{RULE_REMOVED} {text}" for text in old.rules if text not in new.rules)
    yield from (f"Rule added: {text}" for text in new.rules if text not in old.rules)
    yield from (f"Success criterion removed: {text}" for text in old.criteria if text not in new.criteria)
    yield from (f"Success criterion added: {text}" for text in new.criteria if text not in old.criteria)


def _merged_phases(accepted: list[Phase], edited: list[Phase], new: list[Phase]) -> list[Phase]:
    """Take in a pipeline's phases. `edited` has each instructions.md as it is now, which wins where it was changed."""
    for at, old in enumerate(phase for phase in accepted if phase.digest):
        if at >= len(new) or any(getattr(old, key) != getattr(new[at], key) for key in _FIXED_ONCE_OPEN):
            raise InputError(
                f"Phase {old.name} has opened, so it has to stay phase {at + 1}, with the same name, each and id_field."
                " Nothing was changed. Put it back, or start a new task."
            )
    by_hand = {mine.name: mine.instructions for mine, old in zip(edited, accepted, strict=True) if mine != old}
    digests = {phase.name: phase.digest for phase in accepted}
    return [p._replace(digest=digests.get(p.name, ""), instructions=by_hand.get(p.name, p.instructions)) for p in new]


def _retitled(update: StagedUpdate, phase: Phase) -> Phase:
    """Give the step of a one-step phase its prompt's first line as its title, since briefs give that as the order."""
    return update.units(phase, [phase_input.only_unit(phase)]) if phase.digest and not phase.each else phase


def _phase_differences(old: list[Phase], new: list[Phase]) -> Iterator[str]:
    before = {phase.name: phase for phase in old}
    for phase in new:
        if not (was := before.pop(phase.name, None)):
            yield f"Phase {phase.name} was added."
        elif keys := [
            key for key in Phase._fields if key not in ("digest", "argv") and getattr(was, key) != getattr(phase, key)
        ]:
            yield f"Phase {phase.name} has new {' and '.join(keys)}."
    yield from (f"Phase {name} was removed." for name in before)
