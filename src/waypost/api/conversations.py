"""TaskConversations: what the user typed in each conversation that has held a task."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from waypost.api.project import Project
from waypost.conversation import find, loading, saved_messages
from waypost.conversation.conversation import Message
from waypost.conversation.saved_messages import Saved
from waypost.errors import InputError, WaypostError
from waypost.model import SAVED_MESSAGES
from waypost.system import jsonl
from waypost.task import Task


class TaskConversations:
    """The transcripts are the source, and the task keeps a copy, since hosts delete them.

    A `deadline` is a value of `time.monotonic`, at which reading stops.
    """

    def __init__(self, project: Project, task: Task, deadline: float | None = None) -> None:
        self._project, self._task, self._deadline = project, task, deadline

    def saved(self, *, but: str = "") -> list[Saved]:
        return saved_messages.load(self._folder, but=but)

    def refresh(self, *, but: str = "") -> None:
        """Read what is new in the conversations that still hold the task. Another's later words are not about it."""
        with _if_possible():
            for saved in self.saved(but=but):
                in_time = self._deadline is None or time.monotonic() < self._deadline
                if in_time and self._project.held_name(saved.id) == self._task.name:
                    self.remember(saved.id)

    def remember(self, conversation: str) -> None:
        """Copy a conversation's messages, unless its transcript is as it was, or has less than the copy."""
        with _if_possible():
            old, location = saved_messages.load_one(self._folder, conversation), find.by_id(conversation)
            if old and (not location or location.modified == old.modified):
                return
            read = loading.from_saved_prompts(conversation)
            with suppress(InputError):
                read = loading.load(location, deadline=self._deadline).conversation if location else read
            if old and not (read and (read.is_whole or len(read.messages) >= len(old.messages))):
                return
            new = Saved(conversation, [])
            if read:
                new = saved_messages.of(conversation, read, location.modified if location and read.is_whole else 0)
            saved_messages.save(self._folder, new._replace(at=old.at if old else ""))

    def add_prompt(self, conversation: str, masked_text: str) -> None:
        """Add what the user has just typed, without reading the transcript again."""
        with _if_possible():
            if not (old := saved_messages.load_one(self._folder, conversation)):
                self.remember(conversation)
                return
            message = Message(len(old.messages) + 1, masked_text, at=jsonl.now())
            saved_messages.save(self._folder, old._replace(messages=[*old.messages, message]))

    @property
    def _folder(self) -> str:
        return self._project.local_path("tasks", self._task.name, SAVED_MESSAGES)


def saved_beside(held: tuple[Project, Task] | None, conversation: str) -> list[Saved]:
    """What the user typed in the other conversations of the task that this one holds, even if that task is over."""
    with _if_possible():
        return TaskConversations(*held).saved(but=conversation) if held else []
    return []


@contextmanager
def _if_possible() -> Iterator[None]:
    """A copy that cannot be made must not cost the caller its brief or its checkpoint."""
    with suppress(OSError, WaypostError):
        yield
