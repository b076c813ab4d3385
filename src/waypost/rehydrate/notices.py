"""The short things that hooks say between briefs. None of them starts work that nobody asked for."""

from waypost.model import Position, Unit
from waypost.rehydrate import sections
from waypost.rehydrate.budget import DEFAULT, fit
from waypost.rehydrate.position import done_command, place
from waypost.rehydrate.rescue import Origin
from waypost.text import one_line, some

MARK = "[waypost]"


def position(here: Position) -> str:
    if unit := here.unit:
        return (
            f"{MARK} Task {here.task}: the next {here.kind} is {place(here, unit)}: {one_line(unit.title, 120)}."
            " If this message asks you to go on, that is the one to do;"
            f" record it with `{here.commands('done', unit.id)}`."
        )
    return f"{MARK} Task {here.task} {_standing(here)}; `{here.commands('next')}` says what it waits for."


def offer(tasks: list[Position]) -> str:
    if len(tasks) == 1:
        here = tasks[0]
        return (
            f"{MARK} Task {here.task} {_standing(here)}; if asked to continue it, run `{here.commands('resume')}`."
            " Otherwise ignore this."
        )
    listed = some([f"{here.task} {_standing(here)}" for here in tasks], 4)
    return f"{MARK} Task {listed}; if asked to continue one, run `waypost resume --task NAME`. Otherwise ignore this."


def rescue_offer(origin: Origin, *, cleared: bool) -> str:
    what = "was cleared" if cleared else "has an unfinished turn"
    return (
        f"{MARK} This folder's last conversation ({origin.host}) {what}; if asked to continue it, run"
        f" `waypost rescue {origin.word}`. Otherwise ignore this."
    )


def reminder(here: Position, unit: Unit, files: list[str]) -> str:
    seen = f"Files have changed ({some(files, 5)})" if files else "A box is ticked in the plan"
    note = here.commands("note", "", '"<how far you got>"')
    return (
        f"{MARK} {seen}, but step {unit.id} of task {here.task} ({one_line(unit.title, 120)}) is not recorded."
        f" If it is finished, run `{done_command(here, unit)}`. If it is not, run `{note}`."
        " Then stop as you meant to: do not start another step, whatever the reply offers. This is said only once."
    )


def rules_only(here: Position) -> str:
    if not here.rules:
        return ""
    head = (
        f"{MARK} You are helping with task {here.task}, whose goal is: {one_line(here.goal, 600)}\n"
        "Do only what you were asked. Do not take or record the task's steps unless you were told to."
    )
    return fit(head, [sections.rules(here)], "", DEFAULT)


def set_aside(task: str, *, complete: bool) -> str:
    return f"{MARK} Task {task} is {'complete. Do not redo any of it' if complete else 'shelved. Do not work on it'}."


def unreadable(task: str) -> str:
    return f"{MARK} You were working on task {task}, which could not be read. `waypost resume --task {task}` says why."


def _standing(here: Position) -> str:
    if here.unit:
        return f"is at {here.kind} {place(here, here.unit)}"
    if here.awaited and here.outcome:
        why = "approval, which has not been given" if here.outcome.status == "review" else "a block to be lifted"
        return f"is stopped at {here.kind} {place(here, here.awaited)}, waiting for {why}"
    return "is waiting"
