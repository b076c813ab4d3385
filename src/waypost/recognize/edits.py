"""Finds edits to the spec and to the plan that nobody has accepted yet. Findings name the file and never quote it."""

import os
from typing import NamedTuple

from waypost.errors import InputError, MissingLibraries
from waypost.externalize import inputs, taskfile
from waypost.externalize.state import TaskState
from waypost.importing.planfile import PlanFile, fingerprint, followed, is_refused
from waypost.model import Finding, Unit
from waypost.text import some

SAFE_WITH_WORDS = '--safe --said "<the user\'s own words that ask for it>"'
_UNTIL_THEN = "Work from the accepted version, as given here, until the user accepts the edit."


class PlanEdits(NamedTuple):
    findings: list[Finding]
    ticked: list[Unit]  # open here, done in the plan


def spec_edits(state: TaskState) -> dict[str, Finding]:
    """Compare task.md and each instructions.md with the journal. A finding with a repair means beyond reading."""
    found: dict[str, Finding] = {}
    for name, accepted in taskfile.rendered(state.name, state.spec, state.phases).items():
        written = state.file_content(name)
        if written == accepted:
            continue
        parse = taskfile.parse if name == taskfile.NAME else taskfile.parse_instructions
        shown = state.directory.shown(state.directory.file(name))
        try:
            if not written.strip():
                raise InputError("It is missing or empty.")
            if parse(written) != parse(accepted):
                message = f"{shown} differs from the version that was accepted. {_UNTIL_THEN}"
                found[name] = Finding("task-changed", message, state.commands()("replan"))
        except InputError as error:
            message = f"{shown} should match the journal, but cannot be read. {error}"
            repair = "It was written again from the journal, and its old bytes are in the task's damaged/ folder."
            found[name] = Finding("task-changed", message, state.commands()("check --repair"), repair=repair)
    return found


def plan_edits(state: TaskState, unit: Unit | None = None) -> PlanEdits:
    """Compare the plan or pipeline on disk with the one that was accepted. `unit` is the next one."""
    source, log = state.source, state.logs[0]
    if source.get("type") == "pipeline":
        return PlanEdits(_pipeline_files(state), [])
    if source.get("type") != "plan" or not source.get("path") or not log.readable:
        return PlanEdits([], [])
    if is_refused(state):
        return PlanEdits([_refused(state, source["path"])], [])
    try:
        file = PlanFile(state.project, source)
    except OSError:
        return PlanEdits([] if state.complete else [_changed(state, "is gone")], [])
    waiting = [step for step in log.units() if log.status_of(step) == "open" and not step.added]
    ticked = [step for step in waiting if file.ticked(step)]
    # A step with no box of its own is claimed by ticking all the boxes under it, which only the reader can tell.
    if file.unchanged and not (file.has_ticks and any(not step.box for step in waiting)):
        return PlanEdits([], ticked)
    from waypost.importing.changes import merged_spec, spec_changes, step_changes
    from waypost.importing.sources import PlanSource

    try:
        now = PlanSource.read_again(state, file.path, data=file.data)
    except MissingLibraries:  # `replan` says how to install them
        message = f"The plan {source['path']} has changed. Reading it needs libraries that do not come with the plugin."
        unread = Finding("plan-changed", message, state.commands()("replan", options="--safe"))
        return PlanEdits([] if file.unchanged else [unread], ticked)
    except InputError:
        unreadable = _changed(state, "can no longer be read as a plan, and has to be mended first")
        return PlanEdits([] if file.unchanged else [unreadable], ticked)
    try:
        steps = step_changes(state, now)
    except InputError:  # `replan` says what is in doubt, and how to settle it
        return PlanEdits([_to_take_in(state, ["which step is which is in doubt"], [], comes_first=True)], ticked)
    # Status words and JSON flags are claims too. One that was there before a reopen is not a new claim.
    done = {step.id for step in now.plan.steps if step.status == "done"}
    stated = [one for one in waiting if steps.same[one.id] in done and (one.box or not log.outcome_of(one).rev)]
    summary, needs_the_user = spec_changes(state.spec, merged_spec(state, state.spec, now))
    if file.unchanged or not (steps.summary or summary or needs_the_user):
        return PlanEdits([], stated)
    untouched = unit and (unit.added or unit.id == steps.first_open)
    comes_first = bool(steps.summary) and not untouched and (bool(unit) or state.complete)
    finding = _to_take_in(
        state, steps.summary + summary, steps.needs_the_user + needs_the_user, comes_first=comes_first
    )
    return PlanEdits([finding], stated)


def as_reworded(state: TaskState, unit: Unit) -> Unit | None:
    """The plan's version of an open step, if an edit that has not been taken in has reworded it."""
    file = followed(state)
    if not file or file.unchanged:
        return None
    from waypost.importing.changes import step_changes
    from waypost.importing.sources import PlanSource

    try:
        return step_changes(state, PlanSource.read_again(state, file.path, data=file.data)).reworded.get(unit.id)
    except (InputError, MissingLibraries):
        return None


def _to_take_in(state: TaskState, changes: list[str], needs_the_user: list[str], *, comes_first: bool) -> Finding:
    listed = f": {', '.join(changes)}" if changes else ""
    message = f"The plan {state.source['path']} has changed{listed}."
    if needs_the_user:
        message += f" Only the user's words allow this: {', '.join(needs_the_user)}."
    command = state.commands()("replan", options=SAFE_WITH_WORDS if needs_the_user else "--safe")
    return Finding("plan-changed", message, command, comes_first=comes_first)


def _refused(state: TaskState, path: str) -> Finding:
    message = f"{inputs.refused(path)} Work from the accepted version, as given here."
    return Finding("plan-changed", message, state.commands()("replan", options=inputs.source_word(state)))


def _pipeline_files(state: TaskState) -> list[Finding]:
    project, files = state.project, state.source.get("files", {})
    for path in files:
        if os.path.isfile(os.path.join(project, path)) and not inputs.may_read(state, path):
            return [_refused(state, path)]
    changed = [path for path, accepted in files.items() if fingerprint(project, path) not in (accepted, "")]
    message = f"The pipeline differs from the version that was accepted, in {some(changed)}. {_UNTIL_THEN}"
    return [Finding("plan-changed", message, state.commands()("replan"))] if changed else []


def _changed(state: TaskState, how: str) -> Finding:
    return Finding("plan-changed", f"The plan {state.source['path']} {how}. {_UNTIL_THEN}", state.commands()("replan"))
