"""Task: the one way into a task. Every call takes the lock, compares the files, does one operation and answers."""

import os
import warnings
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from waypost import validate
from waypost.core import checkpoint, position, recovery
from waypost.core.selection import select
from waypost.core.transaction import Transaction
from waypost.errors import InputError, Refused, Waiting
from waypost.externalize.state import TaskState
from waypost.externalize.store import Store
from waypost.externalize.task_dir import TaskDir
from waypost.externalize.workspace import Workspace
from waypost.model import LEASE_SECONDS, Brief, Finding, Outcome, Position, Unit, UnitResult, statement_id
from waypost.recognize import edits, evidence
from waypost.rehydrate.brief import brief
from waypost.rehydrate.budget import DEFAULT
from waypost.system.disk import DiskError
from waypost.text import count, one_line, some

if TYPE_CHECKING:
    from waypost.importing.replan import Replanned

Path = str | os.PathLike[str]
T = TypeVar("T")

_MOST_HANDED = 1000
_DONE_TWICE = (
    "Two callers were handed the same unit of task {}, and both did it: `next()` gives every caller with no worker name"
    " the same one. Use `task.map(fn, jobs=N)` or `await task.amap(fn, jobs=N)`, or give each caller its own `worker`."
)


class Task:
    """One job, kept in files. The files are all its state, so threads and processes may share a task freely."""

    def __init__(self, folder: TaskDir) -> None:
        if not isinstance(folder, TaskDir):
            raise InputError("Use Task.start(...) to make a task, or Task.open(name) to open one.")
        self.name = folder.name
        self._folder, self._store = folder, Store(folder)
        self._unreported_repairs: list[Finding] = []
        self._schema: Any = None  # as it was given: the files have only a model's JSON Schema
        self._handed: dict[str, int] = {}  # by id, how many unnamed callers of `next` have yet to call `done`

    def __repr__(self) -> str:
        return f"<Task {self.name}>"

    def transact(
        self,
        operation: Callable[[Transaction], T],
        mode: Literal["read", "look", "write"] = "write",
        *,
        worker: str = "",
        rescan: bool = False,
        retry: bool = True,
    ) -> T:
        """Do one operation under the lock. This is for waypost's own modules, and no part of the library's promise.

        To "read" changes nothing. To "write" first makes the safe repairs and opens phases. To "look" is to write
        only where that is possible and not in git's way. An operation runs again if git changes a file under it.
        """

        def run(state: TaskState, unwritable: DiskError | None = None) -> T:
            tx = Transaction(state, worker or "", self._unreported_repairs)
            tx.unwritable = unwritable
            if mode != "read" and not unwritable:
                tx.repair(looking=mode == "look", force=rescan)
                if not (mode == "look" and tx.is_deferring):
                    tx.open_phases()
            return operation(tx)

        try:
            return self._store.run(run, write=mode != "read", rescan=rescan, retry=retry)
        except DiskError as error:
            if mode != "look":
                raise
            return self._store.run(partial(run, unwritable=error), write=False)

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
        steps: Iterable[str] | None = None,
        schema: Any = None,
    ) -> "Task":
        """Make a task from the path of a plan or pipeline, an iterable of records, or a file of `records`.

        Or give `steps` as texts, with any plan as their background; a `goal` alone is a task of one step.
        Every output must fit `schema`, a JSON Schema or a Pydantic model.
        With `exist_ok`, a task of that name made from the same input is opened instead, so a script can be run again.
        """
        from waypost.importing import sources, start

        workspace = Workspace.find() if folder is None else Workspace.at(os.fspath(folder))
        given = _path_as_text(records if plan is None else plan)
        if given is None and steps is None and goal:
            steps = [goal]
        if (given is None and steps is None) or (plan is not None and records is not None):
            raise InputError("A task is made from a plan or from records. Pass exactly one.")
        source: sources.Source
        if steps is not None:
            if records is not None or not isinstance(given, str | None):
                raise InputError("A task has steps or records. Pass only one of the two.")
            source = sources.given_steps([steps] if isinstance(steps, str) else steps, given, encoding)
        elif isinstance(given, str) and records is None:
            source = sources.read(workspace.project, given, section, encoding)
        else:
            assert given is not None
            source = sources.RecordsSource(workspace.project, given, id_field, encoding, format, may_be_empty=True)
        if schema is not None:
            source.phases = sources.with_schema(source.phases, source.info, schema)
        spec = start.spec_of(source, goal, rules)
        task = cls(start.start(workspace, name, source, spec, review=review, exist_ok=exist_ok))
        task._schema = schema
        return task

    @classmethod
    def open(cls, name: str | None = None, *, folder: Path | None = None, parents: bool = True) -> "Task":
        """Open a task by name, or the only open one, in `folder` (default: the current one) or its `parents`."""
        return cls(select(_workspace(folder, parents), name))

    @classmethod
    def all(cls, *, folder: Path | None = None, parents: bool = True) -> "list[Task]":
        """Every task that `open` could open, in the order of their names."""
        workspace = _workspace(folder, parents)
        workspace.require_safe()
        return [cls(TaskDir(workspace, name)) for name in workspace.names()]

    # The whole job

    def map(self, fn: Callable[[Unit], object], jobs: int = 1, *, max_wait: float | None = None) -> Position:
        """Call `fn` on each open unit, `jobs` at a time in threads, and record what it returns as the output.

        A unit is blocked after three failed attempts, and five such in a row halt the map. If `fn` raises RateLimited
        or a connection error, the map waits, for up to `max_wait` seconds in a row (default: six hours).
        """
        from waypost.runner.map_calls import in_threads

        return in_threads(self, fn, jobs, max_wait)

    async def amap(
        self,
        fn: Callable[[Unit], Awaitable[object]],
        jobs: int = 1,
        *,
        timeout: float | None = None,
        max_wait: float | None = None,
    ) -> Position:
        """As `map`, for an async function. A call that takes over `timeout` seconds is cancelled, and has failed."""
        import asyncio

        await asyncio.to_thread(__import__, "waypost.runner.map_calls")  # even that would block the event loop
        from waypost.runner.map_calls import in_event_loop

        return await in_event_loop(self, fn, jobs, timeout, max_wait)

    def results(self, *, phase: str | None = None) -> Iterator[UnitResult]:
        """Stream every unit of a phase (default: the last that has opened), in order, as it stood at the first read."""
        from waypost.core.results import of_phase

        with ExitStack() as files:
            found = self.transact(lambda tx: of_phase(tx, phase, files, "phase="), "read")
            doubts = [f"{finding.message} Run `{finding.command}`." for finding in found.findings[:1]]
            if found.stale:
                doubts.append("Earlier work was reopened since this phase read its input. Finish the task.")
            for doubt in doubts:
                warnings.warn(f"The results of task {self.name} are in doubt. {doubt}", RuntimeWarning, stacklevel=2)
            for unit, line in found.rows:
                yield UnitResult(unit.id, line.status, unit.data, line.output, line.summary, line.reason)

    # Externalize

    def next(self, worker: str = "", *, lease: float = LEASE_SECONDS, id: str | int | None = None) -> Unit | None:
        """The unit to work on, or None when the task is complete. Raises Waiting if work is left and cannot be had.

        With `id`, that unit comes next, out of turn if need be.
        """

        def take(tx: Transaction) -> Unit | None:
            tx.require_workable()
            if id is not None:
                checkpoint.pick(tx, validate.unit_id(id))
            unit, _ = tx.hand_out(validate.seconds(lease))
            if not unit and not tx.state.complete:
                now = tx.position(None)
                raise Waiting(brief(now, position.brief_context(tx.state, now)))
            if unit and not worker:
                if len(self._handed) > _MOST_HANDED:  # units that were skipped or blocked
                    self._handed.clear()
                self._handed[unit.id] = self._handed.get(unit.id, 0) + 1
            return unit

        return self.transact(take, worker=worker)

    def hand_out(self, worker: str = "", *, lease: float = LEASE_SECONDS, id: str | int | None = None) -> Position:
        """As `next`, but gives the whole position, whatever its state."""

        def take(tx: Transaction) -> Position:
            tx.require_workable()
            if id is not None:
                checkpoint.pick(tx, validate.unit_id(id))
            return tx.answer(lease=validate.seconds(lease))

        return self.transact(take, worker=worker)

    def done(
        self,
        id: str | int,
        *,
        summary: str = "",
        output: Any = None,
        worker: str = "",
        early: str | None = None,
        lease: float = LEASE_SECONDS,
        phase: str = "",
    ) -> Position:
        """Check a unit's evidence and record it, durably. "A..B" does so for each unit of a range.

        To finish a unit out of order, pass the reason as `early`.
        """
        summary = validate.optional(summary, "summary")
        reason = "" if early is None else validate.required(early, "reason for going out of order")
        submitted = Outcome(validate.unit_id(id), summary=summary, output=output, reason=reason, worker=worker)
        next_lease = lease if validate.seconds(lease) and worker else None
        if wrong := self.model_fault(output):
            message = f"Unit {submitted.id} needs an output that fits the schema, but {wrong}."
            return self.transact(lambda tx: tx.refuse(Finding("schema-failed", message)), worker=worker)
        if ".." in submitted.id:
            return self._done_range(submitted, phase, next_lease)
        return self._done(submitted, phase, next_lease)

    def model_fault(self, output: Any) -> str:
        """Why the Pydantic model given as `schema` rejects an output, if it does. This is for waypost's own modules."""
        # An instance has passed its validators, which may not take their own result as input.
        if not hasattr(self._schema, "model_validate_json") or isinstance(output, self._schema):
            return ""
        from waypost.system import jsonl, models

        return one_line(models.fault(self._schema, jsonl.encode(output)), 300)

    def _done(self, submitted: Outcome, phase: str, lease: float | None) -> Position:
        checked: evidence.Evidence | None = None
        failure: Finding | None = None
        was_handed = done_twice = may_have_written = False

        def record(tx: Transaction) -> Position | evidence.Evidence:
            nonlocal was_handed, done_twice, may_have_written
            if not was_handed and (callers := self._handed.pop(submitted.id, 0)):
                was_handed = True
                if callers > 1:
                    self._handed[submitted.id] = callers - 1
            if was_handed and not may_have_written and (unit := (log := tx.state.current).find(submitted.id)):
                done_twice = log.status_of(unit) in ("done", "review")
            may_have_written = True  # if git makes this run again, it may find its own line
            return checkpoint.done(tx, submitted, phase, lease, checked, failure)

        try:
            while not isinstance(answer := self.transact(record, worker=submitted.worker), Position):
                # A check may take minutes, so it runs without the lock, and the unit is admitted again afterwards.
                checked, failure, may_have_written = answer, answer.check(), False
            return answer
        finally:
            if done_twice:
                warnings.warn(_DONE_TWICE.format(self.name), RuntimeWarning, stacklevel=3)

    def _done_range(self, submitted: Outcome, phase: str, lease: float | None) -> Position:
        ids = self.transact(lambda tx: checkpoint.ids_in_range(tx.phase(phase), submitted), worker=submitted.worker)
        for number, id in enumerate(ids):
            before = f"Recorded: {some(ids[:number])}. " if number else ""
            try:
                now = self._done(submitted._replace(id=id), phase, lease)
            except Refused as refusal:
                if not before:
                    raise
                message = f"{before}The range stopped at {id}; the refusal below is only about that one."
                told = refusal.brief
                raise Refused(Brief(f"{message}\n\n{told.text}", told.position._replace(news=message))) from None
        return now._replace(news=before + now.news)

    def skip(self, id: str | int, reason: str, *, phase: str = "", worker: str = "") -> Position:
        """Record that a unit will not be done. In a task with review, that waits for approval too."""
        id, reason = validate.unit_id(id), validate.required(reason, "reason")
        return self.transact(lambda tx: checkpoint.skip(tx, id, reason, phase), worker=worker)

    def block(self, id: str | int, reason: str, *, phase: str = "", worker: str = "") -> Position:
        """Record that a unit waits for someone else. Steps stop at it; records go on past it."""
        id, reason = validate.unit_id(id), validate.required(reason, "reason")
        return self.transact(lambda tx: checkpoint.block(tx, id, reason, phase), worker=worker)

    def reopen(self, id: str | int, reason: str = "", *, phase: str = "") -> Position:
        """Unblock a unit, send it back from review, end its lease, or have it done again. "A..B" is a range."""
        from waypost.core import bulk

        id, reason = validate.unit_id(id), validate.optional(reason, "reason")
        return self.transact(lambda tx: bulk.reopen(tx, id, reason, phase))

    def reopen_blocked(self, reason: str = "", *, phase: str = "") -> Position:
        """Reopen every blocked unit of a phase (default: the current one)."""
        from waypost.core import bulk

        reason = validate.optional(reason, "reason")
        return self.transact(lambda tx: bulk.reopen_selected(tx, "blocked", reason, phase))

    def approve(self, id: str | int, *, phase: str = "") -> Position:
        """Accept a unit that is in review."""
        return self.transact(lambda tx: checkpoint.approve(tx, validate.unit_id(id), phase))

    def add(
        self, items: str | Iterable[Any], *, after: str | int | None = None, again: bool = False, worker: str = ""
    ) -> Position:
        """Add records, or steps: those go `after` that one or else at the end. A lone string is one item.

        What the task has is left out, so a script can be run again. With `again`, a step is left out only while open.
        """
        from waypost.importing.adding import add_steps

        items = [items] if isinstance(items, str) else items
        kind, source = self.transact(lambda tx: (tx.state.phases[0].kind, tx.state.source))
        if kind == "record" and source.get("type") != "pipeline":
            if after is not None or again:
                raise InputError("Records are added at the end, and once. Leave out `after` and `again`.")
            return self._add_records(items, source.get("id_field"), worker)
        texts = [validate.required(text, "step") for text in items]

        def record(tx: Transaction) -> Position:
            tx.require_workable()
            before = None if after is None else tx.unit(tx.state.current, validate.unit_id(after))
            ids = [step.id for step in add_steps(tx.state, texts, before, again=again)]
            added = f"Added as {'steps' if len(ids) > 1 else 'step'} {some(ids)}." if ids else ""
            return tx.answer((added + _left_out(len(texts) - len(ids), "step")).strip())

        return self.transact(record, worker=worker)

    def _add_records(self, values: Iterable[Any], id_field: str | None, worker: str) -> Position:
        from waypost.importing.adding import add_records
        from waypost.importing.sources import record_units

        given = record_units(values, id_field)  # without the lock, since a generator may be slow or call this task

        def record(tx: Transaction) -> Position:
            tx.require_workable()
            ids = [unit.id for unit in add_records(tx.state, given)]
            known = _left_out(len(given) - len(ids), "record")
            return tx.answer(f"Added {count(len(ids), 'record')}{': ' + some(ids) if ids else ''}.{known}")

        return self.transact(record, worker=worker)

    def note(self, text: str, *, worker: str = "", keep: bool = False) -> None:
        """Say how far the unit in hand has got. With `keep`, it is a fact that every later brief has too."""
        text = validate.required(text, "note")

        def record(tx: Transaction) -> None:
            unit, kept = tx.next_unit(), {"keep": True} if keep else {}
            tx.state.record("note", phase=tx.state.current.name, unit=unit.id if unit else "", text=text, **kept)

        self.transact(record, worker=worker)

    def decide(self, text: str, why: str = "", *, replaces: str = "") -> str:
        """Record what was settled, in place of the decision that it `replaces`, if any. Returns its id."""
        text, why = validate.required(text, "decision"), validate.optional(why, "reason")
        id = statement_id("decision", text)

        def record(tx: Transaction) -> None:
            old = tx.state.decisions.get(replaces)
            if replaces and not old and not (tx.state.is_retired(replaces) and id in tx.state.decisions):
                raise _not_in_force(tx, "decision", replaces, {id: one.text for id, one in tx.state.decisions.items()})
            tx.state.record("decision", id=id, text=text, why=why)
            if old and replaces != id:
                tx.state.record("retire", id=replaces, text=old.text, by=id)

        self.transact(record)
        return id

    def rule(self, text: str, *, deny: Iterable[str] = (), protect: Iterable[str] = ()) -> str:
        """Record a standing order, which every reply repeats word for word. Returns its id, for `retire`.

        A host's hook then denies the commands in `deny`, and changes to the files that the globs in `protect` match.
        """
        text, patterns = validate.required(text, "rule"), validate.patterns(deny, protect)
        id = statement_id("rule", text)
        self.transact(lambda tx: tx.state.record("rule", id=id, text=text, **patterns))
        return id

    def retire(self, id: str, *, said: str = "") -> None:
        """Record that a rule or decision no longer holds, with the words in which the user `said` so, if any."""
        words = {"said": said} if validate.optional(said, "quote") else {}

        def record(tx: Transaction) -> None:
            texts = tx.state.rules | {id: decision.text for id, decision in tx.state.decisions.items()}
            if id not in texts:
                raise _not_in_force(tx, "rule or decision", id, texts)
            tx.state.record("retire", id=id, text=texts[id], **words)

        self.transact(record)

    def shelve(self) -> None:
        """Set the task aside until it is resumed."""
        self.transact(lambda tx: tx.state.record("shelve"))

    def replan(
        self,
        plan: Path | Iterable[Any] | None = None,
        *,
        section: str | None = None,
        same: Mapping[str, str] | None = None,
        dry_run: bool = False,
        safe: bool = False,
        said: str = "",
        schema: Any = None,
    ) -> "Replanned":
        """Take in edits to the plan, the records or task.md, or a new `schema`. `same` says which step is which.

        With `safe`, as for an agent, an edit that takes something away is refused unless the user `said` so.
        """
        from waypost.importing.changes import NeedsTheUser
        from waypost.importing.replan import RESULTS_LEFT_OUT, replan

        given, pairs, said = _path_as_text(plan), dict(same or {}), validate.optional(said, "quote")

        def take_in(tx: Transaction) -> "Replanned":
            try:
                return replan(
                    tx.state, given, section, pairs, tx.recheck, dry_run=dry_run, safe=safe, said=said, schema=schema
                )
            except NeedsTheUser as edit:
                message = f"Only the user's words allow this: {edit}. If they did not ask for it, undo the edit."
            return tx.refuse(Finding("plan-changed", message, tx.commands("replan", options=edits.SAFE_WITH_WORDS)))

        replanned = self.transact(take_in, retry=False)  # the records may be readable only once
        if schema is not None and not dry_run:
            self._schema = schema
        for change in replanned.changes:
            if change.startswith(RESULTS_LEFT_OUT) and not dry_run:
                warnings.warn(f"{change} To have them back, replan with all the records.", RuntimeWarning, stacklevel=2)
        return replanned

    # Recognize

    def status(self, worker: str = "") -> Position:
        """Where the task stands. Changes nothing."""

        def read(tx: Transaction) -> Position:
            unit = tx.next_unit()
            return tx.position(unit, [*edits.spec_edits(tx.state).values(), *edits.plan_edits(tx.state, unit).findings])

        return self.transact(read, "read", worker=worker)

    def check(self, *, repair: bool = False, verify: bool = False) -> Position:
        """Read everything; the findings are in the result. `verify` also checks finished work again."""
        from waypost.importing import outdated

        def read(tx: Transaction) -> tuple[Position, list[evidence.Evidence]]:
            now = recovery.check(tx, repair=repair)
            if verify:
                now = now._replace(findings=(*now.findings, *outdated.findings(tx.state)))
            return now, list(evidence.of_finished(tx.state, records=True)) if verify else []

        now, finished = self.transact(read, "write" if repair else "read", rescan=True)
        failures = (one.run_verify(one.commands("reopen", one.unit.id)) for one in finished if one.unit.verify)
        return now._replace(findings=(*now.findings, *filter(None, failures)))

    # Rehydrate

    def resume(self, budget: int = DEFAULT, *, worker: str = "") -> Brief:
        """Make the safe repairs, journal the loss, and give the brief, in at most `budget` bytes."""
        return self.transact(lambda tx: recovery.resume(tx, budget), "look", worker=worker)

    def brief(self, budget: int = DEFAULT, *, worker: str = "") -> Brief:
        """Give the brief as `resume` does, but repair and record nothing."""
        return self.transact(lambda tx: recovery.preview(tx, budget), "read", worker=worker)

    def guard(self, messages: list[Any], *, worker: str = "", kept: bool = True) -> list[Any]:
        """Call this on OpenAI- or Anthropic-style messages just before sending them, and keep what it returns.

        While they hold the goal and rules word for word, that is the same list. Otherwise it also has the brief.
        In a hook whose result lasts for one request, pass `kept=False`: a missing brief is then no loss.
        """
        from waypost.recognize.context import safe_place

        if not isinstance(messages, list | tuple):
            raise InputError(f"The messages are a {type(messages).__name__}. Pass the list that the model is sent.")
        operation = partial(recovery.missing_brief, messages=messages, needs_position=False, kept=kept)
        if not (text := self.transact(operation, "look", worker=worker)):
            return messages
        at = safe_place(messages)
        return [*messages[:at], {"role": "user", "content": text}, *messages[at:]]

    def readback(self, id: str | int, text: str, *, worker: str = "") -> Position:
        """State which unit is next and what you understood. Refused if the id is wrong."""
        id, text = validate.unit_id(id), validate.required(text, "readback")
        return self.transact(lambda tx: recovery.readback(tx, id, text), worker=worker)


def _left_out(number: int, kind: str) -> str:
    return f" Left out {count(number, kind)} that the task has." if number else ""


def _not_in_force(tx: Transaction, what: str, id: str, texts: dict[str, str]) -> InputError:
    """Name the ids too, since a brief has none, and a framework's model has no `show`."""
    known = some(list(texts)[::-1], show=lambda id: f"{id} ({one_line(texts[id], 60)})") or "none"
    return InputError(f"No {what} in force has the id {id!r}. In force: {known}. `{tx.commands('show')}` lists them.")


def _workspace(folder: Path | None, parents: bool) -> Workspace:
    place = None if folder is None else os.fspath(folder)
    return Workspace.find(place) if parents else Workspace.at(place or os.getcwd())


def _path_as_text(source: Path | Iterable[Any] | None) -> str | Iterable[Any] | None:
    return os.fspath(source) if isinstance(source, os.PathLike) else source
