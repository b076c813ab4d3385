"""Edits JSON that may have comments and trailing commas. Each edit is a splice, and `remove` undoes `add` exactly.

Loading and dumping would lose comments, spacing, escapes and the spelling of numbers.
"""

import json
import re
from dataclasses import dataclass, field
from typing import Any, NoReturn

from waypost.install.files import BOM, Unusable, newline

Keys = tuple[str | int, ...]

_GAP = re.compile(r"[ \t\r\n]+|//[^\r\n]*|/\*.*?\*/", re.DOTALL)
_SCALAR = re.compile(r'"(?:[^"\\\r\n]|\\.)*"|-?\d[\d.eE+-]*|true|false|null')
_SPACE = " \t\r\n"
_DEEPEST = 100


@dataclass
class _Node:
    start: int
    lead: int  # where its key starts, if it has one
    end: int = 0
    value: Any = None
    comma: int | None = None  # the one that follows it
    items: list[tuple[str | int, "_Node"]] = field(default_factory=list)


class _Parser:
    def __init__(self, text: str) -> None:
        self.text, self.at = text, int(text.startswith(BOM))
        self.comment_ends: set[int] = set()  # of those that run to the end of a line
        self.extras: set[str] = set()
        self.root = self._node(0)
        if self._peek():
            self._fail("the end of the file")

    def _peek(self) -> str:
        while gap := _GAP.match(self.text, self.at):
            self.at = gap.end()
            if gap[0].startswith("/"):
                self.extras.add("comments")
            if gap[0].startswith("//"):
                self.comment_ends.add(self.at)
        return self.text[self.at : self.at + 1]

    def _fail(self, expected: str) -> NoReturn:
        line = self.text.count("\n", 0, self.at) + 1
        raise Unusable(f"it is not JSON (line {line}: expected {expected})")

    def _node(self, depth: int) -> _Node:
        opener = self._peek()
        node = _Node(self.at, self.at)
        if depth > _DEEPEST:
            self._fail("less nesting")
        if opener in ("{", "["):
            self._fill(node, "}" if opener == "{" else "]", depth)
            values = [(key, item.value) for key, item in node.items]
            node.value = dict(values) if opener == "{" else [value for _, value in values]
        else:
            node.value = self._scalar()
        node.end = self.at
        return node

    def _scalar(self) -> Any:
        token = found[0] if (found := _SCALAR.match(self.text, self.at)) else ""
        try:
            value = json.loads(token)
        except ValueError:
            self._fail("a value")
        self.at += len(token)
        return value

    def _fill(self, node: _Node, closer: str, depth: int) -> None:
        self.at += 1
        while self._peek() != closer:
            lead = self.at
            key = self._key() if closer == "}" else len(node.items)
            item = self._node(depth + 1)
            item.lead = lead
            node.items.append((key, item))
            if self._peek() == ",":
                item.comma, self.at = self.at, self.at + 1
            elif self._peek() != closer:
                self._fail(f"',' or '{closer}'")
        if node.items and node.items[-1][1].comma:
            self.extras.add("a trailing comma")
        self.at += 1

    def _key(self) -> str:
        if self._peek() != '"':
            self._fail("a key in double quotes")
        key: str = self._scalar()
        if self._peek() != ":":
            self._fail("':'")
        self.at += 1
        return key


class Document:
    """A JSON object's text, which can be read and edited by paths of keys."""

    def __init__(self, text: str) -> None:
        self.text, self._parsed = text, _Parser(text)
        if not isinstance(self._parsed.root.value, dict):
            raise Unusable("it is not a JSON object")

    @property
    def extras(self) -> list[str]:
        """What it has that strict JSON forbids."""
        return sorted(self._parsed.extras)

    def get(self, keys: Keys = ()) -> Any:
        return node.value if (node := self._find(keys)) else None

    def has(self, keys: Keys) -> bool:
        return self._find(keys) is not None

    def blank(self, keys: Keys) -> str | None:
        """The space inside an object or list that holds nothing else, not even a comment."""
        node = self._node(keys)
        inside = self.text[node.start + 1 : node.end - 1]
        return None if inside.strip(_SPACE) else inside

    def set_blank(self, keys: Keys, space: str) -> None:
        node = self._node(keys)
        self._splice((node.start + 1, node.end - 1, space))

    def add(self, keys: Keys, value: Any, key: str | None = None) -> None:
        """Put a value at the end of a list, or of an object under `key`."""
        node, nl = self._node(keys), newline(self.text)
        last = node.items[-1][1] if node.items else None
        at = self._before_space(node.end - 1)
        named = "" if key is None else f"{json.dumps(key)}: "
        if last and not re.search("[\r\n]", self.text[node.start : node.end]):
            new = " " + named + json.dumps(value)
        else:
            own_line = last and re.search("[\r\n]", self.text[node.start : last.lead])
            indent = self._indent(last.lead) if last and own_line else self._indent(node.start) + self._step()
            new = nl + indent + named + self._dump(value, indent)
        if self.blank(keys) is not None:
            self.set_blank(keys, new + nl + self._indent(node.start))
        elif last and last.comma is None:
            self._splice((last.end, last.end, ","), (at, at, new))
        else:
            self._splice((at, at, new + "," if last else new))  # a trailing comma stays trailing

    def replace(self, keys: Keys, value: Any) -> None:
        node = self._node(keys)
        if node.value != value:
            self._splice((node.start, node.end, self._dump(value, self._indent(node.lead))))

    def remove(self, keys: Keys) -> None:
        node, siblings = self._node(keys), self._node(keys[:-1]).items
        comma = node.comma or (siblings[-2][1].comma if len(siblings) > 1 else None)
        start = self._before_space(node.lead)
        rest = self.text[node.end + (node.comma == node.end) :]
        if start in self._parsed.comment_ends and not re.match("[ \t]*[\r\n]", rest):
            start = node.lead  # or what follows would become part of the comment
        cuts = [(start, node.end, "")]
        if comma:
            cuts.append((comma, comma + 1, ""))
        self._splice(*sorted(cuts))

    def _find(self, keys: Keys) -> _Node | None:
        node: _Node | None = self._parsed.root
        for key in keys:
            node = dict(node.items).get(key) if node else None  # of a repeated key the last counts, as in the hosts
        return node

    def _node(self, keys: Keys) -> _Node:
        if not (node := self._find(keys)):
            raise KeyError(keys)
        return node

    def _before_space(self, at: int) -> int:
        while self.text[at - 1] in _SPACE and at not in self._parsed.comment_ends:
            at -= 1
        return at

    def _indent(self, at: int) -> str:
        line = self.text[max(self.text.rfind(end, 0, at) for end in "\r\n") + 1 : at]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def _step(self) -> str:
        return found[1] if (found := re.search(r'[\r\n]([ \t]+)"', self.text)) else "  "

    def _dump(self, value: Any, indent: str) -> str:
        return json.dumps(value, indent=self._step()).replace("\n", newline(self.text) + indent)

    def _splice(self, *edits: tuple[int, int, str]) -> None:
        for start, end, new in reversed(edits):
            self.text = self.text[:start] + new + self.text[end:]
        self._parsed = _Parser(self.text)
