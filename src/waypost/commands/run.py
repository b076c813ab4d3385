import os
import shlex
import sys
import time
from contextlib import suppress
from typing import Any

from waypost.api.inspector import Inspector
from waypost.api.worker import attempts_path
from waypost.commands.call import Caller, Reply, is_colour_terminal, position_data
from waypost.errors import InputError
from waypost.model import MAX_JOBS, Position
from waypost.rehydrate.position import finding_line
from waypost.rehydrate.sections import outcome_line
from waypost.runner import agents, coordinator
from waypost.runner.job import Executor, LocalExecutor
from waypost.runner.options import Agent, Options
from waypost.runner.run_state import RunState
from waypost.system import trust
from waypost.task import Task
from waypost.text import bullet, count, one_line

_PLAIN_EVERY_SECONDS = 30


def run(
    caller: Caller,
    *,
    command: list[str],
    agent: str | None,
    review: str | None,
    jobs: int,
    timeout: float | None,
    limit: int | None,
    until: float | None,
    max_wait: float,
    dask: str | None,
    isolate: bool,
) -> Reply:
    """Work through the task with a fresh agent process for each unit."""
    if jobs > MAX_JOBS:
        raise InputError(f"--jobs {jobs} is over the limit of {MAX_JOBS}. Give fewer.")
    worker, reviewer = Agent(tuple(command), agent or ""), None if review is None else _reviewer(review)
    options = Options(worker, reviewer, jobs, timeout, limit, until, max_wait, isolate)
    task, began = caller.task(), time.monotonic()
    _warn(Inspector(task))
    cluster = _cluster(dask) if dask else None
    progress, local = _ProgressView(), LocalExecutor()
    try:
        state = coordinator.run(task, local, cluster, options, progress.show)
    finally:
        progress.close()
    return _outcome(task, task.status(), state, time.monotonic() - began)


def _warn(inspector: Inspector) -> None:
    """Say now what the user would otherwise learn only in the morning."""
    task = inspector.details()
    if task.position.state == "complete":
        return
    checks, commands = inspector.verify_commands(), task.position.commands
    if inspector.has_plan_edits():
        _say(f"This run leaves out edits that have not been accepted. Take them in with `{commands('replan')}`.")
    if any(trust.time_limit(task.project, check) is None for check in checks):
        _say(f"This run will stop at a check that has not been approved. Allow it with `{commands('trust')}`.")


def _outcome(task: Task, position: Position, state: RunState, elapsed: float) -> Reply:
    if state.obstacle:  # only a call that writes tries to open a phase, so the status lacks it
        position = position._replace(findings=(state.obstacle, *position.findings))
    counts, complete = position.counts, position.state == "complete"
    fine = complete or (state.limited and not (state.cause or state.obstacle or state.blocked or counts.blocked))
    lines = [f"Finished {count(state.finished, 'unit')} in {elapsed:,.0f} s, with {_spent(state)}."]
    if complete:
        lines.append(f"Task {position.task} is complete.")
    else:
        why = "The limit was reached." if state.limited and not state.cause else one_line(state.cause, 800)
        left = f"{counts.open:,} open, {counts.blocked:,} blocked, {counts.review:,} in review"
        lines.append(f"Task {position.task} is not complete. Phase {position.phase} has {left}. {why}".rstrip())
    lines += [bullet(outcome_line(position.kind, *pair)) for pair in position.setbacks]
    lines += [bullet(finding_line(finding)) for finding in position.findings]
    if state.failures or state.cause:
        lines.append(f"Every attempt's output is in {attempts_path(task)}.")
    if counts.blocked:
        reopen = position.commands("reopen --blocked")
        lines.append(f"To try the blocked ones again, run `{reopen}`, then the same command.")
    elif position.awaited:
        show = position.commands("show", position.awaited.id)
        lines.append(f"Decide on what is in review with `{show}`, then run the same command.")
    elif state.obstacle:
        lines.append("Mend the input, or reopen the work that wrote it. Then run the same command.")
    elif not complete:
        lines.append("To carry on, run the same command.")
    figures = {name: getattr(state, name) for name in ("finished", "failures", "blocked", "tokens", "cost", "limited")}
    data = position_data(position) | {"run": figures, "message": state.cause}
    return Reply("\n".join(lines) + "\n", data, 0 if fine else 3)


def _reviewer(text: str) -> Agent:
    if text in agents.NAMES:
        return Agent(host=text)
    try:
        words = shlex.split(text.replace("\\", "\\\\") if os.name == "nt" else text)
    except ValueError as error:
        raise InputError(f"--review cannot be split into words: {error}. Check its quotes.") from None
    if not words:
        raise InputError("--review is empty. Give the reviewer's command, or a host's name.")
    return Agent(tuple(words))


def _cluster(address: str) -> Executor:
    from waypost.runner.cluster import DaskExecutor

    return DaskExecutor(address)


class _ProgressView:
    """Shows a run's progress on standard error: a bar on a terminal, and plain lines elsewhere."""

    def __init__(self) -> None:
        self._began = self._printed = time.monotonic()
        self._bar: Any = _bar() if is_colour_terminal(sys.stderr) else None

    def show(self, state: RunState) -> None:
        while state.messages:
            _say(one_line(state.messages.popleft(), 400))
        if not (position := state.position):
            return
        finished, total = position.counts.done + position.counts.skipped, position.counts.total
        figures = self._figures(state)
        if self._bar:
            self._bar.update(0, description=position.phase, completed=finished, total=total, figures=figures)
        elif time.monotonic() - self._printed > _PLAIN_EVERY_SECONDS:
            self._printed = time.monotonic()
            _say(f"{position.phase}: {finished:,} of {total:,}, {figures}")

    def close(self) -> None:
        if self._bar:
            self._bar.stop()

    def _figures(self, state: RunState) -> str:
        if not (state.finished and state.position):
            return _spent(state)
        rate = state.finished / (time.monotonic() - self._began)
        left = round(state.position.counts.open / rate)
        return f"{60 * rate:,.1f}/min, {left // 3600}:{left // 60 % 60:02}:{left % 60:02} left, {_spent(state)}"


def _spent(state: RunState) -> str:
    figures = [count(state.failures, "failed attempt")]
    if state.tokens:
        figures.append(count(state.tokens, "token"))
    if state.cost:
        figures.append(f"${state.cost:,.2f}")
    return ", ".join(figures)


def _say(line: str) -> None:
    with suppress(OSError):  # a night's work must not end because whoever was reading has gone
        print(line, file=sys.stderr)


def _bar() -> Any:
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

    name, figures = (TextColumn(text, markup=False) for text in ("{task.description}", "{task.fields[figures]}"))
    bar = Progress(name, BarColumn(20), MofNCompleteColumn(), figures, console=Console(stderr=True))
    bar.add_task("", total=None, figures="")
    bar.start()
    return bar
