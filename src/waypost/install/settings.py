"""Reversible edits to a host's JSON settings."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from waypost.install.edits import Notes
from waypost.install.files import BOM, Unusable, newline
from waypost.install.jsonc import Document, Keys

_COMMAND_KEYS = ("command", "bash", "powershell")


class Settings(Document):
    """Makes the objects and lists that an entry needs, and takes them away with the last entry."""

    def __init__(self, text: str, notes: Notes) -> None:
        self.notes = notes
        # The text of a file that holds no JSON at all. It is edited as `{}`, and given back if nothing is left in it.
        self.void: str | None = None
        if not text.removeprefix(BOM).strip(" \t\r\n"):
            self.void = text
            text = (BOM if text.startswith(BOM) else "") + "{}" + newline(text)
        super().__init__(text)

    def expect(self, keys: Keys, kind: type) -> Any:
        """The list or object at `keys`, empty if it is not there. Anything else on the way is Unusable."""
        for depth in range(1, len(keys) + 1):
            wanted = kind if depth == len(keys) else dict
            if self.has(keys[:depth]) and not isinstance(self.get(keys[:depth]), wanted):
                name = ".".join(map(str, keys[:depth]))
                raise Unusable(f"`{name}` is not {'an object' if wanted is dict else 'a list'}")
        return self.get(keys) or kind()

    def put(self, keys: Keys, value: Any, key: str | None = None) -> None:
        if not self.has(keys):
            self.notes.pop(_blank(keys), None)
            self.put(keys[:-1], [value] if key is None else {key: value}, str(keys[-1]))
            return
        if self.void is not None:
            self.notes["void"], self.void = self.void, None
        elif (space := self.blank(keys)) is not None:
            self.notes[_blank(keys)] = space
        self.add(keys, value, key)

    def drop(self, keys: Keys) -> None:
        self.remove(keys)
        parent = keys[:-1]
        if self.blank(parent) is None:
            return
        if _blank(parent) in self.notes:
            self.set_blank(parent, self.notes.pop(_blank(parent)))
        elif parent:
            self.drop(parent)
        elif "comments" not in self.extras:
            self.void = self.notes.pop("void", "")

    def result(self) -> str:
        return self.text if self.void is None else self.void


def _blank(keys: Keys) -> str:
    """The notes' key for the space inside a list or object that was there, empty, before install."""
    return f"blank {json.dumps(keys)}"


@dataclass(frozen=True)
class Entries:
    """Items of a list, or members of an object. The same entry that the user had already stays theirs."""

    path: Path
    keys: tuple[str, ...]
    entries: list[str] | dict[str, Any]

    def add(self, text: str, notes: Notes) -> str:
        settings = Settings(text, notes)
        present = settings.expect(self.keys, type(self.entries))
        for entry in (entry for entry in self.entries if entry not in present):
            if isinstance(self.entries, dict):
                settings.put(self.keys, self.entries[entry], entry)
            else:
                settings.put(self.keys, entry)
            notes[self._label()] = sorted({*notes.get(self._label(), ()), entry})
        return settings.result()

    def disown(self, notes: Notes) -> None:
        """Note that whatever is there now is not install's."""
        notes.setdefault(self._label(), [])

    def is_noted_in(self, notes: Notes) -> bool:
        return self._label() in notes

    def remove(self, text: str, notes: Notes) -> str:
        ours = notes.pop(self._label(), self.entries)  # with no notes, as in a teammate's clone, all of them
        if not ours or "waypost" not in text:
            return text
        settings = Settings(text, notes)
        for entry in ours:
            match settings.get(self.keys), self.entries:
                case list(present), list() if entry in present:
                    settings.drop((*self.keys, present.index(entry)))
                case dict(present), dict(wanted) if entry in present and present[entry] == wanted.get(entry):
                    settings.drop((*self.keys, entry))
        return settings.result()

    def _label(self) -> str:
        return f"added {'.'.join(self.keys)}"


@dataclass(frozen=True)
class Hooks:
    """One handler for each event, under "hooks", beside whatever else is there."""

    path: Path
    handlers: dict[str, dict[str, Any]]
    grouped: bool = True  # handlers sit in groups that may have a matcher
    header: dict[str, Any] = field(default_factory=dict)  # what a new file has to begin with
    only: tuple[str, ...] = ()  # the top-level keys, for a host that drops a file that has any other
    matchers: dict[str, str] = field(default_factory=dict)  # by event, the tools that a handler is for

    def add(self, text: str, notes: Notes) -> str:
        settings = Settings(text, notes)
        if self.only and (others := [key for key in settings.get() if key not in self.only]):
            raise Unusable(f"its top-level key `{others[0]}` makes the host ignore it")
        for event in self.handlers:
            settings.expect(("hooks", event), list)
        if not settings.has(("hooks",)):
            notes["header"] = [key for key in self.header if not settings.has((key,))]
            for key in notes["header"]:
                settings.put((), self.header[key], key)
        for event, handler in self.handlers.items():
            self._place(settings, event, handler)
        for keys in reversed([keys for keys in self._ours(settings) if keys[1] not in self.handlers]):
            self._drop(settings, keys)
        return settings.result()

    def remove(self, text: str, notes: Notes) -> str:
        if "waypost hook" not in text:
            return text
        settings = Settings(text, notes)
        ours = list(self._ours(settings))
        for keys in reversed(ours):
            self._drop(settings, keys)
        if ours and not settings.has(("hooks",)):
            for key in notes.pop("header", self.header):
                if settings.has((key,)):
                    settings.drop((key,))
        return settings.result()

    def positions(self, text: str) -> list[Keys]:
        return list(self._ours(Settings(text, {})))

    def _place(self, settings: Settings, event: str, handler: dict[str, Any]) -> None:
        """An older entry is upgraded where it stands: a host may key its trust in hooks by their position."""
        matcher = {"matcher": self.matchers[event]} if event in self.matchers else {}
        entry = {**matcher, "hooks": [handler]} if self.grouped else handler
        while found := [keys for keys in self._ours(settings) if keys[1] == event]:
            keys = found[-1]
            alone = not self.grouped or len(settings.get(keys[:-1])) == 1
            if len(found) == 1 and alone:
                return settings.replace(keys[:3], entry)
            if len(found) == 1 and not matcher and not settings.get((*keys[:3], "matcher")):
                return settings.replace(keys, handler)
            self._drop(settings, keys)  # a double, or one that a shared group's matcher would narrow
        return settings.put(("hooks", event), entry)

    def _drop(self, settings: Settings, keys: Keys) -> None:
        settings.drop(keys[:3] if self.grouped and len(settings.get(keys[:-1])) == 1 else keys)

    def _ours(self, settings: Settings) -> Iterator[Keys]:
        """Each is ("hooks", event, entry), followed by ("hooks", handler) where handlers are grouped."""
        for event in settings.expect(("hooks",), dict):
            for entry in _items(settings, ("hooks", event)):
                handlers = _items(settings, (*entry, "hooks")) if self.grouped else [entry]
                yield from (keys for keys in handlers if _is_ours(settings.get(keys)))


def _items(settings: Settings, keys: Keys) -> list[Keys]:
    return [(*keys, at) for at in range(len(items))] if isinstance(items := settings.get(keys), list) else []


def _is_ours(handler: Any) -> bool:
    """Tell whether install wrote this handler, or it is the bare command. A script that calls waypost is not ours."""
    shapes = r"(d=|try \{ ).*\bwaypost hook \w+ \w+.*; exit 0|waypost hook \w+ \w+( --user)?( \|\| true|; exit 0)?"
    return isinstance(handler, dict) and any(re.fullmatch(shapes, str(handler.get(key))) for key in _COMMAND_KEYS)
