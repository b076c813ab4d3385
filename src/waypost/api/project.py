"""Project: finds and starts the tasks of one .waypost folder."""

import os
from typing import TYPE_CHECKING

from waypost.core.selection import select
from waypost.externalize import holds
from waypost.externalize.task_dir import TaskDir
from waypost.externalize.workspace import NAME, Workspace
from waypost.model import TaskSpec
from waypost.task import Task

if TYPE_CHECKING:
    from waypost.importing.sources import Source

FOLDER_NAME = NAME


class Project:
    """The folder that the work happens in, and its tasks."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.root, self.state_path = workspace.project, workspace.path

    @classmethod
    def find(cls, folder: str | None = None) -> "Project":
        """The project of a command that is run in this folder (default: the current one)."""
        return cls(Workspace.find(folder, overridden=True))

    @classmethod
    def of_conversation(cls, conversation: str, folders: list[str]) -> "tuple[Project, Task] | None":
        """The task that a conversation holds, wherever it was last seen or else in one of these folders."""
        directory = holds.find(conversation, folders)
        return (cls(directory.workspace), Task(directory)) if directory else None

    def task_names(self) -> list[str]:
        return self._workspace.names()

    def task(self, name: str) -> Task:
        return Task(TaskDir(self._workspace, name))

    def select(self, name: str | None, conversation: str = "") -> Task:
        """The named task, else the one that the conversation holds, else the only open one."""
        return Task(select(self._workspace, name, conversation))

    def start(self, name: str | None, source: "Source", spec: TaskSpec, *, review: bool = False) -> Task:
        from waypost.importing.start import start

        return Task(start(self._workspace, name, source, spec, review=review))

    def hold(self, conversation: str, task: Task) -> Task:
        """From now on, this conversation's hooks and commands are about this task."""
        holds.hold(self._workspace, conversation, task.name)
        return task

    def local_path(self, *parts: str) -> str:
        """A path in local/, which a sandboxed shell can write when it cannot write the user's state folder."""
        self._workspace.require_safe()
        return self._workspace.local(*parts)

    def contains_state(self, path: str) -> bool:
        """Whether a path is among waypost's own files."""
        return os.path.realpath(path).startswith(os.path.realpath(self.state_path) + os.sep)
