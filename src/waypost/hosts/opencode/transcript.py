"""What `opencode export` prints."""

import os
from collections.abc import Callable, Iterable, Iterator

from waypost.conversation import find
from waypost.conversation.events import Event, Location
from waypost.conversation.readers import tools
from waypost.conversation.readers.document import messages
from waypost.conversation.readers.source import Source
from waypost.conversation.readers.typed import typed_in
from waypost.hosts.opencode import HOST
from waypost.shapes import Json, array, first, moment, obj, objects, string, succeeded

_INTERRUPTED = "Tool execution aborted"  # stored as an error, though the call neither failed nor succeeded


def events(source: Source) -> Iterator[Event]:
    header, found = messages(source.whole())
    return conversation(obj(header.get("info")), found)


def conversation(session: Json, found: Iterable[Json | None]) -> Iterator[Event]:
    if folder := first(session, "directory"):
        yield Event("place", 1, folder)
    # What was undone stays in the store until the next prompt.
    undone = first(obj(session.get("revert")), "messageID")
    for position, message in enumerate(found, 1):
        if message is None:
            yield Event("unreadable", position)
            continue
        info, parts = obj(message.get("info")), objects(message.get("parts"))
        if undone and info.get("id") == undone:
            return
        if len(parts) < len(array(message.get("parts"))):
            yield Event("unreadable", position)
        at = moment(obj(info.get("time")).get("created"))
        if info.get("role") == "assistant":
            yield from _assistant(position, at, info, parts)
        elif info.get("role") == "user" and not session.get("parentID") and (words := typed_in(_texts(parts))):
            yield Event("prompt", position, words, at)


def _texts(parts: list[Json]) -> list[str]:
    own = (part for part in parts if part.get("type") == "text" and not (part.get("synthetic") or part.get("ignored")))
    return [string(part.get("text")) for part in own]


def _assistant(position: int, at: str, info: Json, parts: list[Json]) -> Iterator[Event]:
    error = obj(info.get("error"))
    if info.get("summary") is True:
        # Counted here and not where it was asked for, since a compaction that failed changed nothing.
        if not error and (summary := "\n".join(_texts(parts)).strip()):
            yield Event("compaction", position, at=at)
            yield Event("summary", position, summary, at)
        return
    for part in parts:
        if part.get("type") == "tool":
            yield from _tool(position, at, part, obj(part.get("state")))
        elif words := "".join(_texts([part])).strip():
            yield Event("reply", position, words, at)
    if error:
        cause = first(obj(error.get("data")), "message") or first(error, "name")
        how = "interrupted" if error.get("name") == "MessageAbortedError" else f"failed: {cause}"
        yield Event("end", position, how, at, ok=False)
    elif "stop" in (info.get("finish"), *(part.get("reason") for part in parts[-2:])):
        yield Event("end", position, "", at, ok=True)


def _tool(position: int, at: str, part: Json, state: Json) -> Iterator[Event]:
    id, name, given = first(part, "callID", "id"), first(part, "tool"), obj(state.get("input"))
    yield from tools.call_with_todos(position, at, id, name, given)
    if state.get("status") not in ("completed", "error"):
        return
    text = first(state, "output", "error")
    if state["status"] == "error" and text.removeprefix("Error: ").startswith("The user rejected permission"):
        yield from tools.refused(position, at, id, text.partition("following feedback:")[2])
        return
    code = obj(state.get("metadata")).get("exit", 0)  # null if it was killed
    ok = state["status"] == "completed" and succeeded(code)
    yield Event("result", position, text, at, id, ok=None if text == _INTERRUPTED else ok)
    if name == "question":
        for question, answer in tools.quoted_answers(text):
            yield from tools.exchange(position, at, question, "" if answer == "Unanswered" else answer)


def conversations(folder: str, wanted: find.Wanted) -> Iterator[Location]:
    return _sessions(lambda row: not row.get("parent_id") and wanted(first(row, "directory")))


def with_id(id: str) -> Iterable[Location]:
    return _sessions(lambda row: row["id"] == id)


def _sessions(wanted: Callable[[Json], bool]) -> Iterator[Location]:
    # OPENCODE_DB is an absolute path, or one that is relative to the usual folder.
    named = os.path.normpath(os.path.join(HOST.home.path(), os.environ.get("OPENCODE_DB", "")))
    for path in filter(os.path.isfile, dict.fromkeys([named, *find.files(HOST.home.path(), "opencode*.db")])):
        import sqlite3

        from waypost.hosts.opencode.database import sessions

        try:
            rows = sessions(path)
        except sqlite3.Error:
            continue
        for row in filter(wanted, rows):
            updated = row["time_updated"]
            yield Location(path, str(row["id"]), "opencode", updated / 1000 if isinstance(updated, int) else 0)
