"""Takes snapshots of the working tree, and tells which files changed between two."""

import os
import stat
from typing import NamedTuple

from waypost.system import checkout

_GIT_SECONDS = 10
# A clone can hold a folder that passes for a bare repository, with settings that run commands.
_SETTINGS = ("-c", "core.fsmonitor=false", "-c", "safe.bareRepository=explicit")


class Snapshot(NamedTuple):
    """The state of a working tree at one moment."""

    folder: str
    branch: str
    commit: str = ""
    dirty: dict[str, list[int]] | None = None  # size and mtime of each uncommitted file; None where git was not asked
    nested: dict[str, str] | None = None  # the commit of each submodule or inner repository that is among them
    unseen: bool = False  # git was asked, and did not answer


class Status(NamedTuple):
    """What git says of a checkout now."""

    branch: str
    head: str  # the last commit's short hash and subject
    upstream: str
    ahead: int
    uncommitted: list[str]
    conflicts: list[str]
    stashes: int


def status(folder: str, seconds: float) -> Status | None:
    """Ask git where a checkout stands. None if it does not answer in time."""
    options = ("--porcelain=v2", "--branch", "--show-stash", "--no-renames", "--ignore-submodules=dirty", "-unormal")
    if not (listing := git(folder, "status", *options, "-z", seconds=seconds)):
        return None
    records = listing.split("\0")
    headers = dict(record[2:].partition(" ")[::2] for record in records if record.startswith("# "))
    files = [(record[0], path) for record in records if (path := _path(record)) and not _ours(path)]
    return Status(
        headers.get("branch.head", ""),
        (git(folder, "log", "-1", "--format=%h %s", "--no-show-signature", seconds=seconds) or "").strip(),
        headers.get("branch.upstream", "") if "branch.ab" in headers else "",
        int(headers.get("branch.ab", "0").split()[0]),
        [path for kind, path in files if kind != "u"],
        [path for kind, path in files if kind == "u"],
        int(headers.get("stash", 0)),
    )


def place(folder: str) -> Snapshot:
    """Take a snapshot of the folder and branch only, without running git."""
    return Snapshot(folder, checkout.branch(folder))


def snapshot(folder: str) -> Snapshot:
    """Take a snapshot with the commit and every uncommitted file."""
    top = checkout.top(folder)
    if not top:
        return place(folder)
    options = ("--porcelain=v2", "--branch", "--no-renames", "--ignore-submodules=none", "-uall", "-z")
    if not (listing := git(folder, "status", *options, "--", ".")):
        return place(folder)._replace(unseen=True)
    commit, paths = "", []
    for record in listing.split("\0"):
        if record.startswith("# branch.oid "):
            commit = record.split()[-1].replace("(initial)", "")
        elif path := _path(record):
            paths.append(os.path.relpath(os.path.join(top, path), folder).replace(os.sep, "/"))
    dirty = {path: _size_and_time(folder, path) for path in paths if not _ours(path)}
    nested: dict[str, str] = {}
    unseen = False
    # Git says only that a submodule is dirty, which a second edit does not change.
    for path in [path for path in dirty if _is_repository(folder, path)]:
        inner = snapshot(os.path.join(folder, path))
        dirty |= {f"{path}/{name}": seen for name, seen in (inner.dirty or {}).items()}
        nested |= {path: inner.commit} | {f"{path}/{name}": at for name, at in (inner.nested or {}).items()}
        unseen |= inner.unseen
    return Snapshot(folder, checkout.branch(folder), commit, dirty, nested, unseen)


def changed(then: Snapshot, now: Snapshot) -> list[str]:
    """List the files that changed between two snapshots of the same folder and branch."""
    if then.dirty is None or now.dirty is None or then[:2] != now[:2]:
        return []
    paths = {*then.dirty, *now.dirty}
    if then.commit != now.commit and now.commit:
        paths.update(_committed(now.folder, then.commit, now.commit))
    for path, commit in (then.nested or {}).items():
        if commit != (now.nested or {}).get(path) and _is_repository(now.folder, path):
            paths.update(f"{path}/{name}" for name in _committed(os.path.join(now.folder, path), commit, "HEAD"))
    # Committing work that was already recorded changes what git says about a file, but not the file.
    return sorted(
        path for path in paths if path and not _ours(path) and then.dirty.get(path) != _size_and_time(now.folder, path)
    )


def made_here(path: str) -> bool:
    """Whether a file cannot have come with a clone: git does not track it, or it was committed in this repository."""
    folder, name = os.path.split(path)
    if not checkout.top(os.path.realpath(folder)) or git(folder, "ls-files", "--others", "--", name):
        return True
    commit = git(folder, "log", "-1", "--format=%H", "--no-show-signature", "--", name)
    moves = git(folder, "reflog", "--format=%H %gs", "--no-show-signature") or ""
    return bool(commit and f"\n{commit.strip()} commit" in f"\n{moves}")


def ignored(folder: str, paths: list[str]) -> list[str]:
    """Those of the files that git does not watch."""
    listed = git(folder, "ls-files", "--others", "--ignored", "--exclude-standard", "-z", "--", *paths) if paths else ""
    return (listed or "").split("\0")[:-1]


def all_ignored(folder: str) -> set[str] | None:
    """Every file, link and inner repository below a folder that git ignores. None if git cannot say."""
    listed = git(folder, "ls-files", "--others", "--ignored", "--exclude-standard", "-z", seconds=12 * _GIT_SECONDS)
    return None if listed is None else {path.removesuffix("/") for path in listed.split("\0")[:-1]}


def diff(folder: str, base: str, paths: list[str]) -> str:
    """What changed in these files since a commit, new files included."""
    options = ("diff", "--no-color", "--no-ext-diff", "--no-textconv")
    # The paths come from the output file, so they may be a stranger's.
    paths = [path for path in paths if not os.path.isabs(path) and ".." not in path.replace("\\", "/").split("/")]
    if not paths:
        return ""
    new = (git(folder, "ls-files", "--others", "--exclude-standard", "-z", "--", *paths) or "").split("\0")[:-1]
    known = git(folder, *options, base, "--", *paths) if base.isalnum() else ""
    return (known or "") + "".join(git(folder, *options, "--no-index", "--", os.devnull, path) or "" for path in new)


def git(folder: str, *arguments: str, seconds: float = _GIT_SECONDS) -> str | None:
    """Run git and return its output, or None if it is missing, slow or fails. No caller depends on it."""
    import subprocess

    command = ["git", "--no-optional-locks", "--literal-pathspecs", *_SETTINGS, *arguments]
    try:
        ran = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, timeout=seconds)
    except (OSError, ValueError, subprocess.TimeoutExpired):
        return None
    return ran.stdout.decode(errors="replace") if ran.returncode in (0, 1) else None  # a diff exits 1 if there is one


def _path(record: str) -> str:
    """The file that a record of `git status --porcelain=v2` names, if any."""
    fields = {"1": 8, "u": 10, "?": 1}.get(record[:1])
    return record.split(" ", fields)[-1] if fields else ""


def _committed(folder: str, then: str, now: str) -> list[str]:
    listing = ("diff", "--no-renames", "--relative", then) if then else ("ls-tree", "-r")
    return (git(folder, *listing, "--name-only", "-z", now, "--") or "").split("\0")[:-1]


def _is_repository(folder: str, path: str) -> bool:
    inner = os.path.join(folder, path)
    return path != "." and os.path.exists(os.path.join(inner, ".git")) and not os.path.islink(inner)


def _ours(path: str) -> bool:
    parts = path.split("/")
    return ".waypost" in parts or (parts[-1].startswith("waypost-report-") and path.endswith(".html"))


def _size_and_time(folder: str, path: str) -> list[int]:
    try:
        seen = os.lstat(os.path.join(folder, path))
    except OSError:
        return []
    return [] if stat.S_ISDIR(seen.st_mode) else [seen.st_size, seen.st_mtime_ns]
