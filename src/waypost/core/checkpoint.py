"""The operations that change a unit's status: done, skip, block, reopen and approve."""

from collections.abc import Sequence

from waypost.core.admission import admit, lease_lost, out_of_turn, resolve_phase
from waypost.core.transaction import Transaction
from waypost.errors import InputError
from waypost.externalize import baseline, inputs, worker_locks
from waypost.externalize.phase_log import PhaseLog
from waypost.externalize.provenance import Provenance
from waypost.externalize.state import TaskState
from waypost.importing import planfile
from waypost.model import ASKED_TO_SKIP, FINISHED, STATUSES, Finding, Outcome, Position, Status, Unit
from waypost.recognize import agent, edits, working_tree
from waypost.recognize.evidence import Evidence
from waypost.system import tree, worktree_link
from waypost.text import count, some

_MOST_FILES = 200


def done(
    tx: Transaction,
    submitted: Outcome,
    phase: str,
    lease: float | None,
    checked: Evidence | None,
    failure: Finding | None,
) -> Position | Evidence:
    """Record a unit as done, or return the evidence that has to be checked first.

    `checked` is the evidence that the last call returned, and `failure` what was wrong with it. A reason in `submitted`
    says why the unit is done out of order. With `lease`, the caller is also handed its next unit.
    """
    state, log = tx.state, resolve_phase(tx, phase, submitted.id, submitted)
    unit, is_retry = admit(tx, log, submitted, early=bool(submitted.reason))
    if is_retry:
        log.sync()
        message = f"{log.kind.capitalize()} {unit.name} was already recorded, so nothing was written."
        return tx.answer(message + tick(state, unit, log.status_of(unit)), lease=lease)
    if failure:
        tx.refuse(failure, submitted, log)
    link = worktree_link.of_caller(state.directory.workspace.path)
    if link and link.key != unit.key:
        raise InputError(f"This worktree is not for {log.kind} {unit.name}. Do only the unit that you were given.")
    if unit.has_evidence and not (checked and checked.unit == unit):
        return Evidence.of(state, unit, submitted.output, tx.worker)._replace(worktree=link.folder if link else "")
    if link:  # a checkpoint now would claim work that is in no commit
        worktree_link.hand_in(link.folder, submitted.summary, submitted.output)
        return tx.position(None, message=f"Handed in: {log.kind} {unit.name} will be recorded once its changes land.")
    outcome = _submitted_as(
        submitted._replace(made_with=_made_with(log, unit, tx.worker)), "done", is_reviewed(state, log)
    )
    # A step's checkpoint accepts the place where it is made, so this is the last chance to mention a move.
    moved = working_tree.move_message(state, tx.worker, unit, by_the_step=True) if log.kind == "step" else ""
    if submitted.reason:
        state.record("early", phase=log.name, unit=unit.id, reason=submitted.reason)
    in_plan = _accept_rewording(state, log, unit)
    _checkpoint_work(state, log, unit, outcome)
    message = _recorded(log, unit, outcome.status) + tick(state, in_plan, outcome.status)
    return tx.answer(f"{message} {moved}" if moved else message, lease=lease)


def done_together(tx: Transaction, submitted: Sequence[tuple[Unit, Outcome]]) -> None:
    """Record, with one sync, records of the current phase that have been admitted and whose evidence is checked."""
    log, lines = tx.state.current, []
    reviewed = is_reviewed(tx.state, log)
    for unit, outcome in submitted:
        made = outcome._replace(rev=log.outcome_of(unit).rev + 1, made_with=_made_with(log, unit, tx.worker))
        lines.append((unit, _submitted_as(made, "done", reviewed)))
    tx.state.checkpoint_all(log, lines)


def landed(tx: Transaction, log: PhaseLog, unit: Unit, outcome: Outcome) -> None:
    """Record a unit that was checked, and reviewed if need be, in a worktree, and whose commit is on the branch."""
    state = tx.state
    in_plan = _accept_rewording(state, log, unit)
    made_with = _made_with(log, unit, tx.worker)
    state.checkpoint(log, unit, outcome._replace(changed=outcome.changed[:_MOST_FILES], made_with=made_with))
    if log.kind == "step":
        inputs.save_baseline(state, tree.snapshot(state.project))
        tick(state, in_plan, "done")


def pick(tx: Transaction, id: str) -> None:
    """Make a unit the caller's next, out of turn if need be."""
    log = tx.state.current
    unit = tx.unit(log, id)
    if log.status_of(unit) != "open":
        tx.refuse(agent.not_open(tx.state, log, log.outcome_of(unit), tx.worker))
    if obstacle := out_of_turn(tx, log, unit, early=True):
        tx.refuse(obstacle._replace(message=obstacle.message.replace("offered as done", "asked for")))
    if unit != tx.next_unit():
        tx.state.record("pick", phase=log.name, unit=id, rev=log.outcome_of(unit).rev, worker=tx.worker)


def ids_in_range(log: PhaseLog, submitted: Outcome) -> list[str]:
    """The unfinished ids that "A..B" stands for, or just itself if it is no range of this phase."""
    if not (places := places_in_range(log, submitted.id)):
        return [submitted.id]
    if submitted.output is not None:
        raise InputError("One output cannot belong to a range of units. Record each with its own.")
    units = list(map(log.unit_at, places))
    return [unit.id for unit in units if log.status_of(unit) not in FINISHED] or [units[-1].id]


def places_in_range(log: PhaseLog, id: str) -> range | None:
    """The places that "A..B" stands for, if it is a range of this phase."""
    first, _, last = (log.find(part) for part in id.partition(".."))
    if not first or not last or log.find(id):
        return None
    if first.index > last.index:
        raise InputError(f"{id} runs backwards. Write it as {last.id}..{first.id}")
    return range(first.index, last.index + 1)


def skip(tx: Transaction, id: str, reason: str, phase: str) -> Position:
    log, unit = _own_unit(tx, id, phase)
    outcome = as_skipped(Outcome(id, reason=reason, worker=tx.worker), is_reviewed(tx.state, log))
    return _change(tx, log, unit, outcome, ("open", "blocked"))


def as_skipped(outcome: Outcome, reviewed: bool) -> Outcome:
    """Make the line of a skip. It is reviewed too, or an agent could do a step, call it skipped, and go on."""
    reason = ASKED_TO_SKIP + outcome.reason if reviewed else outcome.reason
    return _submitted_as(outcome._replace(reason=reason), "skipped", reviewed)


def block(tx: Transaction, id: str, reason: str, phase: str) -> Position:
    log, unit = _own_unit(tx, id, phase)
    return _change(tx, log, unit, Outcome(id, status="blocked", reason=reason, worker=tx.worker), ("open", "blocked"))


def reopen(tx: Transaction, id: str, reason: str, phase: str) -> Position:
    log, logs = tx.phase(phase), tx.state.logs
    if not phase and log.readable and not log.find(id):
        having = [other for other in logs if other.readable and other.find(id)]
        log = having[0] if len(having) == 1 else log
    unit = tx.unit(log, id)
    if log.status_of(unit) in FINISHED:
        mark_later_phases_stale(tx.state, log)
    elif reason in ("", log.outcome_of(unit).reason) and (freed := free(tx.state, log, [unit])):
        return tx.answer(freed)
    return _change(tx, log, unit, Outcome(id, status="open", reason=reason), STATUSES)


def mark_later_phases_stale(state: TaskState, log: PhaseLog) -> None:
    """Journal that later phases are stale. Do so before work is reopened, so that no kill can fall in between."""
    if later := [other.name for other in state.logs[state.logs.index(log) + 1 :]]:
        state.record("stale", phases=later)


def free(state: TaskState, log: PhaseLog, units: Sequence[Unit]) -> str:
    """End the leases that workers have on these units, except a live run's. Returns what to tell, if there were any."""
    held = [(unit, lease) for unit in units if (lease := log.lease_of(unit)) and lease.bars("")]
    workers = sorted({lease.worker for _, lease in held})
    live = [
        one for one in workers if worker_locks.is_run_worker(one) and not worker_locks.is_dead(state.directory, one)
    ]
    # The lease stays, as one that has run out, so that the next worker is warned of half-done work.
    ended = [(unit, lease._replace(until=0)) for unit, lease in held if lease.worker not in live]
    log.set_leases(ended)
    told = []
    if ended:
        gone = some([one for one in workers if one not in live])
        told.append(f"Took {count(len(ended), log.kind)} back from worker {gone}, for the next that asks.")
    if live:
        told.append(f"A `waypost run` that is still alive keeps {count(len(held) - len(ended), log.kind)}.")
    return " ".join(told)


def approve(tx: Transaction, id: str, phase: str) -> Position:
    log = tx.phase(phase)
    unit = tx.unit(log, id)
    outcome = log.outcome_of(unit)  # an approval keeps the result that it approves
    if outcome.status in ("open", "blocked"):
        raise InputError(
            f"Only a unit in review can be approved, and {log.kind} {id} is {outcome.status}."
            f" See `{tx.commands('status')}`."
        )
    if outcome.asks:
        reason = outcome.reason.removeprefix(ASKED_TO_SKIP) if outcome.asks == "skipped" else outcome.reason
        outcome = outcome._replace(status=outcome.asks, reason=reason, asks=None)
    if outcome.status == "done" and log.made_with:
        outcome = outcome._replace(made_with=Provenance(tx.state, log).of(outcome))
    return _change(tx, log, unit, outcome, ("review",))


def is_reviewed(state: TaskState, log: PhaseLog) -> bool:
    """Whether a result waits for approval: always in a task with review, else while `run --review` is at work."""
    return state.needs_review or bool(worker_locks.reviewing(state.directory)) or log.has_lease_for_review()


def change_all(state: TaskState, log: PhaseLog, changes: Sequence[tuple[Unit, Outcome]]) -> None:
    """Give units new statuses, other than by `done`."""
    lines = []
    for unit, outcome in changes:
        is_passed = outcome.status in ("skipped", "review") and log.status_of(unit) != "review"
        if log.kind == "step" and is_passed and unit.index == log.cursor:
            _checkpoint_work(state, log, unit, outcome)  # what was changed so far is not the next step's work
        else:
            # The files go along, so that a second review shows the whole of the work and not only the correction.
            was = log.outcome_of(unit)
            lines.append((unit, outcome._replace(rev=was.rev + 1, base=was.base, changed=was.changed)))
    if lines:
        state.checkpoint_all(log, lines)
    log.set_leases([(unit, None) for unit, _ in changes])


def _own_unit(tx: Transaction, id: str, phase: str) -> tuple[PhaseLog, Unit]:
    """Find the unit of a `skip` or `block`. Refuses if the caller is a worker and another has it."""
    log = resolve_phase(tx, phase, id)
    unit = tx.unit(log, id)
    if finding := lease_lost(tx, log, unit):
        tx.refuse(finding, log=log)
    return log, unit


def _accept_rewording(state: TaskState, log: PhaseLog, unit: Unit) -> Unit:
    """Give a unit as the plan has it now. If that is in other words, journal that the work was done to those."""
    if reworded := edits.as_reworded(state, unit) if log.kind == "step" else None:
        state.record("reworded", unit=unit.id, digest=reworded.digest)
    return reworded or unit


def _made_with(log: PhaseLog, unit: Unit, worker: str) -> str:
    """The checksum of the prompt and schema that the caller worked to: a replan may have come while it had the unit."""
    lease = log.lease_of(unit) if worker else None
    return (lease.made_with if lease and lease.worker == worker else "") or log.made_with


def _submitted_as(outcome: Outcome, status: Status, reviewed: bool) -> Outcome:
    return outcome._replace(status="review", asks=status) if reviewed else outcome._replace(status=status)


def _change(tx: Transaction, log: PhaseLog, unit: Unit, outcome: Outcome, allowed: tuple[Status, ...]) -> Position:
    """Give a unit a new status, if its present one is among those `allowed`."""
    was, status = log.outcome_of(unit), outcome.status
    if was.status == status and outcome.reason in ("", was.reason):
        return tx.answer(f"Nothing was written: {log.kind} {unit.name} is already {_in_words(status)}.")
    if was.status not in allowed:
        tx.refuse(agent.not_open(tx.state, log, was, tx.worker), log=log)
    change_all(tx.state, log, [(unit, outcome)])
    return tx.answer(_recorded(log, unit, status) + tick(tx.state, unit, status))


def _checkpoint_work(state: TaskState, log: PhaseLog, unit: Unit, outcome: Outcome) -> None:
    """Make a checkpoint. A step's also names the files that it changed, for whoever reviews it."""
    if log.kind == "record":
        state.checkpoint(log, unit, outcome)
        return
    then, now = baseline.load(state.directory), tree.snapshot(state.project)
    earlier = log.outcome_of(unit)  # of an attempt that was sent back
    since = working_tree.without_plan(state, tree.changed(then, now)) if then else []
    if changed := sorted({*earlier.changed, *since}):
        base = earlier.base if earlier.changed or not then else then.commit
        outcome = outcome._replace(base=base, changed=tuple(changed[:_MOST_FILES]))
    state.checkpoint(log, unit, outcome)
    inputs.save_baseline(state, now)


def tick(state: TaskState, unit: Unit, status: Status) -> str:
    """Tick or untick a step's box in the plan. Returns a sentence if that failed; the checkpoint stands either way."""
    if not unit.box or status not in ("done", "open") or not (path := state.source.get("path")):
        return ""
    if planfile.is_refused(state):
        return f" Its box was left as it is. {inputs.refused(path)}"
    try:
        planfile.PlanFile(state.project, state.source).tick(unit, on=status == "done")
    except OSError as error:
        return f" Its box in {path} could not be changed: {error.strerror}."
    return ""


def _recorded(log: PhaseLog, unit: Unit, status: Status) -> str:
    return f"Recorded: {log.kind} {unit.name} is {_in_words(status)}."


def _in_words(status: Status) -> str:
    return "in review" if status == "review" else status
