"""TaskState: all that is recorded of one task, as an operation sees it."""

from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import cast

from waypost.denials.patterns import Patterns
from waypost.externalize import progress
from waypost.externalize.journal import Journal, entry
from waypost.externalize.phase_log import PhaseLog
from waypost.externalize.progress import Progress
from waypost.externalize.task_dir import TaskDir
from waypost.model import (
    FINISHED,
    CommandFormatter,
    Decision,
    Event,
    Failure,
    Note,
    Outcome,
    Phase,
    SourceInfo,
    TaskSpec,
    Unit,
)
from waypost.system import disk, jsonl


class TaskState:
    """A task's journal, the log of each open phase, and its progress file. Use it only under the task's lock."""

    def __init__(
        self, directory: TaskDir, journal: Journal, *, write: bool, rescan: bool, has_neighbours: bool
    ) -> None:
        self.directory, self.journal, self._write = directory, journal, write
        self.name, self.project = directory.name, directory.workspace.project
        self._task_option = self.name if has_neighbours else ""
        self._progress_path = directory.file("progress.json")
        self._progress_seen: tuple[bytes, Progress | None] = (b"", None)  # its content when last seen, parsed
        if journal.missing_start:
            from waypost.externalize.repair import salvaged_start

            journal.state.head = salvaged_start(directory, journal)
        if write:
            journal.secure()
            directory.finish_renames(journal.state.staged)
        self.logs: list[PhaseLog] = []
        self.open_logs(rescan=rescan)

    # What the journal says

    @property
    def spec(self) -> TaskSpec:
        return self.journal.state.spec

    @property
    def source(self) -> SourceInfo:
        return cast(SourceInfo, self.journal.state.head.get("source", {}))

    @property
    def needs_review(self) -> bool:
        return bool(self.journal.state.head.get("review"))

    @property
    def is_shelved(self) -> bool:
        return self.journal.state.shelved

    @property
    def rules(self) -> dict[str, str]:
        """The rules in force, by id."""
        return self.journal.state.rules

    @property
    def patterns(self) -> dict[str, Patterns]:
        """The patterns of the rules in force, by id."""
        return self.journal.state.patterns

    @property
    def decisions(self) -> dict[str, Decision]:
        """The decisions in force, by id, oldest first."""
        return {id: Decision(*fields) for id, fields in self.journal.state.decisions.items()}

    @property
    def notes(self) -> list[Note]:
        """The latest notes, oldest first."""
        return [Note(*fields) for fields in self.journal.state.notes]

    @property
    def note_count(self) -> int:
        return self.journal.state.note_count

    @property
    def kept_notes(self) -> list[str]:
        return self.journal.state.kept_notes

    @property
    def background(self) -> str:
        """The plan's prose, as it was accepted."""
        return str(self.journal.state.head.get("background") or "")

    @property
    def dropped_steps(self) -> list[str]:
        """The titles of the unfinished steps that replans have taken out, and have not put back."""
        dropped = self.journal.state.dropped
        there = {step.title for step in self.logs[0].units()} if dropped and self.logs[0].readable else ()
        return [title for title in dict.fromkeys(dropped) if title not in there]

    @property
    def reworded_before_done(self) -> dict[str, str]:
        """For each step that was done after an edit had reworded it, the digest of the new words."""
        return self.journal.state.reworded

    def picked_unit(self, worker: str) -> Unit | None:
        """The unit that this caller asked to work on out of turn, until its status changes."""
        if worker not in self.journal.state.picked:
            return None
        (phase, id, rev), log = self.journal.state.picked[worker], self.current
        unit = log.find(id) if phase == log.name else None
        return unit if unit and log.outcome_of(unit).rev == rev and log.status_of(unit) == "open" else None

    @property
    def stale_phases(self) -> list[str]:
        """The phases that must read their input again, because earlier work was reopened."""
        return self.journal.state.stale

    @property
    def was_resumed(self) -> bool:
        return self.journal.state.mark is not None

    @property
    def spec_changed_since_resume(self) -> bool:
        return self.journal.state.restated

    @property
    def has_appended_records(self) -> bool:
        """Whether records were added since the units were last written whole."""
        return bool(self.journal.state.appended)

    def is_retired(self, id: str) -> bool:
        return id in self.journal.state.retired

    def removed_ids(self, phase: str) -> list[str]:
        """The ids that replans have taken out of a phase."""
        return self.journal.state.removed.get(phase, [])

    def left_out_ids(self, phase: str) -> list[str]:
        """The ids with results that a phase has lost by reading its input again. Some may have come back."""
        return self.journal.state.left_out.get(phase, [])

    def was_reprompted(self, phase: str) -> bool:
        """Whether a phase's prompt or schema has ever changed."""
        return phase in self.journal.state.reprompted

    def failure_of(self, unit: Unit, rev: int) -> Failure:
        """The failed attempts at a unit while it was at this rev."""
        at, attempts, cause = self.journal.state.failures.get(f"{unit.phase}/{unit.id}", (None, 0, ""))
        return Failure(attempts, cause) if at == rev else Failure()

    def progress_mark(self, worker: str) -> int | str:
        """A value that every checkpoint changes. Each worker has its own: three that resume once have not stalled."""
        lines = sum(log.line_count for log in self.logs)
        return f"{lines} {worker}" if worker else lines

    def losses_without_progress(self, worker: str) -> int:
        """How often context was lost since the last checkpoint or note."""
        return self.journal.state.losses if self.journal.state.mark == self.progress_mark(worker) else 0

    def events(self) -> Iterator[Event]:
        """Every entry of the journal, oldest first."""
        return cast(Iterator[Event], self.journal.entries())

    def file_content(self, name: str) -> bytes:
        """task.md or an instructions.md as it is now, edits and all. Empty if it is gone."""
        return disk.read(self.directory.current(name, self.journal.state.staged)) or b""

    # Phases

    def log(self, phase: str) -> PhaseLog | None:
        """The log of a phase, if that has opened."""
        return next((log for log in self.logs if log.name == phase), None)

    @property
    def current(self) -> PhaseLog:
        """The first phase that is stale or not complete, or else the last that has opened."""
        for log in self.logs[:-1]:
            if not log.complete or log.name in self.stale_phases:
                return log
        return self.logs[-1]

    @property
    def phase_to_open(self) -> Phase | None:
        """The phase whose input has to be read before work can go on."""
        if len(self.phases) == 1 or not (log := self.current).readable:
            return None
        if log.name in self.stale_phases:
            return log.phase
        return next((phase for phase in self.phases if not phase.digest), None) if log.complete else None

    @property
    def newly_stale_phases(self) -> list[str]:
        """The phases after an unfinished one that are not yet recorded as stale, as after a repair or a merge."""
        if len(self.logs) == 1 or not (log := self.current).readable or log.complete:
            return []
        return [later.name for later in self.logs[self.logs.index(log) + 1 :] if later.name not in self.stale_phases]

    @property
    def complete(self) -> bool:
        return self.current.complete and not self.phase_to_open

    def commands(self, worker: str = "", phase: str = "") -> CommandFormatter:
        """A formatter for commands about this task, and about units of `phase` (default: the current one)."""
        return CommandFormatter(self._task_option, worker, (phase or self.current.name) if len(self.phases) > 1 else "")

    # Writing

    def record(self, event: str, **fields: object) -> None:
        """Append one entry to the journal, durably."""
        self.journal.append(entry(event, **fields))
        # progress.json keeps a copy of the rules. Its cursor stays as it is, to be judged by the next call.
        if event in ("rule", "retire", "replan") and (stated := self.progress()):
            progress.save(self._progress_path, stated, self.journal.state)

    def checkpoint(self, log: PhaseLog, unit: Unit, outcome: Outcome) -> None:
        self.checkpoint_all(log, [(unit, outcome._replace(rev=log.outcome_of(unit).rev + 1))])

    def checkpoint_all(self, log: PhaseLog, changes: Sequence[tuple[Unit, Outcome]]) -> None:
        """Record new statuses, each with its rev: the output first, the cursor second. They get their time here."""
        at, lines, undone = jsonl.now(), [], []
        for unit, outcome in changes:
            lines.append((unit, outcome._replace(at=at)))
            if outcome.status not in FINISHED and log.status_of(unit) in FINISHED:
                # Of all lines, only the loss of such a one would leave unfinished work reading as finished.
                undone.append(entry("undone", phase=log.name, unit=unit.id, rev=outcome.rev))
        self.journal.write_back()
        log.append(lines)
        self.save_progress((log.name, lines[-1][0].id, lines[-1][1].rev))
        if undone:
            self.journal.append(*undone)

    def progress(self) -> Progress | None:
        """What progress.json says, if it can be read."""
        if (content := disk.read(self._progress_path) or b"") != self._progress_seen[0]:
            self._progress_seen = content, progress.parse(content)
        return self._progress_seen[1]

    def save_progress(self, last: tuple[str, str, int] | None = None) -> None:
        log = self.current
        if not last and (line := log.last_line()):
            last = (log.name, *line)
        now = Progress(log.name, log.cursor, last)
        self._progress_seen = progress.save(self._progress_path, now, self.journal.state), now

    # The files themselves

    @property
    def intact(self) -> bool:
        return self.journal.intact and all(log.intact for log in self.logs)

    def is_as_last_checkpointed(self) -> bool:
        """Whether nothing has happened since this object's last checkpoint, so that there is nothing to compare."""
        log = self.current
        if self.journal.is_behind or not self.intact or not log.appended:
            return False
        return self.progress() == (log.name, log.cursor, (log.name, *log.appended))

    def open_logs(self, *, rescan: bool = False) -> None:
        """Read the phases again, after the journal or their files have been changed."""
        self.close()
        self.phases = self.journal.state.phases
        # If the journal has lost the opening of one phase, those after it wait until it has opened again.
        opened = takewhile(lambda phase: phase.digest, self.phases)
        self.logs = [PhaseLog(self.directory, one, self.journal, write=self._write, rescan=rescan) for one in opened]

    def revalidate(self) -> bool:
        """Whether it can serve another call, because none of the phases' files has changed since the last."""
        self.directory.finish_renames(self.journal.state.staged)
        return all(map(PhaseLog.is_current, self.logs))

    def require_current(self) -> None:
        """Raise FileChanged unless every file is still the version that was read."""
        self.journal.file.require_current()
        for log in self.logs:
            log.units_file.require_current()
            log.output_file.require_current()

    def close(self) -> None:
        for log in self.logs:
            log.close()
