"""Cursor's agent transcripts, from public descriptions. They have no tool results, times, folder or compactions."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from waypost.conversation import find
from waypost.conversation.events import UNRECORDED, Event, Location
from waypost.conversation.readers import tools
from waypost.conversation.readers.jsonl import Reader
from waypost.conversation.readers.source import Source
from waypost.conversation.readers.typed import QUERY, query, typed
from waypost.hosts.cursor import HOST
from waypost.shapes import Json, Recent, first, joined, obj, objects, string

_AFTER_JOB = "Briefly inform the user about the task result"  # the host's own prompt, when a background job ends


def events(source: Source) -> Iterator[Event]:
    return _Cursor().events(source.lines())


class _Cursor(Reader):
    opening = '{"role":'

    def __init__(self) -> None:
        super().__init__()
        self.waiting: list[str] = []  # calls that are not yet known to have returned
        self.todos: Recent[Json] = Recent()
        self.wraps = False  # whether this version marks what the user typed

    def record(self, record: Json) -> Iterator[Event]:
        content = obj(record.get("message")).get("content")
        if record.get("role") == "assistant":
            yield from self._returned()
            if words := joined(content).strip().removesuffix("[REDACTED]").strip():  # it stands for the thinking
                yield Event("reply", self.position, words)
            for block in objects(content):
                if block.get("type") == "tool_use":
                    yield from self._call(string(block.get("name")), tools.arguments(block.get("input")))
        elif record.get("role") == "user":
            if words := self._typed(joined(content).strip()):
                yield Event("prompt", self.position, words)
        elif record.get("type") == "turn_ended":
            if record.get("status") == "success":
                yield from self._returned()
                yield self.end()
            else:
                yield self.end(
                    f"failed: {first(record, 'error')}" if record.get("status") == "error" else "interrupted"
                )

    def _typed(self, text: str) -> str:
        if QUERY in text:
            self.wraps = True
            return "" if (words := query(text)).startswith(_AFTER_JOB) else typed(words)
        return "" if self.wraps or text.startswith("<") else typed(text)

    def _returned(self) -> Iterator[Event]:
        """The model went on, so its calls came back, though the transcript does not say with what."""
        waiting, self.waiting = self.waiting, []
        return (Event("result", self.position, id=id) for id in waiting)

    def _call(self, name: str, given: Json) -> Iterator[Event]:
        self.waiting.append(f"{self.position}.{len(self.waiting)}")
        yield tools.call(self.position, "", self.waiting[-1], name, given)
        if name == "AskQuestion":
            yield Event("unreadable", self.position, name=UNRECORDED)
        elif name in tools.TODO_TOOLS:
            if not given.get("merge"):
                self.todos.clear()
            for item in objects(given.get("todos")):
                key = first(item, "id", "content")
                self.todos.put(key, self.todos.get(key, {}) | item)
            yield from tools.todos(self.position, "", {"todos": list(self.todos.values())})


def _transcripts(project: str, id: str) -> list[str]:
    names = ((id, f"{id}.jsonl"), (f"{id}.jsonl",), (f"{id}.txt",))
    return [path for name in names for path in find.files(project, "agent-transcripts", *name)]


def _projects() -> list[str]:
    return find.files(HOST.home.path(), "projects", "*")


def _slug(path: str) -> str:
    return "-".join(re.findall(r"[a-z0-9]+", path.lower()))


def _is_within(slug: str, folder: str) -> bool:
    """A project's name is its path with the punctuation lost, so only the disk tells app/docs from app-docs."""
    own = _slug(folder)
    if slug.startswith(f"{own}-"):
        with suppress(OSError), os.scandir(folder) as entries:
            return any(_is_within(slug, entry.path) for entry in entries if entry.is_dir(follow_symlinks=False))
    return slug == own


def conversations(folder: str, wanted: find.Wanted) -> Iterator[Location]:
    forms = {os.path.abspath(folder), os.path.realpath(folder)}
    for project in _projects():
        if any(_is_within(_slug(os.path.basename(project)), form) for form in forms):
            for path in _transcripts(project, "*"):
                yield from find.located(path, find.stem(path), "cursor")


def with_id(id: str) -> Iterable[Location]:
    paths = [path for project in _projects() for path in _transcripts(project, id)]
    return [found for path in paths for found in find.located(path, id, "cursor")]
