"""The working tree as it was at the last checkpoint on this machine."""

from waypost.externalize import cache, disk
from waypost.externalize.folder import Folder
from waypost.world.tree import Snapshot


def load(folder: Folder) -> Snapshot | None:
    saved = cache.load(folder.local("baseline.json"))
    return Snapshot(**saved) if saved.keys() == set(Snapshot._fields) else None


def save(folder: Folder, snapshot: Snapshot) -> None:
    disk.replace(folder.local("baseline.json"), [cache.sealed(snapshot._asdict())], durable=False)
