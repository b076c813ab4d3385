"""The workers of `waypost run` on this machine. Each holds a lock, which the system frees the moment that it dies."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from typing import Any

from waypost.externalize import cache
from waypost.externalize.task_dir import TaskDir
from waypost.system import disk, jsonl
from waypost.system.filelock import FileLock

_PREFIX = "run-"
_HAND = ".hand"


@contextmanager
def slot(folder: TaskDir) -> Iterator[str]:
    """The first worker's name that no live run has."""
    for number in count(1):
        if lock := _try(folder, name := f"{_PREFIX}{number}"):
            try:
                _empty_hand(folder, name)
                yield name
            finally:
                _empty_hand(folder, name)
                lock.release()
            return


def is_slot(worker: str) -> bool:
    return worker.startswith(_PREFIX) and worker.removeprefix(_PREFIX).isdecimal()


def hold(folder: TaskDir, worker: str, keys: list[str]) -> None:
    """Under the task's lock, say which units a worker of `run --review` has. A lease ends before the review begins."""
    os.makedirs(folder.local("slots"), exist_ok=True)
    disk.overwrite(folder.local(f"slots/{worker}{_HAND}"), cache.sealed({"keys": keys}))


def reviewing(folder: TaskDir) -> dict[str, list[str]]:
    """The live workers of `run --review`, each with the keys of the units that it has."""
    if not os.access(path := folder.local("slots"), os.F_OK):  # every checkpoint asks, and an exception is slower
        return {}
    names = [name.removesuffix(_HAND) for name in os.listdir(path) if name.endswith(_HAND)]
    live = (name for name in names if not is_dead(folder, name))
    return {name: cache.load(folder.local(f"slots/{name}{_HAND}")).get("keys", []) for name in live}


def is_dead(folder: TaskDir, worker: str) -> bool:
    if not is_slot(worker):
        return False
    if lock := _try(folder, worker):
        lock.release()
    return bool(lock)


def keep_attempt(folder: TaskDir, **fields: Any) -> None:
    """One write for each, so that runs side by side do not mix their lines."""
    os.makedirs(folder.local(), exist_ok=True)  # `git clean -x` may have removed it
    fd = os.open(attempts_path(folder), os.O_WRONLY | os.O_APPEND | os.O_CREAT | disk.BINARY, 0o666)
    try:
        disk.write_all(fd, jsonl.encode({"at": jsonl.now(), **fields}))
    finally:
        os.close(fd)


def attempts_path(folder: TaskDir) -> str:
    return folder.local("attempts.jsonl")


def _empty_hand(folder: TaskDir, worker: str) -> None:
    with suppress(OSError):
        os.remove(folder.local(f"slots/{worker}{_HAND}"))


def _try(folder: TaskDir, worker: str) -> FileLock | None:
    os.makedirs(folder.local("slots"), exist_ok=True)
    lock = FileLock(folder.local(f"slots/{worker}"))
    return lock if lock.try_acquire() else None
