"""How newer versions of VS Code keep a chat: the first state, then a line for each change to it."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from waypost.conversation.events import Event
from waypost.conversation.readers.shapes import Json, array, obj, objects, parsed
from waypost.conversation.readers.source import Source
from waypost.hosts.vscode.transcript import conversation

_FIRST_STATE, _SET, _SPLICE, _DELETE = range(4)  # a line's kind


def events(source: Source) -> Iterator[Event]:
    return _events(source.whole())


def _events(text: str) -> Iterator[Event]:
    state: Json = {}
    damaged = 0
    for line in filter(str.strip, text.split("\n")):
        change = obj(parsed(line))
        damaged += not change
        if change.get("kind") == _FIRST_STATE:
            state = obj(change.get("v"))
        else:
            with suppress(LookupError, TypeError):  # it changes something that a damaged line would have made
                _apply(state, change)
    yield from conversation([*objects(state.get("requests")), *[None] * damaged])


def _apply(target: Any, change: Json) -> None:
    path = array(change.get("k"))
    for step in path[:-1]:
        target = target[step]
    if change["kind"] == _SET:
        target[path[-1]] = change.get("v")
    elif change["kind"] == _SPLICE:
        old = array(target.get(path[-1]) if isinstance(target, dict) else target[path[-1]])
        old[change.get("i", len(old)) :] = array(change.get("v"))
        target[path[-1]] = old
    elif change["kind"] == _DELETE:
        del target[path[-1]]
