"""Reversible edits to text files. Those to JSON are in settings.py."""

import re
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from waypost.install.files import BOM, Unusable, newline

# What a file was like before install, where the file itself cannot tell. Empty if someone else installed.
Notes = dict[str, Any]

SIGNATURE = "Written by `waypost install`"
BEGIN, END = "<!-- waypost:begin -->", "<!-- waypost:end -->"


class Edit(Protocol):
    """A reversible change to one file, whose text is empty if it is absent. Raises Unusable sooner than guess."""

    @property
    def path(self) -> Path: ...

    def add(self, text: str, notes: Notes) -> str: ...

    def remove(self, text: str, notes: Notes) -> str: ...


@dataclass(frozen=True)
class OwnFile:
    """A file that is all waypost's, known by its signature."""

    path: Path
    body: str

    def add(self, text: str, notes: Notes) -> str:
        if text and SIGNATURE not in text:
            raise Unusable("waypost did not write it")
        return self.body.replace("\n", newline(text))  # git may have checked it out with CRLF

    def remove(self, text: str, notes: Notes) -> str:
        return "" if SIGNATURE in text else text


@dataclass(frozen=True)
class Block:
    """Lines between two marks, at the end of someone else's Markdown."""

    path: Path
    body: str

    def add(self, text: str, notes: Notes) -> str:
        block = f"{BEGIN}\n{self.body}{END}".replace("\n", newline(text))
        span = _span(text)
        return text[: span[0]] + block + text[span[1] :] if span else _append(text, block)

    def remove(self, text: str, notes: Notes) -> str:
        span = _span(text)
        return _close(text[: span[0]], text[span[1] :], newline(text)) if span else text


def _span(text: str) -> tuple[int, int] | None:
    marks = list(re.finditer(rf"(?<![^\r\n{BOM}])({BEGIN}|{END})(?=[ \t]*(?:[\r\n]|\Z))", text))
    if marks and [mark[0] for mark in marks] != [BEGIN, END]:
        raise Unusable(f"it needs one `{BEGIN}` line and then one `{END}` line, or neither")
    return (marks[0].start(), marks[1].end()) if marks else None


def toml(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text.removeprefix(BOM))
    except tomllib.TOMLDecodeError as error:
        raise Unusable(f"it is not TOML ({error})") from error


@dataclass(frozen=True)
class Table:
    """A TOML table, known by its exact lines. One of the same name that the user wrote is left to stand.

    It has no closing mark, because a host that adds a table of its own would put that before the mark.
    """

    path: Path
    keys: tuple[str, str]
    body: str

    def add(self, text: str, notes: Notes) -> str:
        parent = toml(text).get(self.keys[0], {})
        if isinstance(parent, dict) and self.keys[1] in parent:
            return text
        toml(added := _append(text, self._lines(text)))
        return added

    def remove(self, text: str, notes: Notes) -> str:
        before, found, after = text.partition(self._lines(text))
        if not found or not re.match(r"(\s|#.*)*+(\[|\Z)", after):  # keys added since would fall into another table
            return text
        return _close(before, after, newline(text))

    def _lines(self, text: str) -> str:
        return f"[{'.'.join(self.keys)}] # {SIGNATURE}\n{self.body}".replace("\n", newline(text))


def _append(text: str, lines: str) -> str:
    nl = newline(text)
    if text in ("", BOM):
        return text + lines + nl
    # The file ends in a newline only if it did before, which is how `_close` knows.
    return text + nl + lines + nl if text.endswith(nl) else text + nl * 2 + lines


def _close(before: str, after: str, nl: str) -> str:
    """Join what was on either side of appended lines."""
    if not after:
        return before.removesuffix(nl).removesuffix(nl)
    return (before.removesuffix(nl) if before.endswith(nl * 2) else before) + after.removeprefix(nl)
