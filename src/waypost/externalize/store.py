"""Opens a task's books under its lock, again and again, and keeps what it has read in between."""

from collections.abc import Iterator
from contextlib import contextmanager

from waypost.errors import InputError
from waypost.externalize import disk
from waypost.externalize.books import Books
from waypost.externalize.folder import Folder
from waypost.externalize.journal import Journal
from waypost.externalize.lock import Lock
from waypost.model import Commands


class Store:
    def __init__(self, folder: Folder) -> None:
        self.folder = folder
        self._journal: Journal | None = None
        self._books: Books | None = None
        self._task_option = folder.name if len(folder.home.names()) > 1 else ""

    @contextmanager
    def open(self, *, write: bool, rescan: bool = False, worker: str = "") -> Iterator[Books]:
        if not self._journal:
            self.folder.require_safe()  # taking the lock makes a file
        with Lock(self.folder, write=write):
            books = self._current_books(Commands(self._task_option, worker), write=write, rescan=rescan)
            given = books.memory.given
            try:
                yield books
                if write and books.memory.given != given:
                    books.witness_rules()
            finally:
                books.close()
            if books.journal.whole:
                self._journal = books.journal
                self._books = books if write and all(ledger.whole for ledger in books.ledgers) else None

    def _current_books(self, commands: Commands, *, write: bool, rescan: bool) -> Books:
        # Taken, and put back only by a call that ends well: one that fails may leave them half changed.
        journal, books, self._journal, self._books = self._journal, self._books, None, None
        if rescan or not journal or journal.stamp != disk.stamp(journal.path):
            self.folder.require_safe()
            if not self.folder.home.has(self.folder.name):
                raise InputError(f"The files of task {self.folder.name} are gone. Restore {self.folder.path}.")
            journal = Journal(self.folder, rescan=rescan)
        elif write and books and books.reopen(commands):
            return books
        else:
            self.folder.require_safe()
        return Books(self.folder, journal, commands, write=write, rescan=rescan)
