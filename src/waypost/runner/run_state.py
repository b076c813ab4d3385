"""What the workers of one run share: its figures, its limits, and the word to stop or wait."""

import threading
import time
from collections import deque
from itertools import count as counting
from itertools import takewhile

from waypost.api.runs import Run, RunRecorder, RunStatus, Usage
from waypost.model import Finding, Phase, Position
from waypost.rehydrate.position import finding_line
from waypost.runner.failures import TIMED_OUT
from waypost.runner.job import Result
from waypost.runner.options import BLOCKED_IN_A_ROW, Agent, Options, needing_trust, unapproved
from waypost.text import count, dollars, one_line

_LONGEST_PAUSE = 300.0


class RunState:
    """One run's figures and limits, which its threads share."""

    def __init__(self, options: Options, recorder: RunRecorder, wait_option: str = "--max-wait") -> None:
        self._wait_option = wait_option  # as the user would give it
        self._options, self._recorder, self._lock = options, recorder, threading.Lock()
        self._phase_began, self._finished_before, self._jobs = time.monotonic(), 0, 0
        self._outage = ""  # what is being waited out
        self._denied: set[str] = set()
        self._taken: set[str] = set()
        self._in_a_row = 0
        self._blocked_turns: set[int] = set()
        self._pause, self._waited, self._resume_at = 0.0, 0.0, 0.0
        self.stopping = threading.Event()
        self.cause = ""  # of a halt
        self.obstacle: Finding | None = None  # why the next phase cannot open
        self.phase = ""  # the one that the workers are in
        self.phase_ended = False
        self.limited = False
        self.over_budget = ""  # says which of the limits on cost and tokens was reached
        self.error: BaseException | None = None
        self.position: Position | None = None
        self.unclear: set[str] = set()  # the keys of units on which the reviewer gave no verdict
        self.messages: deque[str] = deque()
        self.processes = self.finished = self.failures = self.blocked = self.tokens = 0
        self.cost = 0.0

    def enter(self, project: str, phase: Phase, position: Position) -> Options | None:
        """Begin a phase. Returns the options for its workers, or None if the run is to end here."""
        self.phase, self.phase_ended = phase.name, False
        self.observe(position)
        if position.state == "complete" or self.stopping.is_set():
            return None
        if self._options.phases and phase.name not in self._options.phases:
            self.limited = True
            return None
        if untrusted := unapproved(project, needing_trust(phase)):
            self.halt(
                f"Phase {phase.name} runs `{one_line(untrusted[0])}`, which has not been approved to run in this"
                f" folder. Look at it, and allow it with `{position.commands('trust')}`."
            )
            return None
        options = self._options.for_phase(phase)
        self.begin(phase.name, options.jobs)
        return options

    def begin(self, phase: str, jobs: int) -> None:
        """Start a phase's figures."""
        self._phase_began, self._finished_before, self._jobs = time.monotonic(), self.finished, jobs
        self.phase, self._in_a_row = phase, 0
        self.record()

    @property
    def is_paused(self) -> bool:
        """Whether an outage is being waited out."""
        return time.time() < self._resume_at

    @property
    def why_halted(self) -> str:
        return self.cause or (self.obstacle.message if self.obstacle else "")

    @property
    def rate(self) -> float:
        """Units of this phase finished in a second."""
        return (self.finished - self._finished_before) / max(time.monotonic() - self._phase_began, 0.001)

    def record(self, status: RunStatus = "alive", cause: str = "") -> None:
        """Let other processes see where the run stands."""
        resumes = self._resume_at if status == "alive" and self._resume_at > time.time() else 0.0
        cause = one_line(cause or (self._outage if resumes else ""), 800)
        figures = (self._jobs, self.finished, self.failures, self.blocked, self.rate, resumes)
        self._recorder.update(Run(status, cause, self.phase, *figures))

    def observe(self, position: Position, untrusted: Finding | None = None) -> None:
        """Take note of where the task stands, and halt at a phase that cannot open or a check that may not run."""
        if untrusted:
            self.halt(f"{untrusted.message} Look at it, and allow it with `{untrusted.command}`.")
        self.position = position
        self.messages.extend(finding_line(finding) for finding in position.findings if finding.repaired)
        if obstacle := next((finding for finding in position.findings if finding.kind == "phase-input"), None):
            self.obstacle = obstacle._replace(command="")
            self.halt("")

    def halt(self, cause: str) -> None:
        """Start nothing more. What is running may finish."""
        self.cause = self.cause or cause
        self.stopping.set()

    def admit(self, keys: list[str]) -> int:
        """Say how many of these units the limits allow. Another attempt at one does not count again."""
        with self._lock:
            if self._options.limit is None:
                return len(keys)
            for allowed, key in enumerate(keys):
                if key not in self._taken and len(self._taken) >= self._options.limit:
                    self.limited = True
                    return allowed
                self._taken.add(key)
            return len(keys)

    def may_start(self) -> bool:
        """Wait out any outage, then say whether more work may start."""
        until = self._options.until or float("inf")
        while not self.stopping.is_set() and (left := min(self._resume_at, until) - time.time()) > 0:
            self.stopping.wait(left)
        self.over_budget = self.over_budget or self._budget_spent()
        over = bool(self.over_budget) or time.time() >= until
        self.limited |= over
        return not self.stopping.is_set() and not over

    def add_result(self, result: Result, agent: Agent) -> None:
        """Take in what a process used, and what it says of the provider."""
        unreported = result.failure == TIMED_OUT and bool(agent.reports) and not (result.tokens or result.cost)
        if result.tokens or result.cost or unreported:
            self._recorder.add(self.phase, Usage(result.tokens, result.cost, int(unreported)))
        if agent.host and not result.failure:
            self._require_figures(result, agent)
        with self._lock:
            self.processes += 1
            self.tokens, self.cost = self.tokens + result.tokens, self.cost + result.cost
            if tools := [] if result.failure else sorted(set(result.denied) - self._denied):
                self._denied.update(tools)
                self.messages.append(f"{agent.host} was denied {', '.join(tools)}, and answered all the same.")
            if not result.outage:
                self._pause = self._waited = 0
            elif result.resets > max(self._resume_at, time.time() + self._pause) + 1:  # else a pause is as long
                self._wait_for_reset(result)
            elif time.time() >= self._resume_at:  # workers that meet the same outage share one pause
                self._back_off(result.failure)

    def count_finished(self) -> None:
        with self._lock:
            self.finished += 1
            self._in_a_row = 0

    def count_failure(
        self, id: str, cause: str, *, blocked: bool, turn: int | None = None, expected: bool = False
    ) -> None:
        """Count a failed attempt. One that was `expected` says nothing of the set-up, and so leads to no halt."""
        self.messages.append(f"{id} {'is blocked' if blocked else 'failed, and will be tried again'}: {cause}")
        with self._lock:
            self.failures += 1
            self.blocked += blocked and expected
        if blocked and not expected:
            self.count_blocked(turn)

    def count_blocked(self, turn: int | None = None) -> None:
        """Count a blocked unit, and halt after several in a row.

        With `turn`, its place in the order of taking, that order counts and not the order of ending. A function
        fails much faster than it succeeds, so among many jobs a few scattered bad records would end in a row.
        """
        with self._lock:
            self.blocked += 1
            self._in_a_row += 1
            if turn is not None:
                self._blocked_turns.add(turn)
                sides = (takewhile(self._blocked_turns.__contains__, counting(turn + way, way)) for way in (-1, 1))
                self._in_a_row = 1 + sum(1 for side in sides for _ in side)
            if self._in_a_row >= BLOCKED_IN_A_ROW:
                self.halt(
                    f"{BLOCKED_IN_A_ROW} units in a row could not be finished, so the fault is unlikely to be theirs."
                )

    def _budget_spent(self) -> str:
        cost, tokens = self._options.max_cost, self._options.max_tokens
        if cost is None and tokens is None:
            return ""
        total = self._recorder.total()
        if cost is not None and total.cost >= cost:
            return f"This task's runs have cost {dollars(total.cost)}, and --max-cost is {dollars(cost)}."
        if tokens is not None and total.tokens >= tokens:
            return f"This task's runs have used {count(total.tokens, 'token')}, and --max-tokens is {tokens:,}."
        return ""

    def _require_figures(self, result: Result, agent: Agent) -> None:
        """Halt if a limit cannot be kept, as when a host has no price for its model."""
        for figure in self._options.limited_figures:
            if not getattr(result, figure):
                self.halt(f"{agent.host} answered but reported no {figure}, so --max-{figure} cannot be kept.")

    def _wait_for_reset(self, result: Result) -> None:
        more = result.resets - max(self._resume_at, time.time())
        when = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(result.resets))
        if self._waited + more > self._options.max_wait:
            most = f"{self._wait_option} of {self._options.max_wait:,.0f} s"
            self.halt(f"The provider's limit resets at {when}, which is past the {most}: {result.failure}")
            return
        self._waited, self._resume_at, self._outage = self._waited + more, result.resets, result.failure
        self.messages.append(f"Waiting until {when} for a limit to reset: {result.failure}")

    def _back_off(self, cause: str) -> None:
        if self._waited >= self._options.max_wait:
            self.halt(f"The provider was still unavailable after {self._waited:,.0f} s of waiting: {cause}")
            return
        self._pause = min(2 * self._pause or 1.0, _LONGEST_PAUSE, self._options.max_wait - self._waited)
        self._waited, self._resume_at = self._waited + self._pause, time.time() + self._pause
        self._outage = cause
        self.messages.append(f"Waiting {self._pause:g} s for a rate limit or outage to pass: {cause}")
