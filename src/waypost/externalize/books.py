"""One task's files, opened under its lock: the journal, a ledger for each open phase, and the progress file."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import locket  # type: ignore[import-untyped]

from waypost.errors import InputError, WaypostError
from waypost.externalize import disk, lines, progress, salvage
from waypost.externalize.folder import Folder
from waypost.externalize.journal import Journal, entry
from waypost.externalize.ledger import Ledger
from waypost.externalize.progress import Progress
from waypost.model import FINISHED, Commands, Outcome, Phase, Unit


class Books:
    def __init__(self, folder: Folder, journal: Journal, commands: Commands, *, write: bool, rescan: bool) -> None:
        self.folder, self.journal, self._commands = folder, journal, commands
        self.focus = ""  # a phase that the caller has named
        self.memory = journal.memory
        self._write = write
        if journal.headless:
            self.memory.head = salvage.head(folder, self.memory, journal.copy)
        if write:
            journal.secure()
            folder.settle(self.memory)
            if journal.whole:
                journal.save_copy()
        self.ledgers: list[Ledger] = []
        self.open_ledgers(rescan=rescan)

    def open_ledgers(self, *, rescan: bool = False) -> None:
        self.close()
        opened = (phase for phase in self.memory.phases if phase.digest)
        self.ledgers = [Ledger(self.folder, phase, self.memory, write=self._write, rescan=rescan) for phase in opened]

    def close(self) -> None:
        for ledger in self.ledgers:
            ledger.index.close()

    @property
    def ledger(self) -> Ledger:
        """The phase in focus, or else the current one."""
        if self.focus:
            return next(ledger for ledger in self.ledgers if ledger.phase.name == self.focus)
        return self.current

    @property
    def current(self) -> Ledger:
        """The first phase that is not complete."""
        for ledger in self.ledgers:
            if not ledger.complete or ledger.phase.name in self.memory.stale:
                break
        return ledger

    @property
    def due_phase(self) -> Phase | None:
        """The phase whose input has to be read before work can go on."""
        if len(self.memory.head["phases"]) == 1 or not (ledger := self.current).readable:
            return None
        if ledger.phase.name in self.memory.stale:
            return ledger.phase
        return next((phase for phase in self.memory.phases if not phase.digest), None) if ledger.complete else None

    @property
    def commands(self) -> Commands:
        return self.commands_in(self.ledger)

    def commands_in(self, ledger: Ledger) -> Commands:
        return (
            self._commands._replace(phase=ledger.phase.name) if len(self.memory.head["phases"]) > 1 else self._commands
        )

    @property
    def complete(self) -> bool:
        return self.current.complete and not self.due_phase

    @property
    def mark(self) -> int:
        """A number that every checkpoint changes."""
        return sum(ledger.index.count for ledger in self.ledgers)

    def written(self, name: str) -> bytes:
        """A file of the task layer as it is now, edits and all. Empty if it is gone."""
        return disk.read(self.folder.current(name, self.memory)) or b""

    def progress(self) -> Progress | None:
        return progress.load(self.folder.file("progress.json"))

    def save_progress(self, last: tuple[str, str, int] | None = None) -> None:
        ledger = self.current
        if not last and (line := ledger.last()):
            last = (ledger.phase.name, *line)
        here = Progress(ledger.phase.name, ledger.index.cursor, last)
        progress.save(self.folder.file("progress.json"), here, self.memory.given)

    def witness_rules(self) -> None:
        """Bring the rules in progress.json up to date, and leave its cursor to be judged."""
        if stated := self.progress():
            progress.save(self.folder.file("progress.json"), stated, self.memory.given)

    def checkpoint(self, ledger: Ledger, unit: Unit, outcome: Outcome) -> None:
        """Output first, cursor second. The line gets its rev and time here."""
        outcome = outcome._replace(rev=ledger.outcome(unit).rev + 1, at=lines.now())
        undone = outcome.status not in FINISHED and ledger.index.status(unit.index) in FINISHED
        ledger.append(unit, outcome)
        self.save_progress((ledger.phase.name, unit.id, outcome.rev))
        if undone:
            # Of all lines, only the loss of this one would leave unfinished work reading as finished.
            self.journal.append(entry("undone", phase=ledger.phase.name, unit=unit.id, rev=outcome.rev))


class Store:
    """Opens a task's books again and again, keeping the journal's sum in between."""

    def __init__(self, folder: Folder) -> None:
        self.folder = folder
        self._journal: Journal | None = None
        self._task_option = folder.name if len(folder.home.names()) > 1 else ""

    @contextmanager
    def open(self, *, write: bool, rescan: bool = False, worker: str = "") -> Iterator[Books]:
        with locked(self.folder, write=write):
            journal, self._journal = self._journal, None
            path = self.folder.file("journal.jsonl")
            if rescan or not journal or journal.stamp != disk.stamp(path):
                if not self.folder.home.has(self.folder.name):
                    raise InputError(f"The files of task {self.folder.name} are gone. Restore {self.folder.path}.")
                journal = Journal(self.folder, rescan=rescan)
            books = Books(self.folder, journal, Commands(self._task_option, worker), write=write, rescan=rescan)
            given = books.memory.given
            try:
                yield books
                if write and books.memory.given != given:
                    books.witness_rules()
            finally:
                books.close()
            if books.journal.whole:
                self._journal = books.journal


@contextmanager
def locked(folder: Folder, *, write: bool) -> Iterator[None]:
    """Hold the task's lock, against threads and processes. A reader makes no file, so it works on a read-only disk."""
    path = folder.local("lock")
    try:
        exists = os.access(path, os.W_OK)
        if write and not exists:
            os.makedirs(folder.local(), exist_ok=True)
        with locket.lock_file(path) if write or exists else nullcontext():
            yield
    except OSError as error:
        where = f" ({error.filename})" if error.filename else ""
        raise WaypostError(
            f"The disk failed: {error.strerror or error}{where}. Do not count this call as recorded."
            " Fix the cause, then run the same command again."
        ) from error
