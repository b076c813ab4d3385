"""The working tree as it was at the last checkpoint on this machine."""

import re
from typing import Any

from waypost.externalize import cache
from waypost.externalize.task_dir import TaskDir
from waypost.system import disk
from waypost.system.tree import Snapshot

_NAME = "baseline.json"
_FIRST_FIELDS = {"folder", "branch", "commit", "dirty"}


def load(directory: TaskDir) -> Snapshot | None:
    saved = cache.load(directory.local(_NAME))
    if not _FIRST_FIELDS <= saved.keys() <= set(Snapshot._fields):
        return None
    snapshot = Snapshot(**saved)
    return snapshot if _is_sound(*snapshot) else None


def save(directory: TaskDir, snapshot: Snapshot) -> None:
    disk.replace(directory.local(_NAME), [cache.with_checksum(snapshot._asdict())], durable=False)


def of_first_release(directory: TaskDir) -> str:
    """The baseline's path, if the first release of waypost wrote it in this project."""
    saved = cache.load(path := directory.local(_NAME))
    return path if saved.keys() == _FIRST_FIELDS and saved["folder"] == directory.workspace.project else ""


def _is_sound(folder: Any, branch: Any, commit: Any, dirty: Any, nested: Any, unseen: Any) -> bool:
    """Whether the values are safe for git and for an agent's commands. A commit can add this file."""
    if not all(isinstance(mapping, dict | None) for mapping in (dirty, nested)):
        return False
    commits, paths = [commit, *(nested or {}).values()], [*(dirty or ()), *(nested or ())]
    return (
        all(isinstance(text, str) for text in (folder, branch, *commits))
        and isinstance(unseen, bool)
        and not branch.startswith("-")
        and all(re.fullmatch("[0-9a-f]*", one) for one in commits)
        and not any(path.startswith(("/", "../")) or "/../" in path or "\0" in path for path in paths)
    )
