"""Where the task stands, in plain sentences, and the command to run next."""

import re

from waypost.model import Finding, Outcome, Position, Unit
from waypost.text import count, one_line, some

# An agent is told to ask for these, and is never handed one as its own next command.
USERS_CALLS = ("trust", "approve", "replan", "retire", "run", "install")
# spec.py looks for these in a model's context.
GOAL, NEXT = "Goal: ", "The next "
_MOST_CRITERIA = 8


def sentences(position: Position, last: Unit | None, width: int) -> list[str]:
    """Say where the task stands. `width` bounds, in bytes, each piece of other people's text."""
    lines = [f"{GOAL}{one_line(position.goal, 3 * width)}"]
    if not any(finding.stops for finding in position.findings):
        lines.append(_progress(position, last, width))
    if position.stale:
        lines.append(
            f"Now stale, because earlier work was reopened: phase {some(list(position.stale))}."
            " Each is read again when its turn comes, and what has changed in it is done again."
        )
    if edit := edit_first(position):
        lines.append(f"{one_line(edit.message, 4 * width)} What comes next is known once that is taken in.")
    elif unit := position.unit:
        lines += _ready(position, unit, width)
    elif position.state == "waiting":
        lines.append(_waiting(position, width))
    else:
        lines += _complete(position, width)
    return lines


def edit_first(position: Position) -> Finding | None:
    """The edit to the plan that has to be taken in before any step is ordered, if there is one."""
    return next((finding for finding in position.findings if finding.comes_first), None)


def closing(position: Position) -> str:
    if edit := edit_first(position):
        return f"To take the {'step back' if edit.kind == 'gap' else 'edit'} in, run: {edit.command}"
    if unit := position.unit:
        return f"When {position.kind} {unit.name} is finished, run: {done_command(position, unit)}"
    if cause := next((finding for finding in position.findings if finding.kind == "phase-input"), None):
        return f"{'When the input is mended' if cause.stops else 'To go on'}, run: {position.commands('next')}"
    if _phase_is_due(position):
        return f"To go on, run: {position.commands('next')}"
    is_damaged = any(finding.stops for finding in position.findings)
    if position.awaited and position.outcome and position.outcome.status == "blocked" and not is_damaged:
        reopen = position.commands("reopen", position.awaited.id)
        return f"Stop and wait. When you are told that it is settled, run: {reopen}"
    if position.state == "waiting":
        return f"Stop and wait. When you are told to go on, run: {position.commands('next')}"
    left_out = [what for what, there in (("skipped", position.counts.skipped), ("dropped", position.dropped)) if there]
    told = f"Tell the user, and say what was {' and '.join(left_out)}." if left_out else "Tell the user."
    return f"Nothing is left to run. {told}"


def done_command(position: Position, unit: Unit) -> str:
    result = (
        "--output '<the result, as JSON>'"
        if position.kind == "record" or unit.schema is not None
        else '--summary "<what you did>"'
    )
    return position.commands("done", unit.id, result)


def box_mark(line: str) -> str:
    """What is in the checkbox that a list item begins with: " ", "x", or "" if it has none."""
    box = re.match(r"\s*(?:[-*+]|\d+[.)]) \[([ xX])\]", line) if "[" in line else None
    return box[1].lower() if box else ""


def place(position: Position, unit: Unit) -> str:
    """Give a unit's name with its place: '3 of 7', '3 of 7 (id 8)', 'T012 (3 of 47)' or '2b (id 8, 3 of 7)'."""
    of = f"{unit.index + 1} of {position.counts.total}"
    if unit.label == str(unit.index + 1):
        return f"{of} (id {unit.id})"
    if unit.label:
        return f"{unit.label} (id {unit.id}, {of})"
    return of if unit.id == str(unit.index + 1) else f"{unit.id} ({of})"


def next_is(position: Position, unit: Unit) -> str:
    return f"{NEXT}{position.kind} is {place(position, unit)}:"


def do_now(position: Position) -> str:
    return f" Do this {position.kind} now."


def in_phase(position: Position) -> str:
    return "" if position.phase == "main" else f" in phase {position.phase}"


def finding_line(finding: Finding) -> str:
    if finding.repaired:
        action = f"Repaired: {finding.repair}"
    elif is_users_call(finding.command):
        action = f"Ask the user to run `{finding.command}`; do not run it yourself."
    elif finding.command.startswith("waypost done"):
        action = f"Only when the work is really finished: `{finding.command}`"
    else:
        action = f"To clear it: `{finding.command}`" if finding.command else ""
    return f"{finding.kind}: {finding.message} {action}".rstrip()


def is_users_call(command: str) -> bool:
    return command.startswith("waypost ") and command.split()[1] in USERS_CALLS and command.split()[2:3] != ["--safe"]


def _progress(position: Position, last: Unit | None, width: int) -> str:
    counts = position.counts
    others = [f"{n:,} {status}" for status, n in (("skipped", counts.skipped), ("blocked", counts.blocked)) if n]
    if counts.review:
        others.append(f"{counts.review:,} in review")
    done = f"So far{in_phase(position)}: {counts.done:,} of {count(counts.total, position.kind)} done"
    text = ", ".join([done, *others]) + "."
    return f"{text} The last finished {position.kind} is {last.name}: {_titled(last, width)}" if last else text


def _ready(position: Position, unit: Unit, width: int) -> list[str]:
    lines = [f"{next_is(position, unit)} {_titled(unit, width)}{do_now(position)}"]
    boxes = [line for line in map(str.strip, position.text.split("\n")) if box_mark(line)]
    if len(left := [line for line in boxes if box_mark(line) == " "]) < len(boxes):
        first = f" The first open one: {one_line(left[0].partition(']')[2], width)}" if left else ""
        lines.append(f"{len(boxes) - len(left)} of its {len(boxes)} boxes are ticked in the plan.{first}")
    if position.outcome and position.outcome.reason:
        lines.append(f"It was reopened: {one_line(position.outcome.reason, 2 * width)}")
    return lines


def _complete(position: Position, width: int) -> list[str]:
    lines = []
    if position.dropped:
        lines.append(f"Dropped from the plan, and not done: {some(list(position.dropped))}.")
    if criteria := position.criteria:
        lines.append("Every step is recorded. Before you report, check the success criteria:")
        lines += [f"- {one_line(text, width)}" for text in criteria[:_MOST_CRITERIA]]
        if len(criteria) > _MOST_CRITERIA:
            lines.append(f"- and {len(criteria) - _MOST_CRITERIA} more: `{position.commands('show')}`")
    return [*lines, "The task is complete. Do not redo any of it."]


def _phase_is_due(position: Position) -> bool:
    """Whether all that holds the work up is a phase that `next` will open, as after a replan has added one."""
    if position.state != "waiting" or position.awaited or any(finding.stops for finding in position.findings):
        return False
    return position.cursor == position.counts.total or position.phase in position.stale


def _waiting(position: Position, width: int) -> str:
    unit, outcome = position.awaited, position.outcome or Outcome("")
    if not unit:
        if cause := next((finding for finding in position.findings if finding.kind == "phase-input"), None):
            if not cause.stops:
                return "The next phase is ready to open."
            return "The next phase cannot open. Mend its input if that was your work; otherwise tell the user."
        if any(finding.stops for finding in position.findings):
            return "The task's files are damaged, so no work can be recorded. Stop, and tell the user."
        if _phase_is_due(position):
            return "A phase has still to read its input."
        return f"Every {position.kind} that can be done now is with another worker. Do not take one of theirs."
    name = f"{position.kind.capitalize()} {place(position, unit)}, {one_line(unit.title, width)},"
    if outcome.status == "review":
        asked = f" ({one_line(outcome.reason, width)})" if outcome.reason else ""
        return (
            f"{name} is in review{asked}. Approval has NOT been given. Do not start other work or approve it yourself:"
            f" ask the user to look at `{position.commands('show', unit.id)}` and decide."
        )
    return (
        f"{name} is blocked: {one_line(outcome.reason, 2 * width)}\nDo not work around it or start other work."
        " Tell the user."
    )


def _titled(unit: Unit, width: int) -> str:
    title = one_line(unit.title, width)
    return title if title.endswith((".", "。", "?", "!", "…")) else title + "."
