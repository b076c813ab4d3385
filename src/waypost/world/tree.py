"""The working tree: where it is, and which of its files have changed since a moment."""

import os
from typing import NamedTuple

from waypost.world import checkout

_GIT_SECONDS = 10


class Snapshot(NamedTuple):
    folder: str
    branch: str
    commit: str = ""
    dirty: dict[str, list[int]] | None = None  # size and mtime of each uncommitted file; None where git was not asked


def place(folder: str) -> Snapshot:
    return Snapshot(folder, checkout.branch(folder))


def snapshot(folder: str) -> Snapshot:
    top = checkout.top(folder)
    status = top and git(folder, "status", "--porcelain=v2", "--branch", "--no-renames", "-uall", "-z", "--", ".")
    if not top or not status:
        return place(folder)
    commit, paths = "", []
    for record in status.split("\0"):
        if record.startswith("# branch.oid "):
            commit = record.split()[-1].replace("(initial)", "")
        elif fields := {"1": 8, "u": 10, "?": 1}.get(record[:1]):
            paths.append(os.path.relpath(os.path.join(top, record.split(" ", fields)[-1]), folder).replace(os.sep, "/"))
    dirty = {path: _size_and_time(folder, path) for path in paths if not _ours(path)}
    return Snapshot(folder, checkout.branch(folder), commit, dirty)


def changed(then: Snapshot, now: Snapshot) -> list[str]:
    if then.dirty is None or now.dirty is None or then[:2] != now[:2]:
        return []
    paths = {*then.dirty, *now.dirty}
    if then.commit != now.commit and now.commit:
        listing = ("diff", "--no-renames", "--relative", then.commit) if then.commit else ("ls-tree", "-r")
        paths.update((git(now.folder, *listing, "--name-only", "-z", now.commit) or "").split("\0"))
    # Committing work that was already recorded changes what git says about a file, but not the file.
    return sorted(
        path for path in paths if path and not _ours(path) and then.dirty.get(path) != _size_and_time(now.folder, path)
    )


def ignored(folder: str, paths: list[str]) -> list[str]:
    """Those of the files that git does not watch."""
    listed = git(folder, "ls-files", "--others", "--ignored", "--exclude-standard", "-z", "--", *paths) if paths else ""
    return (listed or "").split("\0")[:-1]


def diff(folder: str, base: str, paths: list[str]) -> str:
    """What changed in these files since a commit, new files included."""
    options = ("diff", "--no-color", "--no-ext-diff", "--no-textconv")
    new = (git(folder, "ls-files", "--others", "-z", "--", *paths) or "").split("\0")[:-1]
    known = git(folder, *options, base, "--", *paths) if base.isalnum() else ""
    return (known or "") + "".join(git(folder, *options, "--no-index", "--", os.devnull, path) or "" for path in new)


def git(folder: str, *arguments: str) -> str | None:
    """None where git is missing, slow or unwilling: there is less to say then, and nothing to fail for."""
    import subprocess

    command = ["git", "--no-optional-locks", "--literal-pathspecs", "-c", "core.fsmonitor=false", *arguments]
    try:
        ran = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, timeout=_GIT_SECONDS)
    except (OSError, subprocess.TimeoutExpired):
        return None
    return ran.stdout.decode(errors="replace") if ran.returncode in (0, 1) else None  # a diff exits 1 if there is one


def _ours(path: str) -> bool:
    parts = path.split("/")
    return ".waypost" in parts or (parts[-1].startswith("waypost-report-") and path.endswith(".html"))


def _size_and_time(folder: str, path: str) -> list[int]:
    try:
        seen = os.lstat(os.path.join(folder, path))
    except OSError:
        return []
    return [seen.st_size, seen.st_mtime_ns]
