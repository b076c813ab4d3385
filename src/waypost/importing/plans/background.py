"""Collects the lines of a plan that no step, goal, rule, criterion or decision has taken."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from waypost.importing.plans.outline import DEEPEST_HEADING, Node
from waypost.importing.plans.plan import MAX_BACKGROUND_BYTES
from waypost.importing.plans.vocabulary import names_limits

_NO_WORDS = re.compile(r"[\s>*_=-]*|\s*</[\w-]+>")


class Paragraph(NamedTuple):
    headings: tuple[str, ...]  # outermost first
    text: str


def background_of(root: Node, lines: list[str], parsed: list[str], taken: set[int]) -> str:
    """Quote the lines that are not `taken`. Those that are empty in `parsed` are comments or front matter."""
    left = {i for i, line in enumerate(parsed) if i not in taken and line.strip() and not _NO_WORDS.fullmatch(lines[i])}
    for table in root.walk("table"):
        if left.isdisjoint(row.start for row in table.children):
            left.difference_update(range(table.start, table.end))
    return joined(_paragraphs(root, (), lines, left))


def joined(paragraphs: Iterable[Paragraph]) -> str:
    """Put each paragraph that fits under its headings, with those that limit the work first."""
    # Text with no heading has to lead, or it would read as part of the section before it.
    ranked = sorted(paragraphs, key=lambda one: (bool(one.headings), not any(map(names_limits, one.headings))))
    parts, room = [], MAX_BACKGROUND_BYTES
    above: tuple[str, ...] = ()
    for headings, text in ranked:
        shared = 0
        while shared < len(headings) and headings[: shared + 1] == above[: shared + 1]:
            shared += 1
        # Back in an outer section, its heading is repeated.
        opening = () if headings == above else headings[shared:] or headings[-1:]
        part = "\n\n".join([*opening, text])
        if (size := len(part.encode()) + 2) <= room:
            parts.append(part)
            room, above = room - size, headings
    return "\n\n".join(parts)


def _paragraphs(section: Node, headings: tuple[str, ...], lines: list[str], left: set[int]) -> Iterator[Paragraph]:
    for block in section.children:
        if block.kind == "section" and block.children:
            heading = [lines[i] for i in block.own_lines if not _NO_WORDS.fullmatch(lines[i])]
            # The title is the goal, or has no need to be said twice.
            inner = headings if block.is_title or not heading else (*headings, "\n".join(heading))
            yield from _paragraphs(block, inner, lines, left)
        elif not (block.is_title or (0 < block.level <= DEEPEST_HEADING and block.role)):
            # A list is quoted item by item only where it is too long to fit whole.
            whole = _quoted(block, lines, left)
            too_long = block.kind == "list" and len(whole.encode()) > MAX_BACKGROUND_BYTES // 2
            texts = [_quoted(item, lines, left) for item in block.children] if too_long else [whole]
            yield from (Paragraph(headings, text) for text in texts if text)


def _quoted(block: Node, lines: list[str], left: set[int]) -> str:
    span = range(block.start, block.end)
    if block.kind == "code" and block.start in left:
        return "\n".join(lines[i] for i in span if lines[i])
    kept = left.intersection(span)
    for item in block.walk("item"):
        if not kept.isdisjoint(range(item.start, item.end)):
            kept.add(item.start)  # what is left of an item means little without its first line
    return "\n".join(lines[i] for i in sorted(kept))
