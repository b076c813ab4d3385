"""An exclusive lock on a file, against other threads and processes. The system frees it when its process dies."""

import errno
import os
import sys
import time
import weakref
from _thread import get_ident
from contextlib import suppress
from io import FileIO
from types import FrameType

from waypost.errors import WaypostError

_POLL_SECONDS = 0.002
_QUIET_SECONDS = 2
_GENERATOR = 0x20  # inspect.CO_GENERATOR; that module is slow to import
_WRAPPERS = ("__enter__", "enter_context")
_NO_LINK = getattr(os, "O_NOFOLLOW", 0)

if sys.platform == "win32":
    import msvcrt

    def _lock(fd: int) -> None:
        msvcrt.locking(fd, msvcrt.LK_NBLCK, 1)

    def _unlock(fd: int) -> None:
        msvcrt.locking(fd, msvcrt.LK_UNLCK, 1)

else:
    import fcntl

    def _lock(fd: int) -> None:
        fcntl.flock(fd, fcntl.LOCK_EX | fcntl.LOCK_NB)

    def _unlock(fd: int) -> None:
        fcntl.flock(fd, fcntl.LOCK_UN)  # closing is not enough if a child was forked meanwhile


# The locks that `with` statements of this process hold or wait for. Weak, so that one that is dropped closes its file.
_entered: set["weakref.ref[FileLock]"] = set()


class FileLock:
    """Use it in a `with` statement, which waits for it, or call `try_acquire` and `release`."""

    def __init__(self, path: str, *, create: bool = True, timeout: float | None = None) -> None:
        self._path, self._create, self._timeout = path, create, timeout
        self._file: FileIO | None = None
        self._caller: FrameType | None = None

    def __enter__(self) -> None:
        self._process, self._thread, self._caller = os.getpid(), get_ident(), _caller()
        try:
            _entered.add(weakref.ref(self))
            if not self.try_acquire():
                self._wait()
        except BaseException:
            self.release()
            raise

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        try:
            self.release()
        except BaseException:  # Ctrl-C may have come before the file was closed
            self.release()
            raise

    def try_acquire(self) -> bool:
        """Take the lock if it is free. It belongs to one opening of the file, so it keeps other threads out too."""
        flags = os.O_WRONLY | os.O_CREAT | _NO_LINK if self._create else os.O_WRONLY
        self._file = file = FileIO(os.open(self._path, flags, 0o666), "w")
        try:
            _lock(file.fileno())
        except OSError as error:
            file.close()
            if error.errno in (errno.EAGAIN, errno.EACCES, 0):  # from flock, Windows and Wine
                return False
            raise
        return True

    def release(self) -> None:
        """Let the lock go. It does no harm to call this again."""
        if (file := self._file) and not file.closed:
            try:
                _unlock(file.fileno())
            except (OSError, ValueError):  # it was not locked yet, or another thread has just closed it
                pass
            finally:
                file.close()
        _entered.discard(weakref.ref(self))
        self._caller = None

    def _wait(self) -> None:
        # Polling, because Windows has no wait without a limit and flock has none with one.
        began, told = time.monotonic(), False
        while True:
            self._check_this_process()
            time.sleep(_POLL_SECONDS * 10 if told else _POLL_SECONDS)
            if self.try_acquire():
                return
            waited = time.monotonic() - began
            if self._timeout is not None and waited > self._timeout:
                raise TimeoutError(errno.ETIMEDOUT, f"Locked by {_holder(self._path)}", self._path)
            if waited > _QUIET_SECONDS and not told:
                told = True
                notice = f"waypost: waiting for {self._path}, which is locked by {_holder(self._path)}."
                with suppress(OSError, ValueError):
                    print(notice, "If that is stuck, end it.", file=sys.stderr, flush=True)

    def _check_this_process(self) -> None:
        """Deal with the two holders that no wait would outlast."""
        for reference in _entered.copy():
            other = reference()
            if other is None:
                _entered.discard(reference)
            elif other is self or other._process != self._process or not (caller := other._caller):
                continue
            elif not _is_running(caller):
                # Ctrl-C can land just as Python calls `__exit__`, and its traceback then keeps the lock alive.
                with suppress(KeyError):  # another thread got there first
                    _entered.remove(reference)
                    other.release()
            elif other._thread == self._thread and os.path.realpath(other._path) == os.path.realpath(self._path):
                raise WaypostError(
                    "waypost was called from inside another of its calls, as by a signal handler, so this call did"
                    " nothing. Set a flag or raise there, and make the call once the other has ended."
                )


def _caller() -> FrameType:
    """The function whose `with` statement the lock lasts for, past any context managers that wrap the lock."""
    frame = sys._getframe(2)
    while frame.f_back and (frame.f_code.co_flags & _GENERATOR or frame.f_code.co_name in _WRAPPERS):
        frame = frame.f_back
    return frame


def _is_running(frame: FrameType) -> bool:
    try:
        frame.clear()  # refused for a frame that is running, in whichever thread
    except RuntimeError:
        return True
    return False


def _holder(path: str) -> str:
    """Name the process that has a lock. Only Linux tells."""
    with suppress(OSError), open("/proc/locks", encoding="ascii") as table:
        inode = os.stat(path).st_ino
        for row in map(str.split, table):
            if row[1] == "FLOCK" and row[5].endswith(f":{inode}"):
                with open(f"/proc/{row[4]}/comm", encoding="utf-8", errors="replace") as name:
                    return f"process {row[4]} ({name.read().strip()})"
    return "another waypost command, or a program that uses waypost"
