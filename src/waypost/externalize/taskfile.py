"""task.md and instructions.md: a task's spec in a form that people can read and edit."""

import re
from collections.abc import Iterable

from waypost.errors import InputError
from waypost.model import Phase, TaskSpec

NAME = "task.md"
_HINT = (
    "<!-- Edit this file, then run `waypost replan`. Rules added or retired by command are in journal.jsonl;"
    " `waypost show --rules` lists all that are in force. -->"
)
_INSTRUCTIONS_HINT = "<!-- What this phase is for. Edit the text below, then run `waypost replan`. -->"
_SECTIONS = ("goal", "success criteria", "rules")


def rendered(task: str, spec: TaskSpec, phases: Iterable[Phase]) -> dict[str, bytes]:
    """Render each of these files, by its name in the task's folder."""
    instructions = {instructions_name(p.name): f"{_INSTRUCTIONS_HINT}\n\n{p.instructions}\n".encode() for p in phases}
    return {NAME: _render(task, spec), **instructions}


def instructions_name(phase: str) -> str:
    return f"phases/{phase}/instructions.md"


def _render(name: str, spec: TaskSpec) -> bytes:
    # A backslash keeps a line of the goal from reading as a heading of this file.
    goal = re.sub(r"(?m)^(?=[#\\])", r"\\", spec.goal)
    parts = [f"# Task: {name}", _HINT, "## Goal", goal]
    for heading, items in (("## Success criteria", spec.criteria), ("## Rules", spec.rules)):
        parts += [heading, "\n".join("- " + item.replace("\n", "\n  ") for item in items)]
    return ("\n\n".join(filter(None, parts)) + "\n").encode()


def parse(data: bytes) -> TaskSpec:
    sections: dict[str, list[str]] = {}
    lines: list[str] | None = None
    for number, line in enumerate(_text(data, NAME).replace(_HINT, "").split("\n"), 1):
        if heading := re.match(r"#+\s(.*)", line):
            title = heading[1].strip(" :#").lower()
            if title in _SECTIONS:
                lines = sections.setdefault(title, [])
            elif sections:
                raise InputError(_misplaced(number))
        elif lines is not None:
            lines.append(line)
        elif line.strip():
            raise InputError(_misplaced(number))
    goal = re.sub(r"(?m)^\\", "", "\n".join(sections.get("goal", ()))).strip()
    if not goal or "rules" not in sections:
        raise InputError("task.md needs a '## Goal' with text under it and a '## Rules' heading. Put them back.")
    return TaskSpec(goal, _items(sections.get("success criteria", [])), _items(sections["rules"]))


def parse_instructions(data: bytes) -> str:
    return _text(data, "instructions.md").replace(_INSTRUCTIONS_HINT, "").strip()


def _text(data: bytes, name: str) -> str:
    try:
        return re.sub(r"\r\n?", "\n", data.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError(f"{name} is not UTF-8. Save it as UTF-8.") from None


def _misplaced(number: int) -> str:
    return f"task.md line {number} belongs to no known section. Put it under Goal, Success criteria or Rules."


def _items(lines: list[str]) -> tuple[str, ...]:
    """Split a section into items. Every line is in one, so a rule typed without a bullet is still a rule."""
    items: list[str] = []
    for line in lines:
        if items and (line[:1] in ("", " ", "\t")):
            items[-1] += "\n" + line.removeprefix("  ")
        elif line.strip():
            items.append(re.sub(r"^\s*(?:[-*+]|\d+[.)])\s", "", line))
    return tuple(filter(None, map(str.strip, items)))
