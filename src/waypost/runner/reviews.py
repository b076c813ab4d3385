"""The books' side of `run --review`."""

from collections.abc import Collection, Iterator

from waypost.externalize import slots
from waypost.externalize.books import Books
from waypost.model import Outcome, Unit
from waypost.runner import prompts
from waypost.runner.desk import Desk
from waypost.work import change
from waypost.world import tree


def prompt(desk: Desk, unit: Unit) -> str:
    """Empty if the unit is not in review."""
    with desk.visit(unit.phase) as visit:
        outcome, here = visit.books.ledger.outcome(unit), visit.position(unit)
        decisions = [text for text, _ in visit.books.memory.decisions.values()][-50:]
    if outcome.status != "review":
        return ""
    project = desk.store.folder.home.project
    diff = tree.diff(project, outcome.base, list(outcome.changed)) if outcome.changed else ""
    return prompts.review(here, unit, outcome, diff, decisions)


def approve(desk: Desk, unit: Unit) -> None:
    with desk.visit(unit.phase) as visit:
        if visit.books.ledger.index.status(unit.index) == "review":  # the person may have decided meanwhile
            change.approve(visit, unit.id)


def leftover(desk: Desk, passed_over: Collection[str]) -> Unit | None:
    """A unit in review that no other live worker is seeing to.

    Of those that belong to none, the first worker takes all.
    """
    with desk.visit() as visit:
        for unit, outcome in _in_review(visit.books):
            mine = outcome.worker == desk.worker or (
                not _is_live(desk, outcome.worker) and slots.is_first(desk.store.folder, desk.worker)
            )
            if mine and unit.key not in passed_over:
                return unit
    return None


def with_others(desk: Desk) -> bool:
    with desk.visit() as visit:
        return any(
            outcome.worker != desk.worker and _is_live(desk, outcome.worker) for _, outcome in _in_review(visit.books)
        )


def _in_review(books: Books) -> Iterator[tuple[Unit, Outcome]]:
    ledger = books.ledger
    return ((unit, ledger.outcome(unit)) for unit in map(ledger.unit, ledger.index.having("review")))


def _is_live(desk: Desk, worker: str) -> bool:
    return slots.is_slot(worker) and not slots.is_dead(desk.store.folder, worker)
