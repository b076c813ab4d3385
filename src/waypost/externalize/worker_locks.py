"""The workers of `waypost run` on this machine. Each holds a lock, which the system frees the moment that it dies."""

import os
from contextlib import suppress
from itertools import count

from waypost.externalize import cache
from waypost.externalize.task_dir import TaskDir
from waypost.system import disk, jsonl
from waypost.system.filelock import FileLock

_PREFIX = "run-"
_ASSIGNED = ".hand"
_KEPT_START, _KEPT_END = 16_000, 48_000  # characters of each stream of one attempt


class WorkerLock:
    """The first worker's name that no live run has, kept until `close`."""

    def __init__(self, directory: TaskDir) -> None:
        self._directory = directory
        self._take()

    def renew(self) -> None:
        """Take a name again if the lock's file is gone, as after `git clean -x`, or others would think it dead."""
        if was_deleted(self._lock):
            self._lock.close()
            self._take()

    def announce_review(self, keys: list[str]) -> None:
        """Say which units this worker of `run --review` has. A lease cannot, since it ends before the review."""
        disk.overwrite(self._lock.path + _ASSIGNED, cache.with_checksum({"keys": keys}))

    def close(self) -> None:
        self._forget_review()
        self._lock.close()

    def _take(self) -> None:
        for number in count(1):
            self.name = f"{_PREFIX}{number}"
            if lock := try_lock(self._directory, self.name):
                self._lock = lock
                self._forget_review()
                return

    def _forget_review(self) -> None:
        with suppress(OSError):
            os.remove(self._lock.path + _ASSIGNED)


def was_deleted(lock: FileLock) -> bool:
    return disk.stamp(lock.path).inode != disk.stamp(lock.fileno()).inode


def is_run_worker(worker: str) -> bool:
    return worker.startswith(_PREFIX) and worker.removeprefix(_PREFIX).isdecimal()


def has_had_runs(directory: TaskDir) -> bool:
    return os.access(directory.local("slots"), os.F_OK)


def is_dead(directory: TaskDir, worker: str) -> bool:
    if lock := is_run_worker(worker) and try_lock(directory, worker):
        lock.close()
    return bool(lock)


def reviewing(directory: TaskDir) -> dict[str, list[str]]:
    """The live workers of `run --review`, each with the keys of the units that it has."""
    if not has_had_runs(directory):  # every checkpoint asks, and an exception is slower
        return {}
    path = directory.local("slots")
    names = [name.removesuffix(_ASSIGNED) for name in os.listdir(path) if name.endswith(_ASSIGNED)]
    live = (name for name in names if not is_dead(directory, name))
    return {name: cache.load(f"{path}/{name}{_ASSIGNED}").get("keys", []) for name in live}


def log_attempt(directory: TaskDir, **fields: object) -> None:
    """Append to attempts.jsonl, in one write, so that runs side by side do not mix their lines."""
    fields = {name: _ends(value) if isinstance(value, str) else value for name, value in fields.items()}
    with suppress(FileNotFoundError):  # `git clean -x` has just removed local/, and would have taken this line too
        fd = os.open(attempts_path(directory), disk.WRITE | os.O_APPEND, 0o666)
        try:
            disk.write_all(fd, jsonl.encode({"at": jsonl.now(), **fields}))
        finally:
            os.close(fd)


def attempts_path(directory: TaskDir) -> str:
    return directory.local("attempts.jsonl")


def _ends(text: str) -> str:
    if (left_out := len(text) - _KEPT_START - _KEPT_END) <= 0:
        return text
    return f"{text[:_KEPT_START]}\n[{left_out:,} characters left out]\n{text[-_KEPT_END:]}"


def try_lock(directory: TaskDir, name: str) -> FileLock | None:
    """Take the lock of a worker or of a run, unless a live one has it."""
    os.makedirs(directory.local("slots"), exist_ok=True)
    if (lock := FileLock(directory.local(f"slots/{name}"))).try_acquire():
        return lock
    lock.close()
    return None
