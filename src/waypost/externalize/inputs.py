"""Which of a task's input files may be read: those in the project, and those that the user named on this machine.

The journal cannot say which, since it may come from someone else's repository. The names are kept in the state folder,
which outlasts local/, and in local/, which a sandboxed shell can write and which moves with the project.
"""

import os
from collections.abc import Iterable
from contextlib import suppress

from waypost.errors import InputError
from waypost.externalize import baseline, cache
from waypost.externalize.journal_state import Entry, JournalState
from waypost.externalize.task_dir import TaskDir
from waypost.model import Phase, shell_word
from waypost.system import checkout, disk, tree
from waypost.system.state_folder import state_folder
from waypost.text import one_line, sha256

_NAME = "inputs.json"


def may_read(folder: TaskDir, memory: JournalState, path: str) -> bool:
    return not os.path.isabs(checkout.resolved(folder.home.project, path)) or was_named(folder, memory, path)


def was_named(folder: TaskDir, memory: JournalState, path: str) -> bool:
    """Whether the user gave this path to `start` or `replan` here, or gave a pipeline that names it."""
    return checkout.resolved(folder.home.project, path) in named_here(folder, memory)


def named_here(folder: TaskDir, memory: JournalState) -> set[str]:
    """Empty for a task that came from elsewhere, and for one that reads only one file, in the project."""
    return _saved(folder) or _from_first_release(folder, memory)


def require(folder: TaskDir, memory: JournalState, path: str) -> None:
    if not may_read(folder, memory, path):
        command = f"waypost replan {source_word(memory)} --task {folder.name}"
        raise InputError(f"{refused(path)} If the user wants it read, ask them to run `{command}`.")


def source_word(memory: JournalState) -> str:
    """The task's source, as the argument of the `replan` that would allow its files."""
    path = one_line(memory.source.get("path") or "FILE", 1000)
    return shell_word(f"./{path}" if path.startswith("-") else path)


def refused(path: str) -> str:
    return (
        f"Refused to use {one_line(path, 300)}: it leads outside the project's files, and the user has not named it"
        " on this machine."
    )


def allow(folder: TaskDir, source: Entry, phases: Iterable[Phase]) -> None:
    """Record the files of a source that the user has just named. The caller holds the lock."""
    named = _resolved(folder, _paths(source, phases))
    if source.get("type") == "pipeline" or any(map(os.path.isabs, named)):
        _save(folder, named | _saved(folder))  # another branch may still follow the earlier ones


def upgrade(folder: TaskDir, memory: JournalState) -> None:
    """Record what the first release's baseline vouches for, before that baseline is replaced."""
    if (named := _from_first_release(folder, memory)) and not _saved(folder):
        _save(folder, named)


def _from_first_release(folder: TaskDir, memory: JournalState) -> set[str]:
    """That release recorded no names, so its having worked on the task in this very folder has to do."""
    path = baseline.of_first_release(folder)
    # It never stored a source that climbs out with "..", so someone else wrote that.
    if not path or ".." in memory.source.get("path", "").split("/") or not tree.made_here(path):
        return set()
    return _resolved(folder, _paths(memory.source, memory.phases))


def _paths(source: Entry, phases: Iterable[Phase]) -> list[str]:
    return [source.get("path", ""), *source.get("files", ()), *(phase.each for phase in phases)]


def _resolved(folder: TaskDir, paths: list[str]) -> set[str]:
    return {checkout.resolved(folder.home.project, path) for path in paths if path}


def _saved(folder: TaskDir) -> set[str]:
    named: set[str] = set()
    with suppress(OSError):
        named.update(cache.load(_in_state_folder(folder)).get("paths", ()))
    local = cache.load(folder.local(_NAME))
    if local.get("inode") == _inode(folder):
        named.update(local["paths"])
    return named


def _save(folder: TaskDir, named: set[str]) -> None:
    content = cache.sealed({"inode": _inode(folder), "paths": sorted(named)})
    disk.replace(folder.local(_NAME), [content])
    with suppress(OSError):
        os.makedirs(state_folder("inputs"), exist_ok=True)
        disk.replace(_in_state_folder(folder), [content], durable=False)


def _inode(folder: TaskDir) -> int:
    """A number that whoever commits a local/ cannot know."""
    return os.stat(folder.home.path).st_ino


def _in_state_folder(folder: TaskDir) -> str:
    return state_folder("inputs", f"{sha256(os.fsencode(folder.path))}.json")
