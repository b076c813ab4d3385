"""Finds the results that an earlier prompt or schema made, that the schema rejects, or whose records are gone."""

from collections.abc import Iterator, Sequence

from waypost.externalize.outputs import made_with
from waypost.externalize.phase_log import PhaseLog
from waypost.externalize.provenance import Provenance
from waypost.externalize.state import TaskState
from waypost.model import Finding, Outcome, Phase, Unit
from waypost.text import count


def outdated(state: TaskState, log: PhaseLog, phase: Phase) -> Iterator[Unit]:
    """The units whose results were not made under this `phase`: the log's own, or what a replan would make of it."""
    provenance, now = Provenance(state, log), made_with(phase)
    results = () if provenance.was_always(now) else _results(log)
    return (unit for unit, outcome in results if provenance.of(outcome) != now)


def invalid(log: PhaseLog, phase: Phase) -> Iterator[tuple[Unit, str]]:
    """The units whose output does not fit the phase's schema, each with what is wrong."""
    if phase.schema is None:
        return
    from waypost.importing.plans.schema import checker

    fault = checker(phase.schema)
    yield from ((unit, wrong) for unit, outcome in _results(log) if (wrong := fault(outcome.output)))


def sentences(state: TaskState, phases: Sequence[Phase]) -> Iterator[str]:
    """Count each phase's outdated and invalid results, for a replan to tell."""
    for log, phase in zip(state.logs, phases, strict=False):
        if not (old := sum(1 for _ in outdated(state, log, phase))):
            continue
        text = _outdated_sentence(state, log, old)
        if wrong := sum(1 for _ in invalid(log, phase)):
            text += f" {count(wrong, 'result')} {_is(wrong)} no longer valid under the schema."
            text += f" To redo only what is invalid: `{_reopen(state, log, '--invalid')}`." if wrong < old else ""
        yield text


def remarks(state: TaskState) -> Iterator[str]:
    """What a phase's counts do not show: its outdated results, and those that are left out."""
    for log in state.logs:
        if old := sum(1 for _ in outdated(state, log, log.phase)):
            yield _outdated_sentence(state, log, old)
        yield from left_out(state, log)


def left_out(state: TaskState, log: PhaseLog) -> Iterator[str]:
    """Tell of the records with results that a phase has lost by reading its input again, if there are any."""
    if log.readable and (gone := sum(not log.find(id) for id in state.left_out_ids(log.name))):
        yield (
            f"Phase {log.name} read its input again, which no longer has {count(gone, 'record')} that had a result."
            f" Counts and `export` leave that work out. It stays in {state.directory.shown(log.output_file.path)},"
            " and no change to a file was undone."
        )


def findings(state: TaskState) -> Iterator[Finding]:
    """One finding for each phase that has invalid results."""
    for log in state.logs:
        if first := next(found := invalid(log, log.phase), None):
            counted = _counted(state, log, 1 + sum(1 for _ in found))
            message = f"{counted} not valid under the schema. The first is {log.kind} {first[0].id}: {first[1]}."
            yield Finding("schema-failed", message, _reopen(state, log, "--invalid"))


def _results(log: PhaseLog) -> Iterator[tuple[Unit, Outcome]]:
    """The work that was handed in, approved or not. A skip is no result."""
    for unit in log.units() if log.readable else ():
        if log.status_of(unit) in ("done", "review") and (outcome := log.outcome_of(unit)).asks != "skipped":
            yield unit, outcome


def _outdated_sentence(state: TaskState, log: PhaseLog, number: int) -> str:
    return (
        f"{_counted(state, log, number)} outdated: made under an earlier prompt or schema."
        f" If the user wants that work redone: `{_reopen(state, log, '--outdated')}`."
    )


def _counted(state: TaskState, log: PhaseLog, number: int) -> str:
    return f"{count(number, 'result')}{f' of phase {log.name}' if len(state.phases) > 1 else ''} {_is(number)}"


def _is(number: int) -> str:
    return "is" if number == 1 else "are"


def _reopen(state: TaskState, log: PhaseLog, option: str) -> str:
    return state.commands()("reopen", options=f"{option} --phase {log.name}" if len(state.phases) > 1 else option)
