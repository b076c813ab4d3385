"""A task's lock, against threads and processes."""

import os
import sys

from waypost.externalize import disk
from waypost.externalize.folder import Folder

if sys.platform == "win32":
    import locket  # type: ignore[import-untyped]

    def _take(path: str) -> locket.Lock:
        lock = locket.lock_file(path)
        lock.acquire()
        return lock

    def _release(lock: locket.Lock) -> None:
        lock.release()

else:
    import fcntl

    # locket takes the same flock, but truncates the file each time, which the next sync then has to write out.
    def _take(path: str) -> int:
        """A flock belongs to one opening of the file, so it keeps other threads out too."""
        fd = os.open(path, os.O_WRONLY)
        try:
            fcntl.flock(fd, fcntl.LOCK_EX)
        except BaseException:
            os.close(fd)
            raise
        return fd

    def _release(fd: int) -> None:
        try:
            fcntl.flock(fd, fcntl.LOCK_UN)  # closing is not enough if a child was forked meanwhile
        finally:
            os.close(fd)


class Lock:
    """Waits for the task's lock and holds it, and tells of a disk that fails meanwhile."""

    def __init__(self, folder: Folder, *, write: bool) -> None:
        self._path, self._write = folder.local("lock"), write

    def __enter__(self) -> None:
        try:
            if not self._write:  # a reader makes no file, so it works on a read-only disk
                self._held = _take(self._path) if os.access(self._path, os.W_OK) else None
                return
            try:
                self._held = _take(self._path)
            except FileNotFoundError:
                os.makedirs(os.path.dirname(self._path), exist_ok=True)
                open(self._path, "ab").close()
                self._held = _take(self._path)
        except OSError as error:
            raise disk.failure(error) from error

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        try:
            if self._held is not None:
                _release(self._held)
        except OSError as failure:
            error = failure
        if isinstance(error, OSError):
            raise disk.failure(error) from error
