"""Ids are unique only in their phase. So a call that names none, and is repeated, could cross into the next phase."""

from waypost.core.transaction import Transaction
from waypost.externalize.leases import Leases
from waypost.externalize.phase_log import PhaseLog
from waypost.model import Finding, Outcome, Unit
from waypost.recognize import agent


def settle_phase(visit: Transaction, offered: Outcome, verb: str = "done") -> None:
    """Focus on the earlier phase if the call is plainly about that one, and refuse if it could be about either."""
    books = visit.books
    if books.focus or len(books.ledgers) == 1 or not (ledger := books.ledger).readable:
        return
    before = reversed(books.ledgers[: books.ledgers.index(ledger)])
    earlier, twin = next(((other, unit) for other in before if (unit := other.find(offered.id))), (None, None))
    if not earlier or not twin:
        return
    recorded, unit = earlier.outcome(twin), ledger.find(offered.id)
    if unit and _has_moved_on(ledger, offered.worker, recorded):
        return
    retry = verb == "done" and agent.is_retry(earlier, twin, recorded, offered)
    asked = bool(unit and not offered.worker and _was_asked_for(ledger, unit))
    if not unit or (retry and not asked and not offered.worker):
        books.focus = earlier.phase.name
    elif not asked or (retry and (offered.summary or offered.output is not None)):
        message = (
            f"Phase {earlier.phase.name} has a unit {unit.id} that is already {recorded.status}, and phase"
            f" {ledger.phase.name} has one too. If you mean the second, say so with --phase {ledger.phase.name}."
        )
        visit.refuse(Finding("repeated", message, books.commands("next")), offered if verb == "done" else None)


def _has_moved_on(ledger: PhaseLog, worker: str, since: Outcome) -> bool:
    """Whether the caller has recorded something in this phase since, and so knows of it."""
    own = (outcome for _, outcome in ledger.recent() if not worker or outcome.worker == worker)
    return any(outcome.status != "open" and outcome.at > since.at for outcome in own)


def _was_asked_for(ledger: PhaseLog, unit: Unit) -> bool:
    """By `next`. A worker's lease shows nothing, because its `done` takes one too."""
    lease = Leases(ledger).held.get(unit.index)
    return bool(lease and not lease.worker)
