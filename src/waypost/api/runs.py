"""The runs of a task on this machine: what a run records of itself, and how others read that."""

import os
import shlex
import subprocess
import sys
import threading
import time
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple, Self, get_args

from waypost.core.transaction import Transaction
from waypost.externalize import inputs, run_files, worker_locks
from waypost.masking import masked
from waypost.task import Task

# A run is "waiting" if it ended at work that is blocked or in review, and "halted" if it ended for its `cause`.
RunStatus = Literal["alive", "complete", "limited", "waiting", "halted", "interrupted", "killed"]

_SAVE_EVERY_SECONDS = 1.0
_MOST_COMMAND = 2000  # characters


class Usage(NamedTuple):
    """What agents and reviewers have reported that they used."""

    tokens: int = 0
    cost: float = 0.0  # in US dollars
    unreported: int = 0  # hosts' processes that were ended before they gave their figures

    @classmethod
    def sum(cls, parts: Iterable["Usage"]) -> "Usage":
        tokens, cost, unreported = (sum(column) for column in zip(cls(), *parts, strict=True))
        return cls(tokens, round(cost, 8), unreported)  # or ten dimes would be less than a dollar


class Run(NamedTuple):
    """One run, as it last recorded itself. Times are seconds since the epoch."""

    status: RunStatus = "alive"
    cause: str = ""  # why it halted, which limit it reached, or what a live run is waiting out
    phase: str = ""
    jobs: int = 0
    finished: int = 0
    failures: int = 0
    blocked: int = 0
    rate: float = 0.0  # units of `phase` finished in a second; 0 until there is one
    resumes: float = 0.0  # when its wait for the provider ends; 0 if it is not waiting
    pid: int = 0
    started: float = 0.0
    updated: float = 0.0  # for a run that has ended, when it did
    command: str = ""  # that started it; empty if that cannot be offered to the user again


class UnitInHand(NamedTuple):
    phase: str
    id: str
    worker: str
    in_review: bool = False


class Runs(NamedTuple):
    """What is known of a task's runs."""

    alive: list[Run]  # oldest first
    last: Run | None  # the latest to have ended
    in_hand: list[UnitInHand]  # by the workers of live runs
    usage: dict[str, Usage]  # by phase, over all runs

    @property
    def total(self) -> Usage:
        return Usage.sum(self.usage.values())


def read_runs(task: Task) -> Runs:
    """Read a task's runs, from any process."""

    def read(tx: Transaction) -> Runs:
        directory, inode = tx.state.directory, inputs.inode(tx.state.directory)
        files, alive, ended = run_files.load_all(directory), [], []
        for number, saved in files.items():
            if not (run := _run(saved, inode)):
                continue
            if run.status != "alive":
                ended.append(run)
            elif run_files.is_alive(directory, number):
                alive.append(run)
            else:  # read again, since it may have ended a moment ago
                run = _run(run_files.load_all(directory).get(number, {}), inode) or run
                ended.append(run._replace(status="killed", cause="", resumes=0.0) if run.status == "alive" else run)
        last = max(ended, key=lambda run: run.updated, default=None)
        in_hand = _in_hand(tx) if alive else []
        return Runs(sorted(alive, key=lambda run: run.started), last, in_hand, _usage(files.values()))

    return task.transact(read, "read")


class RunRecorder:
    """Records one run, which counts as alive until its `with` statement ends. Any thread may call it."""

    def __init__(self, task: Task, *, by_command: bool = True) -> None:
        self._directory = task.transact(lambda tx: tx.state.directory, "read")
        self._file, self._lock = run_files.RunFile(self._directory), threading.Lock()
        self._usage, self._inode = _usage([self._file.load()]), inputs.inode(self._directory)
        self._run = Run(pid=os.getpid(), started=time.time(), command=_command() if by_command else "")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._file.close()

    def total(self) -> Usage:
        """What every run of the task has used, those that are alive too."""
        others = (saved for number, saved in run_files.load_all(self._directory).items() if number != self._file.number)
        return Usage.sum([*self._usage.values(), *_usage(others).values()])

    def add(self, phase: str, usage: Usage) -> None:
        """Add to the totals, durably, so that a kill does not give a budget back."""
        with self._lock:
            self._usage = self._usage | {phase: Usage.sum([self._usage.get(phase, Usage()), usage])}
            self._save()

    def update(self, run: Run) -> None:
        """Record where the run stands. New figures alone are saved at most once a second."""
        with self._lock:
            old = self._run
            self._run = run._replace(pid=old.pid, started=old.started, updated=old.updated, command=old.command)
            changed = (old.status, old.cause, old.phase) != (run.status, run.cause, run.phase)
            if changed or abs(time.time() - old.updated) >= _SAVE_EVERY_SECONDS:
                self._save()

    def _save(self) -> None:
        self._run = self._run._replace(updated=time.time())
        usage = {phase: list(used) for phase, used in self._usage.items()}
        self._file.save({"run": self._run._asdict(), "usage": usage, "inode": self._inode}, durable=bool(usage))


def _command() -> str:
    """This process's command line, unless it is long or holds a secret."""
    words = ["waypost", *sys.argv[1:]]
    line = subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)
    return line if "run" in words and len(line) <= _MOST_COMMAND and masked(line) == line else ""


def _in_hand(tx: Transaction) -> list[UnitInHand]:
    directory, log = tx.state.directory, tx.state.current
    if not log.readable:
        return []
    found = [
        UnitInHand(log.name, unit.id, lease.worker)
        for unit, lease in sorted(log.leases(), key=lambda pair: pair[0].index)
        if worker_locks.is_run_worker(lease.worker)
        and log.status_of(unit) == "open"
        and not worker_locks.is_dead(directory, lease.worker)
    ]
    workers = {key: worker for worker, keys in worker_locks.reviewing(directory).items() for key in keys}
    reviewed = (unit for unit in log.with_status("review") if unit.key in workers) if workers else ()
    return found + [UnitInHand(log.name, unit.id, workers[unit.key], in_review=True) for unit in reviewed]


def _run(saved: dict[str, Any], inode: int) -> Run | None:
    """Each value is checked, because local/ may have come with a clone."""
    if not isinstance(given := saved.get("run"), dict) or given.get("status") not in get_args(RunStatus):
        return None
    if saved.get("inode") != inode:  # the report must not offer a stranger's command
        given = given | {"command": ""}
    return Run(**{key: given[key] for key, usual in Run._field_defaults.items() if type(given.get(key)) is type(usual)})


def _usage(files: Iterable[dict[str, Any]]) -> dict[str, Usage]:
    totals: dict[str, Usage] = {}
    for saved in files:
        for phase, figures in given.items() if isinstance(given := saved.get("usage"), dict) else ():
            match figures:
                case [int(tokens), int(cost) | float(cost), int(unreported)] if tokens >= 0 and cost >= 0:
                    totals[phase] = Usage.sum([totals.get(phase, Usage()), Usage(tokens, cost, unreported)])
    return totals
