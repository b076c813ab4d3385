"""The task spec as briefs and replies print it, for looking for it in a model's context."""

from collections.abc import Sequence

from waypost.model import Position
from waypost.rehydrate import sections
from waypost.rehydrate.brief import BRIEF_PREFIX, CRITERIA, REPLY_PREFIX, newest_decisions
from waypost.rehydrate.position import GOAL, NEXT, do_now, in_phase, next_is
from waypost.text import bullet, one_line


def openings(position: Position) -> tuple[str, str]:
    """Give the text that begins a brief of this task, and the text that every other reply about it holds."""
    return f"{BRIEF_PREFIX}{position.task}\n", f"{REPLY_PREFIX}{position.task}\n{GOAL}"


def blocks(position: Position, criteria: Sequence[str]) -> list[str]:
    """Print the spec. Each block ends where its section does, so a list that still has a retired rule is no match."""
    found = [sections.rules(position), sections.instructions(position), sections.goal(position, 200)]
    listed = [(section.heading, section.items) for section in found] + [(CRITERIA, list(map(bullet, criteria)))]
    goal = f"{GOAL}{one_line(position.goal, 600)}\n"
    return [goal, *("\n".join([f"## {title}", *items, "\n"]) for title, items in listed if items)]


def repeated(position: Position) -> dict[str, str]:
    """Print the parts that every reply repeats, by name."""
    found = {
        "full goal": sections.goal(position, 200),
        "rules": sections.rules(position),
        "instructions": sections.instructions(position),
        "decisions": newest_decisions(position),
    }
    shown = {name: one.items[::-1] if one.order else one.items for name, one in found.items() if one.items}
    printed = {name: "\n".join([f"## {found[name].heading}", *items, "\n"]) for name, items in shown.items()}
    return {"goal": f"{GOAL}{one_line(position.goal, 600)}\n"} | printed


def without(reply: str, position: Position, parts: dict[str, str]) -> str:
    """Take parts out of a reply and name them, so that a missing rule does not read as a withdrawn one."""
    for text in (*parts.values(), *_for_a_lost_reader(position)):
        reply = reply.replace(text, "", 1)
    line = f"{REPLY_PREFIX}{position.task}"
    return reply.replace(f"{line}\n", f"{line} (unchanged: {', '.join(parts)})\n", 1)


def _for_a_lost_reader(position: Position) -> list[str]:
    """What a reader that has its context does not need. The order to go on may also be against its user's words."""
    if not (unit := position.unit):
        return []
    facts = sections.about(unit, position.plan)
    is_only_its_place = len(facts) == 1 and not (unit.writes or unit.verify)
    about = [f"## About {position.kind} {unit.name}\n{bullet(facts[0])}\n\n"] if is_only_its_place else []
    return [do_now(position), *about]


def with_missing_blocks(brief: str, spec: list[str]) -> str:
    """Append what the budget dropped of the spec. No host cuts this text short."""
    return brief + "".join(f"\n{block}" for block in spec if block not in brief + "\n")


def tells_position(text: str, position: Position) -> bool:
    if unit := position.unit:
        return next_is(position, unit) in text and f"{in_phase(position)}:" in text
    return f"\n{NEXT}" not in text
