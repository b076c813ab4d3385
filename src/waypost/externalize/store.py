"""Runs operations on a task's files under its lock, and keeps what it has read from one to the next."""

import os
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import TypeVar

from waypost.errors import InputError
from waypost.externalize import pattern_lists
from waypost.externalize.journal import Journal
from waypost.externalize.state import TaskState
from waypost.externalize.task_dir import TaskDir
from waypost.externalize.version import FileChanged
from waypost.system import checkout, disk
from waypost.system.filelock import FileLock

_ATTEMPTS = 20
_GIT_SECONDS = 1.0

T = TypeVar("T")


class Store:
    """The way to one task's files."""

    def __init__(self, directory: TaskDir) -> None:
        self.directory = directory
        self._journal: Journal | None = None
        self._state: TaskState | None = None
        self._is_listed = False  # the patterns of `_journal` are where hooks look for them
        self._has_neighbours = len(directory.workspace.names()) > 1

    def run(self, operation: Callable[[TaskState], T], *, write: bool, rescan: bool = False, retry: bool = True) -> T:
        """Take the lock, read the files and do the operation. With `retry`, start again if git changes a file."""
        if not self._journal:
            self.directory.require_safe()  # taking the lock makes a file
        attempts_left = _ATTEMPTS if retry else 1
        while True:
            try:
                with lock(self.directory, write=write):
                    return self._run(operation, write=write, rescan=rescan)
            except (FileChanged, FileNotFoundError) as error:
                if not (attempts_left := attempts_left - 1):
                    raise FileChanged(error.filename or self.directory.path) from None
            except OSError as error:
                raise disk.DiskError(error) from error

    def _run(self, operation: Callable[[TaskState], T], *, write: bool, rescan: bool) -> T:
        # Taken, and put back only by a call that ends well: one that fails may leave them half changed.
        journal, state, self._journal, self._state = self._journal, self._state, None, None
        if rescan or not journal or not journal.is_current():
            journal = None
        if not (journal and write and state and state.revalidate()):
            state = self._read(journal, write=write, rescan=rescan)
        appended = state.journal.appended
        try:
            result = operation(state)
        finally:
            state.close()
        if write and not (self._is_listed and journal and state.journal.appended == appended):
            pattern_lists.list_task(state)
        self._is_listed = write
        if state.journal.intact:
            self._journal = state.journal
            self._state = state if write and state.intact else None
        return result

    def _read(self, kept: Journal | None, *, write: bool, rescan: bool) -> TaskState:
        """Read the files. If that took a scan, git may be half way through them, and what it left is no damage."""
        directory = self.directory
        directory.require_safe()
        if not kept and not directory.exists():
            self._wait_for_git()
            if not directory.exists():
                raise InputError(f"The files of task {directory.name} are gone. Restore {directory.path}.")
        journal = kept or Journal(directory, rescan=rescan)
        try:
            state = TaskState(directory, journal, write=write, rescan=rescan, has_neighbours=self._has_neighbours)
        except InputError:
            self._wait_for_git()
            journal.file.require_current()
            raise
        if (journal.scanned and not kept) or any(log.scanned for log in state.logs):
            state.close()
            self._wait_for_git()
            state.require_current()
        return state

    def _wait_for_git(self) -> None:
        """Wait, but only briefly: git also keeps its lock while the user writes a message, and leaves it in a crash."""
        deadline = time.monotonic() + _GIT_SECONDS
        while checkout.is_locked(self.directory.path) and time.monotonic() < deadline:
            time.sleep(0.005)


def lock(directory: TaskDir, *, write: bool) -> AbstractContextManager[object]:
    """Open a task's lock. A reader makes no file, and goes without where it cannot have one, as on a read-only disk."""
    try:
        return FileLock(directory.local("lock"), create=write)
    except OSError as error:
        if not write:
            return nullcontext()
        if not isinstance(error, FileNotFoundError):
            raise
    directory.workspace.make_local()
    os.makedirs(directory.local(), exist_ok=True)
    return FileLock(directory.local("lock"))
