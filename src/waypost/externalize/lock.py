"""A task's lock, against threads and processes."""

import os
import sys
from collections.abc import Callable
from functools import partial

from waypost.externalize.folder import Folder

Release = Callable[[], None]

if sys.platform == "win32":
    import locket  # type: ignore[import-untyped]

    def _take(path: str) -> Release:
        lock = locket.lock_file(path)
        lock.acquire()
        release: Release = lock.release
        return release

else:
    import fcntl

    # locket takes the same flock, but truncates the file each time, which the next sync then has to write out.
    def _take(path: str) -> Release:
        """A flock belongs to one opening of the file, so it keeps other threads out too."""
        fd = os.open(path, os.O_WRONLY)
        try:
            fcntl.flock(fd, fcntl.LOCK_EX)
        except BaseException:
            os.close(fd)
            raise
        return partial(_release, fd)

    def _release(fd: int) -> None:
        try:
            fcntl.flock(fd, fcntl.LOCK_UN)  # closing is not enough if a child was forked meanwhile
        finally:
            os.close(fd)


def take(folder: Folder, *, write: bool) -> Release:
    """Wait for the lock. A reader makes no file, so it works on a read-only disk."""
    path = folder.local("lock")
    if not write:
        return _take(path) if os.access(path, os.W_OK) else lambda: None
    try:
        return _take(path)
    except FileNotFoundError:
        os.makedirs(folder.local(), exist_ok=True)
        open(path, "ab").close()
        return _take(path)
