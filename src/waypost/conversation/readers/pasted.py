"""Text that the user copied out of a chat: whether it is text at all, and of which kind."""

import re
from collections.abc import Iterable, Iterator
from heapq import merge
from itertools import groupby

from waypost.conversation.events import Event
from waypost.conversation.readers.source import DAMAGED, Source
from waypost.conversation.readers.typed import CONTINUED_SUMMARY, INTERRUPTED, approved_plan, typed
from waypost.errors import InputError
from waypost.text import plain

_HEAD = 2_000_000
_BUTTONS = ("Try Again", "Continue", "Pause", "Cancel", "Enable", "Accept", "Retry", "Keep going", "Dismiss")


def checked_head(source: Source) -> str:
    """Return the start of the text. Raises InputError if it is empty, binary or in another encoding."""
    text = source.head(_HEAD)
    if not text.strip():
        raise InputError(f"{source.name} is empty. Give a transcript, or run `waypost rescue --list`.")
    start = text.rstrip("\0")[:8000]
    controls = len(re.findall(r"[\0-\x06\x0e-\x19\x1c-\x1f]", start))
    # Zero bytes at the start are taken for UTF-16 or UTF-32, and a wrong guess shows as damage.
    guessed = source.encoding.endswith(("-be", "-le")) and DAMAGED in text[:-1]
    if not start or controls > len(start) / 100 or guessed or start.startswith("%PDF-"):
        raise InputError(
            f"{source.name} is binary, not a transcript. Give a host's transcript, or a chat as text "
            "(with --encoding utf-16-le if it was saved so)."
        )
    # A little damage among good text is damage. Where it is the rule, the encoding is wrong.
    lines = text.removesuffix(DAMAGED).split("\n")
    bad = [line for line in lines if DAMAGED in line]
    good = sum(not line.isascii() for line in lines if DAMAGED not in line)
    if len(bad) > good or not text.strip(DAMAGED + " \n"):
        raise source.undecodable()
    return uncoloured(text)


def uncoloured(text: str) -> str:
    """Without the codes that a terminal's own copy has."""
    return plain(text) if "\x1b" in text else text


def lines_of(source: Source) -> tuple[list[str], list[int]]:
    """The lines, and the numbers of those that did not decode. What can be read of such a line is kept."""
    lines = source.whole().rstrip("\0").split("\n")
    damaged = [number for number, line in enumerate(lines, 1) if DAMAGED in line]
    for number in damaged:
        lines[number - 1] = lines[number - 1].replace(DAMAGED, "\ufffd")
    return list(map(uncoloured, lines)), damaged


def events(source: Source) -> Iterator[Event]:
    """Read text whose speakers cannot be told."""
    lines, damaged = lines_of(source)
    return with_damage(paragraphs(lines), damaged)


def paragraphs(lines: list[str]) -> Iterator[Event]:
    for filled, group in groupby(enumerate(lines, 1), lambda numbered: bool(numbered[1].strip())):
        if filled:
            numbers, texts = zip(*group, strict=True)
            yield Event("unlabelled", numbers[0], "\n".join(texts).strip())


def user_turn(position: int, lines: list[str]) -> Iterator[Event]:
    """Read what stands under the user's label, where hosts also put words of their own."""
    text = tidy(lines)
    if text.startswith(CONTINUED_SUMMARY):
        yield Event("compaction", position)
        yield Event("summary", position, text.partition("\n")[2].strip() or text)
        return
    if text.startswith(INTERRUPTED):
        yield Event("end", position, "interrupted", ok=False)
        text = text.partition("]")[2]
    plan, words = approved_plan(typed(text))
    if plan:
        yield Event("plan", position, plan)
    if words and not is_button(words):
        yield Event("prompt", position, words)


def tidy(lines: list[str]) -> str:
    """Without the rule that some exports draw between turns."""
    return "\n".join(lines).strip().removesuffix("\n---").strip()


def is_button(text: str) -> bool:
    """A button is recorded as a prompt: `@agent Try Again`, `@agent Continue: "Continue to iterate?"`."""
    agent, _, label = text.partition(" ")
    return agent in ("@agent", "@workspace") and label.partition(': "')[0] in _BUTTONS


def with_damage(found: Iterable[Event], damaged: list[int]) -> Iterator[Event]:
    return iter(merge(found, (Event("unreadable", number) for number in damaged), key=lambda event: event.position))
