"""`done`: admit the unit, check its evidence, record it."""

from collections.abc import Callable
from contextlib import AbstractContextManager

from waypost.core import marks
from waypost.core.admission import settle_phase
from waypost.core.transaction import Transaction
from waypost.errors import InputError, Refused
from waypost.externalize import worker_locks
from waypost.externalize.leases import Leases
from waypost.externalize.state import TaskState
from waypost.model import FINISHED, Brief, Finding, Outcome, Position, Unit
from waypost.recognize import agent, working_tree
from waypost.recognize.evidence import Claim
from waypost.system import disk
from waypost.text import some

Visiting = Callable[[], AbstractContextManager[Transaction]]


def done(visiting: Visiting, offered: Outcome, early: str, lease: float) -> Position:
    """Unless `lease` is 0, a worker is handed its next unit too."""
    if ".." not in offered.id:
        return _one(visiting, offered, early, lease)
    with visiting() as visit:
        ids = span(visit.books, offered)
    for at, each in enumerate(ids):
        try:
            here = _one(visiting, offered._replace(id=each), early, lease)
        except Refused as refusal:
            raise partway(refusal, ids[:at], each) from None
    return here._replace(news=caught_up(ids[:-1]) + here.news)


def _one(visiting: Visiting, offered: Outcome, early: str, lease: float) -> Position:
    proven: Unit | None = None
    unproven: Finding | None = None
    while True:
        with visiting() as visit:
            unit, retry = admit(visit, offered, early)
            if unproven and not retry:
                visit.refuse(unproven, offered)
            if retry or unit == proven or not unit.has_evidence:
                news = again(visit.books, unit) if retry else record(visit, unit, offered, early)
                return visit.answer(news, lease=lease if offered.worker and lease else None)
            claim = Claim.of(visit.books, unit, offered.output)
        # A check may take minutes, so it runs without the lock, and the unit is admitted again afterwards.
        proven, unproven = unit, claim.unproven()


def span(books: TaskState, offered: Outcome) -> list[str]:
    """The unfinished ids that "A..B" stands for, or just itself if it is no range of this phase."""
    ledger, id = books.ledger, offered.id
    first, _, last = (ledger.find(part) for part in id.partition(".."))
    if not first or not last or ledger.find(id):
        return [id]
    if offered.output is not None:
        raise InputError("One output cannot belong to a range of units. Record each with its own.")
    if first.index > last.index:
        raise InputError(f"{id} runs backwards. Write it as {last.id}..{first.id}")
    indexes = range(first.index, last.index + 1)
    return [ledger.unit(index).id for index in indexes if ledger.index.status(index) not in FINISHED] or [last.id]


def caught_up(ids: list[str]) -> str:
    return f"Recorded: {some(ids)}. " if ids else ""


def partway(refusal: Refused, ids: list[str], stopped_at: str) -> Refused:
    """The refusal of one unit of a range, saying that those before it stand."""
    if not ids:
        return refusal
    news = f"{caught_up(ids)}The range stopped at {stopped_at}; the refusal below is only about that one."
    return Refused(Brief(f"{news}\n\n{refusal.brief.text}", refusal.brief.position._replace(news=news)))


def admit(visit: Transaction, offered: Outcome, early: str) -> tuple[Unit, bool]:
    """The unit, and whether this is only a retry. Refuses if it is not the caller's to finish now."""
    settle_phase(visit, offered)
    unit = visit.unit(offered.id, offered)
    books, ledger = visit.books, visit.books.ledger
    if ledger.index.status(unit.index) != "open":
        latest = ledger.outcome(unit)
        if not agent.is_retry(ledger, unit, latest, offered):
            visit.refuse(agent.settled(books, ledger, latest), offered)
        return unit, True
    if finding := agent.out_of_turn(books, ledger, unit, offered.worker, early=bool(early)):
        visit.refuse(finding, offered)
    return unit, False


def is_reviewed(books: TaskState, worker: str = "") -> bool:
    """Whether a result waits for approval: always in a task with review, else while `run --review` is at work."""
    if books.memory.head.get("review") or worker_locks.reviewing(books.folder):
        return True
    asked = worker or books.ledger.phase.kind == "step"  # the plain loop over records pays nothing for this
    return bool(asked) and any(lease.review and lease.bars("") for lease in Leases(books.ledger).held.values())


def again(books: TaskState, unit: Unit) -> str:
    ledger = books.ledger
    disk.sync_file(ledger.output_path)
    done = ledger.index.status(unit.index) == "done"
    news = f"{ledger.phase.kind.capitalize()} {unit.id} was already recorded, so nothing was written."
    return news + (marks.tick(books, unit, on=True) if done else "")


def record(visit: Transaction, unit: Unit, offered: Outcome, early: str) -> str:
    books, ledger = visit.books, visit.books.ledger
    outcome = offered._replace(status="review" if is_reviewed(books, offered.worker) else "done", reason=early)
    # A step's checkpoint accepts the place where it is made, so this is the last chance to mention a move.
    moved = working_tree.move_message(books) if ledger.phase.kind == "step" else None
    if early:
        visit.record("early", phase=ledger.phase.name, unit=unit.id, reason=early)
    marks.checkpoint(books, unit, outcome)
    unticked = marks.tick(books, unit, on=True) if outcome.status == "done" else ""
    return recorded(ledger.phase.kind, unit, outcome.status) + unticked + (f" {moved}" if moved else "")


def recorded(kind: str, unit: Unit, status: str) -> str:
    return f"Recorded: {kind} {unit.id} is {'in review' if status == 'review' else status}."
