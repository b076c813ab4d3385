"""The changes of status other than `done`: skip, block, reopen and approve."""

from waypost.core import marks
from waypost.core.admission import settle_phase
from waypost.core.checkpoint import is_reviewed, recorded
from waypost.core.transaction import Transaction
from waypost.errors import InputError
from waypost.externalize import outputs
from waypost.externalize.leases import Leases
from waypost.model import FINISHED, Outcome, Position, Unit
from waypost.recognize import agent
from waypost.text import count

# An output line in review has no other way to say that approving it means "skipped".
_ASKED_TO_SKIP = "Asked to skip it: "


def skip(visit: Transaction, id: str, reason: str) -> Position:
    settle_phase(visit, Outcome(id), "skip")
    unit, books = visit.unit(id), visit.books
    if not is_reviewed(books, books.commands.worker):
        return _change(visit, unit, Outcome(id, status="skipped", reason=reason), ("open", "blocked"))
    # Otherwise an agent could do a step, call it skipped, and go on unreviewed.
    return _change(visit, unit, Outcome(id, status="review", reason=_ASKED_TO_SKIP + reason), ("open", "blocked"))


def block(visit: Transaction, id: str, reason: str) -> Position:
    settle_phase(visit, Outcome(id), "block")
    return _change(visit, visit.unit(id), Outcome(id, status="blocked", reason=reason), ("open", "blocked"))


def reopen(visit: Transaction, id: str, reason: str) -> Position:
    books = visit.books
    if not books.focus and books.ledger.readable and not books.ledger.find(id):
        having = [ledger for ledger in books.ledgers if ledger.readable and ledger.find(id)]
        books.focus = having[0].phase.name if len(having) == 1 else ""
    unit, ledger = visit.unit(id), books.ledger
    later = [other.phase.name for other in books.ledgers[books.ledgers.index(ledger) + 1 :]]
    if later and ledger.index.status(unit.index) in FINISHED:
        visit.record("stale", phases=later)  # first, so that no kill can leave them passing for current
    return _change(visit, unit, Outcome(id, status="open", reason=reason), outputs.STATUSES)


def reopen_blocked(visit: Transaction, reason: str) -> Position:
    visit.require_workable()
    books, ledger = visit.books, visit.books.ledger
    blocked = [ledger.unit(index) for index in ledger.index.having("blocked")]
    for unit in blocked:
        was = ledger.outcome(unit)
        books.checkpoint(ledger, unit, Outcome(unit.id, reason=reason or f"It was blocked before: {was.reason}"))
    return visit.answer(f"Reopened {count(len(blocked), f'blocked {ledger.phase.kind}')}.")


def approve(visit: Transaction, id: str) -> Position:
    unit, books = visit.unit(id), visit.books
    was = books.ledger.outcome(unit)
    if was.status in ("open", "blocked"):
        raise InputError(
            f"Only a unit in review can be approved, and {books.ledger.phase.kind} {id} is {was.status}."
            f" See `{books.commands('status')}`."
        )
    if was.status == "review" and was.reason.startswith(_ASKED_TO_SKIP):
        was = was._replace(status="skipped", reason=was.reason.removeprefix(_ASKED_TO_SKIP))
    # An approval keeps the result that it approves.
    return _change(visit, unit, was._replace(status="done") if was.status == "review" else was, ("review",))


def _change(visit: Transaction, unit: Unit, outcome: Outcome, allowed: tuple[str, ...]) -> Position:
    books, ledger, status = visit.books, visit.books.ledger, outcome.status
    was, name = ledger.outcome(unit), f"{ledger.phase.kind} {unit.id}"
    told = "in review" if status == "review" else status
    if was.status == status and outcome.reason in ("", was.reason):
        return visit.answer(f"Nothing was written: {name} is already {told}.")
    if was.status not in allowed:
        visit.refuse(agent.settled(books, ledger, was))
    if status in ("skipped", "review") and was.status != "review" and unit.index == ledger.index.cursor:
        marks.checkpoint(books, unit, outcome)  # what was changed so far is not the next step's work
    else:
        # The files go along, so that a second review shows the whole of the work and not only the correction.
        books.checkpoint(ledger, unit, outcome._replace(base=was.base, changed=was.changed))
    leases = Leases(ledger)
    if leases.held.pop(unit.index, None):
        leases.save()
    box = marks.tick(books, unit, on=status == "done") if status in ("done", "open") else ""
    return visit.answer(recorded(ledger.phase.kind, unit, status) + box)
