"""What units change when they are not isolated, and all work in the user's own tree."""

import json
import os
import re
import shutil
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from fnmatch import fnmatch
from typing import NamedTuple

from waypost.model import Unit
from waypost.runner.run_state import RunState
from waypost.system import disk, tree
from waypost.system.repository import PATCH, GitError, Repository, git, listed
from waypost.text import some

_LOOK_EVERY_SECONDS = 5
_NOT_OURS = (".", ":(glob,exclude)**/.waypost/**")


class Changes(NamedTuple):
    """What a reviewer is shown of the files."""

    files: tuple[str, ...] = ()
    diff: str = ""


class CollisionWarning:
    """Warns, once, if tracked files change while several jobs share the tree, or while one job's units are blocked."""

    def __init__(self, project: str, plan: str, state: RunState, jobs: int) -> None:
        self._project, self._plan, self._state, self._is_alone = project, plan, state, jobs == 1
        self._before: tree.Snapshot | None = tree.snapshot(project)
        self._looked = time.monotonic()

    def look(self, *, now: bool = False) -> None:
        if not self._before or not (now or time.monotonic() - self._looked > _LOOK_EVERY_SECONDS):
            return
        if self._is_alone and not self._state.blocked:
            return
        changed = set(tree.changed(self._before, tree.snapshot(self._project))) - {self._plan}
        tracked = listed(tree.git(self._project, "ls-files", "-z") or "") if changed else []
        self._looked = time.monotonic()
        if files := sorted(changed.intersection(tracked)):
            self._before = None
            when = "and work was blocked" if self._is_alone else "while several jobs shared one tree"
            self._state.messages.append(
                f"Tracked files changed {when}: {some(files, 3)}. One unit's edit can"
                " fail another's check, and stays if it is rejected. Add --isolate to give each its own worktree."
            )


class _Seen(NamedTuple):
    before: str  # git's name for the files when its first attempt began
    files: set[str]
    beside: dict[str, Unit]  # the units that were at work at the same time


class SharedTree:
    """Finds each unit's own changes, for its reviewer. Nothing is written to the user's repository."""

    def __init__(self, project: str, plan: str) -> None:
        self._project, self._plan, self._lock = project, plan, threading.Lock()
        self._running: dict[str, Unit] = {}
        self._seen: dict[str, _Seen] = {}
        self._scratch = tempfile.TemporaryDirectory(prefix="waypost-", ignore_cleanup_errors=True)
        index, objects = (os.path.join(self._scratch.name, name) for name in ("index", "objects"))
        self._variables = {"GIT_INDEX_FILE": index, "GIT_OBJECT_DIRECTORY": objects}
        os.makedirs(os.path.join(objects, "info"))
        with suppress(GitError, FileNotFoundError):
            repository = Repository(project)
            known = os.fsencode(os.path.join(repository.common, "objects"))
            disk.write(os.path.join(objects, "info", "alternates"), [known], durable=False)
            shutil.copy2(os.path.join(repository.own, "index"), index)

    def close(self) -> None:
        self._scratch.cleanup()

    @contextmanager
    def watching(self, units: Sequence[Unit]) -> Iterator[None]:
        """Note what changes while a process works on these units."""
        with self._lock:
            before = self._snapshot()
            self._running |= {unit.key: unit for unit in units}
            for key in self._running:
                self._seen.setdefault(key, _Seen(before, set(), {})).beside.update(self._running)
        yield
        with self._lock:
            files = listed(self._compare(before, self._snapshot(), "--name-only", "-z", "--", *_NOT_OURS))
            for unit in units:
                del self._running[unit.key]
                self._seen[unit.key].files.update(set(files) - {self._plan})

    def changes(self, unit: Unit) -> Changes | None:
        """The changes of all its attempts. None if this run made none, or git could not tell."""
        with self._lock:
            if not (seen := self._seen.get(unit.key)) or not seen.before:
                return None
            others = [other for other in seen.beside.values() if other.key != unit.key]
            unclaimed = {path for path in seen.files if not _names(unit, path)}
            theirs = {path for path in unclaimed if any(_names(other, path) for other in others)}
            files = sorted(seen.files - theirs)
            specs = [f":(literal){path}" for path in files]
            diff = self._compare(seen.before, self._snapshot(), *PATCH, "--", *specs) if files else ""
        note = f"Left out, as the work of other units: {some(sorted(theirs))}.\n" if theirs else ""
        if doubtful := [
            path for path in files if others and (path in unclaimed or any(_names(o, path) for o in others))
        ]:
            ids = some([other.id for other in others])
            note += f"Other units ({ids}) worked here at the same time, so changes to {some(doubtful)} may be theirs.\n"
        return Changes(tuple(files), note + diff.encode(errors="replace").decode())

    def forget(self, unit: Unit) -> None:
        with self._lock:
            self._seen.pop(unit.key, None)

    def _snapshot(self) -> str:
        self._git("-c", "core.splitIndex=false", "add", "--all", "--ignore-errors", "--", *_NOT_OURS)
        return self._git("-c", "core.splitIndex=false", "write-tree").strip()

    def _compare(self, old: str, new: str, *options: str) -> str:
        return self._git("diff-tree", "-r", "--relative", old, new, *options) if old and new else ""

    def _git(self, *arguments: str) -> str:
        try:
            return git(self._project, *arguments, variables=self._variables)
        except GitError:
            return ""


def _names(unit: Unit, path: str) -> bool:
    """Whether a unit declares a file, or mentions it."""
    words = "\n".join([unit.title, unit.text, json.dumps(unit.data, ensure_ascii=False)])
    mentioned = re.search(rf"(?<![\w.-]){re.escape(path)}(?![\w/-]|\.\w)", words)
    return bool(mentioned) or any(path == one or fnmatch(path, one) for one in unit.writes)
