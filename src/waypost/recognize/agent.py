"""The findings about what an agent asks for, and about what its losses of context mean."""

from waypost.externalize.phase_log import PhaseLog
from waypost.externalize.state import TaskState
from waypost.model import FINISHED, Finding, Outcome, Unit
from waypost.text import one_line

STALLED_AFTER = 3


def unknown_unit(state: TaskState, log: PhaseLog, id: str, worker: str = "") -> Finding:
    if id in state.removed_ids(log.name):
        why = "a replan removed it"
    elif log.total:
        why = f"the ids run from {log.unit_at(0).id} to {log.unit_at(log.total - 1).id}"
    else:
        why = "there are none"
    message = f"There is no {log.kind} {one_line(id, 60)!r}: {why}."
    if log.kind == "step" and (meant := next((step for step in log.units() if step.label == id), None)):
        message += f" The plan's step {id} has the id {meant.id}."
    if len(state.logs) > 1:
        message += " For a unit of another phase, add --phase NAME."
    return Finding("unknown-unit", message, state.commands(worker)("next"))


def not_open(state: TaskState, log: PhaseLog, outcome: Outcome, worker: str) -> Finding:
    """Describe an attempt to finish a unit that is not open."""
    unit = log.find(outcome.id)
    name, commands = f"{log.kind.capitalize()} {unit.name if unit else outcome.id}", state.commands(worker, log.name)
    if outcome.status in FINISHED:
        message = f"{name} was already recorded as {outcome.status} at {outcome.at}. Do not do it again."
        return Finding("repeated", message, commands("next"))
    if outcome.status == "review":
        message = f"{name} is already recorded and waits for approval."
        return Finding("repeated", message, commands("approve", outcome.id))
    message = f"{name} is blocked ({one_line(outcome.reason)}), so it cannot be finished until that is settled."
    return Finding("blocked", message, commands("reopen", outcome.id))


def wrong_readback(state: TaskState, id: str, actual: Unit | None, worker: str) -> Finding:
    kind, commands = state.current.kind, state.commands(worker)
    truth = f"it is {actual.name}" if actual else f"no {kind} can be worked on now"
    command = commands("readback", actual.id, '"what you understood"') if actual else commands("next")
    return Finding("readback-wrong", f"You said that the next {kind} is {one_line(id, 60)}, but {truth}.", command)


def taken_over(state: TaskState, unit: Unit, worker: str) -> list[Finding]:
    """Warn the next holder of a unit if another worker's lease on it has run out."""
    lease = state.current.lease_of(unit)
    if not lease or lease.worker in ("", worker):
        return []
    message = (
        f"Worker {one_line(lease.worker, 60)} was handed {state.current.kind} {unit.name} and did not finish it in"
        " time. Check what is already there before you redo it."
    )
    return [Finding("interrupted", message, state.commands(worker)("done", unit.id))]


def interrupted(name: str, command: str = "") -> Finding:
    """Describe work that was handed out and never finished. `name` is what it is called, such as "step 3"."""
    message = (
        f"Work on {name} was interrupted: it was handed out and never recorded as finished."
        " Check what is already there before you redo it."
    )
    return Finding("interrupted", message, command)


def after_loss(state: TaskState, unit: Unit | None, worker: str, *, is_new: bool) -> list[Finding]:
    """Say what a loss of context means for the next unit. One that `is_new` is not in the journal yet."""
    if not unit:
        return []
    found, name, commands = [], f"{state.current.kind} {unit.name}", state.commands(worker)
    if state.current.lease_of(unit):
        found.append(interrupted(name, commands("done", unit.id)))
    if state.losses_without_progress(worker) + (1 if is_new else 0) >= STALLED_AFTER:
        message = (
            f"The brief was given {STALLED_AFTER} or more times on {name}, with no checkpoint or note in between."
            " If you keep losing context, read less, take a smaller piece, and leave a note after each piece."
        )
        found.append(Finding("stalled", message, commands("note", "", '"how far you got"')))
    return found
