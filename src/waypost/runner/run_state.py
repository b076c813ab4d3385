"""What the workers of one run share: its figures, its limits, and the word to stop or wait."""

import threading
import time
from collections import deque

from waypost.model import Finding, Phase, Position
from waypost.rehydrate.position import finding_line
from waypost.runner.job import Result
from waypost.runner.options import BLOCKED_IN_A_ROW, Options, needing_trust
from waypost.system import trust
from waypost.text import one_line

_LONGEST_PAUSE = 300.0


class RunState:
    """One run's figures and limits, which its threads share."""

    def __init__(self, options: Options) -> None:
        self._options, self._lock = options, threading.Lock()
        self._taken: set[str] = set()
        self._in_a_row = 0
        self._pause, self._waited, self._resume_at = 0.0, 0.0, 0.0
        self.stopping = threading.Event()
        self.cause = ""  # of a halt
        self.obstacle: Finding | None = None  # why the next phase cannot open
        self.phase = ""  # the one that the workers are in
        self.phase_ended = False
        self.limited = False
        self.error: BaseException | None = None
        self.position: Position | None = None
        self.unclear: set[str] = set()  # the keys of units on which the reviewer gave no verdict
        self.messages: deque[str] = deque()
        self.finished = self.failures = self.blocked = self.tokens = 0
        self.cost = 0.0

    def enter(self, project: str, phase: Phase, position: Position) -> Options | None:
        """Begin a phase. Returns the options for its workers, or None if the run is to end here."""
        self.phase, self.phase_ended = phase.name, False
        self.observe(position)
        if position.state == "complete" or self.stopping.is_set():
            return None
        if untrusted := [one for one in needing_trust(phase) if trust.time_limit(project, one) is None]:
            self.halt(
                f"Phase {phase.name} runs `{one_line(untrusted[0])}`, which has not been approved to run in this"
                f" folder. Look at it, and allow it with `{position.commands('trust')}`."
            )
            return None
        return self._options.for_phase(phase)

    def observe(self, position: Position) -> None:
        """Take note of where the task stands, and halt at a phase that cannot open."""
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
        self.limited |= time.time() >= until
        return not self.stopping.is_set() and time.time() < until

    def add_result(self, result: Result) -> None:
        with self._lock:
            self.tokens, self.cost = self.tokens + result.tokens, self.cost + result.cost
            if not result.outage:
                self._pause = self._waited = 0
            elif time.time() >= self._resume_at:  # workers that meet the same outage share one pause
                self._back_off(result.failure)

    def count_finished(self) -> None:
        with self._lock:
            self.finished += 1
            self._in_a_row = 0

    def count_failure(self) -> None:
        with self._lock:
            self.failures += 1

    def count_blocked(self) -> None:
        with self._lock:
            self.blocked += 1
            self._in_a_row += 1
            if self._in_a_row >= BLOCKED_IN_A_ROW:
                self.halt(
                    f"{BLOCKED_IN_A_ROW} units in a row could not be finished, so the fault is unlikely to be theirs."
                )

    def _back_off(self, cause: str) -> None:
        if self._waited >= self._options.max_wait:
            self.halt(f"The provider was still unavailable after {self._waited:,.0f} s of waiting: {cause}")
            return
        self._pause = min(2 * self._pause or 1.0, _LONGEST_PAUSE, self._options.max_wait - self._waited)
        self._waited, self._resume_at = self._waited + self._pause, time.time() + self._pause
        self.messages.append(f"Waiting {self._pause:g} s for a rate limit or outage to pass: {cause}")
