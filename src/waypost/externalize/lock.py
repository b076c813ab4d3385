"""A task's lock, against threads and processes."""

import os
from contextlib import suppress

from waypost.externalize.task_dir import TaskDir
from waypost.system import disk
from waypost.system.filelock import FileLock


class Lock:
    """Waits for the task's lock and holds it, and tells of a disk that fails meanwhile."""

    def __init__(self, folder: TaskDir, *, write: bool) -> None:
        self._path, self._write = folder.local("lock"), write
        self._lock = FileLock(self._path, create=write)

    def __enter__(self) -> None:
        try:
            if not self._write:  # a reader makes no file, so it works on a read-only disk
                with suppress(OSError):  # a sandbox may refuse what `os.access` allows
                    self._lock.__enter__()
                return
            try:
                self._lock.__enter__()
            except FileNotFoundError:
                os.makedirs(os.path.dirname(self._path), exist_ok=True)
                self._lock.__enter__()
        except OSError as error:
            raise disk.failure(error) from error
        except BaseException:
            self._lock.release()
            raise

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        try:
            self._lock.release()
        except OSError as failure:
            error = failure
        except BaseException:  # Ctrl-C may have come before the file was closed
            self._lock.release()
            raise
        if isinstance(error, OSError):
            raise disk.failure(error) from error
