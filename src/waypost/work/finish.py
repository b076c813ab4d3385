"""The two halves of `done` that hold the lock. Between them, the unit's evidence is checked."""

from waypost.errors import InputError
from waypost.externalize import baseline, disk
from waypost.externalize.books import Books
from waypost.model import FINISHED, Outcome, Unit
from waypost.recognize import agent
from waypost.work import marks
from waypost.work.visit import Visit
from waypost.world import tree


def span(books: Books, id: str) -> list[str] | None:
    """The unfinished ids that "A..B" stands for. None if it is no range of this phase."""
    ledger = books.ledger
    first, _, last = (ledger.find(part) for part in id.partition(".."))
    if not first or not last or ledger.find(id):
        return None
    if first.index > last.index:
        raise InputError(f"{id} runs backwards. Write it as {last.id}..{first.id}")
    indexes = range(first.index, last.index + 1)
    return [ledger.unit(index).id for index in indexes if ledger.index.status(index) not in FINISHED] or [last.id]


def admit(visit: Visit, offered: Outcome, early: str) -> tuple[Unit, bool]:
    """The unit, and whether this is only a retry. Refuses if it is not the caller's to finish now."""
    unit = visit.unit(offered.id, offered)
    books, ledger = visit.books, visit.books.ledger
    if ledger.index.status(unit.index) != "open":
        recorded = ledger.outcome(unit)
        if not agent.is_retry(ledger, unit, recorded, offered):
            visit.refuse(agent.settled(books, ledger, recorded), offered)
        return unit, True
    if finding := agent.out_of_turn(books, ledger, unit, offered.worker, early=bool(early)):
        visit.refuse(finding, offered)
    return unit, False


def again(books: Books, unit: Unit) -> str:
    ledger = books.ledger
    disk.sync_file(ledger.output_path)
    done = ledger.index.status(unit.index) == "done"
    news = f"{ledger.phase.kind.capitalize()} {unit.id} was already recorded, so nothing was written."
    return news + (marks.tick(books, unit, on=True) if done else "")


def record(visit: Visit, unit: Unit, offered: Outcome, early: str) -> str:
    books, ledger = visit.books, visit.books.ledger
    outcome = offered._replace(status="review" if books.memory.head.get("review") else "done", reason=early)
    now = tree.snapshot(books.folder.home.project) if ledger.phase.kind == "step" else None
    if early:
        visit.record("early", phase=ledger.phase.name, unit=unit.id, reason=early)
    books.checkpoint(ledger, unit, marks.with_changes(books, outcome, now) if now else outcome)
    if now:
        baseline.save(books.folder, now)
    if outcome.status == "review":
        return f"Recorded: {ledger.phase.kind} {unit.id} is in review."
    return f"Recorded: {ledger.phase.kind} {unit.id} is done." + marks.tick(books, unit, on=True)
