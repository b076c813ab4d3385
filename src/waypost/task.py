"""Task: the whole loop. Externalize every unit, recognize a loss, rehydrate with a brief."""

import os
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any

from waypost import validate
from waypost.core import change, checkpoint, marks, position
from waypost.core.transaction import Transaction, visiting
from waypost.errors import InputError, Waiting
from waypost.externalize.journal_state import entry_id
from waypost.externalize.leases import DEFAULT_SECONDS
from waypost.externalize.store import Store
from waypost.externalize.task_dir import TaskDir
from waypost.externalize.version import retried
from waypost.externalize.workspace import Workspace
from waypost.model import Brief, Finding, Outcome, Position, Unit
from waypost.project import choose
from waypost.recognize import agent, edits, evidence, working_tree
from waypost.rehydrate.budget import DEFAULT

if TYPE_CHECKING:
    from waypost.importing.replan import Replanned

Path = str | os.PathLike[str]


class Task:
    """One job, kept in files. The files are all its state, so threads and processes may share a task freely."""

    def __init__(self, folder: TaskDir) -> None:
        if not isinstance(folder, TaskDir):
            raise InputError("Use Task.start(...) to make a task, or Task.open(name) to open one.")
        self.name = folder.name
        self._store = Store(folder)
        self._untold: list[Finding] = []

    def __repr__(self) -> str:
        return f"<Task {self.name}>"

    @classmethod
    def start(
        cls,
        plan: Path | Iterable[Any] | None = None,
        *,
        records: Path | Iterable[Any] | None = None,
        name: str | None = None,
        goal: str | None = None,
        rules: Iterable[str] = (),
        review: bool = False,
        folder: Path | None = None,
        exist_ok: bool = False,
        section: str | None = None,
        id_field: str | None = None,
        encoding: str | None = None,
        format: str | None = None,
    ) -> "Task":
        """Make a task from the path of a plan or pipeline, an iterable of records, or a file of `records`.

        With `exist_ok`, a task of that name made from the same input is opened instead, so a script can be run again.
        """
        from waypost.importing import sources, start

        home = Workspace.find() if folder is None else Workspace.at(os.fspath(folder))
        given = _plain(records if plan is None else plan)
        if given is None or (plan is not None and records is not None):
            raise InputError("A task is made from a plan or from records. Pass exactly one.")
        source: sources.Source
        if isinstance(given, str) and records is None:
            source = sources.read(home.project, given, section, encoding)
        else:
            source = sources.RecordsSource(home.project, given, id_field, encoding, format)
        return cls(start.start(home, name, source, start.layer(source, goal, rules), review=review, exist_ok=exist_ok))

    @classmethod
    def open(cls, name: str | None = None, *, folder: Path | None = None) -> "Task":
        """Open a task by name, or the only open one, looking in `folder` (default: the current one) and above it."""
        return cls(choose(Workspace.find(None if folder is None else os.fspath(folder)), name))

    # Externalize

    @retried
    def next(self, worker: str = "", *, lease: float = DEFAULT_SECONDS) -> Unit | None:
        """The unit to work on, or None when the task is complete. Raises Waiting if work is left and cannot be had."""
        with self._visit(worker) as visit:
            visit.require_workable()
            unit, _ = visit.due(validate.seconds(lease))
            if not unit and not visit.books.complete:
                raise Waiting(visit.brief(visit.position(None)))
            return unit

    @retried
    def hand_out(self, worker: str = "", *, lease: float = DEFAULT_SECONDS) -> Position:
        """As `next`, but gives the whole position, whatever its state."""
        with self._visit(worker) as visit:
            visit.require_workable()
            return visit.answer(lease=validate.seconds(lease))

    @retried
    def done(
        self,
        id: str | int,
        *,
        summary: str = "",
        output: Any = None,
        worker: str = "",
        early: str | None = None,
        lease: float = DEFAULT_SECONDS,
        phase: str = "",
    ) -> Position:
        """Check a unit's evidence and record it, durably. "A..B" does so for each. `early` says why out of order."""
        offered = Outcome(
            validate.unit_id(id), summary=validate.optional(summary, "summary"), output=output, worker=worker
        )
        reason = "" if early is None else validate.required(early, "reason for going out of order")
        return checkpoint.done(lambda: self._visit(worker, phase), offered, reason, validate.seconds(lease))

    @retried
    def skip(self, id: str | int, reason: str, *, phase: str = "") -> Position:
        """Record that a unit will not be done. In a task with review, that waits for approval too."""
        with self._visit(phase=phase) as visit:
            return change.skip(visit, validate.unit_id(id), validate.required(reason, "reason"))

    @retried
    def block(self, id: str | int, reason: str, *, phase: str = "") -> Position:
        """Record that a unit waits for someone else. Steps stop at it; records go on past it."""
        with self._visit(phase=phase) as visit:
            return change.block(visit, validate.unit_id(id), validate.required(reason, "reason"))

    @retried
    def reopen(self, id: str | int, reason: str = "", *, phase: str = "") -> Position:
        """Unblock a unit, send it back from review, or have it done again."""
        with self._visit(phase=phase) as visit:
            return change.reopen(visit, validate.unit_id(id), validate.optional(reason, "reason"))

    @retried
    def approve(self, id: str | int, *, phase: str = "") -> Position:
        """Accept a unit that is in review."""
        with self._visit(phase=phase) as visit:
            return change.approve(visit, validate.unit_id(id))

    @retried
    def note(self, text: str, *, worker: str = "") -> None:
        """Say how far the unit in hand has got."""
        with self._visit(worker) as visit:
            unit, phase = position.due(visit.books), visit.books.ledger.phase.name
            visit.record("note", phase=phase, unit=unit.id if unit else "", text=validate.required(text, "note"))

    def decide(self, text: str, why: str = "") -> str:
        """Record what was settled. Returns its id, for `retire`."""
        return self._state("decision", validate.required(text, "decision"), why=validate.optional(why, "reason"))

    def rule(self, text: str) -> str:
        """Record a standing order, which every reply repeats word for word. Returns its id, for `retire`."""
        return self._state("rule", validate.required(text, "rule"))

    @retried
    def retire(self, id: str) -> None:
        """Record that a rule or decision no longer holds."""
        with self._visit() as visit:
            memory = visit.books.memory
            texts = memory.rules | {id: text for id, (text, _) in memory.decisions.items()}
            if id not in texts:
                raise InputError(
                    f"No rule or decision in force has the id {id!r}. `{visit.books.commands('show')}` lists them."
                )
            visit.record("retire", id=id, text=texts[id])

    @retried
    def shelve(self) -> None:
        """Set the task aside until it is resumed."""
        with self._visit() as visit:
            visit.record("shelve")

    def replan(
        self,
        plan: Path | Iterable[Any] | None = None,
        *,
        section: str | None = None,
        same: Mapping[str, str] | None = None,
        dry_run: bool = False,
    ) -> "Replanned":
        """Take in edits to the plan, the records or task.md. `same` says which step is which, where in doubt."""
        from waypost.importing.replan import replan

        with self._visit() as visit:
            return replan(visit, _plain(plan), section, dict(same or {}), dry_run=dry_run)

    # Recognize

    @retried
    def status(self, worker: str = "") -> Position:
        """Where the task stands. Changes nothing."""
        with self._visit(worker, write=False) as visit:
            edited = [finding for _, finding in edits.layer_files(visit.books)] + edits.plan(visit.books).findings
            return visit.position(position.due(visit.books), edited)

    @retried
    def check(self, *, repair: bool = False, verify: bool = False) -> Position:
        """Read everything; the findings are in the result. `verify` also runs the checks of finished steps."""
        with self._visit(write=repair, rescan=True) as visit:
            if repair:
                visit.books.journal.write_back()
                visit.repair_layer()
                if working_tree.moved(visit.books):
                    marks.rebase(visit.books)
            unit = position.due(visit.books)
            here = visit.position(unit, position.world(visit.books, unit, records=True))
            claimed = (
                [claim for claim in evidence.claims(visit.books, records=True) if claim.unit.verify] if verify else []
            )
        failures = (claim.failed_verify(claim.commands("reopen", claim.unit.id)) for claim in claimed)
        return here._replace(findings=(*here.findings, *filter(None, failures)))

    # Rehydrate

    @retried
    def resume(self, budget: int = DEFAULT, *, worker: str = "") -> Brief:
        """Make the safe repairs, journal the loss, and give the brief, in at most `budget` bytes."""
        with self._visit(worker, look=True) as visit:
            return visit.resume(budget)

    @retried
    def guard(self, messages: list[Any], *, worker: str = "") -> list[Any]:
        """Call this on OpenAI- or Anthropic-style messages just before sending them, and keep what it returns.

        While they hold the task layer word for word, that is the same list. Otherwise it is a new one, with the brief.
        """
        from waypost.core.guard import missing_brief
        from waypost.recognize.context import safe_place

        if not isinstance(messages, list | tuple):
            raise InputError(f"The messages are a {type(messages).__name__}. Pass the list that the model is sent.")
        with self._visit(worker, look=True) as visit:
            brief = missing_brief(visit, messages)
        if not brief:
            return messages
        at = safe_place(messages)
        return [*messages[:at], {"role": "user", "content": brief}, *messages[at:]]

    @retried
    def readback(self, id: str | int, text: str, *, worker: str = "") -> Position:
        """State which unit is next and what you understood. Refused if the id is wrong."""
        with self._visit(worker) as visit:
            books, unit, id = visit.books, position.due(visit.books), validate.unit_id(id)
            named = books.ledger.find(id)
            right = bool(unit and named) and (named == unit or agent.is_alternative(books, named))
            text = validate.required(text, "readback")
            visit.record("readback", phase=books.ledger.phase.name, unit=id, text=text, right=right)
            if not right:
                visit.refuse(agent.wrong_readback(books, id, unit))
            return visit.answer("Your readback names the right unit.")

    def _visit(
        self, worker: str = "", phase: str = "", *, write: bool = True, rescan: bool = False, look: bool = False
    ) -> AbstractContextManager[Transaction]:
        return visiting(self._store, self._untold, worker=worker, phase=phase, write=write, rescan=rescan, look=look)

    @retried
    def _state(self, event: str, text: str, **fields: str) -> str:
        with self._visit() as visit:
            visit.record(event, id=entry_id(event, text), text=text, **fields)
        return entry_id(event, text)


def _plain(source: Path | Iterable[Any] | None) -> str | Iterable[Any] | None:
    return os.fspath(source) if isinstance(source, os.PathLike) else source
