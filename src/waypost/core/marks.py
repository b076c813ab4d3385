"""What a step's checkpoint leaves outside the books: a tick in the plan, and a baseline of the working tree."""

from waypost.externalize import baseline, inputs
from waypost.externalize.state import TaskState
from waypost.importing.planfile import PlanFile
from waypost.model import Outcome, Unit
from waypost.recognize.edits import is_refused
from waypost.recognize.working_tree import without_plan
from waypost.system import tree

_MOST_FILES = 200


def checkpoint(books: TaskState, unit: Unit, outcome: Outcome) -> None:
    """A step's line names the files that it changed, for whoever reviews it. A record's pays nothing for that."""
    ledger = books.ledger
    if ledger.phase.kind != "step":
        books.checkpoint(ledger, unit, outcome)
        return
    then, now = baseline.load(books.folder), tree.snapshot(books.folder.home.project)
    earlier = ledger.outcome(unit)  # of an attempt that was sent back
    changed = sorted({*earlier.changed, *(without_plan(books, tree.changed(then, now)) if then else ())})
    base = earlier.base if earlier.changed or not then else then.commit
    books.checkpoint(ledger, unit, outcome._replace(base=base * bool(changed), changed=tuple(changed[:_MOST_FILES])))
    _save(books, now)


def tick(books: TaskState, unit: Unit, *, on: bool) -> str:
    """Returns a sentence if the plan could not be changed. The checkpoint stands either way."""
    if unit.box and books.memory.source.get("path"):
        if is_refused(books):
            return f" Its box was left as it is. {inputs.refused(books.memory.source['path'])}"
        try:
            PlanFile(books.folder.home.project, books.memory.source).tick(unit, on=on)
        except OSError as error:
            return f" Its box in {books.memory.source['path']} could not be changed: {error.strerror}."
    return ""


def rebase(books: TaskState) -> None:
    """Accept the folder and branch that the work is in now."""
    project = books.folder.home.project
    _save(books, tree.snapshot(project) if books.ledger.phase.kind == "step" else tree.place(project))


def _save(books: TaskState, snapshot: tree.Snapshot) -> None:
    inputs.upgrade(books.folder, books.memory)
    baseline.save(books.folder, snapshot)
