"""WorkerStore: how one worker of `run`, or one `map`, takes units, and records what became of them."""

from collections.abc import Callable, Container, Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple, Self, TypeVar

from waypost.core import checkpoint, position
from waypost.core.admission import out_of_turn
from waypost.core.transaction import Transaction
from waypost.errors import InputError, Refused
from waypost.externalize import pattern_lists, worker_locks
from waypost.externalize.leases import Lease
from waypost.externalize.phase_log import PhaseLog
from waypost.model import Finding, Outcome, Phase, Position, Unit
from waypost.recognize import agent
from waypost.recognize.evidence import Evidence
from waypost.rehydrate.brief import BriefContext
from waypost.system import jsonl
from waypost.task import Task
from waypost.text import ends, some

ATTEMPTS = 3
LEASE_SECONDS = 120.0  # renewed while the run lives
_CAUSE_BYTES = 4000  # of a longer one the middle goes, since a traceback names its cause last

T = TypeVar("T")


class Assignment(NamedTuple):
    """What a worker is to do next."""

    position: Position
    units: list[Unit]  # empty if there is nothing to be had now
    context: BriefContext = BriefContext()
    reopened: tuple[str, ...] = ()  # for each unit, why it was reopened, if it was
    batched: bool = False
    reviewed: bool = False
    untrusted: Finding | None = None  # why the next unit was not taken
    others_busy: bool = False
    to_review: Unit | None = None  # one that an earlier run, or a live chat, left in review
    blocked_before: Container[str] = ()  # the keys of the units that were reopened after all their attempts failed


class WorkerStore:
    """One worker's access to a task. It has a name that no live worker has, until its `with` statement ends."""

    def __init__(self, task: Task, phase: str, *, reviewed: bool, isolated: bool = False) -> None:
        """`take` gives it only units of this `phase`."""
        self.task, self.phase, self._reviewed, self._isolated = task, phase, reviewed, isolated
        self._directory = task.transact(lambda tx: tx.state.directory, "read")
        self._lock = worker_locks.WorkerLock(self._directory)
        self.project = self._directory.workspace.project
        self.patterns_path = self._directory.local(pattern_lists.TASK_FILE)  # it is there while the task has any
        self._is_new = True  # a lease in its name is then a dead run's

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._lock.close()

    @property
    def name(self) -> str:
        return self._lock.name

    def take(self, allow: Callable[[list[str]], int], passed_over: set[str]) -> Assignment:
        """Lease the next batch. `allow` says how many units, given by key, the run's limits have room for.

        Units whose keys are in `passed_over` are not offered for review again.
        """

        def take(tx: Transaction) -> Assignment:
            tx.require_workable(on_a_unit=True)  # a phase that cannot open is in the position's findings
            state, log = tx.state, tx.state.current
            if log.name != self.phase:
                return Assignment(tx.position(None), [])
            self._follow_other_runs(log)
            units = [] if state.phase_to_open else self._batch(tx, log)
            units = units[: allow([unit.key for unit in units])]
            found = position.outside_findings(state, self.name, units[0]) if units and log.kind == "step" else []
            if ids := [unit.id for unit in units if (lease := log.lease_of(unit)) and lease.worker != self.name]:
                found.append(agent.interrupted(f"{log.kind} {some(ids)}"))
            if self._isolated:  # these are about the user's tree, or about work that is gone with its worktree
                found = [one for one in found if one.kind not in ("unrecorded-work", "interrupted", "moved")]
            # `run` has warned that it leaves edits out, and its agents cannot take one in.
            found = [finding._replace(comes_first=False) for finding in found]
            now = tx.position(units[0] if units else None, found)
            taken = self._assign(tx, now, units) if units else self._idle(log, now, allow, passed_over)
            if self._reviewed:
                self._lock.announce_review(
                    [unit.key for unit in ([taken.to_review] if taken.to_review else taken.units)]
                )
            return taken

        self._lock.renew()
        return self._transact(take)

    def take_more(self, most: int, running: Container[str], *, again: bool) -> Assignment:
        """Lease units of the current phase, beside those whose keys are `running`. `again` includes its failed ones.

        Others count as busy only if they are live runs, since a named worker's lease may outlast its worker.
        """

        def take(tx: Transaction) -> Assignment:
            tx.require_workable(on_a_unit=True)
            state, log = tx.state, tx.state.current
            self._follow_other_runs(log)
            ready = () if state.phase_to_open else position.ready_units(log, self.name if again else "")
            units = list(islice((unit for unit in ready if unit.key not in running), most))
            checks = (Evidence.of(state, unit, None).untrusted() for unit in units if unit.verify)
            if untrusted := next(filter(None, checks), None):
                return Assignment(tx.position(None), [], untrusted=untrusted)
            tx.lease(units, LEASE_SECONDS)
            busy = any(map(worker_locks.is_run_worker, log.lease_holders() - {self.name}))
            revs = {one.key: log.outcome_of(one).rev for one in units}
            # To block a unit and to reopen it each add a rev.
            failed = {one.key for one in units if state.failure_of(one, revs[one.key] - 2).attempts >= ATTEMPTS}
            now = tx.position(units[0] if units else None)
            units = [one._replace(failure=state.failure_of(one, revs[one.key]).cause) for one in units]
            return Assignment(now, units, others_busy=busy, blocked_before=failed)

        self._lock.renew()
        return self._transact(take)

    def submit_together(self, results: Sequence[tuple[Unit, object]]) -> list[str | None]:
        """As `submit`, for each unit and its output. The records that nothing stands against share one sync."""
        fitting = _fitting([(unit, output) for unit, output in results if not self.task.model_fault(output)])

        def record(tx: Transaction) -> dict[str, str | None]:
            settled: dict[str, str | None] = {}
            admitted = []
            for unit, output in results:
                if not (found := _as_it_is_now(tx, unit)) or found[0].status_of(found[1]) != "open":
                    settled[unit.key] = None  # as when the function has skipped it
                    continue
                log, now = found
                checked = unit.key in fitting and now.schema == unit.schema and not (now.writes or now.verify)
                if checked and log.kind == "record" and not out_of_turn(tx, log, now, early=False):
                    admitted.append((now, Outcome(now.id, output=output, worker=self.name)))
                    settled[unit.key] = ""
            if admitted:
                checkpoint.done_together(tx, admitted)
            return settled

        settled: dict[str, str | None] = {}
        with suppress(InputError):  # an output is too large, and `submit` finds which
            settled = self._transact(record) if results else {}
        return [settled[unit.key] if unit.key in settled else self.submit(unit, "", output) for unit, output in results]

    def outcomes(self, units: list[Unit]) -> list[tuple[Unit, Outcome]]:
        """The units' latest outcomes, less those that a replan or the reopening of an earlier phase has overtaken."""

        def read(tx: Transaction) -> list[tuple[Unit, Outcome]]:
            pairs = [(unit, found[0].outcome_of(found[1])) for unit in units if (found := _as_it_is_now(tx, unit))]
            return [pair for pair in pairs if pair[0].phase == tx.state.current.name or pair[1].status != "open"]

        return self._transact(read)

    def submit(self, unit: Unit, summary: str, output: object) -> str | None:
        """Record a unit as done. Returns "", or why it was refused, or None if it is no longer this worker's."""
        try:
            now = self.task.done(unit.id, summary=summary, output=output, worker=self.name, lease=0, phase=unit.phase)
        except Refused as refusal:
            self._pass_on_repairs(refusal.findings)
            finding = refusal.findings[0]
            if finding.kind == "lease-lost" or (finding.kind == "skipped-ahead" and not self._has(unit)):
                return None
            return "\n".join(filter(None, [finding.message, finding.evidence]))
        except InputError as error:
            return str(error)
        self._pass_on_repairs(now.findings)
        return ""

    def fail(self, unit: Unit, cause: str, *, rejected: bool = False, counted: bool = True) -> bool:
        """Count a failed attempt, or work that a reviewer sent back. True if the unit is blocked now."""
        cause = ends(cause, _CAUSE_BYTES)

        def record(tx: Transaction) -> bool:
            if not (found := _as_it_is_now(tx, unit)):
                return False
            log, now = found
            if log.status_of(now) != ("review" if rejected else "open"):
                return False  # someone else has settled it meanwhile
            if (lease := log.lease_of(now)) and lease.bars(self.name):
                return False
            rev = log.outcome_of(now).rev
            # Submitting for review adds a rev, but is the same attempt.
            attempts = tx.state.failure_of(now, rev - 1 if rejected else rev).attempts + counted
            if rejected:
                checkpoint.reopen(tx, unit.id, cause, unit.phase)
                rev += 1
            tx.state.record("failure", phase=unit.phase, unit=unit.id, rev=rev, attempts=attempts, message=cause)
            if attempts >= ATTEMPTS:
                checkpoint.block(tx, unit.id, f"{attempts} attempts failed. The last: {cause}", unit.phase)
            return attempts >= ATTEMPTS

        return self._transact(record)

    def block(self, unit: Unit, reason: str) -> None:
        def record(tx: Transaction) -> None:
            if (found := _as_it_is_now(tx, unit)) and found[0].status_of(found[1]) == "open":
                checkpoint.block(tx, unit.id, ends(reason, _CAUSE_BYTES), unit.phase)

        self._transact(record)

    def position_of(self, unit: Unit) -> Position:
        return self._transact(lambda tx: tx.position(unit))

    def in_review(self, unit: Unit) -> tuple[Position, Outcome] | None:
        """The position and the submitted outcome, if the unit waits for review."""

        def read(tx: Transaction) -> tuple[Position, Outcome] | None:
            found = _as_it_is_now(tx, unit)
            if not found or (outcome := found[0].outcome_of(found[1])).status != "review":
                return None
            return tx.position(found[1]), outcome

        return self._transact(read)

    def approve(self, unit: Unit) -> None:
        def record(tx: Transaction) -> None:
            found = _as_it_is_now(tx, unit)
            if found and found[0].status_of(found[1]) == "review":  # the user may have decided meanwhile
                checkpoint.approve(tx, unit.id, unit.phase)

        self._transact(record)

    def is_reviewed(self) -> bool:
        return self._transact(lambda tx: checkpoint.is_reviewed(tx.state, tx.state.current))

    def renew_leases(self) -> None:
        def renew(tx: Transaction) -> None:
            log = tx.state.current
            log.set_leases(
                [(unit, own.renewed(LEASE_SECONDS)) for unit, own in log.leases() if own.worker == self.name]
            )

        self._transact(renew)

    def end_leases(self) -> None:
        def end(tx: Transaction) -> None:
            log = tx.state.current
            log.set_leases([(unit, None) for unit in log.leased_to(self.name)])

        self._transact(end)

    def log_attempt(self, **fields: object) -> None:
        worker_locks.log_attempt(self._directory, **fields)

    def _transact(self, operation: Callable[[Transaction], T]) -> T:
        return self.task.transact(operation, worker=self.name)

    def _pass_on_repairs(self, findings: Sequence[Finding]) -> None:
        """Leave repairs for the next assignment, which is where a run looks for them."""
        if repairs := [finding for finding in findings if finding.repaired]:
            self._transact(lambda tx: tx.report_repairs(repairs))

    def _has(self, unit: Unit) -> bool:
        return self._transact(lambda tx: unit.key in (own.key for own in tx.state.current.leased_to(self.name)))

    def _assign(self, tx: Transaction, now: Position, units: list[Unit]) -> Assignment:
        state, log = tx.state, tx.state.current
        if untrusted := Evidence.of(state, units[0], None).untrusted():
            return Assignment(now, [], untrusted=untrusted)
        tx.lease(units, LEASE_SECONDS, review=self._reviewed)
        reopened = tuple(log.outcome_of(unit).reason for unit in units)
        context, reviewed = position.brief_context(state, now), self._reviewed or state.needs_review
        return Assignment(now, units, context, reopened, batched=log.phase.batch > 1, reviewed=reviewed)

    def _idle(
        self, log: PhaseLog, now: Position, allow: Callable[[list[str]], int], passed_over: set[str]
    ) -> Assignment:
        """Say whether to wait. That is decided under the lock, or a worker could leave just as another made work."""
        busy = any(lease.bars(self.name) for _, lease in log.leases())
        if not self._reviewed or not now.counts.review:
            return Assignment(now, [], others_busy=busy)
        reviewing = worker_locks.reviewing(self._directory)
        theirs = {key for worker, keys in reviewing.items() if worker != self.name for key in keys}
        unit = next((unit for unit in log.with_status("review") if unit.key not in theirs | passed_over), None)
        to_review = unit if unit and allow([unit.key]) else None
        return Assignment(now, [], others_busy=busy or bool(theirs), to_review=to_review)

    def _follow_other_runs(self, log: PhaseLog) -> None:
        """Make a run's lease last exactly as long as the run, whatever the clock says: a laptop may have slept."""
        others = {one for one in log.lease_holders() - {self.name} if worker_locks.is_run_worker(one)}
        dead = {one for one in others if worker_locks.is_dead(self._directory, one)}
        changes: list[tuple[Unit, Lease | None]] = []
        for unit, lease in log.leases() if others or self._is_new else ():
            mine = lease.worker == self.name
            if self._is_new if mine else lease.worker in dead:
                changes.append((unit, Lease("", 0)))  # it bars nobody, and shows that the work was interrupted
            elif lease.worker in others and not lease.bars(self.name):
                changes.append((unit, lease.renewed(LEASE_SECONDS)))
        if changes:
            log.set_leases(changes)
        self._is_new = False

    def _batch(self, tx: Transaction, log: PhaseLog) -> list[Unit]:
        """Choose the next units. One that has failed goes alone, so that it cannot use up the attempts of others."""
        units: list[Unit] = []
        for unit in position.ready_units(log, self.name):
            failed = tx.state.failure_of(unit, log.outcome_of(unit).rev).attempts
            if failed and units:
                break
            units.append(unit)
            if failed or self._isolated or len(units) == log.phase.batch:
                break
        return units


def phase_at_hand(task: Task) -> tuple[str, Phase, Position]:
    """Open the next phase if one is due. Returns the project's folder, the current phase and the position."""

    def read(tx: Transaction) -> tuple[str, Phase, Position]:
        tx.require_workable(on_a_unit=True)
        return tx.state.project, tx.state.current.phase, tx.position(None)

    return task.transact(read)


def attempts_path(task: Task) -> str:
    """Where the output of every process of `run` is, as a reader of the project would type it."""
    directory = task.transact(lambda tx: tx.state.directory, "read")
    return directory.shown(worker_locks.attempts_path(directory))


def _fitting(results: Sequence[tuple[Unit, object]]) -> set[str]:
    """The keys of the units whose outputs fit their schema, if they have one. It needs no lock."""
    if all(unit.schema is None for unit, _ in results):
        return {unit.key for unit, _ in results}
    from waypost.importing.plans.schema import fault

    return {unit.key for unit, output in results if unit.schema is None or not fault(unit.schema, jsonl.plain(output))}


def _as_it_is_now(tx: Transaction, unit: Unit) -> tuple[PhaseLog, Unit] | None:
    """Find a unit again. None if a replan has removed it, or given its id to other data, since it was handed out."""
    tx.require_workable(on_a_unit=True)
    log = tx.state.log(unit.phase)
    return (log, now) if log and (now := log.find(unit.id)) and now.key == unit.key else None
