"""How a command that runs in a unit's worktree finds its task, and hands its result to `waypost run`.

Both files are in the worktree's folder inside .git, so no commit can bring one, and they go when it goes.
"""

import os
from contextlib import suppress
from typing import Any, NamedTuple

from waypost.system import checkout, disk, jsonl

PREFIX = "waypost-"  # of a worktree's name
VARIABLE = "WAYPOST_WORKTREE"


class Link(NamedTuple):
    """Whose a worktree is."""

    workspace: str  # the user's .waypost folder
    project: str
    folder: str  # the project's folder in the worktree
    key: str  # of the unit


def save(top: str, link: Link) -> None:
    disk.write(_path(top, "link"), [os.fsencode("\0".join(link))], durable=False)


def load(folder: str) -> Link | None:
    """The link of the worktree that holds a folder, if it is one of ours."""
    top = checkout.top(folder) if PREFIX in folder else None
    fields = os.fsdecode(disk.read(_path(top, "link")) or b"").split("\0") if top else []
    return Link(*fields) if len(fields) == len(Link._fields) else None


def of_caller(workspace: str) -> Link | None:
    """The link of the worktree that this process is in, or was started for, if it is about this workspace."""
    folders = [os.environ.get(VARIABLE, "")]
    with suppress(OSError):
        folders.append(os.getcwd())
    return next((link for link in map(load, folders) if link and link.workspace == workspace), None)


def hand_in(folder: str, summary: str, output: object) -> None:
    path = _path(checkout.top(folder) or folder, "result")
    disk.replace(path, [jsonl.encode({"summary": summary, "output": output})], durable=False)


def handed_in(top: str) -> dict[str, Any] | None:
    return jsonl.decode(disk.read(_path(top, "result")) or b"")


def _path(top: str, name: str) -> str:
    return os.path.join(checkout.git_folder(top), PREFIX + name)
