"""What hooks remember of a conversation between events. It is in the user's state folder, and safe to delete."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from waypost.externalize import disk, lines
from waypost.world.filelock import FileLock
from waypost.world.user import state_folder

_DAYS_KEPT = {"owed": 7, "conversations": 30, "holds": 90}


@contextmanager
def remembered(conversation: str) -> Iterator[dict[str, Any]]:
    """A conversation's record, locked, and saved if it is changed."""
    path = state_folder("conversations", _file(conversation))
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with FileLock(state_folder("conversations.lock"), timeout=5):
        saved = lines.decode(disk.read(path) or b"") or {}
        record = dict(saved)
        yield record
        if record != saved:
            disk.overwrite(path, lines.encode(record)[:-1])


def owe(conversation: str, loss: str) -> None:
    """Keep a loss for the next hook that can speak of it.

    The file is named for the conversation, so that a hook's shell can look for that name in the payload.
    """
    os.makedirs(state_folder("owed"), exist_ok=True)
    disk.overwrite(state_folder("owed", _file(conversation)), loss.encode())


def owed(conversation: str) -> str:
    return (disk.read(state_folder("owed", _file(conversation))) or b"").decode(errors="replace").strip()


def collect(conversation: str) -> str:
    """What is owed, to one caller only: tool calls made side by side fire their hooks side by side."""
    loss = owed(conversation)
    try:
        os.remove(state_folder("owed", _file(conversation)))
    except FileNotFoundError:
        return ""
    return loss


def forget_old() -> None:
    for folder, days in _DAYS_KEPT.items():
        with suppress(OSError), os.scandir(state_folder(folder)) as entries:
            for entry in entries:
                if entry.stat().st_mtime < time.time() - days * 86400:
                    os.remove(entry.path)


def _file(conversation: str) -> str:
    safe = re.fullmatch(r"[A-Za-z0-9][\w.-]{0,99}", conversation, re.ASCII)
    return conversation if safe else lines.digest(conversation.encode(errors="replace"))
