"""Decides whether a unit is the caller's to finish now, and refuses the call if it is not."""

from waypost.core.position import ready_steps, ready_units
from waypost.core.transaction import Transaction
from waypost.externalize.phase_log import PhaseLog
from waypost.model import Finding, Outcome, Unit
from waypost.recognize import agent
from waypost.system.jsonl import encode


def admit(tx: Transaction, log: PhaseLog, submitted: Outcome, *, early: bool) -> tuple[Unit, bool]:
    """Return the unit of a `done`, and whether the call only repeats the last one."""
    unit = tx.unit(log, submitted.id, submitted)
    if log.status_of(unit) != "open":
        latest = log.outcome_of(unit)
        if not _is_retry(log, unit, latest, submitted):
            tx.refuse(agent.not_open(tx.state, log, latest, tx.worker), submitted, log)
        return unit, True
    if finding := out_of_turn(tx, log, unit, early=early):
        tx.refuse(finding, submitted, log)
    return unit, False


def resolve_phase(tx: Transaction, named: str, id: str, submitted: Outcome | None = None) -> PhaseLog:
    """Find the phase that a call is about. `submitted` is what a `done` brings.

    Ids are unique only in their phase, so a call that names none, and is repeated, could cross into the next phase.
    It is given the earlier phase if it is plainly about that one, and refused if it could be about either.
    """
    log, logs = tx.phase(named), tx.state.logs
    if named or len(logs) == 1 or not log.readable:
        return log
    before = reversed(logs[: logs.index(log)])
    earlier, twin = next(((other, unit) for other in before if (unit := other.find(id))), (None, None))
    if not earlier or not twin:
        return log
    recorded, unit, worker = earlier.outcome_of(twin), log.find(id), tx.worker
    if not unit:
        return earlier
    if _has_recorded_since(log, worker, recorded):
        return log
    retry = bool(submitted and _is_retry(earlier, twin, recorded, submitted))
    # Only a lease from `next` shows that the caller knows of this phase: a worker's `done` takes one too.
    asked = bool(not worker and (lease := log.lease_of(unit)) and not lease.worker)
    if retry and not asked and not worker:
        return earlier
    if not asked or (retry and submitted and (submitted.summary or submitted.output is not None)):
        message = (
            f"Phase {earlier.name} has a unit {id} that is already {recorded.status}, and phase {log.name} has one"
            f" too. If you mean the second, say so with --phase {log.name}."
        )
        tx.refuse(Finding("repeated", message, tx.commands("next")), submitted)
    return log


def _has_recorded_since(log: PhaseLog, worker: str, since: Outcome) -> bool:
    own = (outcome for _, outcome in log.recent() if not worker or outcome.worker == worker)
    return any(outcome.status != "open" and outcome.at > since.at for outcome in own)


def _is_retry(log: PhaseLog, unit: Unit, recorded: Outcome, submitted: Outcome) -> bool:
    """Whether this is the same `done` again, straight after the first, whose reply may never have arrived."""
    recent = list(log.recent())
    straight_after = bool(recent) and recent[0][0].id == unit.id
    if not straight_after and submitted.worker and submitted.worker == recorded.worker:
        # Other workers' lines may have come in between, but none of its own.
        own = (other.id for other, outcome in recent if outcome.worker == submitted.worker)
        straight_after = next(own, unit.id) == unit.id
    same = recorded.summary == submitted.summary and encode(recorded.output) == encode(submitted.output)
    return straight_after and same and recorded.status in ("done", "review")


def out_of_turn(tx: Transaction, log: PhaseLog, unit: Unit, *, early: bool) -> Finding | None:
    """Say why an open unit cannot be finished now, if it cannot."""
    worker, name = tx.worker, f"{log.kind.capitalize()} {unit.name}"
    if log is not tx.state.current:
        message = f"Phase {log.name} comes after phase {tx.state.current.name}, which is not finished."
        return Finding("skipped-ahead", message, tx.commands("next"))
    lease = log.lease_of(unit)
    # A worker may submit the [P] step that it was given before another worker's went into review.
    under_way = worker and unit.parallel and lease and lease.worker == worker
    if log.kind == "step" and log.counts.review and not under_way:
        waiting = next(log.with_status("review"))
        message = f"{name} was offered as done, but step {waiting.name} has not been approved yet."
        return Finding("skipped-ahead", message, tx.state.commands(worker)("approve", waiting.id))
    if finding := lease_lost(tx, log, unit):
        return finding
    early = early or unit == tx.state.picked_unit(worker)
    if early or unit.index == log.cursor or (lease and (log.kind == "record" or unit.parallel)) or _in_turn(log, unit):
        return None
    first = next(ready_units(log, worker), None) or log.unit_at(log.cursor)
    message = f"{name} was offered as done, but {log.kind} {first.name} comes first and is not finished."
    return Finding("skipped-ahead", message, tx.commands("next"))


def lease_lost(tx: Transaction, log: PhaseLog, unit: Unit) -> Finding | None:
    """Say so if the caller is a worker, and another has the unit."""
    if not (tx.worker and (lease := log.lease_of(unit)) and lease.bars(tx.worker)):
        return None
    message = (
        f"{log.kind.capitalize()} {unit.name} was offered by worker {tx.worker}, but worker {lease.worker} has it now."
    )
    return Finding("lease-lost", message, tx.commands("next"))


def _in_turn(log: PhaseLog, unit: Unit) -> bool:
    if log.kind == "step":
        return unit in ready_steps(log)
    unclaimed = (one for one in log.with_status("open") if not ((lease := log.lease_of(one)) and lease.worker))
    return unit == next(unclaimed, None)
