"""The thread behind `map` and `amap`: it takes units for a function, and records what became of them."""

import threading
import time
import traceback
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import closing, suppress
from itertools import count
from queue import Empty, SimpleQueue
from typing import NamedTuple

from waypost import masking
from waypost.api.runs import RunRecorder, RunStatus
from waypost.api.worker import LEASE_SECONDS, WorkerStore, attempts_path
from waypost.errors import InputError, RateLimited
from waypost.model import MAX_JOBS, Position, Unit
from waypost.runner.job import Result
from waypost.runner.options import MAX_WAIT_SECONDS, Agent, Options
from waypost.runner.progress_view import ProgressView
from waypost.runner.run_state import RunState
from waypost.system import jsonl
from waypost.task import Task
from waypost.text import count as counted
from waypost.text import ends

_TICK_SECONDS = 0.1
_MASKED_BYTES = 20_000  # more than is kept, because half a secret may not be recognized
_FUNCTION = Agent()


class Call(NamedTuple):
    """One call of the function that has ended."""

    unit: Unit
    output: object = None
    error: BaseException | None = None


class Mapper:
    """Does all of one map's work on the disk, in a thread of its own, where Ctrl-C cannot land.

    A call's place goes to the next unit only once its result is synced, so a kill repeats at most `jobs` calls.
    """

    def __init__(self, task: Task, jobs: int, max_wait: float | None, launch: Callable[[list[Unit]], object]) -> None:
        """`launch` starts a call for each unit and does not wait. Each call ends in `returned` or `raised`."""
        if not isinstance(jobs, int) or not 1 <= jobs <= MAX_JOBS:
            raise InputError(f"jobs is {jobs!r}. Pass a whole number from 1 to {MAX_JOBS}.")
        require_seconds(max_wait, "max_wait")
        self._task, self._launch = task, launch
        self._options = Options(_FUNCTION, jobs=jobs, max_wait=max_wait or MAX_WAIT_SECONDS)
        self._ended: SimpleQueue[Call | None] = SimpleQueue()  # None only wakes the thread
        self._running: set[str] = set()  # keys
        self._turns: dict[str, int] = {}  # when each unit that is running, or is to be tried again, was first taken
        self._turn = count()
        self._blocked_before: set[str] = set()  # keys
        self._interrupted = self._abandoned = self._logged = False
        self._error: BaseException | None = None
        self.position: Future[Position] = Future()  # the final one
        self.position.set_running_or_notify_cancel()

    def start(self) -> None:
        threading.Thread(target=self._run, name="waypost-mapper", daemon=True).start()

    def returned(self, unit: Unit, output: object) -> None:
        try:
            copy = jsonl.plain(output)  # since the function may reuse its object
        except InputError as error:
            self.raised(unit, error.with_traceback(None))
            return
        if hasattr(output, "model_copy"):  # a Pydantic model stays one, which shows that it has been validated
            with suppress(Exception):  # a private attribute may refuse to be copied, in any way
                copy = output.model_copy(deep=True)
        self._ended.put(Call(unit, copy))

    def raised(self, unit: Unit, error: Exception) -> None:
        self._ended.put(Call(unit, error=error))

    def interrupt(self, unit: Unit | None = None, error: BaseException | None = None) -> None:
        """Start nothing more. The call for `unit` counts neither way, and the map ends with `error`."""
        self._interrupted, self._error = True, self._error or error
        self._ended.put(Call(unit, error=KeyboardInterrupt()) if unit else None)

    def abandon(self) -> None:
        """Record the calls that have ended, and wait for no other."""
        self._interrupted = self._abandoned = True
        self._ended.put(None)

    def _run(self) -> None:
        try:
            with (
                RunRecorder(self._task, by_command=False) as recorder,
                WorkerStore(self._task, "", reviewed=False) as store,
                closing(ProgressView()) as view,
            ):
                self._store, self._state = store, RunState(self._options, recorder, "max_wait")
                try:
                    self._work(view)
                except Exception as error:
                    self._state.record("halted", masking.cleaned(str(error), store.project))
                    raise
                position = self._end(view)
            if self._error:
                raise self._error
        except BaseException as error:
            self.position.set_exception(error)
        else:
            self.position.set_result(position)

    def _work(self, view: ProgressView) -> None:
        state, shown, renewed = self._state, 0.0, time.monotonic()
        while True:
            more_to_come = not (self._interrupted or state.stopping.is_set()) and self._fill()
            if not (self._running or more_to_come):
                return
            is_last = self._abandoned
            self._record(self._collect(wait=not is_last))
            if is_last:
                return
            if (now := time.monotonic()) - shown > _TICK_SECONDS:
                shown = now
                view.show(state)
            if now - renewed > LEASE_SECONDS / 4:
                renewed = now
                self._store.renew_leases()

    def _fill(self) -> bool:
        """Start calls in the free places. Returns whether there may be more to start later."""
        state, free = self._state, self._options.jobs - len(self._running)
        if state.is_paused or not free:
            return True
        taken = self._store.take_more(free, self._running, again=len(self._turns) > len(self._running))
        if taken.position.phase != state.phase:
            state.begin(taken.position.phase, self._options.jobs)
        state.observe(taken.position, taken.untrusted)
        for unit in taken.units:
            self._running.add(unit.key)
            if unit.key in taken.blocked_before:
                self._blocked_before.add(unit.key)
            if unit.key not in self._turns:
                self._turns[unit.key] = next(self._turn)
        if taken.units:
            self._launch(taken.units)
        return taken.others_busy

    def _collect(self, *, wait: bool) -> list[Call]:
        calls = []
        with suppress(Empty):
            calls.append(self._ended.get(wait, _TICK_SECONDS))
            while True:
                calls.append(self._ended.get_nowait())
        return [call for call in calls if call]

    def _record(self, calls: list[Call]) -> None:
        self._running.difference_update(call.unit.key for call in calls)
        results = [(call.unit, call.output) for call in calls if call.error is None]
        for (unit, _), refusal in zip(results, self._store.submit_together(results), strict=True):
            self._state.add_result(Result(""), _FUNCTION)
            if refusal:
                self._failed(unit, refusal)
                continue
            self._turns.pop(unit.key, None)
            if refusal is not None:
                self._state.count_finished()
        for unit, _, error in calls:
            if isinstance(error, Exception):
                self._raised(unit, error)

    def _raised(self, unit: Unit, error: Exception) -> None:
        cause = ends("".join(traceback.format_exception_only(error)).strip(), _MASKED_BYTES)
        if isinstance(error, RateLimited):
            resets = time.time() + error.retry_after if error.retry_after else 0
            cause = masking.cleaned(str(error), self._store.project)
            self._state.add_result(Result("", cause, outage=True, resets=resets), _FUNCTION)
            return
        trace, self._logged = "".join(traceback.format_exception(error)), True
        self._store.log_attempt(
            phase=unit.phase, units=[unit.id], role="function", code=1, stdout="", stderr=_whole(trace)
        )
        self._state.add_result(Result("", cause), _FUNCTION)
        self._failed(unit, _whole(cause))

    def _failed(self, unit: Unit, cause: str) -> None:
        cause = masking.cleaned(cause, self._store.project)
        blocked = self._store.fail(unit, cause)
        turn, expected = self._turns.get(unit.key), unit.key in self._blocked_before
        self._state.count_failure(unit.id, cause, blocked=blocked, turn=turn, expected=expected)
        if blocked:
            self._turns.pop(unit.key, None)

    def _end(self, view: ProgressView) -> Position:
        """Record how the map ended. If work is left, say why, since a script may not look at the position."""
        state = self._state
        self._store.end_leases()
        state.position = position = self._task.status()
        cause = state.why_halted
        status: RunStatus = "interrupted" if self._interrupted else "halted" if cause else "waiting"
        if position.state == "complete":
            status, cause = "complete", ""
        elif not self._interrupted:
            position = position._replace(news=self._what_is_left(position, cause))
            state.messages.append(position.news)
            if self._logged:
                state.messages.append(f"The tracebacks are in {attempts_path(self._task)}.")
        view.show(state)
        state.record(status, cause)
        return position

    def _what_is_left(self, position: Position, cause: str) -> str:
        counts = position.counts
        left = f"{counts.open:,} open, {counts.blocked:,} blocked, {counts.review:,} in review"
        said = [f"Task {position.task} is not complete: {left}.", cause]
        if counts.blocked:
            command = position.commands("reopen --blocked")
            said.append(f"To try the blocked ones again, call `task.reopen_blocked()` or run `{command}`.")
        if not cause and counts.open and position.kind == "record":
            said.append(f"Named workers have {counted(counts.open, 'record')}; `reopen` takes one back.")
        return " ".join(filter(None, said))


def require_seconds(seconds: float | None, name: str) -> None:
    if seconds is not None and not (isinstance(seconds, int | float) and seconds > 0):
        raise InputError(f"{name} is {seconds!r}. Pass a number of seconds above 0.")


def _whole(text: str) -> str:
    """Replace lone surrogates, which cannot be stored."""
    return text.encode(errors="replace").decode()
