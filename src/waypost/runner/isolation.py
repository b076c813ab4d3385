"""An attempt in a worktree: what the process left there becomes one commit, which is checked and then landed."""

import hashlib
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from waypost.api.isolated import IsolatedTask, Work
from waypost.errors import InputError
from waypost.model import Unit
from waypost.runner.landing import Landing
from waypost.runner.run_state import RunState
from waypost.system import tree, worktree, worktree_link
from waypost.system.repository import GitError, Repository
from waypost.system.worktree import Worktree
from waypost.task import Task
from waypost.text import one_line, some


class Failed(Exception):
    """The attempt's work cannot land, and that is its own fault."""


class Conflict(Exception):
    """The work was good, but does not fit what has landed since it began."""


class Overtaken(Exception):
    """Someone else has settled the unit, or the run is ending."""


def recover(task: Task) -> None:
    """Finish a killed run's landing, and remove its worktrees. Every run does this, isolated or not."""
    if worktree.were_used((isolated := IsolatedTask(task)).project):
        try:
            repository = Repository(isolated.project)
        except GitError:
            return
        try:
            Landing(repository, isolated).recover()
        except GitError as error:
            raise GitError(f"The last run's commit cannot land. {error} Then run the same command.") from None
        finally:
            worktree.remove_abandoned(repository)


class Isolation:
    """What the workers of an isolated phase share. Making it raises InputError unless commits can land."""

    def __init__(self, task: Task, state: RunState, shared: Sequence[str], *, reviewed: bool) -> None:
        self.task, self.state = IsolatedTask(task), state
        try:
            if self.task.needs_review and not reviewed:
                raise GitError("The task has review, and work would land before anyone saw it. Add --review.")
            self.repository = Repository(self.task.project)
            self.repository.require_able_to_commit()
            self.shared = [self._shareable(path) for path in shared]
            self.inputs = set(map(self.from_top, self.task.inputs()))
            self.own_files = self.inputs | set(map(self.from_top, self.task.written_before(state.phase)))
            self._warn()
        except GitError as error:
            raise InputError(f"Phase {state.phase} cannot be isolated. {error}") from None
        self._conflicts: Counter[str] = Counter()
        self.has_named_ignored = False
        self._name = os.urandom(4).hex()  # of this run alone, so that a process that outlives it disturbs no other

    @contextmanager
    def attempt(self, unit: Unit, rev: int, worker: str) -> Iterator["Attempt"]:
        """Give a unit a worktree. If the attempt ends with changes that have not landed, their diff is kept."""
        landing, work = Landing(self.repository, self.task), Work(unit.phase, unit.id, unit.key, rev, worker)
        landing.recover()  # a run beside this one may have been killed with this very unit
        if not self.task.awaits(work):
            raise Overtaken
        with Worktree(self.repository, f"{self._name}-{worker}", self.repository.head(), self.shared) as place:
            attempt = Attempt(self, place, landing, unit, work)
            try:
                yield attempt
            finally:
                attempt.keep_diff()

    def count_conflict(self, unit: Unit) -> int:
        self._conflicts[unit.key] += 1
        return self._conflicts[unit.key]

    def name_ignored(self, unit: Unit, paths: list[str]) -> None:
        """Say once that a unit has made nothing but these ignored paths, since they may have been its work."""
        # Caches and tools' own folders are left by any test run.
        paths = [path for path in paths if not re.search(r"(?:^|/)\.|cache", path)]
        if paths and not self.has_named_ignored:
            self.has_named_ignored = True
            self.state.messages.append(
                f"{unit.id} changed only what git ignores: {some(paths, 3)}. That is removed with its worktree."
                " To keep such files, stop ignoring them, or run without isolation."
            )

    def from_top(self, path: str) -> str:
        """A path of the project, as git names it."""
        return os.path.relpath(os.path.join(self.task.project, path), self.repository.top).replace(os.sep, "/")

    def _shareable(self, given: str) -> str:
        project, path = self.task.project, os.path.relpath(given, self.task.project)
        if not os.path.exists(given) or path.split(os.sep)[0] in (os.pardir, os.curdir, ".git", ".waypost"):
            raise GitError(f"--share {given} is no file or folder of the project. Check the path.")
        if tree.git(project, "ls-files", "--cached", "--others", "--exclude-standard", "--", path):
            raise GitError(f"--share {given} has files that git does not ignore. Commit them, or ignore them.")
        return path

    def _warn(self) -> None:
        dirty = [path for path in self.repository.uncommitted() if ".waypost" not in path.split("/")]
        if written := [path for path in dirty if path in self.own_files and path not in self.inputs]:
            self.state.messages.append(
                f"What earlier phases wrote is not committed: {some(written, 3)}. Units can read it, but checks run"
                " without it, and a unit that changes it is blocked. If that matters, commit it."
            )
        if unseen := [path for path in dirty if path not in self.own_files]:
            self.state.messages.append(
                f"Units start from the last commit, and will not see the uncommitted work in {some(unseen, 3)}."
                " One that changes such a file is blocked."
            )


class Attempt:
    """One attempt at a unit. After the process has ended come `check`, any review, and `land`."""

    def __init__(self, isolation: Isolation, place: Worktree, landing: Landing, unit: Unit, work: Work) -> None:
        self._isolation, self._place, self._landing, self._unit, self.work = isolation, place, landing, unit, work
        self._task, self._repository = isolation.task, isolation.repository
        self._mark = f"Waypost-Attempt: {os.urandom(6).hex()}"
        self._draft = self._commit = self._own_message = ""
        self._landed = False
        self.folder = place.folder
        self.variables = {"PWD": place.folder, worktree_link.VARIABLE: place.folder}
        worktree_link.save(
            place.top, worktree_link.Link(self._task.workspace, self._task.project, self.folder, unit.key)
        )
        # The task's own files need not be committed, and the agent is sent to read them.
        inside = [path for path in isolation.own_files if not path.startswith("../")]
        self._copies = {path: data for path in inside if (data := self._users(path)) != self._own(path)}
        place.copy(self._copies)

    def notice(self) -> str:
        """Tell the agent where it is."""
        earlier = self._task.last_diff(self._unit)
        return (
            "The current folder is your own git worktree, fresh from the last commit. Change files only there."
            " waypost commits them for you: do not push, stash or switch branches."
            f" A path that begins with .waypost/ is to be read from {self._task.project}."
        ) + (f" An earlier attempt's changes were undone, and are in {earlier}" if earlier else "")

    def has_result(self) -> bool:
        """Take the result of the agent's own `waypost done`, if it ran that."""
        if result := worktree_link.handed_in(self._place.top):
            self.take_result(self._unit, result["summary"], result["output"])
        return bool(result)

    def take_result(self, unit: Unit, summary: str, output: object) -> str:
        self.work = self.work._replace(summary=summary, output=output)
        return ""

    def check(self) -> None:
        """Commit the work where it began, and check its evidence there. Raises Failed."""
        try:
            self._make_draft()
        except GitError as error:
            raise Failed(f"What it left cannot be committed. {error}") from None
        declared = [path for path in self._unit.writes if not os.path.isabs(path) and ".." not in path.split("/")]
        if ignored := self._place.ignored(declared):
            raise Failed(f"It must write {some(ignored)}, but git ignores that, so it cannot land in a commit.")
        if not (self._isolation.has_named_ignored or self._repository.changed(self._place.base, self._draft)):
            self._isolation.name_ignored(self._unit, self._place.made_and_ignored())
        if cause := self._build_on(self._place.base):
            raise Failed(cause)

    def diff(self) -> str:
        return self._place.patch(self.work.base, self._commit).encode(errors="replace").decode()

    def land(self) -> None:
        """Put the commit on the branch, and record the unit. Raises Conflict, InTheWay or Overtaken."""
        with self._landing.turn():
            while self._task.awaits(self.work):
                if self.work.changed and (head := self._repository.head()) != self.work.base:
                    if cause := self._build_on(head):
                        raise Conflict(f"The work was good, but other commits have landed since it began. {cause}")
                    continue
                if not self.work.changed:
                    self._task.record(self.work._replace(base=""))
                elif not self._landing.land(self.work, self._commit, self._mark):
                    continue  # the user has just committed
                self._landed = True
                return
        raise Overtaken

    def keep_diff(self) -> None:
        with suppress(GitError, OSError):
            if not self._landed and (diff := self._place.patch(self._place.base, self._make_draft(), binary=True)):
                path = self._task.keep_diff(self._unit, diff)
                self._isolation.state.messages.append(f"The changes for {self._unit.id} did not land. See {path}")

    def _make_draft(self) -> str:
        if not self._draft:
            left_out = [path for path, data in self._copies.items() if self._own(path) == data]
            left_out += map(self._isolation.from_top, self._isolation.shared)
            if (plan := self._isolation.from_top(self._task.plan)) in self._isolation.own_files:
                left_out.append(plan)  # waypost ticks the user's copy
            self._own_message = self._place.own_message()
            self._draft = self._place.draft(path for path in left_out if not path.startswith("../"))
            self._copies = {path: data for path, data in self._copies.items() if path in left_out}
        return self._draft

    def _build_on(self, parent: str) -> str:
        """Make the commit on a parent, and check exactly its files. Returns what is wrong, if anything is."""
        if conflicts := self._place.apply(self._draft, parent):
            return f"They conflict with it in {some(conflicts)}. Do it again, on the files as they are now."
        refusal = self._commit_as(self._message())
        if refusal and self._own_message:  # a commit-msg hook may want a form that only the agent was told of
            refusal = self._commit_as(self._own_message)
        self._require_running()
        if refusal:
            self._repository.require_able_to_commit()
            return f"`git commit` failed, probably in one of the project's hooks:\n{refusal}"
        self._commit = self._place.head()
        self._place.reset(self._commit)  # a hook may have changed files without staging them
        # What an earlier phase wrote may be code, and the check must not pass on code that will not land.
        self._place.copy(self._copies.keys() & self._isolation.inputs)
        self.work = self.work._replace(base=parent, changed=self._changed(parent))
        cause = self._task.check(self._unit, self.work, self.folder)
        self._require_running()
        self._place.copy(self._copies)  # for the reviewer
        return cause

    def _changed(self, parent: str) -> tuple[str, ...]:
        """The commit's files, relative to the project."""
        top, paths = self._repository.top, self._repository.changed(parent, self._commit)
        return tuple(
            os.path.relpath(os.path.join(top, path), self._task.project).replace(os.sep, "/") for path in paths
        )

    def _commit_as(self, message: str) -> str:
        self._require_running()
        unit = one_line(f"{self._task.name}/{self._unit.phase}/{self._unit.id}", 1000)
        return self._place.commit(f"{message}\n\nWaypost-Unit: {unit}\n{self._mark}\n")

    def _message(self) -> str:
        unit = self._unit
        name = f"{self._task.name if unit.phase == 'main' else unit.phase} {unit.id}"
        name = unit.id if unit.id == unit.phase else name
        subject = one_line(name if unit.title in ("", unit.id) else f"{name}: {unit.title}", 100)
        return f"{subject}\n\n{self.work.summary}".strip()

    def _require_running(self) -> None:
        if self._isolation.state.error:  # the interruption has ended the check, which shows nothing
            raise Overtaken

    def _users(self, path: str) -> bytes | None:
        return _content(self._repository.top, path)

    def _own(self, path: str) -> bytes | None:
        return _content(self._place.top, path)


def _content(top: str, path: str) -> bytes | None:
    """A digest of a file, or None if it cannot be read."""
    with suppress(OSError), open(os.path.join(top, path), "rb") as file:
        return hashlib.file_digest(file, "sha256").digest()
    return None
