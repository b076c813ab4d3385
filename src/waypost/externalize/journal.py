"""journal.jsonl, and the local copy of what it adds up to. The copy is a cache, and a witness to lost rules."""

import os
from collections.abc import Iterator
from typing import Any

from waypost.errors import InputError
from waypost.externalize import cache, disk, lines, progress
from waypost.externalize.folder import Folder
from waypost.externalize.lines import Flaw
from waypost.externalize.memory import FORMAT, Entry, Memory


def entry(event: str, **fields: Any) -> Entry:
    return {"event": event, "at": lines.now(), **fields}


def first_entry(**fields: Any) -> Entry:
    return {"format": FORMAT, **entry("start", **fields)}


def undone(folder: Folder, phase: str) -> dict[str, int]:
    """For each unit that was reopened after it was finished, the highest rev that did so. Read only by a rescan."""
    revs: dict[str, int] = {}
    for _, _, raw in _lines(folder.file("journal.jsonl")):
        match lines.decode(raw) if b'"undone"' in raw else None:
            case {"event": "undone", "phase": where, "unit": str(id), "rev": int(rev)} if where == phase:
                revs[id] = max(rev, revs.get(id, 0))
    return revs


def _lines(path: str) -> Iterator[tuple[int, int, bytes]]:
    if disk.stamp(path) == disk.NO_FILE:
        return
    offset = 0
    with open(path, "rb") as file:
        for number, raw in enumerate(file, 1):
            if raw.strip():
                yield number, offset, raw
            offset += len(raw)


class Journal:
    def __init__(self, folder: Folder, *, rescan: bool = False) -> None:
        self.path, self._copy_path = folder.file("journal.jsonl"), folder.local("memory.json")
        self.stamp = disk.stamp(self.path)
        self.flaws: list[Flaw] = []
        self.copy, copy_stamp = self._read_copy()
        self._copied = copy_stamp == list(self.stamp)
        self.memory = self.copy if self.copy and self._copied and not rescan else self._scan()
        self.headless = not self.memory.started
        self.lost_rules = {} if self.memory is self.copy else self._lost_rules(folder)

    @property
    def whole(self) -> bool:
        return not (self.flaws or self.headless or self.lost_rules)

    def entries(self) -> Iterator[Entry]:
        return (entry for _, _, raw in _lines(self.path) if (entry := lines.decode(raw)))

    def append(self, *entries: Entry) -> None:
        disk.append(self.path, b"".join(map(lines.encode, entries)))
        for one in entries:
            self.memory.apply(one)
        self.stamp, self._copied = disk.stamp(self.path), False
        self.save_copy()

    def secure(self) -> None:
        """Make durable what a killed process may have written or renamed but not synced, before building on it."""
        if not self._copied and self.stamp != disk.NO_FILE:
            disk.sync_file(self.path)
            disk.sync_folder(task := os.path.dirname(self.path))
            disk.sync_folder(os.path.dirname(task))

    def save_copy(self) -> None:
        if not self._copied:
            state = {"format": FORMAT, "stamp": self.stamp, "memory": vars(self.memory)}
            disk.replace(self._copy_path, [cache.sealed(state)], durable=False)
            self.copy, self._copied = self.memory, True

    def _read_copy(self) -> tuple[Memory | None, Any]:
        saved = cache.load(self._copy_path)
        memory = Memory()
        if saved.get("format") != FORMAT or saved.get("memory", {}).keys() != vars(memory).keys():
            return None, None
        vars(memory).update(saved["memory"])
        return memory, saved.get("stamp")

    def _lost_rules(self, folder: Folder) -> dict[str, str]:
        """Rules that this machine has seen in force, which the journal neither holds nor has retired since."""
        memory, copy = self.memory, self.copy or Memory()
        seen = progress.rules(folder.file("progress.json")) | copy.given
        lost = {id: text for id, text in seen.items() if id not in memory.added and id not in copy.retired}
        # A rule that was given, retired and given again can lose just its second line.
        again = {id: text for id, text in copy.given.items() if copy.times[id] > memory.times.get(id, 0)}
        return lost | {id: text for id, text in again.items() if id not in memory.given}

    def _scan(self) -> Memory:
        memory = Memory()
        for number, offset, raw in _lines(self.path):
            found = lines.decode(raw) or {}
            self._require_known(found.get("format"))
            try:
                memory.apply(found)
            except (ValueError, TypeError, AttributeError):
                self.flaws.append(lines.unreadable(number, offset, raw))
        if "goal" not in memory.head:
            memory.head = {}
        return memory

    def _require_known(self, version: Any) -> None:
        if isinstance(version, int) and version > FORMAT:
            task = os.path.basename(os.path.dirname(self.path))
            raise InputError(
                f"Task {task} is stored in format {version}, and this waypost reads up to format {FORMAT}."
                " Nothing was changed. Upgrade waypost."
            )
