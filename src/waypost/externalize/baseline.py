"""The working tree as it was at the last checkpoint on this machine."""

import json

from waypost.externalize import disk, lines
from waypost.externalize.folder import Folder
from waypost.world.tree import Snapshot


def load(folder: Folder) -> Snapshot | None:
    saved = lines.decode(disk.read(folder.local("baseline.json")) or b"") or {}
    return Snapshot(**saved) if saved.keys() == set(Snapshot._fields) else None


def save(folder: Folder, snapshot: Snapshot) -> None:
    # ASCII, because a folder's name need not be valid Unicode.
    disk.replace(folder.local("baseline.json"), [json.dumps(snapshot._asdict()).encode()], durable=False)
