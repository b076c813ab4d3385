"""The short things that hooks say between briefs. None of them starts work that nobody asked for."""

from collections.abc import Sequence

from waypost.conversation.conversation import Message
from waypost.conversation.events import DENIED
from waypost.model import CommandFormatter, Position, Recorded, Unit, shell_word
from waypost.rehydrate import conversation as parts
from waypost.rehydrate import sections
from waypost.rehydrate.budget import DEFAULT, fit
from waypost.rehydrate.messages import Listing
from waypost.rehydrate.position import done_command, edit_first, place
from waypost.rehydrate.rescue import Origin, of_recorded
from waypost.text import clip, one_line, quoted, some

PREFIX = "[waypost]"
_TO_PARENT = "Background, not your job: what the user told the main agent, oldest first. Keep to any limits in it"


def next_unit(position: Position) -> str:
    if edit := edit_first(position):
        return f"{PREFIX} Task {position.task}: {edit.message} Before you go on with it, run: {edit.command}"
    if unit := position.unit:
        title = one_line(unit.title, 120)
        return (
            f"{PREFIX} Task {position.task}: the next {position.kind} is {place(position, unit)}: {title}."
            " If this message asks you to go on, that is the one to do;"
            f" record it with `{position.commands('done', unit.id)}`."
        )
    return f"{PREFIX} Task {position.task} {_where(position)}; `{position.commands('next')}` says what it waits for."


def offer(tasks: list[Position]) -> str:
    # No call is denied in a conversation until it holds the task.
    first = " first, to get its rules" if any(position.rules for position in tasks) else ""
    if len(tasks) == 1:
        position, resume = tasks[0], tasks[0].commands("resume")
        return (
            f"{PREFIX} Task {position.task} {_where(position)}; if asked to continue it, run `{resume}`{first}."
            " Otherwise ignore this."
        )
    listed = some([f"{position.task} {_where(position)}" for position in tasks], 4)
    return (
        f"{PREFIX} Task {listed}; if asked to continue one, run `waypost resume --task NAME`{first}."
        " Otherwise ignore this."
    )


def rescue_offer(origin: Origin, *, cleared: bool) -> str:
    what = "was cleared" if cleared else "has an unfinished turn"
    return (
        f"{PREFIX} This folder's last conversation ({origin.host}) {what}; if asked to continue it, run"
        f" `waypost rescue {origin.word}`. Otherwise ignore this."
    )


def reminder(position: Position, unit: Unit, files: list[str]) -> str:
    seen = f"Files have changed ({some(files, 5)})" if files else "A box is ticked in the plan"
    note = position.commands("note", "", '"<how far you got>"')
    return (
        f"{PREFIX} {seen}, but step {unit.name} of task {position.task} ({one_line(unit.title, 120)}) is not recorded."
        f" If it is finished, run `{done_command(position, unit)}`. If it is not, run `{note}`."
        " If that was other work, run neither."
        " Then stop as you meant to: do not start another step, whatever the reply offers. This is said only once."
    )


def to_subagent(position: Position | None, recorded: Recorded, typed: Sequence[Message]) -> str:
    """Give the rules of the task or else of the conversation, and what the user has typed about the task."""
    rules = sections.rules(position) if position else of_recorded(recorded)[0]
    said = parts.said(Listing(typed, len(typed)), DEFAULT // 4, DEFAULT // 3, "waypost recall WORDS", _TO_PARENT)
    if not (rules.items or said.items):
        return ""
    head = f"{PREFIX} The conversation that you are helping has recorded these rules."
    if position:
        head = (
            f"{PREFIX} You are helping with task {position.task}, whose goal is: {one_line(position.goal, 600)}\n"
            "Do only what you were asked. Do not take or record the task's steps unless you were told to."
        )
    return fit(head, [rules, said], "", DEFAULT)


def why_denied(pattern: str, path: str) -> str:
    pattern = one_line(pattern, 200)
    return f"it would change {path}, which `{pattern}` protects" if path else f"it matches `{pattern}`"


def denial(why: str, id: str, text: str, made: str, commands: CommandFormatter) -> str:
    when = f", recorded on {one_line(made[:16].replace('T', ' at '))} UTC" if made else ""
    retire = commands("retire", options=f'--said "THEIR WORDS" {id}')
    return "\n".join(
        [
            f"{DENIED}: {why}. That is forbidden by rule {id}{when}:",
            *quoted(clip(text, 1500)),
            f"Only the user lifts it. If they have since done so, run `{retire}` in a call of its own, then try again."
            " Otherwise do not do it in another way: go on with the rest, and tell the user.",
        ]
    )


def plan_offer(path: str) -> str:
    command = f"waypost start {shell_word(path)}" if path else 'waypost start --goal "GOAL" --step "STEP" --step ...'
    return f"{PREFIX} If this plan is long, a task keeps your place in it through compaction and new chats: `{command}`"


def set_aside(task: str, *, complete: bool) -> str:
    return f"{PREFIX} Task {task} is {'complete. Do not redo any of it' if complete else 'shelved. Do not work on it'}."


def absent(task: str) -> str:
    return (
        f"{PREFIX} The files of task {task}, which you took up earlier, are not here now, as after `git stash -u` or"
        " on another branch. Its rules and decisions below are from this machine's copy. If you had completed it,"
        " they were only for that work."
    )


def unreadable(task: str) -> str:
    return (
        f"{PREFIX} You were working on task {task}, which could not be read. `waypost resume --task {task}` says why."
    )


def _where(position: Position) -> str:
    if position.unit:
        return f"is at {position.kind} {place(position, position.unit)}"
    if position.awaited and position.outcome:
        why = "approval, which has not been given" if position.outcome.status == "review" else "a block to be lifted"
        return f"is stopped at {position.kind} {place(position, position.awaited)}, waiting for {why}"
    return "is waiting"
