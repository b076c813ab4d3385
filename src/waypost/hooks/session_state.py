"""What hooks remember of a conversation between events. It is in the user's state folder, and safe to delete."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from waypost.api.hooked import file_name, record_path
from waypost.api.project import Project
from waypost.conversation import saved_prompts
from waypost.denials.patterns import FOLDER
from waypost.errors import WaypostError
from waypost.system import disk, jsonl
from waypost.system.filelock import FileLock
from waypost.system.state_folder import state_folder

_DAYS_KEPT = {"owed": 7, "conversations": 30, "holds": 90, "forks": 90, FOLDER: 30}
DENIED = "denied"  # in a record: a denial has carried the brief since the last compaction


@contextmanager
def locked_record(conversation: str) -> Iterator[dict[str, Any]]:
    """Lock a conversation's record, and save it afterwards if it changed."""
    path = record_path(conversation)
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with FileLock(state_folder("conversations.lock"), timeout=2):
        saved = jsonl.decode(disk.read(path) or b"") or {}
        record = dict(saved)
        yield record
        if record != saved:
            disk.overwrite(path, jsonl.encode(record)[:-1])


def set_pending(conversation: str, loss: str, project: Project | None = None) -> None:
    """Keep a loss for the next hook that can speak of it: in the state folder, or in this project.

    The file is named for the conversation, so that a hook's shell can look for that name in the payload.
    """
    path = _pending_file(conversation, project)
    os.makedirs(os.path.dirname(path), exist_ok=True)
    # A compaction is an empty file, which a full disk can still make.
    try:
        disk.write(path, [] if loss == "compacted" else [loss.encode()], durable=False)
    except OSError:
        with suppress(OSError):
            os.remove(path)
        raise


def pending(conversation: str, project: Project | None = None) -> str:
    try:
        content = disk.read(_pending_file(conversation, project))
    except (OSError, WaypostError):
        return ""
    return "" if content is None else content.decode(errors="replace").strip() or "compacted"


def clear_pending(conversation: str, project: Project | None = None) -> bool:
    """Forget a pending loss. True for one caller only, since parallel tool calls fire parallel hooks."""
    try:
        os.remove(_pending_file(conversation, project))
    except FileNotFoundError:
        return False
    return True


def _pending_file(conversation: str, project: Project | None) -> str:
    if not project:
        return state_folder("owed", file_name(conversation))
    return project.local_path("owed", file_name(conversation))


def forget_old() -> None:
    saved_prompts.forget_old()
    for folder, days in _DAYS_KEPT.items():
        with suppress(OSError), os.scandir(state_folder(folder)) as entries:
            for entry in entries:
                if entry.stat().st_mtime < time.time() - days * 86400:
                    os.remove(entry.path)
