"""What a step's checkpoint leaves outside the books: a tick in the plan, and a baseline of the working tree."""

from waypost.externalize import baseline
from waypost.externalize.books import Books
from waypost.model import Outcome, Unit
from waypost.recognize.claims import without_plan
from waypost.world import tree
from waypost.world.planfile import PlanFile

_MOST_FILES = 200


def with_changes(books: Books, outcome: Outcome, now: tree.Snapshot) -> Outcome:
    """The outcome, with the files that the step changed, for whoever reviews it."""
    then = baseline.load(books.folder)
    changed = without_plan(books, tree.changed(then, now))[:_MOST_FILES] if then else []
    return outcome._replace(base=then.commit, changed=tuple(changed)) if then and changed else outcome


def tick(books: Books, unit: Unit, *, on: bool) -> str:
    """Returns a sentence if the plan could not be changed. The checkpoint stands either way."""
    if unit.box and books.memory.source.get("path"):
        try:
            PlanFile(books.folder.home.project, books.memory.source).tick(unit, on=on)
        except OSError as error:
            return f" Its box in {books.memory.source['path']} could not be changed: {error.strerror}."
    return ""


def rebase(books: Books) -> None:
    """Accept the folder and branch that the work is in now."""
    project = books.folder.home.project
    baseline.save(books.folder, tree.snapshot(project) if books.ledger.phase.kind == "step" else tree.place(project))
