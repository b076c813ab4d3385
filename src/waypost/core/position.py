"""Reads off the books where a task stands, and what a brief should tell of its past."""

from collections.abc import Iterable
from itertools import islice
from typing import TYPE_CHECKING

from waypost.externalize.leases import Leases
from waypost.externalize.phase_log import PhaseLog
from waypost.externalize.state import TaskState
from waypost.model import FINISHED, Finding, Outcome, Position, Unit
from waypost.recognize import edits, evidence, working_tree
from waypost.rehydrate.brief import Past

if TYPE_CHECKING:
    from waypost.conversation.layer import Conversation

_SETBACKS = 10
_EARLIER_NOTES = 5


def due(books: TaskState, leases: Leases | None = None) -> Unit | None:
    """The unit that the caller should be working on."""
    ledger = books.ledger
    if books.due_phase:
        return None
    index = next((leases or Leases(ledger)).free_for(books.commands.worker), None)
    return None if index is None else ledger.unit(index)


def position(books: TaskState, unit: Unit | None, findings: Iterable[Finding] = (), news: str = "") -> Position:
    ledger, memory = books.ledger, books.memory
    awaited = None if unit else _awaited(ledger)
    subject, before = unit or awaited, books.ledgers[: books.ledgers.index(ledger)]
    return Position(
        task=books.folder.name,
        phase=ledger.phase.name,
        state="ready" if unit else "complete" if books.complete else "waiting",
        cursor=ledger.index.cursor,
        counts=ledger.index.counts,
        unit=unit,
        findings=tuple(findings),
        goal=memory.head["goal"],
        rules=tuple(memory.rules.values()),
        kind=ledger.phase.kind,
        instructions=ledger.phase.instructions,
        plan=memory.source.get("path", ""),
        commands=books.commands,
        awaited=awaited,
        outcome=ledger.outcome(subject) if subject else None,
        setbacks=() if unit else _setbacks(ledger),
        earlier=tuple(_left_by(books, other) for other in before) if before else (),
        stale=tuple(memory.stale),
        news=news,
        decisions=tuple(text for text, _ in memory.decisions.values()),
    )


def world(books: TaskState, unit: Unit | None, *, records: bool = False) -> list[Finding]:
    """Everything in which the world disagrees with the books, short of running a verify command."""
    plan = edits.plan(books)
    return [
        *(finding for _, finding in edits.layer_files(books)),
        *plan.findings,
        *working_tree.moved(books),
        *evidence.lost_evidence(books, records=records),
        *working_tree.unrecorded(books, unit, plan.ticked),
    ]


def failed(books: TaskState, unit: Unit, *, since_review: bool = False) -> tuple[int, str]:
    """How many attempts of `run` have failed at a unit since it last changed, and why the last one did."""
    known = books.memory.failures.get(f"{unit.phase}/{unit.id}")
    # Handing a unit in for review is one more rev, and no fresh start.
    return (known[1], known[2]) if known and known[0] == books.ledger.outcome(unit).rev - since_review else (0, "")


def past(books: TaskState, here: Position, talk: "Conversation | None" = None, budget: int = 0) -> Past:
    ledger, memory = books.ledger, books.memory
    subject = here.unit or here.awaited
    on = [here.phase, subject.id if subject else None]
    notes = [note[2] for note in memory.notes if note[:2] == on]
    others = [f"(during {id}) " * bool(id) + text for phase, id, text in memory.notes if [phase, id] != on]
    earlier = others[-_EARLIER_NOTES:]
    outputs = list(ledger.recent())
    failure = failed(books, here.unit) if here.unit else (0, "")
    last = next((unit for unit, _ in outputs if ledger.index.status(unit.index) in FINISHED), None)
    told = Past(
        last=last or (ledger.unit(here.cursor - 1) if here.cursor else None),
        notes=notes,
        earlier_notes=earlier,
        notes_beyond=memory.note_count - len(notes) - len(earlier),
        decisions=[(text, why) for text, why in memory.decisions.values()],
        criteria=memory.layer.criteria,
        outputs=outputs[::-1],
        failure=failure[1],
    )
    if not talk:
        return told
    from waypost.rehydrate.conversation import Sections

    # The task needs most of the room, so quotes are cut shorter than in a brief that has nothing else.
    said, rest = Sections(talk, budget * 2 // 3, "waypost recall WORDS").for_task(outputs[0][1].at if outputs else "")
    return told._replace(said=said, talk=rest, latest=talk.turn if talk.latest else "")


def _left_by(books: TaskState, ledger: PhaseLog) -> str:
    phase = ledger.phase
    wrote = f" wrote {', '.join(phase.writes)}, and" * bool(phase.writes)
    return f"{phase.name}{wrote} has its outputs in {books.folder.shown(ledger.output_path)}"


def _awaited(ledger: PhaseLog) -> Unit | None:
    index = ledger.index
    if index.counts.review and (ledger.phase.kind == "step" or not index.counts.open):
        return ledger.unit(next(index.having("review")))
    stuck = index.cursor < index.total and index.status(index.cursor) == "blocked"
    return ledger.unit(index.cursor) if stuck and (ledger.phase.kind == "step" or not index.counts.open) else None


def _setbacks(ledger: PhaseLog) -> tuple[tuple[Unit, Outcome], ...]:
    indexes = (index for status in ("blocked", "skipped") for index in ledger.index.having(status))
    return tuple((unit, ledger.outcome(unit)) for unit in map(ledger.unit, islice(indexes, _SETBACKS)))
