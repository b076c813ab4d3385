"""Which task each conversation holds."""

import os
from contextlib import suppress

from waypost.errors import InputError
from waypost.externalize import disk, lines
from waypost.externalize.folder import Folder
from waypost.externalize.home import Home
from waypost.world.user import state_folder


def held(home: Home, conversation: str) -> str | None:
    name = _text(home.local("holds", _file(conversation))) if conversation else ""
    return name if name and name in home.names() else None


def hold(home: Home, conversation: str, name: str) -> None:
    if conversation and held(home, conversation) != name:
        os.makedirs(home.local("holds"), exist_ok=True)
        disk.overwrite(home.local("holds", _file(conversation)), name.encode())
    if conversation:
        _point(conversation, home)


def find(conversation: str, folders: list[str]) -> Folder | None:
    """The task that a conversation holds: where it last held one, or else in a home that serves these folders."""
    if not conversation:
        return None
    homes = [Home.serving(folder) for folder in folders]
    if last := lines.decode(disk.read(state_folder("holds", _file(conversation))) or b""):
        there = Home(str(last.get("path")), str(last.get("project")))
        homes.insert(0, next((home for home in homes if home.path == there.path), there))
    for home in homes:
        if name := held(home, conversation):
            _point(conversation, home)
            return Folder(home, name)
    return None


def _point(conversation: str, home: Home) -> None:
    """Leave word, outside the project, of where the hold is. A sandboxed shell may not, and then the next hook does."""
    path = state_folder("holds", _file(conversation))
    with suppress(OSError, InputError):
        if lines.decode(disk.read(path) or b"") != home._asdict():
            os.makedirs(os.path.dirname(path), exist_ok=True)
            disk.overwrite(path, lines.encode(home._asdict())[:-1])


def _text(path: str) -> str:
    return (disk.read(path) or b"").decode(errors="replace").strip()


def _file(conversation: str) -> str:
    return lines.digest(conversation.encode(errors="replace"))
