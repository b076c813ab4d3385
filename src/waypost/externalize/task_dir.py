"""Where one task's files are."""

import os
import re

from waypost.errors import InputError
from waypost.externalize import links
from waypost.externalize.journal_state import JournalState
from waypost.externalize.workspace import Workspace
from waypost.system import disk

_STAGED = r"task\.md|phases/\w[^/\\:]*/(?:units\.jsonl|instructions\.md)"
# A name goes into the commands that an agent is told to run, where these would make it an option or shell code.
_UNSAFE_NAME = r"^-|[\x00-,/:-@\[-^`{-\x7f]"


class TaskDir:
    def __init__(self, home: Workspace, name: str) -> None:
        self.home, self.name = home, name
        self.path = home.task(name)
        self._local = home.local("tasks", name)

    def file(self, name: str) -> str:
        return f"{self.path}/{name}"

    def local(self, name: str = "") -> str:
        return f"{self._local}/{name}"

    def shown(self, path: str) -> str:
        """A file's path as a reader of the project would type it."""
        inside = path.startswith(self.home.project + os.sep)
        return (os.path.relpath(path, self.home.project) if inside else path).replace(os.sep, "/")

    def staging(self, name: str, tag: str) -> str:
        return self.file(f"{name}.{tag}.staged")

    def current(self, name: str, memory: JournalState) -> str:
        """The file, or the copy that a committed replan made for it and was stopped before renaming."""
        tag = memory.staged.get(name, "")
        return staged if tag.isalnum() and os.path.exists(staged := self.staging(name, tag)) else self.file(name)

    def settle(self, memory: JournalState) -> None:
        """Finish the renames of the latest replan."""
        for name in memory.staged:
            if (staged := self.current(name, memory)) != self.file(name) and re.fullmatch(_STAGED, name):
                disk.rename(staged, self.file(name))
                disk.sync_folder(os.path.dirname(staged))

    def require_safe(self) -> None:
        """Refuse a task whose files would lead outside the project."""
        self.home.require_safe()
        links.require_none(self.path)
        links.require_none(self._local)
        if re.search(_UNSAFE_NAME, self.name):
            raise InputError(
                f"Refused to open the task {self.name!r}: its name is not safe in a command. Rename its folder in"
                f" {self.shown(os.path.dirname(self.path))}, using only letters, digits and '_'."
            )
