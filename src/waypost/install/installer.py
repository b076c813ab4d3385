"""Install and uninstall: draft every host's edits, then write the files that differ."""

import json
import os
import shutil
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from waypost.errors import InputError
from waypost.hosts import registry
from waypost.install import files
from waypost.install.edits import Block, Edit, Notes, OwnFile
from waypost.install.files import Unusable, real
from waypost.install.preamble import PREAMBLE, SKILL
from waypost.install.settings import Entries
from waypost.install.setup import Scope, Setup, scopes
from waypost.system import disk, jsonl
from waypost.system.state_folder import state_folder

HOSTS = registry.having("install")


class Change(NamedTuple):
    path: Path
    action: Literal["created", "changed", "removed", "unchanged", "left alone"]
    reason: str = ""


def setup(host: str, scope: Scope) -> Setup:
    host_setup: Setup = registry.load(host, "install").setup(scope)
    return host_setup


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


def essentials(host_setup: Setup) -> list[Edit]:
    """What every install writes: the hooks, the skill, and the block in the file that the host loads."""
    return [host_setup.hooks, OwnFile(host_setup.skills / "waypost" / "SKILL.md", SKILL), *_blocks(host_setup)[:1]]


def install(
    hosts: Sequence[str], scope: Scope, *, allow: bool = False, mcp: bool = False, dry_run: bool = False
) -> list[Change]:
    installation = _Installation(scope)
    for host in sorted(hosts, key=lambda host: not registry.get(host).fixed_instructions):
        host_setup = setup(host, scope)
        if not is_installed(host, scope):
            # Before a first install, entries that look like its own are the user's, unless hosts share them.
            for edit in (host_setup.allow, host_setup.mcp):
                if isinstance(edit, Entries) and not _is_in_use(edit, _installed(scope), scope):
                    edit.disown(installation.manifest.notes(edit.path))
        for edit in filter(
            None, [*essentials(host_setup), host_setup.allow if allow else None, host_setup.mcp if mcp else None]
        ):
            installation.draft(edit.path, edit.add)
    return installation.finish(dry_run)


def uninstall(hosts: Sequence[str], scope: Scope, *, dry_run: bool = False) -> list[Change]:
    installation, installed = _Installation(scope), _installed(scope)
    staying = [host for host in installed if host not in hosts]
    leaving: list[Edit] = []
    for host in hosts:
        host_setup = setup(host, scope)
        for edit in filter(None, [host_setup.mcp, host_setup.allow, *essentials(host_setup), *_blocks(host_setup)]):
            # With no sign that install was ever here, entries that look like its own are the user's.
            theirs = (
                isinstance(edit, Entries)
                and host not in installed
                and not edit.is_noted_in(installation.manifest.notes(edit.path))
            )
            if not theirs and not _is_in_use(edit, staying, scope):
                leaving.append(edit)
    for edit in leaving:
        installation.draft(edit.path, edit.remove)
    return [change for change in installation.finish(dry_run) if change.action != "unchanged"]


def _installed(scope: Scope) -> list[str]:
    return [host for host in HOSTS if is_installed(host, scope)]


def _blocks(host_setup: Setup) -> list[Edit]:
    return [Block(path, f"## waypost\n\n{PREAMBLE}") for path in host_setup.instructions]


def _is_in_use(edit: Edit, hosts: Iterable[str], scope: Scope) -> bool:
    setups = [setup(host, scope) for host in hosts]
    return any(
        real(edit.path) == real(used.path)
        for host_setup in setups
        for used in [*essentials(host_setup), host_setup.mcp]
    )


class _Installation:
    """One install or uninstall. Edits are drafted in memory first, so a file gets all of them or none."""

    def __init__(self, scope: Scope) -> None:
        self.scope, self.manifest = scope, Manifest(scope.root)
        self._before: dict[Path, str | None] = {}
        self._notes: dict[Path, Notes] = {}  # as they were, for a file that turns out to be left alone
        self._failed: dict[Path, str] = {}

    def draft(self, path: Path, edit: Callable[[str, Notes], str]) -> None:
        path = real(path)
        notes = self.manifest.notes(path)
        self._notes.setdefault(path, dict(notes))
        try:
            text = self.scope.files.read(path)
            self._before.setdefault(path, text)
            edited = edit(text or "", notes)
        except Unusable as error:
            self._failed.setdefault(path, str(error))
            return
        if edited != (text or ""):
            if text == "":
                notes["empty"] = True
            # A file that is left with nothing goes, unless it was there, empty, before install.
            stays = bool(edited) or notes.pop("empty", False)
            self.scope.files.texts[path] = edited if stays else None

    def finish(self, dry_run: bool) -> list[Change]:
        changes = [self._apply(path, dry_run) for path in self._notes]
        for path, action, _ in changes:
            if action == "left alone":
                self.manifest.notes(path).clear()
                self.manifest.notes(path).update(self._notes[path])
        if not dry_run:
            self.manifest.save()
        return changes

    def _apply(self, path: Path, dry_run: bool) -> Change:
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
            self.manifest.notes(nearest)["empty"] = True
        files.write(path, after)

    def _prune(self, path: Path) -> None:
        """Remove the folders that are now empty, up to one that was empty before install."""
        for folder in path.parents:
            if any(folder.iterdir()) or self.manifest.notes(folder).pop("empty", False):
                return
            if self.scope.root.is_relative_to(folder) or self.scope.project.is_relative_to(folder):
                return
            folder.rmdir()


class Manifest:
    """What uninstall cannot tell from the files: which empty things and which entries were there before install.

    It is kept outside the project, and holds no copy of anyone's settings. Without it, all that is left empty goes.
    """

    def __init__(self, root: Path) -> None:
        self._path = Path(state_folder("installs", jsonl.digest(bytes(root)) + ".json"))
        self._notes: dict[str, Notes] = {}
        with suppress(OSError):
            saved = jsonl.decode(disk.read(str(self._path)) or b"") or {}
            self._notes = {name: notes for name, notes in saved.items() if isinstance(notes, dict)}

    def notes(self, path: Path) -> Notes:
        return self._notes.setdefault(str(files.real(path)), {})

    def save(self) -> None:
        kept = {name: notes for name, notes in self._notes.items() if notes}
        with suppress(OSError, files.Unusable):  # a sandbox may forbid it, and install still works
            if not kept:
                self._path.unlink(missing_ok=True)
            elif (text := json.dumps({"format": 1, **kept}, sort_keys=True) + "\n") != files.read(self._path):
                files.write(self._path, text)
