"""Starts a task from a source of units."""

import os
from collections.abc import Iterable
from contextlib import suppress

from waypost import validate
from waypost.core import marks
from waypost.core.transaction import visiting
from waypost.errors import InputError, WaypostError
from waypost.externalize import inputs, taskfile, units
from waypost.externalize.create import create
from waypost.externalize.lock import Lock
from waypost.externalize.state import TaskState
from waypost.externalize.store import Store
from waypost.externalize.task_dir import TaskDir
from waypost.externalize.workspace import Workspace, name_from, require_name
from waypost.importing.sources import FALLBACK_GOAL, PlanSource, RecordsSource, Source
from waypost.model import TaskSpec
from waypost.text import one_line


def layer(source: Source, goal: str | None, rules: Iterable[str]) -> TaskSpec:
    given = [validate.required(rule, "rule") for rule in ([rules] if isinstance(rules, str) else rules)]
    goal = validate.optional(goal, "goal")
    said = source.layer
    fallback = f"{FALLBACK_GOAL} {source.facts['path'] or 'the plan'}." if isinstance(source, PlanSource) else ""
    if not (goal := goal or said.goal or fallback):
        raise InputError("The task needs a goal, which tells the agent what the work is for. Give one with --goal.")
    return TaskSpec(goal, said.criteria, tuple(dict.fromkeys([*said.rules, *given])))


def statuses(source: Source) -> dict[str, str]:
    steps = source.plan.steps if isinstance(source, PlanSource) else ()
    return {step.id: step.status for step in steps if step.status != "open"}


def start(
    home: Workspace, name: str | None, source: Source, stated: TaskSpec, *, review: bool, exist_ok: bool = False
) -> TaskDir:
    stem = os.path.splitext(os.path.basename(str(source.facts["path"])))[0]
    folder = TaskDir(home, name_from(stem or stated.goal) if name is None else require_name(name))
    plan = source.plan if isinstance(source, PlanSource) else None
    facts = {"review": review, "source": source.facts, "decisions": plan.decisions if plan else ()}
    if create(folder, stated, source.phases, source.units, statuses(source), **facts):
        _allow(folder, source)
        with visiting(Store(folder)) as visit:
            visit.books.save_progress()
            marks.rebase(visit.books)
    elif exist_ok:
        _require_same(folder, source, stated)
        with suppress(WaypostError):  # on a read-only disk the task still opens
            _allow(folder, source)
    else:
        raise InputError(
            f"Task {folder.name} already exists, and nothing was changed. To carry on with it, run"
            f" `waypost resume --task {folder.name}`. To start another beside it, add --name NAME."
            " In Python, pass exist_ok=True or another name."
        )
    return folder


def _allow(folder: TaskDir, source: Source) -> None:
    with Lock(folder, write=True):
        inputs.allow(folder, source.facts, source.phases)


def _require_same(folder: TaskDir, source: Source, stated: TaskSpec) -> None:
    """A script that is run again with other input must not be told that the work is done."""
    with Store(folder).open(write=False) as books:
        known, first = books.memory.source, books.memory.phases[0]
        if not isinstance(source, RecordsSource):
            same = not known or known.get("path") == source.facts["path"]  # an edited plan is a finding
        else:
            same = known.get("given", first.digest) == units.Digest(source.units).text
        news = _not_taken_in(books, source, stated)
    if not same:
        raise InputError(
            f"Task {folder.name} exists, but was made from other input. Pass another name, or take it in with"
            f" Task.open({folder.name!r}).replan(...)."
        )
    if news:
        raise InputError(f"Task {folder.name} exists, but {news}")


def _not_taken_in(books: TaskState, source: Source, stated: TaskSpec) -> str:
    """A goal or rule that the caller gives and the task has never had. What the user has changed since is no news."""
    layers = [entry for entry in books.journal.entries() if entry.get("event") in ("start", "replan")]
    had = [text for entry in layers for text in entry.get("rules", ())]
    for rule in stated.rules:
        if rule not in (*had, *books.memory.added.values(), *source.layer.rules):
            return f"has no rule {one_line(rule)!r}. Add it once with Task.open({books.folder.name!r}).rule(...)."
    own_goal = stated.goal != source.layer.goal and not stated.goal.startswith(FALLBACK_GOAL)
    if own_goal and stated.goal not in (books.memory.layer.goal, *(entry.get("goal") for entry in layers)):
        shown = books.folder.shown(books.folder.file(taskfile.NAME))
        return f"has another goal. Pass another name, or put the new goal in {shown} and run `waypost replan`."
    return ""
