"""Text with no speakers that can be told."""

from collections.abc import Iterable, Iterator
from heapq import merge
from itertools import groupby

from waypost.conversation.events import Event
from waypost.conversation.readers.pasted import lines_of
from waypost.conversation.readers.source import Source


def events(source: Source) -> Iterator[Event]:
    lines, damaged = lines_of(source)
    return with_damage(paragraphs(lines), damaged)


def paragraphs(lines: list[str]) -> Iterator[Event]:
    for filled, group in groupby(enumerate(lines, 1), lambda numbered: bool(numbered[1].strip())):
        if filled:
            numbers, texts = zip(*group, strict=True)
            yield Event("unlabelled", numbers[0], "\n".join(texts).strip())


def with_damage(found: Iterable[Event], damaged: list[int]) -> Iterator[Event]:
    return iter(merge(found, (Event("unreadable", number) for number in damaged), key=lambda event: event.position))
