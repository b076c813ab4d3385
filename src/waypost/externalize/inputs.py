"""Which of a task's input files may be read: those in the project, and those that the user named on this machine.

The journal cannot say which, since it may come from someone else's repository. The names are kept in the state folder,
which outlasts local/, and in local/, which a sandboxed shell can write and which moves with the project.
"""

import os
from collections.abc import Iterable
from contextlib import suppress

from waypost.errors import InputError
from waypost.externalize import baseline, cache
from waypost.externalize.state import TaskState
from waypost.externalize.task_dir import TaskDir
from waypost.model import Phase, SourceInfo, shell_word
from waypost.system import checkout, disk, tree
from waypost.system.state_folder import state_folder
from waypost.text import one_line, sha256

_NAME = "inputs.json"


def may_read(state: TaskState, path: str) -> bool:
    return not os.path.isabs(checkout.resolved(state.project, path)) or was_named(state, path)


def was_named(state: TaskState, path: str) -> bool:
    """Whether the user gave this path to `start` or `replan` here, or gave a pipeline that names it."""
    return checkout.resolved(state.project, path) in named_here(state)


def named_here(state: TaskState) -> set[str]:
    """The paths that the user named here. Empty for a task from elsewhere, or with one file, in the project."""
    return _saved(state.directory) or _from_first_release(state)


def require(state: TaskState, path: str) -> None:
    if not may_read(state, path):
        command = f"waypost replan {source_word(state)} --task {state.name}"
        raise InputError(f"{refused(path)} If the user wants it read, ask them to run `{command}`.")


def source_word(state: TaskState) -> str:
    """The task's source, as the argument of the `replan` that would allow its files."""
    path = one_line(state.source.get("path") or "FILE", 1000)
    return shell_word(f"./{path}" if path.startswith("-") else path)


def refused(path: str) -> str:
    return (
        f"Refused to use {one_line(path, 300)}: it leads outside the project's files, and the user has not named it"
        " on this machine."
    )


def allow(directory: TaskDir, source: SourceInfo, phases: Iterable[Phase]) -> None:
    """Record the files of a source that the user has just named. The caller holds the lock."""
    named = _resolved(directory, _paths(source, phases))
    if source.get("type") == "pipeline" or any(map(os.path.isabs, named)):
        _save(directory, named | _saved(directory))  # another branch may still follow the earlier ones


def accept_working_tree(state: TaskState) -> None:
    """Take the folder, the branch and, for steps, the files as they are now for the baseline."""
    save_baseline(state, tree.snapshot(state.project) if state.current.kind == "step" else tree.place(state.project))


def save_baseline(state: TaskState, snapshot: tree.Snapshot) -> None:
    """Replace the baseline, after recording what one from the first release says of the inputs."""
    if (named := _from_first_release(state)) and not _saved(state.directory):
        _save(state.directory, named)
    baseline.save(state.directory, snapshot)


def _from_first_release(state: TaskState) -> set[str]:
    """The task's paths, if the first release, which recorded no names, worked on it in this very folder."""
    path = baseline.of_first_release(state.directory)
    # It never stored a source that climbs out with "..", so someone else wrote that.
    if not path or ".." in state.source.get("path", "").split("/") or not tree.made_here(path):
        return set()
    return _resolved(state.directory, _paths(state.source, state.phases))


def _paths(source: SourceInfo, phases: Iterable[Phase]) -> list[str]:
    return [source.get("path", ""), *source.get("files", ()), *(phase.each for phase in phases)]


def _resolved(directory: TaskDir, paths: list[str]) -> set[str]:
    return {checkout.resolved(directory.workspace.project, path) for path in paths if path}


def _saved(directory: TaskDir) -> set[str]:
    named: set[str] = set()
    with suppress(OSError):
        named.update(cache.load(_in_state_folder(directory)).get("paths", ()))
    local = cache.load(directory.local(_NAME))
    if local.get("inode") == inode(directory):
        named.update(local["paths"])
    return named


def _save(directory: TaskDir, named: set[str]) -> None:
    content = cache.with_checksum({"inode": inode(directory), "paths": sorted(named)})
    disk.replace(directory.local(_NAME), [content])
    with suppress(OSError):
        os.makedirs(state_folder("inputs"), exist_ok=True)
        disk.replace(_in_state_folder(directory), [content], durable=False)


def inode(directory: TaskDir) -> int:
    """A number that whoever commits a local/ cannot know."""
    return os.stat(directory.workspace.path).st_ino


def _in_state_folder(directory: TaskDir) -> str:
    return state_folder("inputs", f"{sha256(os.fsencode(directory.path))}.json")
