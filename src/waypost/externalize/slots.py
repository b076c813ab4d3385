"""The workers of `waypost run` on this machine. Each holds a lock, which the system frees the moment that it dies."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from typing import Any

import locket  # type: ignore[import-untyped]

from waypost.externalize import disk, lines
from waypost.externalize.folder import Folder

_PREFIX = "run-"


@contextmanager
def slot(folder: Folder) -> Iterator[str]:
    """The first worker's name that no live run has. So a run that is started again inherits its own leases."""
    os.makedirs(folder.local("slots"), exist_ok=True)
    for number in count(1):
        if lock := _try(folder, name := f"{_PREFIX}{number}"):
            try:
                yield name
            finally:
                lock.release()
            return


def is_slot(worker: str) -> bool:
    return worker.startswith(_PREFIX) and worker.removeprefix(_PREFIX).isdecimal()


def is_first(folder: Folder, worker: str) -> bool:
    """Whether no live worker has a lower number."""
    return all(is_dead(folder, f"{_PREFIX}{number}") for number in range(1, int(worker.removeprefix(_PREFIX))))


def is_dead(folder: Folder, worker: str) -> bool:
    if not is_slot(worker):
        return False
    if lock := _try(folder, worker):
        lock.release()
    return bool(lock)


def keep_attempt(folder: Folder, **fields: Any) -> None:
    """One write for each, so that runs side by side do not mix their lines."""
    fd = os.open(attempts_path(folder), os.O_WRONLY | os.O_APPEND | os.O_CREAT | disk.BINARY, 0o666)
    try:
        disk.write_all(fd, lines.encode({"at": lines.now(), **fields}))
    finally:
        os.close(fd)


def attempts_path(folder: Folder) -> str:
    return folder.local("attempts.jsonl")


def _try(folder: Folder, worker: str) -> Any:
    lock = locket.lock_file(folder.local(f"slots/{worker}"), timeout=0, retry_period=0)
    try:
        lock.acquire()
    except locket.LockError:
        return None
    return lock
