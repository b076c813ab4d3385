"""IsolatedTask: what `run --isolate` needs of a task. A unit stays open until its commit has landed."""

import glob
import os
import re
from itertools import count, takewhile
from typing import Any, NamedTuple

from waypost.core import checkpoint
from waypost.core.transaction import Transaction
from waypost.errors import InputError
from waypost.externalize import outputs
from waypost.externalize.phase_log import PhaseLog
from waypost.model import Outcome, Unit
from waypost.recognize.evidence import Evidence
from waypost.system import disk, jsonl
from waypost.task import Task

_ROOM_FOR_FILES = 1 << 16  # in an output line, for the paths that are added once the commit has landed


class Work(NamedTuple):
    """One attempt's result, in values that JSON can hold."""

    phase: str
    id: str
    key: str
    rev: int  # the unit's, when it was handed out
    worker: str
    summary: str = ""
    output: Any = None
    base: str = ""  # the parent of its commit
    changed: tuple[str, ...] = ()

    @property
    def outcome(self) -> Outcome:
        fields = {name: getattr(self, name) for name in ("summary", "output", "worker", "base")}
        return Outcome(self.id, status="done", changed=tuple(self.changed), **fields)


class IsolatedTask:
    """One thread's access to a task whose units work in worktrees."""

    def __init__(self, task: Task) -> None:
        self._task, self.name = task, task.name
        self._directory, self.needs_review, source = task.transact(
            lambda tx: (tx.state.directory, tx.state.needs_review, tx.state.source), "read"
        )
        self.workspace, self.project = self._directory.workspace.path, self._directory.workspace.project
        self.folder = self._directory.path
        self.plan = source.get("path", "") if source.get("type") == "plan" else ""

    def inputs(self) -> list[str]:
        """The files that the task was made from, and those that its phases read their records from."""
        source, phases = self._task.transact(lambda tx: (tx.state.source, tx.state.phases), "read")
        return self._files([source.get("path", ""), *source.get("files", ()), *(one.each for one in phases)])

    def written_before(self, phase: str) -> list[str]:
        """The files that the phases before this one had to write."""
        phases = self._task.transact(lambda tx: tx.state.phases, "read")
        patterns = (pattern for one in takewhile(lambda one: one.name != phase, phases) for pattern in one.writes)
        return self._files([path for one in patterns for path in glob.glob(one, root_dir=self.project, recursive=True)])

    def check(self, unit: Unit, work: Work, folder: str) -> str:
        """Check a unit's evidence in a worktree. Returns what is wrong, if anything is."""
        try:
            outputs.encode(work.outcome._replace(changed=(), reason=" " * _ROOM_FOR_FILES), unit.digest, None)
        except InputError as error:
            return str(error)
        evidence = self._task.transact(lambda tx: Evidence.of(tx.state, unit, work.output, work.worker), "read")
        finding = evidence._replace(worktree=folder).check()
        return "\n".join(filter(None, [finding.message, finding.evidence])) if finding else ""

    def awaits(self, work: Work) -> bool:
        """Whether the unit is still as it was handed out: nobody has finished, skipped or changed it."""
        return self._task.transact(lambda tx: bool(_awaiting(tx, work)))

    def record(self, work: Work) -> None:
        """Record the unit as done, unless something else has become of it. It is safe to repeat."""

        def record(tx: Transaction) -> None:
            if found := _awaiting(tx, work):
                checkpoint.landed(tx, *found, work.outcome)

        self._task.transact(record, worker=work.worker)

    def keep_diff(self, unit: Unit, diff: str) -> str:
        """Save the changes of an attempt that did not land. Returns the path, as a reader of the project types it."""
        path = next(path for number in count(1) if not os.path.exists(path := self._diff_path(unit, number)))
        os.makedirs(os.path.dirname(path), exist_ok=True)
        disk.write(path, [diff.encode(errors="surrogateescape")])
        return self._directory.shown(path)

    def last_diff(self, unit: Unit) -> str:
        """The full path of the diff that was kept last, if any was."""
        return ["", *takewhile(os.path.exists, (self._diff_path(unit, number) for number in count(1)))][-1]

    def _files(self, paths: list[str]) -> list[str]:
        return [path for path in paths if os.path.isfile(os.path.join(self.project, path))]

    def _diff_path(self, unit: Unit, number: int) -> str:
        name = unit.id
        if not re.fullmatch(r"[a-z0-9_][a-z0-9_.-]{0,59}", name):
            name = re.sub(r"[^\w-]+", "_", name)[-40:] + "-" + jsonl.digest(name.encode(errors="replace"))[:6]
        return self._directory.local(f"diffs/{unit.phase}/{name}-{number}.diff")


def _awaiting(tx: Transaction, work: Work) -> tuple[PhaseLog, Unit] | None:
    tx.require_workable(on_a_unit=True)
    log = tx.state.log(work.phase)
    unit = log.find(work.id) if log else None
    return (log, unit) if log and unit and unit.key == work.key and log.outcome_of(unit).rev == work.rev else None
