"""One task's files, opened under its lock: the journal, a ledger for each open phase, and the progress file."""

from itertools import takewhile

from waypost.externalize import progress
from waypost.externalize.journal import Journal, entry
from waypost.externalize.phase_log import PhaseLog
from waypost.externalize.progress import Progress
from waypost.externalize.task_dir import TaskDir
from waypost.model import FINISHED, CommandFormatter, Outcome, Phase, Unit
from waypost.system import disk, jsonl


class TaskState:
    def __init__(
        self, folder: TaskDir, journal: Journal, commands: CommandFormatter, *, write: bool, rescan: bool
    ) -> None:
        self.folder, self.journal, self._commands = folder, journal, commands
        self.focus = ""  # a phase that the caller has named
        self.memory = journal.memory
        self._write = write
        self.progress_path = folder.file("progress.json")
        self.progress_seen: tuple[bytes, Progress | None] = (b"", None)  # its content when last seen, parsed
        if journal.headless:
            from waypost.externalize import salvage

            self.memory.head = salvage.head(folder, self.memory, journal.known_head)
        if write:
            journal.secure()
            folder.settle(self.memory)
        self.ledgers: list[PhaseLog] = []
        self.open_ledgers(rescan=rescan)

    def open_ledgers(self, *, rescan: bool = False) -> None:
        self.close()
        # If the journal has lost the opening of one phase, those after it wait until it has opened again.
        opened = takewhile(lambda phase: phase.digest, self.memory.phases)
        self.ledgers = [
            PhaseLog(self.folder, phase, self.journal, write=self._write, rescan=rescan) for phase in opened
        ]

    def reopen(self, commands: CommandFormatter) -> bool:
        """Get ready for another call. False if the files have changed since the last, so that it takes new books."""
        self._commands, self.focus = commands, ""
        self.folder.settle(self.memory)
        return all(map(PhaseLog.is_as_left, self.ledgers))

    def require_current(self) -> None:
        """Raise FileChanged unless every file is still the version that was read."""
        self.journal.file.require_current()
        for ledger in self.ledgers:
            ledger.units_file.require_current()
            ledger.output.require_current()

    def close(self) -> None:
        for ledger in self.ledgers:
            ledger.close()

    @property
    def ledger(self) -> PhaseLog:
        """The phase in focus, or else the current one."""
        if self.focus:
            return next(ledger for ledger in self.ledgers if ledger.phase.name == self.focus)
        return self.ledgers[0] if len(self.ledgers) == 1 else self.current

    @property
    def current(self) -> PhaseLog:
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
    def outdated(self) -> list[str]:
        """The phases after an unfinished one that are not yet known as stale, as after a repair or a merge."""
        if len(self.ledgers) == 1 or not (ledger := self.current).readable or ledger.complete:
            return []
        later = (other.phase.name for other in self.ledgers[self.ledgers.index(ledger) + 1 :])
        return [name for name in later if name not in self.memory.stale]

    @property
    def commands(self) -> CommandFormatter:
        return self.commands_in(self.ledger)

    def commands_in(self, ledger: PhaseLog) -> CommandFormatter:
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
        if (content := disk.read(self.progress_path) or b"") != self.progress_seen[0]:
            self.progress_seen = content, progress.parse(content)
        return self.progress_seen[1]

    def is_in_order(self) -> bool:
        """A short cut for the usual case: nothing is damaged, and progress.json is as the last checkpoint left it."""
        ledger = self.current
        whole = self.journal.whole and all(one.whole for one in self.ledgers)
        if self.journal.is_behind or not whole or not ledger.appended:
            return False
        return self.progress() == (ledger.phase.name, ledger.index.cursor, (ledger.phase.name, *ledger.appended))

    def save_progress(self, last: tuple[str, str, int] | None = None) -> None:
        ledger = self.current
        if not last and (line := ledger.last()):
            last = (ledger.phase.name, *line)
        here = Progress(ledger.phase.name, ledger.index.cursor, last)
        self.progress_seen = progress.save(self.progress_path, here, self.memory.given), here

    def witness_rules(self) -> None:
        """Bring the rules in progress.json up to date, and leave its cursor to be judged."""
        if stated := self.progress():
            progress.save(self.progress_path, stated, self.memory.given)

    def checkpoint(self, ledger: PhaseLog, unit: Unit, outcome: Outcome) -> None:
        """Output first, cursor second. The line gets its rev and time here."""
        outcome = Outcome(outcome.id, ledger.outcome(unit).rev + 1, outcome.status, jsonl.now(), *outcome[4:])
        undone = outcome.status not in FINISHED and ledger.index.status(unit.index) in FINISHED
        self.journal.write_back()
        ledger.append(unit, outcome)
        self.save_progress((ledger.phase.name, unit.id, outcome.rev))
        if undone:
            # Of all lines, only the loss of this one would leave unfinished work reading as finished.
            self.journal.append(entry("undone", phase=ledger.phase.name, unit=unit.id, rev=outcome.rev))
