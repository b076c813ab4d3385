"""The files that a streak keeps open between calls. POSIX only: Windows cannot replace a file that is open."""

import fcntl
import os
from _thread import allocate_lock
from collections.abc import Callable

from waypost.externalize import disk
from waypost.externalize.books import Books


class Kept:
    """Entering it takes the task's lock. The files close when nothing refers to it, so never under a thread's feet."""

    def __init__(self, books: Books) -> None:
        ledger = books.ledger
        self._places: dict[int, tuple[str, int]] = {}  # for each descriptor, its path and inode
        self._threads = allocate_lock()  # they share one opening of the lock's file, so its flock cannot part them
        self.lock = self._open(books.folder.local("lock"), os.O_WRONLY)
        self.journal = self._open(books.journal.path, disk.READ)
        self.units = self._open(ledger.units_path, disk.READ)
        self.output = self._open(ledger.output_path, disk.APPEND)
        self.index = self._open(ledger.index_path, disk.UPDATE)
        self.leases = self._open(ledger.leases_path, disk.UPDATE | os.O_CREAT)
        self.progress = self._open(books.progress_path, disk.UPDATE)

    def __enter__(self) -> None:
        self._threads.acquire()
        try:
            fcntl.flock(self.lock, fcntl.LOCK_EX)
        except BaseException as error:
            self.__exit__(None, error, None)
            raise

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        try:
            fcntl.flock(self.lock, fcntl.LOCK_UN)
        finally:
            self._threads.release()
        if isinstance(error, OSError):
            raise disk.failure(error) from error

    def __del__(self, close: Callable[[int], None] = os.close) -> None:  # at exit, `os` may have gone first
        for fd in self._places:
            close(fd)

    def is_in_place(self, fd: int) -> bool:
        """Whether its path still leads to this very file. An editor may save by renaming the old one aside."""
        path, inode = self._places[fd]
        try:
            return os.stat(path).st_ino == inode
        except OSError:
            return False

    def holds(self, fd: int, content: bytes) -> bool:
        return self.is_in_place(fd) and os.pread(fd, len(content) + 1, 0) == content

    def _open(self, path: str, flags: int) -> int:
        fd = os.open(path, flags, 0o666)
        self._places[fd] = path, os.fstat(fd).st_ino
        return fd
