"""Gemini CLI's older form: one JSON document, with the same messages."""

from collections.abc import Iterator

from waypost.conversation.events import Event
from waypost.conversation.readers.document import messages
from waypost.conversation.readers.source import Source
from waypost.hosts.gemini.transcript import Gemini


def events(source: Source) -> Iterator[Event]:
    return _events(source.whole())


def _events(text: str) -> Iterator[Event]:
    reader = Gemini()
    header, found = messages(text)
    reader.subagent = header.get("kind") == "subagent"
    for reader.position, message in enumerate(found, 1):
        if message is None:
            yield from reader.finish()
            yield Event("unreadable", reader.position)
        else:
            yield from reader.record(message)
    yield from reader.finish()
