"""The one policy, the same in every arm. It has no memory: text goes in, and one action comes out."""

from typing import NamedTuple

from .belief import Message, believe
from .jobs import Statement


class Action(NamedTuple):
    verb: str  # "note", "record", "recover", "look", "work" or "stop"
    step: int = 0
    statement: Statement | None = None
    rules: frozenset[str] = frozenset()  # those that the work keeps to
    decisions: frozenset[str] = frozenset()


def act(prompt: str, context: list[Message]) -> Action:
    belief = believe(prompt, context)
    if belief.to_note:
        return Action("note", statement=belief.to_note)
    if belief.to_record:
        return Action("record", belief.to_record)
    if belief.to_recover:
        return Action("recover")
    if belief.finished:
        return Action("stop")
    if not belief.titles or (belief.step is not None and belief.step not in belief.titles):
        return Action("recover")
    if belief.to_look or belief.step is None:
        return Action("look")
    if belief.has_seen_done(belief.step):
        return Action("record", belief.step)
    return Action("work", belief.step, None, frozenset(belief.rules - belief.withdrawn), frozenset(belief.decisions))
