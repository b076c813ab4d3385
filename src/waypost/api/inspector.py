"""Inspector: everything that can be read of a task, as plain values. It changes nothing."""

import heapq
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager
from typing import NamedTuple, TypeVar

from waypost.core import position
from waypost.core.results import PhaseResults as PhaseResults
from waypost.core.results import of_phase
from waypost.core.transaction import Transaction
from waypost.denials.patterns import Patterns
from waypost.errors import InputError
from waypost.externalize import history, outputs, worker_locks
from waypost.externalize.results import Results
from waypost.importing import outdated
from waypost.model import (
    CommandFormatter,
    Counts,
    Decision,
    Event,
    Outcome,
    Phase,
    Position,
    SourceInfo,
    Status,
    TaskSpec,
    Unit,
    UnitKind,
)
from waypost.recognize import agent, edits, evidence
from waypost.task import Task

EVENT_KINDS = history.KINDS

T = TypeVar("T")


class PhaseSummary(NamedTuple):
    phase: Phase
    opened: bool
    counts: Counts | None  # None if it has not opened, or its units cannot be read
    results: str = ""  # the file of its output lines, as a reader of the project would type it


class TaskDetails(NamedTuple):
    """A task as a whole."""

    position: Position
    project: str
    spec: TaskSpec
    source: SourceInfo
    rules: dict[str, str]  # those in force, by id
    decisions: dict[str, Decision]
    phase: Phase  # the current one
    phases: list[PhaseSummary]
    background: str
    patterns: dict[str, Patterns]  # by the id of their rule


class Overview(NamedTuple):
    phases: list[PhaseSummary]
    units: list[tuple[Unit, Status]]
    has_runs: bool  # on this machine
    remarks: list[str]


class UnitState(NamedTuple):
    unit: Unit
    kind: UnitKind
    status: Status
    rev: int


class UnitDetails(NamedTuple):
    """One unit, with all that has happened to it."""

    state: UnitState
    commands: CommandFormatter
    events: list[Event]
    outcomes: list[Outcome]


class Inspector:
    """Reads one task. What may be long is streamed after the lock is released, so that it holds no agent up."""

    def __init__(self, task: Task) -> None:
        self.task = task

    def details(self, *, compare: bool = False) -> TaskDetails:
        """Describe the task. With `compare`, its findings include the plan, the working tree and all evidence."""

        def read(tx: Transaction) -> TaskDetails:
            state, unit, phases = tx.state, tx.next_unit(), _phases(tx)
            now = tx.position(unit, position.outside_findings(state, "", unit, records=True) if compare else ())
            rules, decisions, current = state.rules, state.decisions, state.current.phase
            return TaskDetails(
                now,
                state.project,
                state.spec,
                state.source,
                rules,
                decisions,
                current,
                phases,
                state.background,
                state.patterns,
            )

        return self._read(read)

    def units(self, places: Collection[int], phase: str) -> list[tuple[Unit, Status]]:
        """The units at these places of an open phase, as far as it has them."""
        return self._read(lambda tx: _units(tx, places, phase))

    def overview(self, places: Collection[int], phase: str) -> Overview:
        """As `units`, with what else `status` shows."""

        def read(tx: Transaction) -> Overview:
            has_runs, remarks = worker_locks.has_had_runs(tx.state.directory), list(outdated.remarks(tx.state))
            return Overview(_phases(tx), _units(tx, places, phase), has_runs, remarks)

        return self._read(read)

    def remarks(self) -> list[str]:
        """Sentences on the results that are outdated or left out."""
        return self._read(lambda tx: list(outdated.remarks(tx.state)))

    def left_out(self) -> list[str]:
        """Only those on the results that are left out."""
        return self._read(lambda tx: [said for log in tx.state.logs for said in outdated.left_out(tx.state, log)])

    def unit_states(self, names: Collection[tuple[str, str]]) -> dict[tuple[str, str], UnitState]:
        """Look units up by phase and id. Those that the task does not have are left out."""

        def read(tx: Transaction) -> Iterator[tuple[tuple[str, str], UnitState]]:
            for phase, id in names:
                if (log := tx.state.log(phase)) and (unit := log.find(id)):
                    yield (phase, id), UnitState(unit, log.kind, log.status_of(unit), log.outcome_of(unit).rev)

        return self._read(lambda tx: dict(read(tx)))

    def unit(self, id: str, phase: str = "") -> UnitDetails:
        """Describe a unit of that phase, or else of the current one or the latest that has it."""

        def read(tx: Transaction) -> tuple[UnitState, CommandFormatter]:
            state = tx.state
            if phase and not state.log(phase):
                opened = ", ".join(log.name for log in state.logs)
                raise InputError(f"No phase named {phase!r} has opened. Choose from: {opened}.")
            for log in (state.current, *reversed(state.logs)):
                if phase in ("", log.name) and (unit := log.find(id)):
                    shown = unit._replace(text=position.live_text(state, unit))
                    found = UnitState(shown, log.kind, log.status_of(unit), log.outcome_of(unit).rev)
                    return found, state.commands("", log.name)
            if not state.current.readable:
                raise InputError(f"The task's units cannot be read. `{tx.commands('check')}` says why.")
            raise InputError(f"{agent.unknown_unit(state, state.current, id).message} See `{tx.commands('status')}`.")

        found, commands = self._read(read)
        events = history.of_unit(self._history_files(), found.unit.phase, id)
        lines = (event for event in events if event["event"] == "output")
        return UnitDetails(found, commands, events, [outputs.decode({"rev": 0, **line}) for line in lines])

    def events(self, kinds: Collection[str] = ()) -> Iterator[Event]:
        """Every journal entry and output line of these kinds (default: all), oldest first."""
        return history.everything(self._history_files(), kinds)

    def latest_events(self, most: int, kinds: Collection[str] = ()) -> list[Event]:
        return history.latest(self._history_files(), most, kinds)

    def journal(self) -> Iterator[Event]:
        return history.everything(self._history_files()[:1])

    def output_lines(self) -> dict[str, Iterator[Outcome]]:
        """For each open phase, every output line in the file's order."""
        return {file.phase: history.outcomes(file) for file in self._history_files()[1:]}

    @contextmanager
    def timeline(self) -> Iterator[Iterator[Event]]:
        """As `events`, but each output line says whether it stands, and has no result."""
        with ExitStack() as files:

            def read(tx: Transaction) -> list[Results]:
                return [files.enter_context(Results(log)) for log in tx.state.logs if log.readable]

            lines = [results.lines() for results in self._read(read)]
            # At equal times a line goes first, so that work from just before a loss does not pass for its recovery.
            entries = (entry for entry in self.journal() if entry["event"] != "output")
            yield heapq.merge(*lines, entries, key=lambda event: str(event.get("at", "")))

    @contextmanager
    def results(self, phase: str | None = None) -> Iterator[PhaseResults]:
        """The results of a phase (default: the last that has opened), as they stand now."""
        with ExitStack() as files:
            yield self._read(lambda tx: of_phase(tx, phase, files))

    def patterns(self) -> dict[str, Patterns]:
        return self._read(lambda tx: tx.state.patterns)

    def verify_commands(self) -> list[str]:
        return self._read(lambda tx: evidence.verify_commands(tx.state))

    def unproven_steps(self) -> list[str]:
        """The open steps of a plan whose only evidence is files that are there already."""
        from waypost.importing import pitfalls

        def read(tx: Transaction) -> list[str]:
            steps = tx.state.current.with_status("open") if tx.state.source.get("type") == "plan" else ()
            return [step.name for step in steps if pitfalls.passes_with_no_work(tx.state.project, step)]

        return self._read(read)

    def has_plan_edits(self) -> bool:
        return self._read(lambda tx: bool(edits.plan_edits(tx.state).findings))

    def _history_files(self) -> list[history.File]:
        return self._read(lambda tx: history.files(tx.state))

    def _read(self, operation: Callable[[Transaction], T]) -> T:
        return self.task.transact(operation, "read")


def _phases(tx: Transaction) -> list[PhaseSummary]:
    state, phases = tx.state, []
    for phase in state.phases:
        log = state.log(phase.name)
        results = state.directory.shown(log.output_file.path) if log else ""
        phases.append(PhaseSummary(phase, bool(log), log.counts if log and log.readable else None, results))
    return phases


def _units(tx: Transaction, places: Collection[int], phase: str) -> list[tuple[Unit, Status]]:
    if not (log := tx.state.log(phase)):
        return []
    units = [log.unit_at(place) for place in places if 0 <= place < log.total]
    return [(unit, log.status_of(unit)) for unit in units]
