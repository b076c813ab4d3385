"""Transaction: one call's use of a task. It compares the files and repairs them, and then answers or refuses."""

import os
from collections.abc import Iterable, Sequence
from typing import NoReturn

from waypost.core import position
from waypost.errors import InputError, Refused
from waypost.externalize import outputs, worker_locks
from waypost.externalize.leases import Lease
from waypost.externalize.phase_log import PhaseLog
from waypost.externalize.state import TaskState
from waypost.model import Finding, FindingKind, Outcome, Position, Unit
from waypost.recognize import agent, edits, storage
from waypost.rehydrate.brief import brief
from waypost.system import checkout
from waypost.system.disk import DiskError

_ABOUT_PROGRESS: tuple[FindingKind, ...] = ("cursor-ahead", "cursor-behind", "progress-lost")
_ABOUT_EVIDENCE: tuple[FindingKind, ...] = ("schema-failed", "evidence-missing", "verify-failed", "untrusted")
_MAY_RETURN = " If a stash or another branch has that work, it counts again when git brings it back."
_SERVED = "All of it still holds. It is served from .waypost/local, and the next call that records writes it back."


class Transaction:
    """What an operation works with while it has the task's lock. `Task.transact` makes one."""

    def __init__(self, state: TaskState, worker: str, unreported_repairs: list[Finding]) -> None:
        """`unreported_repairs` outlives the transaction, until a call answers with a position."""
        self.state, self.worker, self._unreported_repairs = state, worker, unreported_repairs
        self.commands = state.commands(worker)._replace(phase="")  # for commands that name no unit
        self.unwritable: DiskError | None = None  # why a call that only looks can record nothing
        self._findings = [] if state.is_as_last_checkpointed() else storage.findings(state)
        self._news: list[str] = []  # of the phases that this call has read again
        self._only_in_backup: Finding | None = None  # of the entries that only the backup has

    # On the way in

    def repair(self, *, looking: bool = False, force: bool = False) -> None:
        """Make the safe repairs. If git has taken lines away, those of tracked files wait, unless by `force`."""
        state = self.state
        # Work cannot be recorded in a phase that needs repair, so there only a call that looks can wait.
        state.journal.deferring = not force and (looking or state.intact) and self._git_took_lines()
        if state.journal.deferring:
            self._repair_only_progress()
        elif repairable := [finding for finding in self._findings if finding.repair]:
            from waypost.externalize.repair import repair

            repair(state, repairable)
            self.report_repairs(repairable)
            self._findings = storage.findings(state)

    def recheck(self) -> None:
        """Compare and repair again, as after a replan, which makes orphans of the lines of changed records."""
        self._findings = storage.findings(self.state)
        self.repair(force=True)

    def open_phases(self) -> None:
        """Open phases until one has work to do."""
        if len(self.state.phases) == 1:
            return
        self._findings = [finding for finding in self._findings if finding.kind != "phase-input"]
        if stale := self.state.newly_stale_phases:
            self.state.record("stale", phases=stale)
        while (phase := self.state.phase_to_open) and not self.has_blocking_finding:
            from waypost.importing.outdated import left_out
            from waypost.importing.phases import open_or_refresh

            before = self.state.left_out_ids(phase.name)
            if obstacle := open_or_refresh(self.state, phase):
                self._findings.append(obstacle._replace(command=self.commands("next")))
            else:
                self.recheck()
                if self.state.left_out_ids(phase.name) != before:
                    self._news += left_out(self.state, self.phase(phase.name))

    # For operations

    @property
    def has_blocking_finding(self) -> bool:
        """Whether a finding stands in the way of all work."""
        return any(finding.stops for finding in self._findings)

    @property
    def is_deferring(self) -> bool:
        """Whether tracked files must be left alone, because git has taken lines from them."""
        return self.state.journal.deferring

    def phase(self, name: str) -> PhaseLog:
        """The phase that the caller has named, or with no name the current one."""
        if log := self.state.log(name) if name else self.state.current:
            return log
        if name in (phase.name for phase in self.state.phases):
            message = f"Phase {name} has not opened: phase {self.state.current.name} comes first."
            self.refuse(Finding("skipped-ahead", message, self.commands("next")))
        raise InputError(f"There is no phase {name!r}. Choose from: {', '.join(log.name for log in self.state.logs)}.")

    def unit(self, log: PhaseLog, id: str, submitted: Outcome | None = None) -> Unit:
        """The unit that the caller has named. Refuses if there is none, or if it cannot be worked on."""
        self.require_workable(submitted, on_a_unit=True)
        return log.find(id) or self.refuse(agent.unknown_unit(self.state, log, id, self.worker), submitted, log)

    def require_workable(self, submitted: Outcome | None = None, *, on_a_unit: bool = False) -> None:
        if self.state.is_shelved:
            name = self.state.name
            raise InputError(
                f"Task {name} is shelved. If you were asked to take it up, run `waypost resume --task {name}`."
            )
        for finding in self._findings:
            # A phase that cannot open is mended by redoing the one before it, so that has to stay possible.
            if finding.stops and not (finding.kind == "phase-input" and on_a_unit):
                self.refuse(finding, submitted)

    def next_unit(self) -> Unit | None:
        return position.next_unit(self.state, self.worker)

    def hand_out(self, seconds: float) -> tuple[Unit | None, list[Finding]]:
        """Lease the next unit to the caller. Returns it, and what its new holder should be told."""
        log, directory = self.state.current, self.state.directory
        if dead := {one for one in log.lease_holders() if one != self.worker and worker_locks.is_dead(directory, one)}:
            log.set_leases([(unit, old._replace(until=0)) for unit, old in log.leases() if old.worker in dead])
        if not (unit := self.next_unit()):
            return None, []
        taken_over = agent.taken_over(self.state, unit, self.worker)
        self.lease([unit], seconds)
        return unit, taken_over

    def lease(self, units: Sequence[Unit], seconds: float, *, review: bool = False) -> None:
        log = self.state.current
        # An agent that asks for its own unit again does not thereby escape the review.
        review = review or any(old.review for old in map(log.lease_of, units) if old and old.worker == self.worker)
        lease = Lease.starting(self.worker, seconds, review=review, made_with=log.made_with)
        log.set_leases([(unit, lease) for unit in units])

    def report_repairs(self, findings: Iterable[Finding]) -> None:
        self._unreported_repairs += [finding._replace(repaired=True) for finding in findings]

    # On the way out

    def position(self, unit: Unit | None, findings: Iterable[Finding] = (), message: str = "") -> Position:
        """Where the task stands, with this as its next unit and with all that was found."""
        served = [self._only_in_backup] if self._only_in_backup else []
        if served and self.is_deferring:
            served = [served[0]._replace(repair=_SERVED)]
        found = (*served, *self._findings, *self._unreported_repairs, *storage.lost_steps(self.state), *findings)
        self._unreported_repairs.clear()
        news = " ".join(filter(None, [message, *self._news]))
        return position.describe(self.state, self.worker, unit, found, news)

    def answer(self, message: str = "", *, lease: float | None = None) -> Position:
        """The position after an operation. With `lease`, its unit is handed out for that many seconds."""
        self.open_phases()
        unit, findings = (self.next_unit(), []) if lease is None else self.hand_out(lease)
        if self.state.source.get("type") == "plan":
            findings += edits.plan_edits(self.state, unit).findings
        return self.position(unit, findings, message)

    def refuse(self, reason: Finding, submitted: Outcome | None = None, log: PhaseLog | None = None) -> NoReturn:
        """Journal a refusal and raise it. Whoever needs one has probably lost their memory, so it is a whole brief."""
        kept: dict[str, object] = {}
        if submitted:
            outputs.encode(submitted, "", None)  # what is too large for the output is too large for the journal
            kept = {"unit": submitted.id, "summary": submitted.summary, "output": submitted.output}
        if reason.evidence:
            kept["evidence"] = reason.evidence
        kept["message"] = reason.message
        if submitted and worker_locks.is_run_worker(self.worker):  # what a process printed, and is no result after all
            from waypost.masking import masked_value

            kept = {key: masked_value(value) for key, value in kept.items()}
        self.state.record("refusal", kind=reason.kind, phase=(log or self.state.current).name, **kept)
        unit = self.next_unit()
        others = position.outside_findings(self.state, self.worker, unit)
        if reason.kind in _ABOUT_EVIDENCE:  # the agent is at work on it, so of course files have changed
            others = [finding for finding in others if finding.kind != "unrecorded-work"]
        now = self.position(unit, others)
        now = now._replace(findings=(reason, *(finding for finding in now.findings if finding != reason)))
        raise Refused(brief(now, position.brief_context(self.state, now), refused=True))

    def _git_took_lines(self) -> bool:
        journal, kinds = self.state.journal, {finding.kind for finding in self._findings}
        if not (journal.is_behind or kinds & {"cursor-ahead", "progress-lost"}):
            return False
        damaged = not journal.intact or kinds & {"torn-line", "corrupt-line"}  # which git never leaves
        return not damaged and checkout.top(os.path.realpath(self.state.directory.path)) is not None

    def _repair_only_progress(self) -> None:
        """Repair progress.json, which git ignores. The other findings stand, and all are noted in the backup."""
        from waypost.externalize.repair import log_once, repair_progress

        lost = storage.lost_statements(self.state)
        repairs = [
            finding._replace(repair=finding.repair + _MAY_RETURN) if finding.kind == "cursor-ahead" else finding
            for finding in self._findings
            if finding.kind in _ABOUT_PROGRESS
        ]
        self._findings = [one for one in self._findings if one.kind not in _ABOUT_PROGRESS and one != lost]
        self._only_in_backup = lost._replace(repaired=True) if lost else None
        served = [lost._replace(repair=_SERVED)] if lost else []
        log_once(self.state, [*served, *(finding._replace(repair="") for finding in self._findings), *repairs])
        if repairs:
            repair_progress(self.state)
            self.report_repairs(repairs)
