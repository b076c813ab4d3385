"""Starts a task from a source of units."""

import os
from collections.abc import Iterable
from contextlib import suppress
from typing import cast

from waypost import validate
from waypost.errors import InputError
from waypost.externalize import inputs, taskfile, units
from waypost.externalize.create import create
from waypost.externalize.journal_state import stored_steps
from waypost.externalize.state import TaskState
from waypost.externalize.store import Store, lock
from waypost.externalize.task_dir import TaskDir
from waypost.externalize.workspace import Workspace, name_from, require_name
from waypost.importing.phases import open_or_refresh
from waypost.importing.plans.plan import Plan
from waypost.importing.sources import FALLBACK_GOAL, PlanSource, RecordsSource, Source
from waypost.model import Status, TaskSpec
from waypost.system.disk import DiskError
from waypost.text import one_line


def spec_of(source: Source, goal: str | None, rules: Iterable[str]) -> TaskSpec:
    """Combine what the source says with the caller's goal and rules."""
    given = [validate.required(rule, "rule") for rule in ([rules] if isinstance(rules, str) else rules)]
    goal = validate.optional(goal, "goal")
    said = source.spec
    fallback = f"{FALLBACK_GOAL} {source.info['path'] or 'the plan'}." if isinstance(source, PlanSource) else ""
    if not (goal := goal or said.goal or fallback):
        raise InputError("The task needs a goal, which tells the agent what the work is for. Give one with --goal.")
    return TaskSpec(goal, said.criteria, tuple(dict.fromkeys([*said.rules, *given])))


def statuses(source: Source) -> dict[str, Status]:
    """The steps that a plan does not have as open, by id."""
    steps = source.plan.steps if isinstance(source, PlanSource) else ()
    return {step.id: cast(Status, step.status) for step in steps if step.status != "open"}


def start(
    workspace: Workspace, name: str | None, source: Source, spec: TaskSpec, *, review: bool, exist_ok: bool = False
) -> TaskDir:
    """Make the task, or with `exist_ok` make sure that the one of this name is the same."""
    stem = os.path.splitext(os.path.basename(str(source.info["path"])))[0]
    directory = TaskDir(workspace, name_from(stem or spec.goal) if name is None else require_name(name))
    if name is None and not exist_ok:
        directory = _past_complete_tasks(directory, source)
    plan = source.plan if isinstance(source, PlanSource) else Plan(())
    try:
        made = create(
            directory,
            spec,
            source.phases,
            source.units,
            statuses(source),
            review=review,
            source=source.info,
            decisions=plan.decisions,
            background=plan.background,
        )
    except OSError as error:
        raise DiskError(error) from error
    if made:
        Store(directory).run(lambda state: _begin(state, source), write=True)
    elif exist_ok:
        Store(directory).run(lambda state: _require_same(state, source, spec), write=False, retry=False)
        with suppress(OSError), lock(directory, write=True):  # on a read-only disk the task still opens
            inputs.allow(directory, source.info, source.phases)
    else:
        raise InputError(
            f"Task {directory.name} already exists, and nothing was changed. To carry on with it, run"
            f" `waypost resume --task {directory.name}`. To start another beside it, add --name NAME."
            " In Python, pass exist_ok=True or another name."
        )
    return directory


def _past_complete_tasks(directory: TaskDir, source: Source) -> TaskDir:
    """Number a name while a complete task of another plan has it, as when plan.md is used for the next job."""

    def is_over(state: TaskState) -> bool:
        if not isinstance(source, PlanSource) or not state.complete:
            return False
        is_changed = state.source.get("fingerprint") != source.info.get("fingerprint")
        return not source.info["path"] or (is_changed and not _is_edited(state, source))

    stem, number = directory.name, 1
    while directory.exists() and Store(directory).run(is_over, write=False):
        number += 1
        directory = TaskDir(directory.workspace, f"{stem}-{number}")
    return directory


def _is_edited(state: TaskState, source: PlanSource) -> bool:
    """Whether this is the task's own plan, with its goal and most of its steps, which a new task would do again."""
    then = (state.source.get("path"), state.source.get("said", {}).get("goal"))
    titles = {step.title for step in source.units}
    kept = sum(step.title in titles for step in state.logs[0].units())
    return then == (source.info["path"], source.spec.goal) and 2 * kept > state.logs[0].total


def _begin(state: TaskState, source: Source) -> None:
    inputs.allow(state.directory, source.info, source.phases)
    # A pipeline's first phase may have no units.
    while (phase := state.phase_to_open) and not open_or_refresh(state, phase):
        pass
    state.save_progress()
    inputs.accept_working_tree(state)


def _require_same(state: TaskState, source: Source, spec: TaskSpec) -> None:
    """Refuse other input: a script that is run again with it must not be told that the work is done."""
    known, directory, opened = state.source, state.directory, f"Task.open({state.name!r})"
    if isinstance(source, RecordsSource):
        same = known.get("given", state.phases[0].digest) == units.Digest(source.units).text
    elif known.get("own_steps") or source.info.get("own_steps"):
        same = next(state.events()).get("added") == stored_steps(source.units)
    else:
        same = not known or known.get("path") == source.info["path"]  # an edited plan is a finding
    if not same:
        if state.phases[0].kind == "record" and known.get("type") != "pipeline":
            advice = f"give it more records with {opened}.add(...), or pass all of them, old and new, to replan(...)"
        elif source.info["path"]:
            advice = f"take it in with {opened}.replan(...)"
        else:
            advice = f"start it as before, and give it more steps with {opened}.add(...)"
        raise InputError(
            f"Task {directory.name} exists, but was made from other input. Pass another name, or {advice}."
        )
    if difference := _not_taken_in(state, source, spec):
        raise InputError(f"Task {directory.name} exists, but {difference}")


def _not_taken_in(state: TaskState, source: Source, spec: TaskSpec) -> str:
    """Name a goal or rule that the caller gives and the task has never had, or a schema that it does not have now."""
    entries = [entry for entry in state.events() if entry.get("event") in ("start", "replan", "rule")]
    had = [text for entry in entries for text in entry.get("rules", [entry.get("text")])]
    for rule in spec.rules:
        if rule not in (*had, *source.spec.rules):
            return f"has no rule {one_line(rule)!r}. Add it once with Task.open({state.name!r}).rule(...)."
    schema = None if source.info["type"] == "pipeline" else source.phases[0].schema
    if schema is not None and schema != state.phases[0].schema:
        return f"has another schema. Take this one in once with Task.open({state.name!r}).replan(schema=...)."
    own_goal = spec.goal != source.spec.goal and not spec.goal.startswith(FALLBACK_GOAL)
    if own_goal and spec.goal not in (state.spec.goal, *(entry.get("goal") for entry in entries)):
        shown = state.directory.shown(state.directory.file(taskfile.NAME))
        return f"has another goal. Pass another name, or put the new goal in {shown} and run `waypost replan`."
    return ""
