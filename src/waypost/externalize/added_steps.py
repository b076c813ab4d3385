"""This machine's own list of the steps that `add` was given. No plan has them, so git could take them away unseen.

It never goes into a tracked file: a step belongs to the branch on which it was added.
"""

from contextlib import suppress
from typing import Any

from waypost.externalize import cache
from waypost.externalize.state import TaskState
from waypost.model import Unit
from waypost.shapes import objects
from waypost.system import checkout, disk

NAME = "added.json"


def remember(state: TaskState, steps: list[Unit]) -> None:
    place = {"created": state.journal.created, "branch": checkout.branch(state.project)}
    _save(state, [*_load(state), *({"title": step.title, "text": step.text, **place} for step in steps)])


def lost(state: TaskState) -> list[str]:
    """The words of each step that was added on this branch, and that neither the journal nor the units have now."""
    return list(dict.fromkeys(_words(one) for one in _lost(state, _load(state))))


def give_up(state: TaskState) -> None:
    """Stop reporting the steps that are lost now. Their words stay in the list."""
    if gone := _lost(state, saved := _load(state)):
        _save(state, [one | {"given up": True} if one in gone else one for one in saved])


def _lost(state: TaskState, saved: list[dict[str, Any]]) -> list[dict[str, Any]]:
    if not saved or not state.logs[0].readable:
        return []
    place = (state.journal.created, checkout.branch(state.project))
    ours = [one for one in saved if (one.get("created"), one.get("branch")) == place and not one.get("given up")]
    # The journal is asked first: it has nearly every one, also if a plan has since taken it over and reworded it.
    missing = [one for one in ours if [one.get("title"), one.get("text")] not in state.journal.state.added_steps]
    there = [[step.title, step.text] for step in state.logs[0].units()] if missing else []
    return [one for one in missing if [one.get("title"), one.get("text")] not in there]


def _words(step: dict[str, Any]) -> str:
    """What `add` was given. A long first line is cut in the title, and then the text has it whole."""
    title, text = str(step.get("title")), str(step.get("text") or "")
    return text if title.endswith("…") and text else f"{title}\n{text}".strip()


def _load(state: TaskState) -> list[dict[str, Any]]:
    with suppress(OSError):
        return objects(cache.load(state.directory.local(NAME)).get("steps"))
    return []


def _save(state: TaskState, steps: list[dict[str, Any]]) -> None:
    with suppress(OSError):  # it is only a second copy
        disk.replace(state.directory.local(NAME), [cache.with_checksum({"steps": steps})], durable=False)
