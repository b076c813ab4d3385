"""Moves a pipeline on: opens the next phase, or reads again the input of one that earlier work has made stale."""

from waypost import masking
from waypost.core import marks
from waypost.errors import InputError
from waypost.externalize.create import open_phase
from waypost.externalize.phase_log import PhaseLog
from waypost.externalize.staging import StagedUpdate
from waypost.externalize.state import TaskState
from waypost.importing import phase_input
from waypost.importing.mapping import Mapping
from waypost.model import FINISHED, Finding, Outcome, Phase


def advance(books: TaskState) -> Finding | None:
    """Take one step, if `books.due_phase` calls for it. Returns what stands in the way."""
    phase = books.due_phase
    assert phase
    try:
        if phase.digest:
            refresh(books, books.ledger)
        else:
            open_phase(books, phase, phase_input.stored_units(books, phase))
    except InputError as error:
        cause = masking.cleaned(str(error), books.folder.home.project)  # a refusal puts it in the journal
        message = f"Phase {phase.name} cannot open, because its input cannot be read. {cause}"
        return Finding("phase-input", message, books.commands("next"), stops=True)
    if books.ledger.phase.kind == "step":
        marks.rebase(books)  # what the phase before it wrote is not this step's unrecorded work
    return None


def refresh(books: TaskState, ledger: PhaseLog) -> None:
    """A record that has not changed keeps its result. A phase of one unit is done again."""
    phase = ledger.phase
    if phase.kind == "step" and ledger.readable and ledger.index.status(0) in FINISHED:
        reason = "Earlier work was redone after this was finished. Bring it up to date."
        books.checkpoint(ledger, ledger.unit(0), Outcome(ledger.unit(0).id, reason=reason))
    restatement, mapping = StagedUpdate(books), Mapping(ledger, books.memory.removed.get(phase.name, []))
    try:
        members = phase_input.stored_units(books, phase)
        fresh = restatement.units(
            phase, mapping.records(members, own_ids=phase_input.has_own_ids(phase, books.ledgers))
        )
    except BaseException:
        restatement.discard()
        raise
    phases: list[Phase] = [fresh if other.name == phase.name else other for other in books.memory.phases]
    restatement.commit(books.memory.layer, phases, removed={phase.name: mapping.removed}, refreshed=phase.name)
