"""Which task each conversation holds."""

import os
from contextlib import suppress

from waypost.errors import WaypostError
from waypost.externalize.task_dir import TaskDir
from waypost.externalize.workspace import Workspace
from waypost.system import disk, jsonl
from waypost.system.state_folder import state_folder


def held(home: Workspace, conversation: str) -> str | None:
    name = _read(home.local("holds", _file(conversation))).decode(errors="replace").strip() if conversation else ""
    return name if name and name in home.names() else None


def hold(home: Workspace, conversation: str, name: str) -> None:
    """Never fails: a hold only helps later calls, and this one may have a brief to give."""
    if not conversation:
        return
    try:
        if held(home, conversation) != name:
            os.makedirs(home.local("holds"), exist_ok=True)
            disk.overwrite(home.local("holds", _file(conversation)), name.encode())
    except (OSError, WaypostError):
        _point(conversation, home._asdict() | {"task": name})
    else:
        _point(conversation, home._asdict())


def find(conversation: str, folders: list[str]) -> TaskDir | None:
    """The task that a conversation holds: where it last held one, or else in a home that serves these folders."""
    if not conversation:
        return None
    homes = [Workspace.serving(folder) for folder in folders]
    if last := jsonl.decode(_read(state_folder("holds", _file(conversation)))):
        there = Workspace(str(last.get("path")), str(last.get("project")))
        homes.insert(0, next((home for home in homes if home.path == there.path), there))
        if "task" in last and last["task"] in homes[0].names():  # the project could not take the hold
            return TaskDir(homes[0], last["task"])
    for home in homes:
        if name := held(home, conversation):
            _point(conversation, home._asdict())
            return TaskDir(home, name)
    return None


def _point(conversation: str, where: dict[str, str]) -> None:
    """Leave word, outside the project, of where the hold is. A sandboxed shell may not, and then the next hook does."""
    path = state_folder("holds", _file(conversation))
    with suppress(OSError, WaypostError):
        if jsonl.decode(_read(path)) != where:
            os.makedirs(os.path.dirname(path), exist_ok=True)
            disk.overwrite(path, jsonl.encode(where)[:-1])


def _read(path: str) -> bytes:
    try:
        return disk.read(path) or b""
    except OSError:
        return b""


def _file(conversation: str) -> str:
    return jsonl.digest(conversation.encode(errors="replace"))
