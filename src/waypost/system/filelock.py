"""An exclusive lock on a file, against other threads and processes. The system frees it when its process dies."""

import errno
import os
import sys
import time
from contextlib import suppress
from io import FileIO
from threading import get_ident
from typing import Self

from waypost.errors import WaypostError
from waypost.system.disk import NO_LINK

_POLL_SECONDS = 0.002
_QUIET_SECONDS = 2
_FLAGS = os.O_WRONLY | NO_LINK

# The locks that this process holds or waits for, and some that have been closed since.
_taken: set["FileLock"] = set()


def _close_inherited() -> None:
    """Close the locks in a forked child, which would otherwise keep them for as long as it lives."""
    for lock in _taken:
        lock.close()


if sys.platform == "win32":
    import msvcrt

    def _lock(fd: int) -> None:
        try:
            msvcrt.locking(fd, msvcrt.LK_NBLCK, 1)
        except OSError as error:
            if error.errno in (errno.EINVAL, errno.EBADF):
                raise
            # Windows says EACCES. Wine sets nothing, so the number is that of whichever call failed last.
            raise BlockingIOError(errno.EAGAIN, "The file is locked") from None

else:
    import fcntl

    def _lock(fd: int) -> None:
        fcntl.flock(fd, fcntl.LOCK_EX | fcntl.LOCK_NB)

    os.register_at_fork(after_in_child=_close_inherited)


class FileLock(FileIO):
    """An open lock file. A `with` statement waits for the lock, and closing the file releases it.

    It is a FileIO so that `__exit__` runs no Python code, in which Ctrl-C could land and leave the lock held.
    """

    def __init__(self, path: str, *, create: bool = True, timeout: float | None = None) -> None:
        super().__init__(os.open(path, _FLAGS | os.O_CREAT if create else _FLAGS, 0o666), "w")
        self.path, self._timeout, self._thread = path, timeout, get_ident()

    def __enter__(self) -> Self:
        try:
            if not self.try_acquire():
                self._wait()
        except BaseException:
            self.close()
            raise
        return self

    def try_acquire(self) -> bool:
        """Take the lock if it is free. It belongs to one opening of the file, so it keeps other threads out too."""
        _taken.difference_update([lock for lock in _taken.copy() if lock.closed])
        _taken.add(self)
        try:
            _lock(self.fileno())
        except OSError as error:
            if error.errno in (errno.EAGAIN, errno.EACCES):
                return False
            raise
        return True

    def _wait(self) -> None:
        mine = (lock for lock in _taken.copy() if lock is not self and lock._thread == self._thread)
        if any(not lock.closed and os.path.sameopenfile(lock.fileno(), self.fileno()) for lock in mine):
            raise WaypostError(
                "waypost was called from inside another of its calls, as by a signal handler, so this call did"
                " nothing. Set a flag or raise there, and make the call once the other has ended."
            )
        # Polling, because Windows has no wait without a limit and flock has none with one.
        began, told = time.monotonic(), False
        while not self.try_acquire():
            waited = time.monotonic() - began
            if self._timeout is not None and waited > self._timeout:
                raise TimeoutError(errno.ETIMEDOUT, f"Locked by {_holder(self.path)}", self.path)
            if waited > _QUIET_SECONDS and not told:
                told = True
                notice = f"waypost: waiting for {self.path}, which is locked by {_holder(self.path)}."
                with suppress(OSError, ValueError):
                    print(notice, "If that is stuck, end it.", file=sys.stderr, flush=True)
            time.sleep(_POLL_SECONDS * 10 if told else _POLL_SECONDS)


def _holder(path: str) -> str:
    """Name the process that has a lock. Only Linux tells."""
    with suppress(OSError), open("/proc/locks", encoding="ascii") as table:
        inode = os.stat(path).st_ino
        for row in map(str.split, table):
            if row[1] == "FLOCK" and row[5].endswith(f":{inode}"):
                with open(f"/proc/{row[4]}/comm", encoding="utf-8", errors="replace") as name:
                    return f"process {row[4]} ({name.read().strip()})"
    return "another waypost command, or a program that uses waypost"
