"""Reads facts about a git checkout from its files, without the cost of starting git."""

import os
from collections.abc import Iterator


def upward(folder: str) -> Iterator[str]:
    """Yield a folder and then each of its parents."""
    yield folder
    while folder != (folder := os.path.dirname(folder)):
        yield folder


def top(folder: str) -> str | None:
    """Find the root of the checkout that holds a folder."""
    return next((place for place in upward(folder) if os.path.exists(os.path.join(place, ".git"))), None)


def main(top: str) -> str | None:
    """The main checkout, if `top` is a linked worktree."""
    own = git_folder(top)
    common = _text(os.path.join(own, "commondir"))
    return os.path.dirname(os.path.realpath(os.path.join(own, common))) if common else None


def resolved(project: str, path: str) -> str:
    """Where a path leads once links are followed: relative if among the project's files, and otherwise absolute.

    A linked worktree's main checkout counts as the project. Git's own folder does not.
    """
    real = os.path.realpath(os.path.join(project, path.replace("\0", "")))
    for place in filter(None, [project, main(project)]):
        inside = real.removeprefix(os.path.join(place, ""))
        if inside != real and ".git" not in inside.lower().split(os.sep):
            return inside
    return real


def branch(folder: str) -> str:
    """Return the current branch. Empty outside git and on a detached HEAD."""
    found = top(folder)
    head = _text(os.path.join(git_folder(found), "HEAD")) if found else ""
    name = head.removeprefix("ref: refs/heads/")
    return "" if name in (head, ".invalid") else name  # the reftable store writes ".invalid" here


def is_locked(folder: str) -> bool:
    """Whether git holds the index's lock, as it does while it changes the working tree."""
    found = top(os.path.realpath(folder))
    return found is not None and os.path.exists(os.path.join(git_folder(found), "index.lock"))


def git_folder(top: str) -> str:
    """Where git keeps this checkout's own HEAD and index."""
    path = os.path.join(top, ".git")
    return os.path.join(top, _text(path).removeprefix("gitdir: ")) if os.path.isfile(path) else path


def _text(path: str) -> str:
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.read(4096)).strip()
    except OSError:
        return ""
