"""Other people's files: drafted in memory, then swapped in whole."""

import os
import re
import stat
import sys
from contextlib import suppress
from pathlib import Path

from waypost.system import disk

BOM = "\ufeff"


class Unusable(Exception):
    """Why a file has to be left alone."""


def real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def read(path: Path) -> str | None:
    """Read a file, or None if it is absent. Bytes that are not UTF-8 survive being written back."""
    if os.path.exists(path) and not os.path.isfile(path):
        raise Unusable("it is not a regular file")
    try:
        data = disk.read(str(path))
    except NotADirectoryError:
        return None
    except OSError as error:
        raise Unusable(f"it cannot be read ({error.strerror})") from error
    if data and b"\0" in data:
        raise Unusable("it is not UTF-8 text")
    return None if data is None else data.decode(errors="surrogateescape")


def newline(text: str) -> str:
    return found[0] if (found := re.search(r"\r\n|\n|\r", text)) else "\n"


def is_read_only(path: Path) -> bool:
    """Check the file's mode, which would not stop `write` from renaming a draft into place."""
    return path.exists() and not path.stat().st_mode & 0o222


def write(path: Path, text: str) -> None:
    before = path.stat() if path.exists() else None
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}.tmp")
    try:
        # Settings can hold keys, so the draft is never more open than the file.
        draft.touch(0o600 if before else 0o666, exist_ok=False)
        disk.write(str(draft), [text.encode(errors="surrogateescape")])
        if before:
            if sys.platform != "win32":
                with suppress(PermissionError):  # only root gives files away
                    os.chown(draft, before.st_uid, before.st_gid)
            draft.chmod(stat.S_IMODE(before.st_mode))
        disk.rename(str(draft), str(path))
    finally:
        draft.unlink(missing_ok=True)


class Drafts:
    """The files as they will be, by real path, so that two names for one file get one edit. None is no file."""

    def __init__(self) -> None:
        self.texts: dict[Path, str | None] = {}

    def read(self, path: Path) -> str | None:
        return self.texts[real(path)] if real(path) in self.texts else read(path)

    def has(self, path: Path) -> bool:
        return self.texts[real(path)] is not None if real(path) in self.texts else os.path.isfile(path)

    def first(self, *paths: Path) -> Path:
        """The first that exists, or else the first."""
        return next(filter(self.has, paths), paths[0])
