"""Which unit is next, where the task stands, and what a brief should tell of its past."""

from collections.abc import Iterator
from itertools import chain, islice, takewhile

from waypost.externalize.phase_log import PhaseLog
from waypost.externalize.state import TaskState
from waypost.importing import planfile
from waypost.model import Finding, Outcome, Position, State, Unit
from waypost.recognize import edits, evidence, working_tree
from waypost.rehydrate.brief import BriefContext

_MOST_BLOCKED_OR_SKIPPED = 10


def next_unit(state: TaskState, worker: str) -> Unit | None:
    """The unit that this caller should work on now."""
    if state.phase_to_open:
        return None
    log, picked = state.current, state.picked_unit(worker)
    if picked and not log.counts.review and not ((lease := log.lease_of(picked)) and lease.bars(worker)):
        return picked
    return next(ready_units(log, worker), None)


def ready_units(log: PhaseLog, worker: str) -> Iterator[Unit]:
    """The units that a worker may be handed now, in order, but those that it already has first."""
    own = log.leased_to(worker) if worker else []
    if log.kind == "record":
        free = log.available_to(worker)
    else:
        steps = ready_steps(log)
        own = [step for step in steps if step in own]
        free = (step for step in steps if not ((lease := log.lease_of(step)) and lease.bars(worker)))
    return chain(own, (unit for unit in free if unit not in own))


def ready_steps(log: PhaseLog) -> list[Unit]:
    """The step at the cursor and the [P] steps beside it, whoever has them. None while one is blocked or in review."""
    first = next(rest := log.from_cursor(), None)
    if not first or log.counts.review or log.status_of(first) != "open":
        return []
    beside = takewhile(lambda step: step.parallel and step.group == first.group, rest) if first.parallel else ()
    return [first, *(step for step in beside if log.status_of(step) == "open")]


def describe(
    state: TaskState, worker: str, unit: Unit | None, findings: tuple[Finding, ...] = (), message: str = ""
) -> Position:
    """Build the position in which `unit` is the next one."""
    log, spec = state.current, state.spec
    awaited = None if unit else _awaited(log)
    subject = unit or awaited
    standing: State = "ready"
    if not unit:
        standing = "complete" if state.complete else "waiting"
    return Position(
        task=state.name,
        phase=log.name,
        state=standing,
        cursor=log.cursor,
        counts=log.counts,
        unit=unit,
        findings=findings,
        goal=spec.goal,
        rules=tuple(state.rules.values()),
        kind=log.kind,
        instructions=log.phase.instructions,
        plan=state.source.get("path", ""),
        commands=state.commands(worker),
        awaited=awaited,
        outcome=log.outcome_of(subject) if subject else None,
        setbacks=() if unit else _blocked_or_skipped(log),
        earlier=tuple([_results_of(state, other) for other in state.logs[: state.logs.index(log)]]),
        stale=tuple(state.stale_phases),
        news=message,
        decisions=tuple([decision.text for decision in state.decisions.values()]),
        shelved=state.is_shelved,
        text=live_text(state, subject) if subject else "",
        criteria=spec.criteria,
        dropped=tuple(state.dropped_steps),
    )


def outside_findings(state: TaskState, worker: str, unit: Unit | None, *, records: bool = False) -> list[Finding]:
    """Compare the task with the plan, the working tree and the evidence, short of running a verify command."""
    plan = edits.plan_edits(state, unit)
    return [
        *edits.spec_edits(state).values(),
        *plan.findings,
        *working_tree.moved(state, worker, unit),
        *evidence.lost_evidence(state, records=records),
        *working_tree.unrecorded(state, worker, unit, plan.ticked),
    ]


def brief_context(state: TaskState, position: Position) -> BriefContext:
    """Gather what a brief tells and a reply does not."""
    log, subject = state.current, position.unit or position.awaited
    own: list[str] = []
    others: list[str] = []
    for note in state.notes:
        if subject and (note.phase, note.unit) == (log.name, subject.id):
            own.append(note.text)
        else:
            others.append(f"(during {note.unit}) {note.text}" if note.unit else note.text)
    recent = list(log.recent())
    last = next((unit for unit, _ in recent if log.status_of(unit) == "done"), None)
    if not last and log.cursor and log.status_of(before := log.unit_at(log.cursor - 1)) == "done":
        last = before
    unit, plan = position.unit, planfile.followed(state) if log.kind == "step" else None
    to_come = [step for step in log.from_cursor() if log.status_of(step) == "open"] if log.kind == "step" else []
    return BriefContext(
        to_come=[step for step in to_come if step != unit],
        background=plan.still_says(state.background) if plan else state.background,
        plan_edited=bool(plan and not plan.unchanged) and all(one.kind != "plan-changed" for one in position.findings),
        kept_notes=state.kept_notes,
        last=last,
        notes=own,
        earlier_notes=others,
        notes_beyond=state.note_count - len(own) - len(others),
        decisions=list(state.decisions.values()),
        criteria=state.spec.criteria,
        outputs=recent[::-1],
        failure=state.failure_of(unit, log.outcome_of(unit).rev).cause if unit else "",
    )


def live_text(state: TaskState, unit: Unit) -> str:
    """A step's text, with its boxes ticked as they are in the plan now."""
    plan = planfile.followed(state) if unit.text else None
    return plan.live_text(unit) if plan else unit.text


def _results_of(state: TaskState, log: PhaseLog) -> str:
    wrote = f" wrote {', '.join(log.phase.writes)}, and" if log.phase.writes else ""
    return f"{log.name}{wrote} has its outputs in {state.directory.shown(log.output_file.path)}"


def _awaited(log: PhaseLog) -> Unit | None:
    """The unit that someone has to approve or unblock before work can go on."""
    if log.kind == "record" and log.counts.open:
        return None
    if log.counts.review:
        return next(log.with_status("review"))
    first = next(log.from_cursor(), None)
    return first if first and log.status_of(first) == "blocked" else None


def _blocked_or_skipped(log: PhaseLog) -> tuple[tuple[Unit, Outcome], ...]:
    units = chain(log.with_status("blocked"), log.with_status("skipped"))
    return tuple((unit, log.outcome_of(unit)) for unit in islice(units, _MOST_BLOCKED_OR_SKIPPED))
