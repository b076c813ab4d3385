"""A disk that fails: wrappers around every os call that changes a file, and a record of what has been synced."""

import errno
import itertools
import os
import shutil
import stat
from contextlib import contextmanager
from pathlib import Path

import pytest

WRITES = ("write", "pwrite")
CALLS = ("open", *WRITES, "ftruncate", "fsync", "fdatasync", "rename", "replace", "mkdir", "unlink", "remove", "rmdir")
_REAL = {name: getattr(os, name) for name in CALLS if hasattr(os, name)}


class Died(BaseException):
    pass


@contextmanager
def intercepted(hook):
    """Route each change through hook(name, args, perform). Syncs do nothing, which keeps thousands of runs quick."""

    def wrap(name, real):
        def wrapper(*args, **options):
            if name == "open" and not args[1] & (os.O_CREAT | os.O_TRUNC):
                return real(*args, **options)
            return hook(name, args, lambda *given: None if "sync" in name else real(*given, **options))

        return wrapper

    with pytest.MonkeyPatch.context() as patch:
        for name, real in _REAL.items():
            patch.setattr(os, name, wrap(name, real))
        patch.setattr("waypost.system.disk.sync", lambda fd: os.fsync(fd))  # macOS syncs through fcntl
        yield


@contextmanager
def interleaved(at, writer):
    """Run another writer just before system call number `at`, reads included. The list is filled if it ran."""
    happened, seen = [], itertools.count()

    def wrap(real):
        def wrapper(*args, **options):
            if not happened and next(seen) == at:
                happened.append(at)
                writer()
            return real(*args, **options)

        return wrapper

    with pytest.MonkeyPatch.context() as patch:
        for name in (*_REAL, "stat", "read", "utime"):
            patch.setattr(os, name, wrap(getattr(os, name)))
        yield happened


def plainly(name, args, perform):
    return perform(*args)


def calls(action):
    """The names of the changes that an action makes, in order."""
    names = []
    with intercepted(lambda name, args, perform: names.append(name) or perform(*args)):
        action()
    return names


class Fault:
    """At change number `at`, call `fail`. With `short`, half of that write gets through first."""

    def __init__(self, at, fail, *, short=False, lasting=False, then=plainly):
        self.at, self.fail, self.short, self.lasting, self.then = at, fail, short, lasting, then
        self.seen = 0

    def __call__(self, name, args, perform):
        number, self.seen = self.seen, self.seen + 1
        if number == self.at and self.short and name in WRITES:
            perform(args[0], args[1][: len(args[1]) // 2], *args[2:])
        if number == self.at or (self.lasting and number > self.at):
            self.fail()
        return self.then(name, args, perform)


def failing(code):
    def fail():
        raise OSError(code, errno.errorcode[code])

    return fail


def die():
    """With a lasting fault, this is a kill inside the test's own process: no clean-up can change a file."""
    raise Died


def killed(action, at, *, short=False):
    """Run an action in a child process that ends, with no clean-up, at change number `at`."""
    if not (pid := os.fork()):
        try:
            with intercepted(Fault(at, lambda: os._exit(9), short=short)):
                action()
        finally:
            os._exit(1)
    assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == 9


class Platter:
    """What would survive a power cut: a file's bytes as of its last sync, and a folder's names as of its last."""

    def __init__(self):
        self._pins, self._synced = {}, {}
        self._root = self._pin(".")
        for path in [".", *Path().rglob("*")]:
            self._sync(self._pin(path))

    def __call__(self, name, args, perform):
        if "sync" in name:
            self._listing(self._root, deep=True)
            self._sync(os.fstat(args[0]).st_ino)
        return perform(*args)

    def image(self, *, names=False, data=False, spared=(), inode=None, at=""):
        """Path: bytes, or None for a folder. Unsynced `names` or `data` can survive, as can all of `spared` paths."""
        inode, files = inode or self._root, {}
        lucky = any(part in at for part in spared)
        listing = self._listing(inode) if names or lucky else self._synced.get(inode, {})
        for name, child in listing.items():
            path = at + name
            if self._is_folder(child):
                files |= {path: None} | self.image(names=names, data=data, spared=spared, inode=child, at=path + "/")
            else:
                kept = data or any(part in path for part in spared)
                files[path] = self._bytes(child) if kept else self._synced.get(child, b"")
        return files

    def images(self):
        spared = ("local/", "progress.json")  # the caches may be newer than the files that they describe
        return [self.image(), self.image(names=True), self.image(data=True), self.image(spared=spared)]

    def close(self):
        for fd in self._pins.values():
            os.close(fd)

    def _pin(self, path, dir_fd=None):
        """An open descriptor keeps a replaced file readable, and its inode from being used again."""
        inode = os.stat(path, dir_fd=dir_fd).st_ino
        if inode not in self._pins:
            self._pins[inode] = os.open(path, os.O_RDONLY, dir_fd=dir_fd)
        return inode

    def _listing(self, inode, *, deep=False):
        listing = {name: self._pin(name, self._pins[inode]) for name in os.listdir(self._pins[inode])}
        for child in filter(self._is_folder, listing.values() if deep else ()):
            self._listing(child, deep=True)
        return listing

    def _is_folder(self, inode):
        return stat.S_ISDIR(os.fstat(self._pins[inode]).st_mode)

    def _bytes(self, inode):
        return os.pread(self._pins[inode], 1 << 20, 0)

    def _sync(self, inode):
        self._synced[inode] = self._listing(inode) if self._is_folder(inode) else self._bytes(inode)


def restore(image):
    """Make the project hold an image. Unchanged files are left alone, so their stamps stay as they were."""
    for path in sorted(Path().rglob("*"), reverse=True):
        if path.as_posix() not in image:
            shutil.rmtree(path) if path.is_dir() else path.unlink()
    for name, data in image.items():
        if data is None:
            Path(name).mkdir(exist_ok=True)
        elif not Path(name).exists() or Path(name).read_bytes() != data:
            Path(name).write_bytes(data)
