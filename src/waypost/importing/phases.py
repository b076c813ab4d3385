"""Moves a pipeline on: opens the next phase, or reads again the input of one that earlier work has made stale."""

from waypost import masking
from waypost.errors import InputError, MissingLibraries
from waypost.externalize import inputs
from waypost.externalize.create import open_phase
from waypost.externalize.phase_log import PhaseLog
from waypost.externalize.staging import StagedUpdate
from waypost.externalize.state import TaskState
from waypost.importing import phase_input
from waypost.importing.mapping import Mapping
from waypost.model import FINISHED, Finding, Outcome, Phase


def open_or_refresh(state: TaskState, phase: Phase) -> Finding | None:
    """Read a phase's input. Returns what stands in the way, if anything does."""
    try:
        if log := state.log(phase.name):
            refresh(state, log)
        else:
            open_phase(state, phase, phase_input.stored_units(state, phase))
    except (InputError, MissingLibraries) as error:
        cause = masking.cleaned(str(error), state.project)  # a refusal puts it in the journal
        message = f"Phase {phase.name} cannot open, because its input cannot be read. {cause}"
        return Finding("phase-input", message, stops=True)
    if state.current.kind == "step":
        inputs.accept_working_tree(state)  # what the phase before it wrote is not this step's unrecorded work
    return None


def refresh(state: TaskState, log: PhaseLog) -> None:
    """Read a phase's input again. A record that has not changed keeps its result. A phase of one step is reopened."""
    if log.kind == "step" and log.readable and log.status_of(step := log.unit_at(0)) in (*FINISHED, "review"):
        reason = "Earlier work was redone after this was finished. Bring it up to date."
        state.checkpoint(log, step, Outcome(step.id, reason=reason))
    with StagedUpdate(state) as update:
        mapping, own_ids = Mapping(log, state.removed_ids(log.name)), phase_input.has_own_ids(log.phase, state.logs)
        units, items = phase_input.stored_units(state, log.phase), log.phase.each.endswith("[]")
        fresh = update.units(log.phase, mapping.records(units, own_ids=own_ids, items=items))
        left_out = _with_results(log, mapping.removed)
        superseded = reopen_changed(state, log, mapping.reused, "Earlier work was redone, and this record has changed.")
        update.commit_refresh(fresh, mapping.removed, left_out=left_out, superseded=superseded)


def _with_results(log: PhaseLog, ids: list[str]) -> list[str]:
    """Those of the ids that have ever had a result, even if they were reopened since."""
    lines = log.history() if ids else ()
    had = {line.id for line in lines if line.status in ("done", "review") and line.asks != "skipped"}
    return [id for id in ids if id in had]


def reopen_changed(state: TaskState, log: PhaseLog, digests: dict[str, str], reason: str) -> dict[str, int]:
    """Reopen records before their data changes, so that no kill can leave a result standing for other data."""
    if not digests or not log.intact:
        return {}
    state.journal.write_back()
    revs = log.supersede(digests, reason)
    state.open_logs()
    state.save_progress()
    return revs
