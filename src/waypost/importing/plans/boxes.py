"""Reads and ticks a plan's checkboxes without parsing the plan, so that `done` stays fast."""

import re

from waypost.system.encoding import encoding_of
from waypost.text import sha256

_BOX = r"\[[ xX]\]"
_BOX_IN_TEXT = re.compile(r"^(\s*+(?:>\s*+)*+(?:[-*+]|\d+[.)]|#+)?\s*+)\[[ xX~/-]\](?!\() ?|(?<=\| )\[[ xX]\](?= )")


def blanked(text: str) -> str:
    """Clear every checkbox in the text."""
    return re.sub(_BOX, "[ ]", text)


def without_box(line: str) -> str:
    """The line without its checkbox, so that ticking it does not change the text that it is part of."""
    return _BOX_IN_TEXT.sub(lambda box: box[1] or "", line)


def unboxed(text: str) -> str:
    """Take every checkbox out of the text. The first release stored a step's text without them."""
    return blanked("\n".join(map(without_box, text.split("\n"))))


class PlanText:
    """A plan file's lines, with the means to find a checkbox again and to tick it in place."""

    def __init__(self, data: bytes, encoding: str | None) -> None:
        self._data, self._encoding = data, encoding_of(data, encoding)
        self._lines: list[str] = re.findall(r"[^\r\n]*(?:\r\n?|\n|$)", self._decoded(data))
        self._keys = [blanked(line).strip() for line in self._lines]

    @property
    def fingerprint(self) -> str:
        """A hash of the plan that ignores ticks, and the line endings that git gives the file."""
        text = "\n".join(blanked(line).rstrip() for line in self._lines)
        return sha256(text.encode(errors="replace"))[:16]

    @property
    def has_ticks(self) -> bool:
        return any("[x]" in line or "[X]" in line for line in self._lines)

    def key(self, line: int) -> str:
        """Return the text that identifies a line, wherever it moves and whether or not it is ticked."""
        return self._keys[line - 1]

    def locate(self, key: str, line: int, *, unchanged: bool) -> int | None:
        """Find the line that a box is on now. In an edited plan, one of several alike cannot be found."""
        if unchanged:
            return line if self._keys[line - 1 : line] == [key] else None
        return self._keys.index(key) + 1 if self._keys.count(key) == 1 else None

    def with_ticks(self, text: str, after: int | None) -> str:
        """Give each line of a text the box that it has in the plan, looking after that line or else everywhere."""
        boxes = [(unboxed(key), at) for at, key in enumerate(self._keys) if "[ ] " in key and at >= (after or 0)]
        lines = text.split("\n")
        for place, line in enumerate(lines):
            found = [number for number, (key, _) in enumerate(boxes) if key == unboxed(line).strip()]
            if found and (after or len(found) == 1):
                indent = line[: len(line) - len(line.lstrip())]
                lines[place] = indent + self._lines[boxes.pop(found[0])[1]].strip()
        return "\n".join(lines)

    def has(self, line: str) -> bool:
        return blanked(line).strip() in self._keys

    def ticked(self, line: int) -> bool:
        box = re.search(_BOX, self._lines[line - 1])
        return bool(box and box[0] != "[ ]")

    def edit(self, line: int, *, tick: bool) -> tuple[int, bytes] | None:
        """The offset and value of the one byte that ticks or clears a box."""
        box = re.search(_BOX, self._lines[line - 1])
        if not box or self.ticked(line) == tick:
            return None
        text, mark = "".join(self._lines), "x" if tick else " "
        at = sum(map(len, self._lines[: line - 1])) + box.start() + 1
        wanted, near = text[:at] + mark + text[at + 1 :], len(text[:at].encode(self._encoding, errors="replace"))
        # A byte-order mark or a wide character shifts the byte a little, so each guess is proved by decoding it.
        for offset in range(max(near - 4, 0), near + 4):
            if self._decoded(self._data[:offset] + mark.encode() + self._data[offset + 1 :]) == wanted:
                return offset, mark.encode()
        return None

    def _decoded(self, data: bytes) -> str:
        return data.decode(self._encoding, errors="replace")
