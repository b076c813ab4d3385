"""The files that a unit says it writes."""

import os
from collections.abc import Collection, Iterable


def lacking(project: str, writes: Iterable[str], may_be_empty: Collection[str]) -> list[str]:
    """Each declared path that has nothing in it, with what is wrong."""
    excused = {os.path.normpath(path) for path in may_be_empty}
    faults = ((path, _fault(project, path)) for path in writes)
    return [
        f"{path} is {fault}"
        for path, fault in faults
        if fault and not (fault == "empty" and os.path.normpath(path) in excused)
    ]


def written_since(project: str, writes: Iterable[str], moment_ns: int) -> list[str]:
    files = (path for path in writes if os.path.isfile(os.path.join(project, path)))
    return [path for path in files if os.stat(os.path.join(project, path)).st_mtime_ns > moment_ns]


def _fault(project: str, path: str) -> str:
    found = [os.path.join(project, path)]
    if not os.path.exists(found[0]):
        import glob

        found = [os.path.join(project, match) for match in glob.glob(path, root_dir=project, recursive=True)]
    if not found:
        return "missing"
    try:
        return "" if any(map(_has_content, found)) else "empty"
    except OSError:
        return "unreadable"


def _has_content(path: str) -> bool:
    if os.path.isdir(path):
        return bool(os.listdir(path))
    return os.path.isfile(path) and os.path.getsize(path) > 0
