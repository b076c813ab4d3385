"""The few ways in which waypost writes a file, each with its own promise after a crash."""

import errno
import os
import sys
import time
from collections.abc import Iterable
from typing import NamedTuple

from waypost.errors import WaypostError

BINARY = getattr(os, "O_BINARY", 0)
# waypost makes no links among its own files, so one that is there came from someone else, and may lead anywhere.
NO_LINK = getattr(os, "O_NOFOLLOW", 0)
READ, WRITE = os.O_RDONLY | BINARY, os.O_WRONLY | os.O_CREAT | BINARY | NO_LINK
APPEND = os.O_RDWR | os.O_APPEND | BINARY | NO_LINK
_RENAME_SECONDS = 5


class Stamp(NamedTuple):
    """What must be unchanged for a cache of a file to hold."""

    inode: int
    size: int
    modified_ns: int
    changed_ns: int


NO_FILE = Stamp(0, 0, 0, 0)


class DiskError(WaypostError):
    """The system refused a read or a write."""

    def __init__(self, error: OSError) -> None:
        super().__init__(error)
        self.cause = f"{error.strerror or error} ({error.filename})" if error.filename else str(error.strerror or error)
        self.cure = "Fix the cause, then run the same command again."
        if error.errno in (errno.EROFS, errno.EACCES, errno.EPERM):
            before, name, _ = str(error.filename).partition(".waypost")
            folder = before + name if name else "the task's folder"
            self.cure = (
                f"If this shell is in a sandbox, ask the user to make {folder} writable in it (most hosts take"
                " `--add-dir`); otherwise fix the permissions. Then run the same command again."
            )

    def __str__(self) -> str:
        return f"The disk failed: {self.cause}. Do not count this call as recorded. {self.cure}"


def stamp(file: str | int) -> Stamp:
    try:
        seen = os.stat(file)
    except FileNotFoundError:
        return NO_FILE
    # On Windows, ctime means one thing for a path and, in some Pythons, another for a descriptor.
    changed = 0 if sys.platform == "win32" else seen.st_ctime_ns
    return Stamp(seen.st_ino & (2**63 - 1), seen.st_size, seen.st_mtime_ns, changed)


def read(path: str) -> bytes | None:
    # Descriptors and not file objects, here and below: a checkpoint reads several small files, at half the cost.
    try:
        fd = os.open(path, READ)
    except FileNotFoundError:
        return None
    try:
        chunks = []
        while chunk := os.read(fd, 1 << 16):
            chunks.append(chunk)
        return b"".join(chunks)
    except OSError as error:
        error.filename = path
        raise
    finally:
        os.close(fd)


def read_or_empty(path: str) -> bytes:
    try:
        return read(path) or b""
    except OSError:
        return b""


def sync(fd: int) -> None:
    if sys.platform == "darwin":
        import fcntl

        try:
            fcntl.fcntl(fd, fcntl.F_FULLFSYNC)  # fsync there stops at the drive's cache
        except OSError as error:
            if error.errno not in (errno.ENOTSUP, errno.ENOTTY, errno.EINVAL):
                raise
            os.fsync(fd)  # all that a network file system offers
    elif sys.platform == "win32":
        os.fsync(fd)
    else:
        os.fdatasync(fd)


def sync_file(path: str) -> None:
    with open(path, "r+b", buffering=0) as file:
        sync(file.fileno())


def sync_folder(path: str) -> None:
    if sys.platform != "win32":  # Windows cannot open a folder, and journals its renames itself
        fd = os.open(path, os.O_RDONLY)
        try:
            os.fsync(fd)
        finally:
            os.close(fd)


def write_all(fd: int, data: bytes) -> None:
    while data:
        data = data[os.write(fd, data) :]


def write_at(fd: int, data: bytes, offset: int) -> None:
    written = 0
    if sys.platform != "win32":
        written = os.pwrite(fd, data, offset)
    if written < len(data):
        os.lseek(fd, offset + written, os.SEEK_SET)
        write_all(fd, data[written:])


def write(path: str, chunks: Iterable[bytes], *, durable: bool = True) -> None:
    """Write a file that nothing refers to yet."""
    fd = os.open(path, WRITE | os.O_TRUNC, 0o666)
    try:
        pending = bytearray()
        for chunk in chunks:
            pending += chunk
            if len(pending) >= 1 << 20:
                write_all(fd, bytes(pending))
                pending.clear()
        write_all(fd, bytes(pending))
        if durable:
            sync(fd)
    finally:
        os.close(fd)


def rename(source: str, target: str) -> None:
    """Put a file in another's place. Windows refuses while any process has either open, so there it waits a little."""
    deadline = time.monotonic() + _RENAME_SECONDS
    while True:
        try:
            return os.replace(source, target)
        except PermissionError:
            if sys.platform != "win32" or time.monotonic() > deadline:
                raise
            time.sleep(0.02)


def replace(path: str, chunks: Iterable[bytes], *, durable: bool = True) -> None:
    """Swap a file's content: a reader sees all of the old or all of the new. The caller holds the lock."""
    write(path + ".tmp", chunks, durable=durable)
    rename(path + ".tmp", path)
    if durable:
        sync_folder(os.path.dirname(path))


def overwrite(path: str, text: bytes) -> bytes:
    """Rewrite a small, rebuildable JSON file in place, and return what it holds. Twice as fast as a rename."""
    fd = os.open(path, WRITE, 0o666)
    try:
        size = os.lseek(fd, 0, os.SEEK_END)
        os.lseek(fd, 0, os.SEEK_SET)
        # Padding stands in for a truncation, which would be a second step for a kill to fall before.
        write_all(fd, content := text.ljust(size - 1) + b"\n")
        return content
    finally:
        os.close(fd)
