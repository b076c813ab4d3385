"""Saves an export or a report: whole or not at all, and never over what the task was made from."""

import glob
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import suppress

from waypost.api.inspector import TaskDetails
from waypost.api.project import Project
from waypost.errors import InputError
from waypost.system import disk


def require_free(path: str, project: Project, task: TaskDetails) -> None:
    """Refuse a path that cannot be written, or that is waypost's own file or the task's input."""
    state, inputs = project.state_path, _inputs(project.root, task)
    if project.contains_state(path):
        raise InputError(f"{path} is among waypost's own files. Give --out a path outside {state}.")
    if os.path.isdir(path) or not os.path.isdir(os.path.dirname(path) or "."):
        raise InputError(f"Cannot write {path}. Give --out the name of a file, in a folder that exists.")
    if os.path.exists(path) and any(os.path.exists(one) and os.path.samefile(one, path) for one in inputs):
        raise InputError(f"{path} is this task's input, so it was left as it is. Give --out another name.")


def _inputs(project: str, task: TaskDetails) -> Iterator[str]:
    source, each = task.source, [one.phase.each for one in task.phases if one.phase.each]
    matches = (match for pattern in each for match in glob.iglob(pattern, root_dir=project, recursive=True))
    for path in filter(None, [source.get("path"), *source.get("files", ()), *each, *matches]):
        yield os.path.join(project, path)


def save(path: str, lines: Iterable[str]) -> None:
    if os.path.exists(path) and not os.path.isfile(path):  # a pipe or a device, which a rename would replace
        _write(path, lines)
        return
    real = os.path.realpath(path)
    draft = f"{real}.{os.urandom(8).hex()}.tmp"  # a name at which no clone can have put a link
    try:
        _write(draft, lines)
        with suppress(FileNotFoundError):
            shutil.copymode(real, draft)
        disk.rename(draft, real)
    finally:
        with suppress(FileNotFoundError):
            os.remove(draft)


def _write(path: str, lines: Iterable[str]) -> None:
    with open(path, "w", encoding="utf-8", errors="replace", newline="") as file:
        file.writelines(lines)
