"""Which task each conversation holds, so that its hooks and commands need not name it."""

import os
import re
from contextlib import suppress

from waypost.errors import WaypostError
from waypost.externalize.task_dir import TaskDir
from waypost.externalize.workspace import Workspace
from waypost.system import disk, jsonl
from waypost.system.state_folder import state_folder


def held(workspace: Workspace, conversation: str) -> str | None:
    name = _last_held(workspace, conversation)
    return name if name and name in workspace.names() else None


def absent(workspace: Workspace, conversation: str) -> TaskDir | None:
    """The task that a conversation holds, if its files are gone, as they are on another branch."""
    name = _last_held(workspace, conversation)
    return TaskDir(workspace, name) if re.fullmatch(r"\w[\w.-]*", name) and not workspace.has(name) else None


def _last_held(workspace: Workspace, conversation: str) -> str:
    saved = disk.read_or_empty(workspace.local("holds", _file(conversation))) if conversation else b""
    return saved.decode(errors="replace").strip()


def hold(workspace: Workspace, conversation: str, name: str) -> bool:
    """Make a conversation hold a task, and say if that is new. It never fails: there may be a brief to give."""
    if not conversation:
        return False
    try:
        if is_new := held(workspace, conversation) != name:
            workspace.make_local()
            os.makedirs(workspace.local("holds"), exist_ok=True)
            disk.overwrite(workspace.local("holds", _file(conversation)), name.encode())
    except (OSError, WaypostError):
        _point(conversation, workspace._asdict() | {"task": name})
        return False
    _point(conversation, workspace._asdict())
    return is_new


def find(conversation: str, folders: list[str]) -> TaskDir | None:
    """Find a conversation's task: where it last held one, or else in a workspace that serves these folders."""
    if not conversation:
        return None
    workspaces = [Workspace.serving(folder) for folder in folders]
    if last := jsonl.decode(disk.read_or_empty(state_folder("holds", _file(conversation)))):
        there = Workspace(str(last.get("path")), str(last.get("project")))
        workspaces.insert(0, next((workspace for workspace in workspaces if workspace.path == there.path), there))
        if "task" in last and last["task"] in workspaces[0].names():  # the project could not take the hold
            return TaskDir(workspaces[0], last["task"])
    for workspace in workspaces:
        if name := held(workspace, conversation):
            _point(conversation, workspace._asdict())
            return TaskDir(workspace, name)
    return None


def _point(conversation: str, where: dict[str, str]) -> None:
    """Note in the state folder where the hold is. A sandboxed shell may not, and then the next hook does."""
    path = state_folder("holds", _file(conversation))
    with suppress(OSError, WaypostError):
        if jsonl.decode(disk.read_or_empty(path)) != where:
            os.makedirs(os.path.dirname(path), exist_ok=True)
            disk.overwrite(path, jsonl.encode(where)[:-1])


def _file(conversation: str) -> str:
    return jsonl.digest(conversation.encode(errors="replace"))
