"""opencode's SQLite database, which holds all of its conversations."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from urllib.parse import quote

from waypost.conversation.events import Event
from waypost.conversation.readers.source import Source
from waypost.errors import InputError
from waypost.hosts.opencode.transcript import conversation
from waypost.shapes import Json, obj, parsed


def events(source: Source) -> Iterator[Event]:
    """Read the conversation with the source's id, or else the newest."""
    id = source.id
    if source.path == "-":
        raise InputError("A database cannot be read from standard input. Name its file.")
    try:
        found = [row for row in sessions(source.path) if (row["id"] == id if id else not row.get("parent_id"))]
    except sqlite3.Error as error:
        raise _unusable(source.path, error) from None
    if not found:
        raise InputError(f"{source.path} has no conversation {id or 'at all'}. Run `waypost rescue --list`.")
    session = found[0]
    info = {**session, "parentID": session.get("parent_id"), "revert": parsed(session.get("revert"))}
    return conversation(info, _messages(source.path, session["id"]))


def sessions(path: str) -> list[Json]:
    """Newest first."""
    with closing(_connect(path)) as database:
        database.row_factory = sqlite3.Row
        return [dict(row) for row in database.execute("SELECT * FROM session ORDER BY time_updated DESC, id")]


def _connect(path: str) -> sqlite3.Connection:
    # Even a read-only connection makes -wal and -shm files. With no log there, nobody is writing and none is needed.
    mode = "mode=ro" if os.path.exists(f"{path}-wal") or os.path.exists(f"{path}-journal") else "immutable=1"
    address = quote(os.fsencode(os.path.abspath(path).replace(os.sep, "/").lstrip("/")), safe="/:")
    return sqlite3.connect(f"file:///{address}?{mode}", uri=True, timeout=2)


def _messages(path: str, id: str) -> Iterator[Json | None]:
    try:
        with closing(_connect(path)) as database:
            database.text_factory = bytes
            query = "SELECT id FROM message WHERE session_id = ? ORDER BY time_created, id"
            for (key,) in database.execute(query, (id,)):
                yield _message(database, key.decode() if isinstance(key, bytes) else key)
    except sqlite3.Error as error:
        raise _unusable(path, error) from None


def _message(database: sqlite3.Connection, id: str) -> Json | None:
    rows = database.execute("SELECT data FROM message WHERE id = ?", (id,))
    info = obj(parsed(next(rows, (None,))[0]))
    parts = database.execute("SELECT data FROM part WHERE message_id = ? ORDER BY id", (id,))
    return {"info": {**info, "id": id}, "parts": [parsed(data) for (data,) in parts]} if info else None


def _unusable(path: str, error: sqlite3.Error) -> InputError:
    return InputError(f"Cannot read {path} as opencode's database: {error}. Give the output of `opencode export`.")
