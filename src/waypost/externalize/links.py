"""Refuses the links that a clone may bring into .waypost/, through which waypost would read or write other files."""

import os
from contextlib import suppress

from waypost.errors import InputError
from waypost.externalize import cache
from waypost.model import shell_word
from waypost.system import checkout
from waypost.text import one_line


def require_none(path: str, *, below: bool = True, skip: str = "") -> None:
    """Refuse a link at this path or below it. What is below the entry named `skip` is left out."""
    if os.path.islink(path):
        raise _refusal(path)
    if below:
        _require_none_below(path, skip)


def require_users_own(workspace: str, project: str) -> None:
    """Refuse a .waypost that is a link out of the project, unless the user made it."""
    if (
        not os.path.islink(workspace)
        or not os.path.isabs(checkout.resolved(project, workspace))
        or _has_served(workspace, project)
    ):
        return
    from waypost.system import tree

    if not tree.made_here(workspace):
        target = one_line(os.path.realpath(workspace), 1000)
        raise InputError(
            f"Refused to use {workspace}: it is a link to {target}, and may have come with the repository. Nothing was"
            f" changed. Ask the user to delete the link or, if it is theirs, to set WAYPOST_DIR={shell_word(target)}"
        )


def _require_none_below(path: str, skip: str = "") -> None:
    # No lock is held, so a folder may go away meanwhile.
    with suppress(FileNotFoundError, NotADirectoryError, PermissionError), os.scandir(path) as entries:
        for entry in entries:
            if entry.is_symlink():
                raise _refusal(entry.path)
            if entry.is_dir() and entry.name != skip:
                _require_none_below(entry.path)


def _has_served(workspace: str, project: str) -> bool:
    """Whether the link's target holds a task that was worked on in this project. A clone cannot put one there."""
    top = checkout.top(project) or project
    if os.path.realpath(workspace).startswith(os.path.join(checkout.main(top) or top, "")):
        return False
    tasks = os.path.join(workspace, "local", "tasks")
    with suppress(OSError):
        for name in os.listdir(tasks):
            if cache.load(os.path.join(tasks, name, "baseline.json")).get("folder") == project:
                return True
    return False


def _refusal(path: str) -> InputError:
    return InputError(
        f"Refused to use {one_line(path, 1000)}: it is a link, and waypost follows none among its own files."
        " Nothing was read or written through it. Delete the link, then run the command again."
    )
