"""Puts a task's runs into words, for `status` and the report."""

import time

from waypost.api.runs import Run, Usage, read_runs
from waypost.model import Position
from waypost.report.clock import duration
from waypost.task import Task
from waypost.text import count, one_line, some, spent

_ENDINGS = {
    "complete": "finished the task {} ago",
    "limited": "stopped at its limit {} ago",
    "waiting": "ended {} ago, with nothing more that it could do",
    "halted": "halted {} ago",
    "interrupted": "was interrupted {} ago",
    "killed": "was killed, and was last seen {} ago",
}


class RunView:
    """A task's runs, as they are now."""

    def __init__(self, task: Task, position: Position) -> None:
        self.runs, self._position = read_runs(task), position
        # Units in a second. A run may still have the figure of the phase before.
        self._rate = sum(run.rate for run in self.runs.alive if run.phase == position.phase)

    @property
    def seconds_left(self) -> float | None:
        """For the current phase, at the rate so far. None if there is no rate yet, or while a run waits."""
        if not self._rate or any(run.resumes > time.time() for run in self.runs.alive):
            return None
        return self._position.counts.open / self._rate

    def lines(self) -> list[str]:
        """Say whether a run is alive, with its units and its rate, or else how the last one ended."""
        runs, position = self.runs, self._position
        if not runs.alive:
            return [f"No run is alive. {_ending(runs.last)}"] if runs.last and position.state != "complete" else []
        said = list(map(_alive, runs.alive))
        if runs.in_hand:
            ids = [f"{one.id} (in review)" if one.in_review else one.id for one in runs.in_hand]
            said.append(f"In hand: {some(ids, 12)}.")
        if rate := self._rate:
            number, period = (60 * rate, "a minute") if 60 * rate >= 1 else (3600 * rate, "an hour")
            where = "" if position.phase == "main" else " in this phase"
            left = f", so about {duration(seconds)} left{where}" if (seconds := self.seconds_left) else ""
            said.append(f"Rate: {number:,.1f} {position.kind}s {period}{left}.")
        return said

    def cost_lines(self) -> list[str]:
        total = self.runs.total
        if not figures(total) and not total.unreported:
            return []
        return [f"Cost over all runs: {', '.join(figures(total)) or 'none reported'}. {unreported(total)}".rstrip()]

    def spent_on(self, phase: str) -> str:
        return ", ".join(figures(self.runs.usage.get(phase, Usage())))

    def data(self) -> dict[str, object]:
        runs = self.runs
        return {
            "alive": list(map(_data, runs.alive)),
            "last": _data(runs.last) if runs.last else None,
            "in_hand": [one._asdict() for one in runs.in_hand],
            "rate": self._rate or None,
            "seconds_left": self.seconds_left,
            "total": runs.total._asdict(),
            "phases": {phase: usage._asdict() for phase, usage in runs.usage.items()},
        }


def figures(usage: Usage) -> list[str]:
    return spent(usage.tokens, usage.cost)


def unreported(usage: Usage) -> str:
    if not usage.unreported:
        return ""
    return f"That leaves out {count(usage.unreported, 'attempt')} that ended with no figures."


def _data(run: Run) -> dict[str, object]:
    return {key: getattr(run, key) for key in ("status", "cause", "phase", "jobs", "pid", "started", "updated")}


def _alive(run: Run) -> str:
    said = f"A run has been alive for {_since(run.started)}: process {run.pid}, {count(run.jobs, 'job')}."
    if (wait := run.resumes - time.time()) > 0:
        said += f" It waits another {duration(wait)}."
    return f"{said} {one_line(run.cause, 800)}".rstrip()


def _ending(run: Run) -> str:
    return f"The last one {_ENDINGS[run.status].format(_since(run.updated))}. {one_line(run.cause, 800)}".rstrip()


def _since(moment: float) -> str:
    return duration(max(time.time() - moment, 1))
