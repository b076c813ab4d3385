"""This machine's own copy of journal entries. It is in local/, which a stash, a reset or a checkout leaves alone."""

import os
from collections.abc import Hashable, Sequence
from contextlib import suppress
from zlib import crc32

from waypost.externalize import cache
from waypost.externalize.journal_state import Entry, JournalState
from waypost.externalize.task_dir import TaskDir
from waypost.system import disk

# What the user or the agent said. Each is copied here, and comes back from here if the journal loses it.
STATEMENTS = ("rule", "decision", "note", "retire")
# What looking at a task leaves behind. These wait here while a write to the journal would get in git's way.
OBSERVATIONS = ("resume", "finding", "refusal", "readback")


def identity(entry: Entry) -> Hashable:
    """What makes two entries the same one. With a `uid`, an entry whose text the user has edited is still itself."""
    return repr(entry.get("uid") or [entry.get(key) for key in ("event", "at", "id", "text")])


class Backup:
    """An append-only file of entries, each with a checksum. It is never synced, since it is only a second copy."""

    def __init__(self, directory: TaskDir, created: str) -> None:
        # Two branches may each have a task of this name, and the rules of one are not the other's.
        self.path = directory.local(f"backup-{crc32(created.encode(errors='replace')):08x}.jsonl")
        self.stamp = disk.stamp(self.path)

    def is_current(self) -> bool:
        return disk.stamp(self.path) == self.stamp

    def entries(self) -> list[Entry]:
        return _entries(self.path)

    def append(self, entries: Sequence[Entry]) -> None:
        if not entries:
            return
        os.makedirs(os.path.dirname(self.path), exist_ok=True)  # `git clean -x` may have just removed it
        fd = os.open(self.path, disk.APPEND | os.O_CREAT, 0o666)
        try:
            # Each line brings its own start, so that one cut short by a kill costs only itself.
            disk.write_all(fd, b"".join(b"\n" + cache.with_checksum(entry) for entry in entries))
            self.stamp = disk.stamp(fd)
        finally:
            os.close(fd)


def latest_state(directory: TaskDir) -> JournalState:
    """What the newest backup of a task adds up to. It needs none of the task's own files."""
    directory.require_safe()
    state, names = JournalState(), os.listdir(directory.local()) if os.path.isdir(directory.local()) else []
    paths = sorted((directory.local(name) for name in names if name.startswith("backup-")), key=os.path.getmtime)
    for entry in _entries(paths[-1]) if paths else ():
        with suppress(ValueError):
            state.apply(entry)
    return state


def _entries(path: str) -> list[Entry]:
    saved = map(cache.verified, (disk.read(path) or b"").split(b"\n"))
    return [entry for entry in saved if entry.get("event") in STATEMENTS + OBSERVATIONS]
