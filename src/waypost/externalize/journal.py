"""journal.jsonl, and the local copy of what it adds up to. The copy is a cache, and a witness to lost rules."""

import os
from collections.abc import Iterator
from typing import Any

from waypost.errors import InputError
from waypost.externalize import disk, lines
from waypost.externalize.lines import Flaw
from waypost.externalize.memory import FORMAT, Entry, Memory


def entry(event: str, **fields: Any) -> Entry:
    return {"event": event, "at": lines.now(), **fields}


def first_entry(**fields: Any) -> Entry:
    return {"format": FORMAT, **entry("start", **fields)}


class Journal:
    def __init__(self, path: str, copy_path: str, *, rescan: bool = False) -> None:
        self.path, self._copy_path = path, copy_path
        self.stamp = disk.stamp(path)
        self.flaws: list[Flaw] = []
        self.copy, copy_stamp = self._read_copy()
        self._copied = copy_stamp == list(self.stamp)
        self.memory = self.copy if self.copy and self._copied and not rescan else self._scan()
        self.headless = not self.memory.head

    @property
    def lost_rules(self) -> dict[str, str]:
        """Rules that this machine has seen in force, which the journal neither holds nor retires."""
        if not self.copy or self.copy is self.memory:
            return {}
        retired = self.memory.retired + self.copy.retired
        return {
            id: text for id, text in self.copy.added.items() if self.memory.added.get(id) != text and id not in retired
        }

    @property
    def whole(self) -> bool:
        return not (self.flaws or self.headless or self.lost_rules)

    def entries(self) -> Iterator[Entry]:
        return (entry for _, _, raw in self._lines() if (entry := lines.decode(raw)))

    def append(self, *entries: Entry) -> None:
        disk.append(self.path, b"".join(map(lines.encode, entries)))
        for one in entries:
            self.memory.apply(one)
        self.stamp, self._copied = disk.stamp(self.path), False
        self.save_copy()

    def save_copy(self) -> None:
        if not self._copied:
            state = {"format": FORMAT, "stamp": self.stamp, "memory": vars(self.memory)}
            disk.replace(self._copy_path, [lines.encode(state)], durable=False)
            self.copy, self._copied = self.memory, True

    def _read_copy(self) -> tuple[Memory | None, Any]:
        saved = lines.decode(disk.read(self._copy_path) or b"") or {}
        memory = Memory()
        if saved.get("format") != FORMAT or saved.get("memory", {}).keys() != vars(memory).keys():
            return None, None
        vars(memory).update(saved["memory"])
        return memory, saved.get("stamp")

    def _lines(self) -> Iterator[tuple[int, int, bytes]]:
        if self.stamp == disk.NO_FILE:
            return
        offset = 0
        with open(self.path, "rb") as file:
            for number, raw in enumerate(file, 1):
                if raw.strip():
                    yield number, offset, raw
                offset += len(raw)

    def _scan(self) -> Memory:
        memory = Memory()
        for number, offset, raw in self._lines():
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
