"""The rules, decisions and notes of a conversation that has no task. They are journal entries, in local/.

Each is a file in the conversation's folder, so that adding one or handing it over needs no lock.
"""

import os
import re
import time
from collections.abc import Callable
from contextlib import suppress

from waypost.externalize.journal import entry
from waypost.externalize.journal_state import Entry, JournalState
from waypost.externalize.workspace import Workspace
from waypost.system import disk, jsonl

_FOLDER = "kept"
_UNCLAIMED = "_unclaimed"
_UNCLAIMED_SECONDS = 86400  # by then, whoever calls is not the one who made them


class ConversationJournal:
    """One conversation's entries. The conversation "" has those of callers that could not say who they are."""

    def __init__(self, workspace: Workspace, conversation: str) -> None:
        self.workspace, self.conversation = workspace, conversation
        self._folder = workspace.local(_FOLDER, file_name(conversation) if conversation else _UNCLAIMED)

    @classmethod
    def all(cls, workspace: Workspace) -> list["ConversationJournal"]:
        return [cls(workspace, "" if name == _UNCLAIMED else name) for name in _names(workspace.local(_FOLDER))]

    def record(self, event: str, **fields: object) -> None:
        self._write(f"{time.time_ns()}.{os.getpid()}.json", entry(event, **fields))

    def entries(self) -> dict[str, Entry]:
        """The entries by file name, oldest first. One that cannot be read is left out."""
        names, found = [name for name in _names(self._folder) if name.endswith(".json")], {}
        if names:
            self.workspace.require_safe()
        for name in names:
            with suppress(OSError, ValueError):
                path = os.path.join(self._folder, name)
                if self.conversation or time.time() - os.stat(path).st_mtime < _UNCLAIMED_SECONDS:
                    JournalState().apply(one := jsonl.decode(disk.read(path) or b"") or {})
                    if one["event"] in ("rule", "decision", "note", "retire", "finding"):
                        found[name] = one
        return found

    def state(self) -> JournalState:
        state = JournalState()
        for one in self.entries().values():
            state.apply(one)
        return state

    def copy_to(self, other: "ConversationJournal", wanted: Callable[[Entry], bool] = bool) -> list[str]:
        """Give entries to another conversation too. Returns their names."""
        chosen = {name: one for name, one in self.entries().items() if wanted(one)}
        for name, one in chosen.items():
            other._write(name, one)
        return list(chosen)

    def remove(self, names: list[str]) -> None:
        for name in names:
            with suppress(FileNotFoundError):
                os.remove(os.path.join(self._folder, name))

    def _write(self, name: str, one: Entry) -> None:
        self.workspace.make_local()
        os.makedirs(self._folder, exist_ok=True)
        disk.replace(os.path.join(self._folder, name), [jsonl.encode(one)])


def file_name(conversation: str) -> str:
    """The conversation's id where that is safe as a file's name, as it is for every known host."""
    safe = re.fullmatch(r"[A-Za-z0-9][\w.-]{0,99}", conversation, re.ASCII)
    return conversation if safe else jsonl.digest(conversation.encode(errors="replace"))


def _names(folder: str) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except OSError:
        return []
