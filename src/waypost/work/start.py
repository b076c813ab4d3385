"""Starts a task from a source of units."""

import os
from collections.abc import Iterable

from waypost.errors import InputError
from waypost.externalize import baseline, units
from waypost.externalize.books import Store
from waypost.externalize.create import create
from waypost.externalize.folder import Folder
from waypost.externalize.home import Home, name_from, require_name
from waypost.model import Layer, Phase
from waypost.work import words
from waypost.work.sources import FALLBACK_GOAL, PlanSource, RecordsSource
from waypost.world import tree

Source = PlanSource | RecordsSource


def layer(source: Source, goal: str | None, rules: Iterable[str]) -> Layer:
    given = [words.required(rule, "rule") for rule in ([rules] if isinstance(rules, str) else rules)]
    goal = words.optional(goal, "goal")
    if isinstance(source, PlanSource):
        plan = source.plan
        fallback = f"{FALLBACK_GOAL} {source.facts['path'] or 'the plan'}."
        return Layer(goal or plan.goal or fallback, plan.criteria, tuple(dict.fromkeys([*plan.rules, *given])))
    if not goal:
        raise InputError("Records need a goal, which tells the agent what to do with each. Give one with --goal.")
    return Layer(goal, (), tuple(dict.fromkeys(given)))


def statuses(source: Source) -> dict[str, str]:
    steps = source.plan.steps if isinstance(source, PlanSource) else ()
    return {step.id: step.status for step in steps if step.status != "open"}


def start(
    home: Home, name: str | None, source: Source, stated: Layer, *, review: bool, exist_ok: bool = False
) -> Folder:
    stem = os.path.splitext(os.path.basename(str(source.facts["path"])))[0]
    folder = Folder(home, name_from(stem or stated.goal) if name is None else require_name(name))
    plan = source.plan if isinstance(source, PlanSource) else None
    phases = [Phase("main", "step" if plan else "record")]
    facts = {"review": review, "source": source.facts, "decisions": plan.decisions if plan else ()}
    if create(folder, stated, phases, source.units, statuses(source), **facts):
        with Store(folder).open(write=True) as books:
            books.save_progress()
            baseline.save(folder, tree.snapshot(home.project) if plan else tree.place(home.project))
    elif exist_ok:
        _require_same(folder, source)
    else:
        raise InputError(
            f"Task {folder.name} already exists, and nothing was changed. To carry on with it, run"
            f" `waypost resume --task {folder.name}`. To start another beside it, add --name NAME."
        )
    return folder


def _require_same(folder: Folder, source: Source) -> None:
    """A script that is run again with other input must not be told that the work is done."""
    with Store(folder).open(write=False) as books:
        known, first = books.memory.source, books.memory.phases[0]
        if isinstance(source, PlanSource):
            same = not known or known.get("path") == source.facts["path"]  # an edited plan is a finding
        else:
            same = known.get("given", first.digest) == units.Digest(source.units).text
    if not same:
        raise InputError(
            f"Task {folder.name} exists, but was made from other input. Pass another name, or take it in with"
            f" Task.open({folder.name!r}).replan(...)."
        )
