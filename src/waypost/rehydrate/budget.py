"""Fits a brief into its budget by dropping whole items from the bottom, and says what it dropped."""

from collections.abc import Sequence
from typing import NamedTuple

from waypost.text import size

DEFAULT = 6000
RESCUE = 12_000  # a new chat has no summary of its own


class Section(NamedTuple):
    """One headed part of a brief, and how it may be shortened."""

    heading: str
    items: Sequence[str]  # the last to be dropped comes first
    noun: str  # what its items are called where some are left out
    command: str  # shows them all
    beyond: int = 0  # how many more there are than `items` holds
    share: float = 1  # past this part of the budget, its items wait until the sections below have had their turn
    order: Sequence[int] = ()  # where each item stands when shown; by default, as given
    unbroken: bool = False  # running text, which is cut only at its end
    vital: bool = False  # nothing below is shown in place of one of its items
    also: str = ""  # a second command, where no one command shows them all
    alarm: str = ""  # said under the heading if any item is left out


class TooSmall(Exception):
    """The budget does not hold even the parts that are never dropped."""


def fit(head: str, sections: Sequence[Section], tail: str, budget: int) -> str:
    """Join the parts in at most `budget` bytes. The head and tail are never cut."""
    sections = [section for section in sections if section.items or section.beyond]
    if sum(len(item) for section in sections for item in section.items) <= budget:
        whole = _render(head, sections, [list(range(len(section.items))) for section in sections], tail)
        if size(whole) <= budget:
            return whole
    # Rendered with nothing kept, the account of what is left out is at its longest.
    room = budget - size(_render(head, sections, [[] for _ in sections], tail))
    if room < 0:
        raise TooSmall
    return _render(head, sections, _choose(sections, room, budget), tail)


def _choose(sections: Sequence[Section], room: int, budget: int) -> list[list[int]]:
    kept: list[list[int]] = [[] for _ in sections]
    all_room = room
    for shared in (True, False):
        for section, chosen in zip(sections, kept, strict=True):
            used = 0
            for number in range(chosen[-1] + 1 if chosen else 0, len(section.items)):
                if shared and used > section.share * budget:
                    break
                cost = size(section.items[number]) + 1 + (0 if chosen or section.alarm else size(section.heading) + 5)
                if cost <= room:
                    chosen.append(number)
                    room, used = room - cost, used + cost
                elif cost <= (all_room if section.vital else budget // 4):
                    return kept
                elif section.unbroken:
                    break
                # Otherwise one outsize item is passed over, so that it does not take everything below with it.
    return kept


def _render(head: str, sections: Sequence[Section], kept: list[list[int]], tail: str) -> str:
    parts = [head]
    left_out: dict[str, list[str]] = {}
    for section, chosen in zip(sections, kept, strict=True):
        missing = len(section.items) - len(chosen) + section.beyond
        shown = sorted(chosen, key=section.order.__getitem__) if section.order else chosen
        body = [section.items[number] for number in shown]
        if missing and section.alarm:
            body.insert(0, section.alarm)
        if body:
            parts.append("\n".join([f"## {section.heading}", *body]))
        if missing:
            shown_by = " and ".join(f"`{command}`" for command in (section.command, section.also) if command)
            left_out.setdefault(shown_by, []).append(f"{missing:,} {section.noun}")
    if left_out:
        accounts = (f"{', '.join(what)} ({shown_by})" for shown_by, what in left_out.items())
        parts.append(f"Left out for space: {'; '.join(accounts)}.")
    return "\n\n".join(filter(None, [*parts, tail])) + "\n"
