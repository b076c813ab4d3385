"""A witness: what the agent asks for, against the files."""

from waypost.externalize.leases import Leases
from waypost.externalize.phase_log import PhaseLog
from waypost.externalize.state import TaskState
from waypost.model import FINISHED, Finding, Outcome, Unit
from waypost.system.jsonl import encode
from waypost.text import one_line

STALLED_AFTER = 3


def unknown(books: TaskState, ledger: PhaseLog, id: str) -> Finding:
    kind, total = ledger.phase.kind, ledger.index.total
    if id in books.memory.removed.get(ledger.phase.name, ()):
        why = "a replan removed it"
    else:
        why = f"the ids run from {ledger.unit(0).id} to {ledger.unit(total - 1).id}" if total else "there are none"
    elsewhere = " For a unit of another phase, add --phase NAME." * (len(books.ledgers) > 1)
    message = f"There is no {kind} {one_line(id, 60)!r}: {why}.{elsewhere}"
    return Finding("unknown-unit", message, books.commands("next"))


def settled(books: TaskState, ledger: PhaseLog, outcome: Outcome) -> Finding:
    """For an attempt to finish a unit that is not open."""
    unit = f"{ledger.phase.kind.capitalize()} {outcome.id}"
    if outcome.status in FINISHED:
        message = f"{unit} was already recorded as {outcome.status} at {outcome.at}. Do not do it again."
        return Finding("repeated", message, books.commands("next"))
    if outcome.status == "review":
        return Finding(
            "repeated", f"{unit} is already recorded and waits for approval.", books.commands("approve", outcome.id)
        )
    message = f"{unit} is blocked ({one_line(outcome.reason)}), so it cannot be finished until that is settled."
    return Finding("blocked", message, books.commands("reopen", outcome.id))


def is_retry(ledger: PhaseLog, unit: Unit, recorded: Outcome, offered: Outcome) -> bool:
    """The same `done` again, straight after the first: its reply may never have arrived."""
    newest_first = ledger.index.recent
    straight_after = newest_first[:1] == [unit.index]
    if not straight_after and offered.worker and offered.worker == recorded.worker:
        # Other workers' lines may have come in between, but none of its own.
        own = (other.index for other, outcome in ledger.recent() if outcome.worker == offered.worker)
        straight_after = next(own, unit.index) == unit.index
    same = recorded.summary == offered.summary and encode(recorded.output) == encode(offered.output)
    return straight_after and same and recorded.status in ("done", "review")


def out_of_turn(books: TaskState, ledger: PhaseLog, unit: Unit, worker: str, *, early: bool) -> Finding | None:
    """Why an open unit cannot be finished now, if it cannot."""
    kind, index = ledger.phase.kind, ledger.index
    if ledger is not books.current:
        message = f"Phase {ledger.phase.name} comes after phase {books.current.phase.name}, which is not finished."
        return Finding("skipped-ahead", message, books.commands("next"))
    if kind == "step" and index.counts.review and not _already_under_way(ledger, unit, worker):
        waiting = ledger.unit(next(index.having("review")))
        message = f"Step {unit.id} was offered as done, but step {waiting.id} has not been approved yet."
        return Finding("skipped-ahead", message, books.commands("approve", waiting.id))
    if unit.index == index.cursor and not worker:
        return None
    leases = Leases(ledger)
    if lease := leases.held.get(unit.index):
        if worker and lease.bars(worker):
            message = (
                f"{kind.capitalize()} {unit.id} was offered by worker {worker}, but worker {lease.worker} has it now."
            )
            return Finding("lease-lost", message, books.commands("next"))
        if kind == "record":
            return None
    if early or _in_turn(leases, unit, kind) or (lease and unit.parallel):
        return None
    first = ledger.unit(next(leases.free_for(worker), index.cursor))
    message = (
        f"{kind.capitalize()} {unit.id} was offered as done, but {kind} {first.id} comes first and is not finished."
    )
    return Finding("skipped-ahead", message, books.commands("next"))


def _already_under_way(ledger: PhaseLog, unit: Unit, worker: str) -> bool:
    """A worker may hand in the [P] step that it was given before another worker's went into review."""
    lease = Leases(ledger).held.get(unit.index)
    return bool(worker and unit.parallel and lease and lease.worker == worker)


def _in_turn(leases: Leases, unit: Unit, kind: str) -> bool:
    if kind == "step":
        return unit.index in leases.workable()
    return unit.index == next((i for i in leases.workable() if i not in leases.held or not leases.held[i].worker), None)


def is_alternative(books: TaskState, unit: Unit | None) -> bool:
    """Whether a unit is one of the [P] steps that may come next."""
    return bool(unit and unit.parallel and unit.index in Leases(books.ledger).workable())


def wrong_readback(books: TaskState, id: str, due: Unit | None) -> Finding:
    kind = books.ledger.phase.kind
    truth = f"it is {due.id}" if due else f"no {kind} can be worked on now"
    command = books.commands("readback", due.id, '"what you understood"') if due else books.commands("next")
    return Finding("readback-wrong", f"You said that the next {kind} is {one_line(id, 60)}, but {truth}.", command)


def taken_over(books: TaskState, unit: Unit, leases: Leases) -> list[Finding]:
    """For a unit that is about to be handed out, when another worker's lease on it has run out."""
    lease = leases.held.get(unit.index)
    if not lease or lease.worker in ("", books.commands.worker):
        return []
    message = (
        f"Worker {one_line(lease.worker, 60)} was handed {books.ledger.phase.kind} {unit.id} and did not finish it"
        " in time. Check what is already there before you redo it."
    )
    return [Finding("interrupted", message, books.commands("done", unit.id))]


def interrupted(name: str, command: str = "") -> Finding:
    """`name` is how the units are called, such as "step 3"."""
    message = (
        f"Work on {name} was interrupted: it was handed out and never recorded as finished."
        " Check what is already there before you redo it."
    )
    return Finding("interrupted", message, command)


def loss_mark(books: TaskState) -> int | str:
    """Equal for losses with no progress between them. Three workers that each resume once have not stalled."""
    return f"{books.mark} {books.commands.worker}" if books.commands.worker else books.mark


def after_loss(books: TaskState, unit: Unit | None, *, new: bool = True) -> list[Finding]:
    """What a loss means for the unit in hand. A `new` one is not in the journal yet."""
    if not unit:
        return []
    found, memory, name = [], books.memory, f"{books.ledger.phase.kind} {unit.id}"
    if unit.index in Leases(books.ledger).held:
        found.append(interrupted(name, books.commands("done", unit.id)))
    if memory.mark == loss_mark(books) and memory.losses >= STALLED_AFTER - new:
        message = (
            f"Context was lost {STALLED_AFTER} or more times on {name}, with no checkpoint or note in between."
            " Read less, take a smaller piece, and leave a note after each piece."
        )
        found.append(Finding("stalled", message, books.commands("note", "", '"how far you got"')))
    return found
