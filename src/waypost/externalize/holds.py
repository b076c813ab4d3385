"""Which task each conversation holds."""

import os

from waypost.externalize import disk, lines
from waypost.externalize.home import Home


def held(home: Home, conversation: str) -> str | None:
    name = (disk.read(_path(home, conversation)) or b"").decode(errors="replace").strip() if conversation else ""
    return name if name in home.names() else None


def hold(home: Home, conversation: str, name: str) -> None:
    if conversation and held(home, conversation) != name:
        os.makedirs(home.local("holds"), exist_ok=True)
        disk.overwrite(_path(home, conversation), name.encode())


def _path(home: Home, conversation: str) -> str:
    return home.local("holds", lines.digest(conversation.encode(errors="replace")))
