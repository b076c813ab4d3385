"""A plan's checkboxes, read and ticked without parsing the plan, because `done` has no time to."""

import json
import re
from hashlib import sha256

_BOX = r"\[[ xX]\]"


def blanked(text: str) -> str:
    return re.sub(_BOX, "[ ]", text)


class PlanText:
    def __init__(self, data: bytes, encoding: str | None) -> None:
        self._data, self._encoding = data, encoding or json.detect_encoding(data)
        self._lines: list[str] = re.findall(r"[^\r\n]*(?:\r\n?|\n|$)", data.decode(self._encoding, errors="replace"))
        self._keys = [blanked(line).strip() for line in self._lines]

    @property
    def fingerprint(self) -> str:
        """Unchanged by a tick, or by the line endings that git gives the file."""
        return sha256("\n".join(self._keys).encode(errors="replace")).hexdigest()[:16]

    def key(self, line: int) -> str:
        """What a line is known by, wherever it moves and whether or not it is ticked."""
        return self._keys[line - 1]

    def locate(self, key: str, line: int, *, unchanged: bool) -> int | None:
        """Where a box is now. In an edited plan, one of several alike cannot be told from the others."""
        if unchanged:
            return line if self._keys[line - 1 : line] == [key] else None
        return self._keys.index(key) + 1 if self._keys.count(key) == 1 else None

    def ticked(self, line: int) -> bool:
        box = re.search(_BOX, self._lines[line - 1])
        return bool(box and box[0] != "[ ]")

    def edit(self, line: int, *, tick: bool) -> tuple[int, bytes] | None:
        """The offset and value of the one byte that ticks or clears a box."""
        box = re.search(_BOX, self._lines[line - 1])
        if not box or self.ticked(line) == tick:
            return None
        before = "".join(self._lines[: line - 1]) + self._lines[line - 1][: box.start() + 1]
        start, end = (len(text.encode(self._encoding, errors="replace")) for text in (before, before + " "))
        offset = self._data.find(box[0][1].encode(), start, end)
        return (offset, b"x" if tick else b" ") if offset >= 0 and "\ufffd" not in before else None
