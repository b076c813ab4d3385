"""The files that a unit says it writes."""

import os
from collections.abc import Iterable


def lacking(project: str, writes: Iterable[str]) -> list[str]:
    """Each declared path that has nothing in it, with what is wrong."""
    return [f"{path} is {fault}" for path in writes if (fault := _fault(project, path))]


def written_since(project: str, writes: Iterable[str], moment_ns: int) -> list[str]:
    files = (path for path in writes if os.path.isfile(os.path.join(project, path)))
    return [path for path in files if os.stat(os.path.join(project, path)).st_mtime_ns > moment_ns]


def _fault(project: str, path: str) -> str:
    found = [os.path.join(project, path)]
    if not os.path.exists(found[0]):
        import glob

        found = [os.path.join(project, match) for match in glob.glob(path, root_dir=project, recursive=True)]
    filled = (os.listdir(one) if os.path.isdir(one) else os.path.isfile(one) and os.path.getsize(one) for one in found)
    try:
        return "" if any(filled) else "empty" if found else "missing"
    except OSError:
        return "unreadable"
