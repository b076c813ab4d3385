"""Finds edits to the spec and to the plan that nobody has accepted yet. Findings name the file and never quote it."""

import os
from itertools import zip_longest
from typing import NamedTuple

from waypost.errors import InputError
from waypost.externalize import inputs, taskfile
from waypost.externalize.state import TaskState
from waypost.importing.planfile import PlanFile, fingerprint, is_refused, spec_as_said
from waypost.importing.plans.boxes import blanked
from waypost.importing.plans.plan import Step
from waypost.model import Finding, Unit
from waypost.text import some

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


def plan_edits(state: TaskState) -> PlanEdits:
    """Compare the plan or pipeline on disk with the one that was accepted."""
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
    units = list(log.units())
    waiting = [unit for unit in units if log.status_of(unit) == "open"]
    ticked = [unit for unit in waiting if file.ticked(unit)]
    # A step with no box of its own is claimed by ticking all the boxes under it, which only the reader can tell.
    if file.unchanged and not (file.has_ticks and any(not unit.box for unit in waiting)):
        return PlanEdits([], ticked)
    from waypost.importing.plans.read import read_plan

    try:
        now = read_plan(file.data, name=source["path"], section=source.get("section"), encoding=source.get("encoding"))
    except InputError:
        return PlanEdits([_changed(state, "can no longer be read as a plan, and has to be mended first")], ticked)
    if difference := _difference(now.steps, units):
        return PlanEdits([_changed(state, difference)], ticked)
    # Status words and JSON flags are claims too. One that was there before a reopen is not a new claim.
    stated = [u for u in waiting if now.steps[u.index].status == "done" and (u.box or not log.outcome_of(u).rev)]
    same = file.unchanged or spec_as_said(now) == source.get("said")
    return PlanEdits([] if same else [_changed(state, "has a different goal, rules or success criteria")], stated)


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


def _difference(steps: tuple[Step, ...], units: list[Unit]) -> str:
    for step, unit in zip_longest(steps, units):
        if not step or not unit or step.id != (unit.label or unit.id) or _substance(step) != _substance(unit):
            where = f"at step {unit.id}" if unit else "after its last step"
            return f"differs from the accepted one, first {where} ({len(steps)} steps there, {len(units)} accepted)"
    return ""


def _substance(step: Step | Unit) -> tuple[object, ...]:
    return step.title, blanked(step.text), step.parallel, step.writes, step.verify


def _changed(state: TaskState, how: str) -> Finding:
    return Finding("plan-changed", f"The plan {state.source['path']} {how}. {_UNTIL_THEN}", state.commands()("replan"))
