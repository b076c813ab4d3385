"""What a conversation's hooks and its commands tell each other.

Hooks write to the user's state folder and commands to local/, since a sandboxed shell can write only there.
"""

import os
from contextlib import suppress
from typing import Any

from waypost.api.project import Project
from waypost.errors import WaypostError
from waypost.externalize.conversation_journal import file_name
from waypost.externalize.pattern_lists import point as point_to_patterns
from waypost.system import disk, jsonl
from waypost.system.state_folder import state_folder

__all__ = [
    "CONTEXT",
    "already_told",
    "file_name",
    "has_hooks",
    "point_to_patterns",
    "record_path",
    "take_notice",
    "tell_user",
]

CONTEXT = "context"  # in the hooks' record: a value that changes whenever the agent may have forgotten a reply
_REPEAT_EVERY = 10  # replies, because a host may clear old tool results and fire no hook


def record_path(conversation: str) -> str:
    return state_folder("conversations", file_name(conversation))


def has_hooks(conversation: str) -> bool:
    """Whether hooks run in this conversation. If so, they journal each of its losses themselves."""
    return bool(conversation and _read(record_path(conversation)))


def already_told(conversation: str, texts: list[str]) -> list[str]:
    """Note that a reply has these texts, and return those that the conversation still has from the last one."""
    if not (context := _read(record_path(conversation)).get(CONTEXT)):
        return []
    with suppress(OSError, WaypostError):
        path = Project.find().local_path("told", file_name(conversation))
        digests, last = {jsonl.digest(text.encode(errors="replace")): text for text in texts}, _read(path)
        match last:
            case {"replies": int(replies), "texts": [*told]} if last.get(CONTEXT) == context:
                replies = (replies + 1) % _REPEAT_EVERY
            case _:
                replies, told = 0, []
        os.makedirs(os.path.dirname(path), exist_ok=True)
        disk.overwrite(path, jsonl.encode({CONTEXT: context, "replies": replies, "texts": list(digests)})[:-1])
        return [text for digest, text in digests.items() if replies and digest in told]
    return []


def tell_user(project: Project, conversation: str, line: str) -> None:
    """Leave a line for the conversation's next hook that can show one to the user."""
    with suppress(OSError, WaypostError):
        path = project.local_path("notices", file_name(conversation))
        os.makedirs(os.path.dirname(path), exist_ok=True)
        disk.write(path, [disk.read(path) or b"", line.encode(errors="replace") + b"\n"], durable=False)


def take_notice(project: Project, conversation: str) -> str:
    if not project.has_local("notices", file_name(conversation)):
        return ""
    path = project.local_path("notices", file_name(conversation))
    text = (disk.read(path) or b"").decode(errors="replace").strip()
    os.remove(path)
    return text


def _read(path: str) -> dict[str, Any]:
    try:
        return jsonl.decode(disk.read(path) or b"") or {}
    except OSError:
        return {}
