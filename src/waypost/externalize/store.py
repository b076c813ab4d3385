"""Opens a task's books under its lock, again and again, and keeps what it has read in between."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from waypost.errors import InputError
from waypost.externalize.journal import Journal
from waypost.externalize.lock import Lock
from waypost.externalize.state import TaskState
from waypost.externalize.task_dir import TaskDir
from waypost.externalize.version import FileChanged
from waypost.model import CommandFormatter
from waypost.system import checkout

_GIT_SECONDS = 1.0


class Store:
    def __init__(self, folder: TaskDir) -> None:
        self.folder = folder
        self._journal: Journal | None = None
        self._books: TaskState | None = None
        self._task_option = folder.name if len(folder.home.names()) > 1 else ""

    @contextmanager
    def open(self, *, write: bool, rescan: bool = False, worker: str = "") -> Iterator[TaskState]:
        if not self._journal:
            self.folder.require_safe()  # taking the lock makes a file
        with Lock(self.folder, write=write):
            try:
                books = self._current_books(CommandFormatter(self._task_option, worker), write=write, rescan=rescan)
                given = books.memory.given
                try:
                    yield books
                    if write and books.memory.given != given:
                        books.witness_rules()
                finally:
                    books.close()
            except FileNotFoundError as error:
                raise FileChanged(error.filename or self.folder.path) from error
            if books.journal.whole:
                self._journal = books.journal
                self._books = books if write and all(ledger.whole for ledger in books.ledgers) else None

    def _current_books(self, commands: CommandFormatter, *, write: bool, rescan: bool) -> TaskState:
        # Taken, and put back only by a call that ends well: one that fails may leave them half changed.
        journal, books, self._journal, self._books = self._journal, self._books, None, None
        if rescan or not journal or not journal.is_current():
            journal = None
        elif write and books and books.reopen(commands):
            return books
        self.folder.require_safe()
        if not journal and not self.folder.home.has(self.folder.name):
            self._wait_for_git()
            if not self.folder.home.has(self.folder.name):
                raise InputError(f"The files of task {self.folder.name} are gone. Restore {self.folder.path}.")
        return self._read(journal, commands, write=write, rescan=rescan)

    def _read(self, kept: Journal | None, commands: CommandFormatter, *, write: bool, rescan: bool) -> TaskState:
        """Read the files. If that took a scan, git may be half way through them, and what it left is no damage."""
        journal = kept or Journal(self.folder, rescan=rescan)
        try:
            books = TaskState(self.folder, journal, commands, write=write, rescan=rescan)
        except InputError:
            self._wait_for_git()
            journal.file.require_current()
            raise
        if (journal.scanned and not kept) or any(ledger.scanned for ledger in books.ledgers):
            books.close()
            self._wait_for_git()
            books.require_current()
        return books

    def _wait_for_git(self) -> None:
        """Only briefly: git also keeps its lock while the user writes a commit message, and leaves it in a crash."""
        deadline = time.monotonic() + _GIT_SECONDS
        while checkout.is_locked(self.folder.path) and time.monotonic() < deadline:
            time.sleep(0.005)
