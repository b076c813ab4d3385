"""The books' side of `run --review`."""

from waypost.core import change
from waypost.externalize.version import retried
from waypost.model import Unit
from waypost.runner import prompts
from waypost.runner.desk import Desk, as_it_is_now
from waypost.system import tree


@retried
def prompt(desk: Desk, unit: Unit) -> str:
    """Empty if the unit is not in review."""
    with desk.visit(unit.phase) as visit:
        if not (now := as_it_is_now(visit, unit)):
            return ""
        outcome, here = visit.books.ledger.outcome(now), visit.position(now)
        decisions = [text for text, _ in visit.books.memory.decisions.values()][-50:]
    if outcome.status != "review":
        return ""
    project = desk.store.folder.home.project
    diff = tree.diff(project, outcome.base, list(outcome.changed)) if outcome.changed else ""
    return prompts.review(here, unit, outcome, diff, decisions)


@retried
def approve(desk: Desk, unit: Unit) -> None:
    with desk.visit(unit.phase) as visit:
        now = as_it_is_now(visit, unit)
        if now and visit.books.ledger.index.status(now.index) == "review":  # the user may have decided meanwhile
            change.approve(visit, unit.id)
