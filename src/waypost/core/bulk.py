"""Reopens or skips many units in one call. A call that is killed half way can be run again for the rest."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeVar

from waypost.core import checkpoint
from waypost.core.transaction import Transaction
from waypost.externalize.phase_log import PhaseLog
from waypost.importing import outdated
from waypost.model import FINISHED, Outcome, Position, Selection, Unit
from waypost.text import count, some

_PER_SYNC = 2000

T = TypeVar("T")


def reopen(tx: Transaction, id: str, reason: str, phase: str) -> Position:
    """Reopen each unit of the range "A..B", or else the unit with this id."""
    for log in [tx.phase(phase)] if phase else [tx.state.current, *reversed(tx.state.logs)]:
        if not log.readable or log.find(id):
            break
        if places := checkpoint.places_in_range(log, id):
            tx.require_workable(on_a_unit=True)
            units = islice(log.units(), places.start, places.stop)
            return tx.answer(_reopen(tx, log, ((unit, reason) for unit in units)) or "Those units are already open.")
    return checkpoint.reopen(tx, id, reason, phase)


def reopen_selected(tx: Transaction, which: Selection, reason: str, phase: str) -> Position:
    """Reopen a phase's units of one kind. With no phase named, outdated and invalid ones are sought in every phase."""
    logs = tx.state.logs if which in ("outdated", "invalid") and not phase else [tx.phase(phase)]
    tx.require_workable(on_a_unit=True)
    adjective, told = "" if which == "all" else f"{which} ", []
    for log in logs:
        chosen = ((unit, reason or why) for unit, why in _selected(tx, log, which))
        told.append(_reopen(tx, log, chosen, adjective))
    if later := [log.name for log, said in zip(logs, told, strict=True) if said][1:]:
        told.append(
            f"Phase {some(later)} will first read its input again, so what was reopened there may change or drop out."
        )
    return tx.answer(" ".join(filter(None, told)) or f"Reopened 0 {adjective}{logs[-1].kind}s.")


def skip_blocked(tx: Transaction, reason: str, phase: str) -> Position:
    log = tx.phase(phase)
    tx.require_workable(on_a_unit=True)
    blocked, is_reviewed = log.counts.blocked, checkpoint.is_reviewed(tx.state, log)
    for units in _in_batches(log.with_status("blocked")):
        changes = []
        for unit in units:
            why = reason or f"It was blocked: {log.outcome_of(unit).reason}"
            changes.append((unit, checkpoint.as_skipped(Outcome(unit.id, reason=why, worker=tx.worker), is_reviewed)))
        checkpoint.change_all(tx.state, log, changes)
    units_told = _counted(tx, log, blocked, "blocked ")
    return tx.answer(f"Now in review, to be skipped: {units_told}." if is_reviewed else f"Skipped {units_told}.")


def _selected(tx: Transaction, log: PhaseLog, which: Selection) -> Iterator[tuple[Unit, str]]:
    """Each unit, with the reason that its next agent is given."""
    if which == "blocked":
        return ((unit, f"It was blocked before: {log.outcome_of(unit).reason}") for unit in log.with_status("blocked"))
    if which == "outdated":
        old = outdated.outdated(tx.state, log, log.phase)
        return ((unit, "It was done under an earlier prompt or schema.") for unit in old)
    if which == "invalid":
        return (
            (unit, f"Its output does not fit the schema: {wrong}.") for unit, wrong in outdated.invalid(log, log.phase)
        )
    return ((unit, "") for unit in log.units())


def _reopen(tx: Transaction, log: PhaseLog, chosen: Iterable[tuple[Unit, str]], adjective: str = "") -> str:
    """Reopen the units, and free those that are open and with a worker. Returns what to tell, if there were any."""
    state, reopened, leased, is_marked = tx.state, 0, [], False
    trouble: dict[str, None] = {}
    for batch in _in_batches(chosen):
        leased += [unit for unit, _ in batch if log.lease_of(unit)]
        changes = [(unit, Outcome(unit.id, reason=why)) for unit, why in batch if log.status_of(unit) != "open"]
        if not is_marked and (is_marked := any(log.status_of(unit) in FINISHED for unit, _ in changes)):
            checkpoint.mark_later_phases_stale(state, log)
        checkpoint.change_all(state, log, changes)
        trouble |= dict.fromkeys(checkpoint.tick(state, unit, "open") for unit, _ in changes)
        reopened += len(changes)
    told = [f"Reopened {_counted(tx, log, reopened, adjective)}." if reopened else "", *map(str.strip, trouble)]
    return " ".join(filter(None, [*told, checkpoint.free(state, log, leased)]))


def _counted(tx: Transaction, log: PhaseLog, number: int, adjective: str) -> str:
    return count(number, adjective + log.kind) + (f" of phase {log.name}" if len(tx.state.phases) > 1 else "")


def _in_batches(items: Iterable[T]) -> Iterator[list[T]]:
    rest = iter(items)
    while batch := list(islice(rest, _PER_SYNC)):
        yield batch
