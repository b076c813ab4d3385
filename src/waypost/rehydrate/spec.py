"""The task spec as briefs and replies print it, for looking for it in a model's context."""

from collections.abc import Sequence

from waypost.model import Position
from waypost.rehydrate import sections
from waypost.rehydrate.brief import CRITERIA, heading
from waypost.rehydrate.position import place
from waypost.text import bullet, one_line


def openings(position: Position) -> tuple[str, str]:
    """How a brief of this task begins, and what every other reply about it holds."""
    return f"{heading(position)}\n", f"Task: {position.task}\nGoal: "


def blocks(position: Position, criteria: Sequence[str]) -> list[str]:
    """Each ends where its section does, so a list that still has a retired rule is not a match."""
    found = [sections.rules(position), sections.instructions(position), sections.goal(position, 200)]
    listed = [(section.heading, section.items) for section in found] + [(CRITERIA, list(map(bullet, criteria)))]
    goal = f"Goal: {one_line(position.goal, 600)}\n"
    return [goal, *("\n".join([f"## {title}", *items, "\n"]) for title, items in listed if items)]


def whole(brief: str, spec: list[str]) -> str:
    """No host cuts this text short, so what the budget has shed of the spec follows it."""
    return brief + "".join(f"\n{block}" for block in spec if block not in brief + "\n")


def tells_position(text: str, position: Position) -> bool:
    if unit := position.unit:
        phase = f" in phase {position.phase}:" * (position.phase != "main")
        return f"The next {position.kind} is {place(position, unit)}:" in text and phase in text
    return "\nThe next " not in text
