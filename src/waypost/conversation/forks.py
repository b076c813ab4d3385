"""Which conversation each fork was copied from. Hooks record it in the user's state folder."""

import os
import time

from waypost.errors import WaypostError
from waypost.system import disk, jsonl
from waypost.system.state_folder import state_folder


def record(conversation: str, parent: str) -> None:
    """Note that a conversation is a fork. `parent` is empty while the host has not yet said of which."""
    os.makedirs(state_folder("forks"), exist_ok=True)
    disk.write(_path(conversation), [parent.encode(errors="replace")], durable=False)


def forget(conversation: str) -> None:
    os.remove(_path(conversation))


def parent(conversation: str) -> str | None:
    """The id of the conversation that this one is a fork of: empty if it is not known yet, and None for no fork."""
    try:
        content = disk.read(_path(conversation))
    except (OSError, WaypostError):
        return None
    return None if content is None else content.decode(errors="replace")


def age(conversation: str) -> float:
    """The seconds since the fork was last recorded."""
    return time.time() - disk.stamp(_path(conversation)).modified_ns / 1e9


def _path(conversation: str) -> str:
    return state_folder("forks", jsonl.digest(conversation.encode(errors="replace")))
