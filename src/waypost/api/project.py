"""Project: finds and starts the tasks of one .waypost folder."""

import os
from collections.abc import Collection
from contextlib import suppress
from typing import TYPE_CHECKING

from waypost.api.statements import Statements
from waypost.core.selection import select, state_of
from waypost.errors import WaypostError
from waypost.externalize import backup, holds, pattern_lists
from waypost.externalize.conversation_journal import ConversationJournal
from waypost.externalize.task_dir import TaskDir
from waypost.externalize.workspace import NAME, Workspace, require_name
from waypost.model import Decision, Recorded, TaskSpec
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
    def of(cls, task: Task) -> "Project":
        return cls(task._folder.workspace)

    @classmethod
    def of_conversation(cls, conversation: str, folders: list[str]) -> "tuple[Project, Task] | None":
        """The task that a conversation holds, wherever it was last seen or else in one of these folders."""
        directory = holds.find(conversation, folders)
        return (cls(directory.workspace), Task(directory)) if directory else None

    @staticmethod
    def require_name(name: str) -> str:
        """Refuse a name that no task can have."""
        return require_name(name)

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

    def is_open(self, name: str) -> bool:
        """Whether a task is neither complete nor shelved."""
        return state_of(self._workspace, name) not in ("complete", "shelved")

    def held_name(self, conversation: str) -> str | None:
        return holds.held(self._workspace, conversation)

    def absent_task(self, conversation: str) -> tuple[str, Recorded] | None:
        """The name of a held task whose files are gone, and what local/ has of its rules, decisions and kept notes."""
        if not (directory := holds.absent(self._workspace, conversation)):
            return None
        state = backup.latest_state(directory)
        decisions = {id: Decision(*pair) for id, pair in state.decisions.items()}
        return directory.name, Recorded(state.rules, decisions, tuple(state.kept_notes))

    def list_new_patterns(self, task: Task) -> None:
        """Have hooks check the patterns that git has brought since the task's last change."""
        task.transact(lambda tx: pattern_lists.list_task(tx.state, only_if_more=True), "read")

    def hold(self, conversation: str, task: Task, deadline: float | None = None) -> Task:
        """From now on, this conversation's hooks and commands are about this task, which takes in what it recorded."""
        if is_new := holds.hold(self._workspace, conversation, task.name):
            from waypost.api.conversations import TaskConversations

            TaskConversations(self, task, deadline).remember(conversation)
        with suppress(OSError, WaypostError):  # they stay with the conversation, and the next call tries again
            self.statements(conversation).move_into(task)
        with suppress(OSError, WaypostError):
            if conversation and (pattern_lists.follow(task._folder, conversation) or is_new):
                task.transact(lambda tx: pattern_lists.list_task(tx.state), "read")  # a new task has had no other call
                pattern_lists.list_conversation(self._workspace, conversation)
        return task

    def follow_rules(self, conversation: str, ids: Collection[str]) -> None:
        """Check a conversation's calls against these rules, which it has made, even if it does not hold their task."""
        pattern_lists.follow_rules(self._workspace, conversation, ids)

    def statements(self, conversation: str) -> Statements:
        """What a conversation has recorded with no task. For "", what no hook has yet found the conversation of."""
        return Statements(ConversationJournal(self._workspace, conversation))

    def all_statements(self) -> list[Statements]:
        return list(map(Statements, ConversationJournal.all(self._workspace)))

    def local_path(self, *parts: str) -> str:
        """A path in local/, which a sandboxed shell can write when it cannot write the user's state folder."""
        self._workspace.require_safe()
        return self._workspace.local(*parts)

    def has_local(self, *parts: str) -> bool:
        return os.path.exists(self._workspace.local(*parts))

    def contains_state(self, path: str) -> bool:
        """Whether a path is among waypost's own files."""
        return os.path.realpath(path).startswith(os.path.realpath(self.state_path) + os.sep)
