"""Install and uninstall: draft every host's pieces, then write the files that differ."""

import json
import os
import shutil
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from waypost.errors import InputError
from waypost.hosts import registry
from waypost.install import files
from waypost.install.edits import Block, Memo, Piece, Whole
from waypost.install.files import Unusable, real
from waypost.install.preamble import PREAMBLE, SKILL
from waypost.install.settings import Entries
from waypost.install.setup import Scope, Setup, scopes
from waypost.system import disk, jsonl
from waypost.system.state_folder import state_folder

HOSTS = registry.having("install")


class Change(NamedTuple):
    path: Path
    action: str  # created, changed, removed, unchanged or left alone
    reason: str = ""


def setup(host: str, scope: Scope) -> Setup:
    made: Setup = registry.load(host, "install").setup(scope)
    return made


def named(hosts: Sequence[str]) -> list[str]:
    for host in hosts:
        if host not in HOSTS:
            hint = f" {registry.get(host).install_hint}".rstrip() if host in registry.NAMES else ""
            raise InputError(f"There is no host {host!r}.{hint} Use one of: {', '.join(HOSTS)}.")
    return [host for host in HOSTS if host in hosts]


def found(project: Path) -> list[str]:
    """The hosts whose program is on PATH, or that have a folder here or in the user's home."""
    return [host for host in HOSTS if shutil.which(host) or any(_has_traces(host, scope) for scope in scopes(project))]


def _has_traces(host: str, scope: Scope) -> bool:
    return os.path.exists(setup(host, scope).folder) or is_installed(host, scope)


def is_installed(host: str, scope: Scope) -> bool:
    hooks = setup(host, scope).hooks
    text = ""
    with suppress(Unusable):
        text = scope.files.read(hooks.path) or ""
        return hooks.remove(text, {}) != text
    return f"waypost hook {host}" in text  # the file no longer parses


def essentials(made: Setup) -> list[Piece]:
    """What every install writes: the hooks, the skill, and the block in the file that the host loads."""
    return [made.hooks, Whole(made.skills / "waypost" / "SKILL.md", SKILL), *_blocks(made)[:1]]


def install(
    hosts: Sequence[str], scope: Scope, *, allow: bool = False, mcp: bool = False, dry_run: bool = False
) -> list[Change]:
    job = _Job(scope)
    for host in sorted(hosts, key=lambda host: not registry.get(host).fixed_instructions):
        made = setup(host, scope)
        if not is_installed(host, scope):
            # Before a first install, entries that look like its own are the user's, unless hosts share them.
            for piece in (made.allow, made.mcp):
                if isinstance(piece, Entries) and not _is_in_use(piece, _installed(scope), scope):
                    piece.disown(job.receipt.memo(piece.path))
        for piece in filter(None, [*essentials(made), made.allow if allow else None, made.mcp if mcp else None]):
            job.draft(piece.path, piece.add)
    return job.finish(dry_run)


def uninstall(hosts: Sequence[str], scope: Scope, *, dry_run: bool = False) -> list[Change]:
    job, installed = _Job(scope), _installed(scope)
    staying = [host for host in installed if host not in hosts]
    leaving: list[Piece] = []
    for host in hosts:
        made = setup(host, scope)
        for piece in filter(None, [made.mcp, made.allow, *essentials(made), *_blocks(made)]):
            # With no sign that install was ever here, entries that look like its own are the user's.
            theirs = (
                isinstance(piece, Entries)
                and host not in installed
                and not piece.is_noted_in(job.receipt.memo(piece.path))
            )
            if not theirs and not _is_in_use(piece, staying, scope):
                leaving.append(piece)
    for piece in leaving:
        job.draft(piece.path, piece.remove)
    return [change for change in job.finish(dry_run) if change.action != "unchanged"]


def _installed(scope: Scope) -> list[str]:
    return [host for host in HOSTS if is_installed(host, scope)]


def _blocks(made: Setup) -> list[Piece]:
    return [Block(path, f"## waypost\n\n{PREAMBLE}") for path in made.instructions]


def _is_in_use(piece: Piece, hosts: Iterable[str], scope: Scope) -> bool:
    setups = [setup(host, scope) for host in hosts]
    return any(real(piece.path) == real(used.path) for made in setups for used in [*essentials(made), made.mcp])


class _Job:
    """One install or uninstall. Pieces are drafted in memory first, so a file gets all of its edits or none."""

    def __init__(self, scope: Scope) -> None:
        self.scope, self.receipt = scope, Receipt(scope.root)
        self._before: dict[Path, str | None] = {}
        self._memos: dict[Path, Memo] = {}  # as they were, for a file that turns out to be left alone
        self._failed: dict[Path, str] = {}

    def draft(self, path: Path, edit: Callable[[str, Memo], str]) -> None:
        path = real(path)
        memo = self.receipt.memo(path)
        self._memos.setdefault(path, dict(memo))
        try:
            text = self.scope.files.read(path)
            self._before.setdefault(path, text)
            edited = edit(text or "", memo)
        except Unusable as error:
            self._failed.setdefault(path, str(error))
            return
        if edited != (text or ""):
            if text == "":
                memo["empty"] = True
            # A file that is left with nothing goes, unless it was there, empty, before install.
            stays = bool(edited) or memo.pop("empty", False)
            self.scope.files.texts[path] = edited if stays else None

    def finish(self, dry_run: bool) -> list[Change]:
        changes = [self._settle(path, dry_run) for path in self._memos]
        for path, action, _ in changes:
            if action == "left alone":
                self.receipt.memo(path).clear()
                self.receipt.memo(path).update(self._memos[path])
        if not dry_run:
            self.receipt.save()
        return changes

    def _settle(self, path: Path, dry_run: bool) -> Change:
        if path in self._failed:
            return Change(path, "left alone", self._failed[path])
        before = self._before[path]
        after = self.scope.files.texts.get(path, before)
        if after == before:
            return Change(path, "unchanged")
        try:
            if after is not None and files.is_read_only(path):
                raise Unusable("it is read-only")
            if not dry_run:
                self._write(path, before, after)
        except Unusable as error:
            return Change(path, "left alone", str(error))
        except OSError as error:
            return Change(path, "left alone", f"it cannot be written ({error.strerror})")
        if before is None:
            return Change(path, "created")
        return Change(path, "removed" if after is None else "changed")

    def _write(self, path: Path, before: str | None, after: str | None) -> None:
        if files.read(path) != before:
            raise Unusable("another program changed it meanwhile")
        if after is None:
            path.unlink()
            self._prune(path)
            return
        nearest = next(folder for folder in path.parents if folder.exists())
        if not any(nearest.iterdir()):
            self.receipt.memo(nearest)["empty"] = True
        files.write(path, after)

    def _prune(self, path: Path) -> None:
        """Remove the folders that are now empty, up to one that was empty before install."""
        for folder in path.parents:
            if any(folder.iterdir()) or self.receipt.memo(folder).pop("empty", False):
                return
            if self.scope.root.is_relative_to(folder) or self.scope.project.is_relative_to(folder):
                return
            folder.rmdir()


class Receipt:
    """What uninstall cannot tell from the files: which empty things and which entries were there before install.

    It is kept outside the project, and holds no copy of anyone's settings. Without it, all that is left empty goes.
    """

    def __init__(self, root: Path) -> None:
        self._path = Path(state_folder("installs", jsonl.digest(bytes(root)) + ".json"))
        self._memos: dict[str, Memo] = {}
        with suppress(OSError):
            saved = jsonl.decode(disk.read(str(self._path)) or b"") or {}
            self._memos = {name: memo for name, memo in saved.items() if isinstance(memo, dict)}

    def memo(self, path: Path) -> Memo:
        return self._memos.setdefault(str(files.real(path)), {})

    def save(self) -> None:
        memos = {name: memo for name, memo in self._memos.items() if memo}
        with suppress(OSError, files.Unusable):  # a sandbox may forbid it, and install still works
            if not memos:
                self._path.unlink(missing_ok=True)
            elif (text := json.dumps({"format": 1, **memos}, sort_keys=True) + "\n") != files.read(self._path):
                files.write(self._path, text)
