"""Where one task's files are."""

import os
import re
from collections.abc import Mapping

from waypost.errors import InputError
from waypost.externalize import links
from waypost.externalize.workspace import Workspace
from waypost.system import disk

_STAGED = r"task\.md|phases/\w[^/\\:]*/(?:units\.jsonl|instructions\.md)"
# A name goes into the commands that an agent is told to run, where these would make it an option or shell code.
_UNSAFE_NAME = r"^-|[\x00-,/:-@\[-^`{-\x7f]"


class TaskDir:
    """The paths of one task, in tasks/ and in local/."""

    def __init__(self, workspace: Workspace, name: str) -> None:
        self.workspace, self.name = workspace, name
        self.path = workspace.task(name)
        self._local = workspace.local("tasks", name)

    def exists(self) -> bool:
        return self.workspace.has(self.name)

    def file(self, name: str) -> str:
        return f"{self.path}/{name}"

    def local(self, name: str = "") -> str:
        return f"{self._local}/{name}"

    def shown(self, path: str) -> str:
        """A file's path as a reader of the project would type it."""
        inside = path.startswith(self.workspace.project + os.sep)
        return (os.path.relpath(path, self.workspace.project) if inside else path).replace(os.sep, "/")

    def staging(self, name: str, tag: str) -> str:
        return self.file(f"{name}.{tag}.staged")

    def current(self, name: str, staged: Mapping[str, str]) -> str:
        """The file, or the copy that a committed replan made for it and was stopped before renaming."""
        tag = staged.get(name, "")
        return copy if tag.isalnum() and os.path.exists(copy := self.staging(name, tag)) else self.file(name)

    def finish_renames(self, staged: Mapping[str, str]) -> None:
        """Finish the renames of the latest replan."""
        for name in staged:
            if (copy := self.current(name, staged)) != self.file(name) and re.fullmatch(_STAGED, name):
                disk.rename(copy, self.file(name))
                disk.sync_folder(os.path.dirname(copy))

    def require_safe(self) -> None:
        """Refuse a task whose files would lead outside the project."""
        self.workspace.require_safe()
        links.require_none(self.path)
        links.require_none(self._local)
        if re.search(_UNSAFE_NAME, self.name):
            raise InputError(
                f"Refused to open the task {self.name!r}: its name is not safe in a command. Rename its folder in"
                f" {self.shown(os.path.dirname(self.path))}, using only letters, digits and '_'."
            )
