"""Edits to the task layer and to the plan that nobody has accepted yet. Findings name the file and never quote it."""

import os
from collections.abc import Iterator
from itertools import zip_longest
from typing import NamedTuple

from waypost.errors import InputError
from waypost.externalize import inputs, taskfile
from waypost.externalize.state import TaskState
from waypost.importing.planfile import PlanFile, locate
from waypost.importing.plans.boxes import blanked
from waypost.importing.plans.plan import Plan, Step
from waypost.model import Finding, TaskSpec, Unit
from waypost.system import jsonl
from waypost.text import some

_UNTIL_THEN = "Work from the accepted version, as given here, until the user accepts the edit."


class PlanState(NamedTuple):
    findings: list[Finding]
    ticked: list[Unit]  # open here, done in the plan


def layer_files(books: TaskState) -> Iterator[tuple[str, Finding]]:
    """Each file of the task layer that differs from the journal. If its finding has a repair, it is beyond reading."""
    for name, accepted in taskfile.rendered(books.folder.name, books.memory.layer, books.memory.phases).items():
        written = books.written(name)
        if written == accepted:
            continue
        parse = taskfile.parse if name == taskfile.NAME else taskfile.parse_instructions
        shown = books.folder.shown(books.folder.file(name))
        try:
            if not written.strip():
                raise InputError("It is missing or empty.")
            if parse(written) != parse(accepted):
                message = f"{shown} differs from the version that was accepted. {_UNTIL_THEN}"
                yield name, Finding("task-changed", message, books.commands("replan"))
        except InputError as error:
            message = f"{shown} should match the journal, but cannot be read. {error}"
            repair = "It was written again from the journal, and its old bytes are in the task's damaged/ folder."
            yield name, Finding("task-changed", message, books.commands("check --repair"), repair=repair)


def plan(books: TaskState) -> PlanState:
    source, ledger = books.memory.source, books.ledgers[0]
    if source.get("type") == "pipeline":
        return PlanState(_pipeline_files(books), [])
    if source.get("type") != "plan" or not source.get("path") or not ledger.readable:
        return PlanState([], [])
    if is_refused(books):
        return PlanState([_refused(books, source["path"])], [])
    try:
        file = PlanFile(books.folder.home.project, source)
    except OSError:
        return PlanState([] if books.complete else [_changed(books, "is gone")], [])
    units = list(ledger.units())
    waiting = [unit for unit in units if ledger.index.status(unit.index) == "open"]
    ticked = [unit for unit in waiting if file.ticked(unit)]
    # A step with no box of its own is claimed by ticking all the boxes under it, which only the reader can tell.
    if file.unchanged and not (file.has_ticks and any(not unit.box for unit in waiting)):
        return PlanState([], ticked)
    from waypost.importing.plans.read import read_plan

    try:
        now = read_plan(file.data, name=source["path"], section=source.get("section"), encoding=source.get("encoding"))
    except InputError:
        return PlanState([_changed(books, "can no longer be read as a plan, and has to be mended first")], ticked)
    if difference := _difference(now.steps, units):
        return PlanState([_changed(books, difference)], ticked)
    # Status words and JSON flags are claims too. One that was there before a reopen is not a new claim.
    stated = [u for u in waiting if now.steps[u.index].status == "done" and (u.box or not ledger.outcome(u).rev)]
    same = file.unchanged or layer_of(now) == source.get("said")
    return PlanState([] if same else [_changed(books, "has a different goal, rules or success criteria")], stated)


def is_refused(books: TaskState) -> bool:
    """Whether the file that the task follows is there, but must be left alone."""
    found = locate(books.folder.home.project, books.memory.source["path"])
    return bool(found and not inputs.may_read(books.folder, books.memory, found))


def _refused(books: TaskState, path: str) -> Finding:
    message = f"{inputs.refused(path)} Work from the accepted version, as given here."
    return Finding("plan-changed", message, books.commands("replan", options=inputs.source_word(books.memory)))


def _pipeline_files(books: TaskState) -> list[Finding]:
    project, files = books.folder.home.project, books.memory.source.get("files", {})
    for path in files:
        if os.path.isfile(os.path.join(project, path)) and not inputs.may_read(books.folder, books.memory, path):
            return [_refused(books, path)]
    changed = [path for path, accepted in files.items() if fingerprint(project, path) not in (accepted, "")]
    message = f"The pipeline differs from the version that was accepted, in {some(changed)}. {_UNTIL_THEN}"
    return [Finding("plan-changed", message, books.commands("replan"))] if changed else []


def fingerprint(project: str, path: str) -> str:
    """Empty for a file that is gone: the journal has all that it said."""
    if not os.path.isfile(path := os.path.join(project, path)):
        return ""
    with open(path, "rb") as file:
        return jsonl.digest(file.read().replace(b"\r\n", b"\n"))


def layer_of(plan: Plan | TaskSpec) -> dict[str, object]:
    return {"goal": plan.goal, "criteria": [blanked(text) for text in plan.criteria], "rules": list(plan.rules)}


def _difference(steps: tuple[Step, ...], units: list[Unit]) -> str:
    for step, unit in zip_longest(steps, units):
        if not step or not unit or step.id != (unit.label or unit.id) or _substance(step) != _substance(unit):
            where = f"at step {unit.id}" if unit else "after its last step"
            return f"differs from the accepted one, first {where} ({len(steps)} steps there, {len(units)} accepted)"
    return ""


def _substance(step: Step | Unit) -> tuple[object, ...]:
    return step.title, blanked(step.text), step.parallel, step.writes, step.verify


def _changed(books: TaskState, how: str) -> Finding:
    return Finding(
        "plan-changed", f"The plan {books.memory.source['path']} {how}. {_UNTIL_THEN}", books.commands("replan")
    )
