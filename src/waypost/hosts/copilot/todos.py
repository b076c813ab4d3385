"""Copilot CLI's to-do list. It is a table that the agent changes with SQL, so the SQL is run again, in memory."""

import re
import sqlite3

from waypost.conversation.events import Todo
from waypost.conversation.readers import tools

_TABLES = """
PRAGMA temp_store = MEMORY; PRAGMA max_page_count = 2000; PRAGMA temp.max_page_count = 2000;
CREATE TABLE todos (
    id TEXT PRIMARY KEY, title TEXT NOT NULL, description TEXT,
    status TEXT DEFAULT 'pending' CHECK(status IN ('pending', 'in_progress', 'done', 'blocked')),
    created_at TEXT, updated_at TEXT
);
CREATE TABLE todo_deps (todo_id TEXT NOT NULL, depends_on TEXT NOT NULL, PRIMARY KEY (todo_id, depends_on));
"""
_WRITES = r"(?i)\b(?:insert|replace|update|delete|create|alter|drop)\b"
_MOST_VALUE_BYTES = 100_000
_MOST_THOUSAND_STEPS = 2000  # of SQLite's, for a whole transcript


class TodoTable:
    """A transcript may be anyone's, so its SQL can reach no file and has limited time and memory."""

    def __init__(self) -> None:
        self._items: tuple[Todo, ...] = ()
        self._is_known, self._thousand_steps = True, 0
        self._database = database = sqlite3.connect(":memory:", isolation_level=None)
        database.executescript(_TABLES)
        database.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, _MOST_VALUE_BYTES)
        database.set_authorizer(_authorize)
        database.set_progress_handler(self._is_out_of_steps, 1000)

    def close(self) -> None:
        self._database.close()

    def replay(self, query: str, succeeded: bool) -> tuple[Todo, ...] | None:
        """Return the list if the query changed it. Once a query ends otherwise than it did, the list stays empty."""
        if not self._is_known or not re.search(_WRITES, query):
            return None
        before = self._items
        try:
            self._is_known = self._runs(query) == succeeded
            rows = self._database.execute("SELECT title, status FROM todos ORDER BY rowid").fetchall()
        except sqlite3.Error:
            self._is_known, rows = False, []
        items = (tools.todo({"title": title, "status": status}) for title, status in rows)
        self._items = tuple(item for item in items if item.text) if self._is_known else ()
        return None if self._items == before else self._items

    def _runs(self, query: str) -> bool:
        try:
            self._database.executescript(query)  # as in the host, the statements before a failing one stand
        except (sqlite3.Error, ValueError):
            return False
        return True

    def _is_out_of_steps(self) -> bool:
        self._thousand_steps += 1
        return self._thousand_steps > _MOST_THOUSAND_STEPS


def _authorize(action: int, *_: str | None) -> int:
    return sqlite3.SQLITE_DENY if action in (sqlite3.SQLITE_ATTACH, sqlite3.SQLITE_PRAGMA) else sqlite3.SQLITE_OK
