"""What runs have saved on this machine. A run takes the first file that no live run has, and carries its totals on."""

import os
import re
from contextlib import suppress
from itertools import count
from typing import Any

from waypost.externalize import cache
from waypost.externalize.task_dir import TaskDir
from waypost.externalize.worker_locks import try_lock, was_deleted
from waypost.system import disk
from waypost.system.filelock import FileLock


class RunFile:
    """One run's file, and the lock that shows that it is alive."""

    def __init__(self, directory: TaskDir) -> None:
        self._directory = directory
        self.number = next(number for number in count(1) if self._acquire(number))

    def load(self) -> dict[str, Any]:
        return cache.load(_path(self._directory, self.number))

    def save(self, value: dict[str, Any], *, durable: bool) -> None:
        with suppress(OSError, ValueError):  # no reason to end a run: its next save has the same totals
            if was_deleted(lock := self._lock):  # as by `git clean -x`
                if not self._acquire(self.number):
                    return
                lock.close()
            disk.replace(_path(self._directory, self.number), [cache.with_checksum(value)], durable=durable)

    def close(self) -> None:
        self._lock.close()

    def _acquire(self, number: int) -> bool:
        if lock := try_lock(self._directory, f"runs-{number}"):
            self._lock = lock
        return bool(lock)


def load_all(directory: TaskDir) -> dict[int, dict[str, Any]]:
    """Each file's content, by its number."""
    names = os.listdir(directory.local()) if os.path.isdir(directory.local()) else []
    numbers = [int(found[1]) for name in names if (found := re.fullmatch(r"runs-([0-9]+)\.json", name))]
    return {number: cache.load(_path(directory, number)) for number in numbers}


def is_alive(directory: TaskDir, number: int) -> bool:
    try:
        lock = FileLock(directory.local(f"slots/runs-{number}"), create=False)
    except OSError:
        return False
    try:
        return not lock.try_acquire()
    finally:
        lock.close()


def _path(directory: TaskDir, number: int) -> str:
    return directory.local(f"runs-{number}.json")
