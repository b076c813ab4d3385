"""Sees whether a model's context still has the task and, if not, gives the brief."""

from collections.abc import Sequence
from typing import Any

from waypost.core import position
from waypost.core.transaction import Transaction
from waypost.model import Finding
from waypost.recognize import context
from waypost.rehydrate import spec

_GONE = Finding("compacted", "Your context no longer had this task's goal and rules as they stand now.")
_CHANGED = Finding("task-changed", "The rules or goal have changed since the brief that you have. This one holds.")
_BEHIND = Finding("restarted", "Your context is behind the task's files, and the files are right.")


def missing_brief(visit: Transaction, messages: Sequence[Any], *, follows: bool = False, journal: bool = True) -> str:
    """Empty while nothing is lost. With `follows`, the model works the task itself, so it must also know its place."""
    books = visit.books
    if books.memory.shelved:
        return ""
    here = position.position(books, position.due(books) if follows else None)
    heading, reply = spec.openings(here)
    blocks = spec.blocks(here, books.memory.layer.criteria)
    if not context.has_layer(messages, heading, reply, blocks):
        if books.memory.restated and context.has_layer(messages, heading, reply, []):
            losses = [_CHANGED]
        else:
            losses = [_GONE] if books.memory.mark is not None or context.has_history(messages) else []
    elif follows and not spec.tells_position(context.newest(messages, heading, reply), here):
        losses = [_BEHIND]
    else:
        return ""
    return spec.whole(visit.resume(losses=losses, journal=journal).text, blocks)
