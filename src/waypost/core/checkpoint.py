"""The operations that change a unit's status: done, skip, block, reopen and approve."""

from waypost.core.admission import admit, out_of_turn, resolve_phase
from waypost.core.transaction import Transaction
from waypost.errors import InputError
from waypost.externalize import baseline, inputs, worker_locks
from waypost.externalize.phase_log import PhaseLog
from waypost.externalize.state import TaskState
from waypost.importing import planfile
from waypost.model import ASKED_TO_SKIP, FINISHED, STATUSES, Finding, Outcome, Position, Status, Unit
from waypost.recognize import agent, edits, working_tree
from waypost.recognize.evidence import Evidence
from waypost.system import tree, worktree_link
from waypost.text import count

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
        message = f"{log.kind.capitalize()} {unit.id} was already recorded, so nothing was written."
        return tx.answer(message + _tick(state, unit, log.status_of(unit)), lease=lease)
    if failure:
        tx.refuse(failure, submitted, log)
    link = worktree_link.of_caller(state.directory.workspace.path)
    if link and link.key != unit.key:
        raise InputError(f"This worktree is not for {log.kind} {unit.id}. Do only the unit that you were given.")
    if unit.has_evidence and not (checked and checked.unit == unit):
        return Evidence.of(state, unit, submitted.output, tx.worker)._replace(worktree=link.folder if link else "")
    if link:  # a checkpoint now would claim work that is in no commit
        worktree_link.hand_in(link.folder, submitted.summary, submitted.output)
        return tx.position(None, message=f"Handed in: {log.kind} {unit.id} will be recorded once its changes land.")
    outcome = _submitted_as(tx, log, submitted, "done")
    # A step's checkpoint accepts the place where it is made, so this is the last chance to mention a move.
    moved = working_tree.move_message(state, tx.worker, by_the_step=True) if log.kind == "step" else ""
    if submitted.reason:
        state.record("early", phase=log.name, unit=unit.id, reason=submitted.reason)
    if reworded := edits.as_reworded(state, unit) if log.kind == "step" else None:
        state.record("reworded", unit=unit.id, digest=reworded.digest)
    _checkpoint_work(state, log, unit, outcome)
    message = _recorded(log, unit, outcome.status) + _tick(state, reworded or unit, outcome.status)
    return tx.answer(f"{message} {moved}" if moved else message, lease=lease)


def landed(tx: Transaction, log: PhaseLog, unit: Unit, outcome: Outcome) -> None:
    """Record a unit that was checked, and reviewed if need be, in a worktree, and whose commit is on the branch."""
    state = tx.state
    if reworded := edits.as_reworded(state, unit) if log.kind == "step" else None:
        state.record("reworded", unit=unit.id, digest=reworded.digest)
    state.checkpoint(log, unit, outcome._replace(changed=outcome.changed[:_MOST_FILES]))
    if log.kind == "step":
        inputs.save_baseline(state, tree.snapshot(state.project))
        _tick(state, reworded or unit, "done")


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
    first, _, last = (log.find(part) for part in submitted.id.partition(".."))
    if not first or not last or log.find(submitted.id):
        return [submitted.id]
    if submitted.output is not None:
        raise InputError("One output cannot belong to a range of units. Record each with its own.")
    if first.index > last.index:
        raise InputError(f"{submitted.id} runs backwards. Write it as {last.id}..{first.id}")
    units = map(log.unit_at, range(first.index, last.index + 1))
    return [unit.id for unit in units if log.status_of(unit) not in FINISHED] or [last.id]


def skip(tx: Transaction, id: str, reason: str, phase: str) -> Position:
    log = resolve_phase(tx, phase, id)
    # A skip is reviewed too, or an agent could do a step, call it skipped, and go on unreviewed.
    outcome = _submitted_as(tx, log, Outcome(id, reason=reason), "skipped")
    if outcome.status == "review":
        outcome = outcome._replace(reason=ASKED_TO_SKIP + reason)
    return _change(tx, log, tx.unit(log, id), outcome, ("open", "blocked"))


def block(tx: Transaction, id: str, reason: str, phase: str) -> Position:
    log = resolve_phase(tx, phase, id)
    return _change(tx, log, tx.unit(log, id), Outcome(id, status="blocked", reason=reason), ("open", "blocked"))


def reopen(tx: Transaction, id: str, reason: str, phase: str) -> Position:
    log, logs = tx.phase(phase), tx.state.logs
    if not phase and log.readable and not log.find(id):
        having = [other for other in logs if other.readable and other.find(id)]
        log = having[0] if len(having) == 1 else log
    unit, later = tx.unit(log, id), [other.name for other in logs[logs.index(log) + 1 :]]
    if later and log.status_of(unit) in FINISHED:
        tx.state.record("stale", phases=later)  # first, so that no kill can leave them passing for current
    return _change(tx, log, unit, Outcome(id, status="open", reason=reason), STATUSES)


def reopen_blocked(tx: Transaction, reason: str, phase: str) -> Position:
    log = tx.phase(phase)
    tx.require_workable()
    blocked = list(log.with_status("blocked"))
    for unit in blocked:
        why = reason or f"It was blocked before: {log.outcome_of(unit).reason}"
        tx.state.checkpoint(log, unit, Outcome(unit.id, reason=why))
    return tx.answer(f"Reopened {count(len(blocked), f'blocked {log.kind}')}.")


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
    return _change(tx, log, unit, outcome, ("review",))


def is_reviewed(state: TaskState, log: PhaseLog) -> bool:
    """Whether a result waits for approval: always in a task with review, else while `run --review` is at work."""
    return state.needs_review or bool(worker_locks.reviewing(state.directory)) or log.has_lease_for_review()


def _submitted_as(tx: Transaction, log: PhaseLog, outcome: Outcome, status: Status) -> Outcome:
    if is_reviewed(tx.state, log):
        return outcome._replace(status="review", asks=status)
    return outcome._replace(status=status)


def _change(tx: Transaction, log: PhaseLog, unit: Unit, outcome: Outcome, allowed: tuple[Status, ...]) -> Position:
    """Give a unit a new status, if its present one is among those `allowed`."""
    was, status = log.outcome_of(unit), outcome.status
    if was.status == status and outcome.reason in ("", was.reason):
        return tx.answer(f"Nothing was written: {log.kind} {unit.id} is already {_in_words(status)}.")
    if was.status not in allowed:
        tx.refuse(agent.not_open(tx.state, log, was, tx.worker), log=log)
    if status in ("skipped", "review") and was.status != "review" and unit.index == log.cursor:
        _checkpoint_work(tx.state, log, unit, outcome)  # what was changed so far is not the next step's work
    else:
        # The files go along, so that a second review shows the whole of the work and not only the correction.
        tx.state.checkpoint(log, unit, outcome._replace(base=was.base, changed=was.changed))
    log.set_leases([(unit, None)])
    return tx.answer(_recorded(log, unit, status) + _tick(tx.state, unit, status))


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


def _tick(state: TaskState, unit: Unit, status: Status) -> str:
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
    return f"Recorded: {log.kind} {unit.id} is {_in_words(status)}."


def _in_words(status: Status) -> str:
    return "in review" if status == "review" else status
