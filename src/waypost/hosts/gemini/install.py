"""What install writes for Gemini CLI, and why it might skip the hooks."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from waypost.hosts.gemini import HOST
from waypost.hosts.gemini.hooks import HOOKS
from waypost.install import shell
from waypost.install.settings import Entries, Hooks
from waypost.install.setup import ROUTINE, SECONDS, SERVER, Problem, Scope, Setup, covers, from_subfolder, user_folder

_APPROVE = "Start `gemini` in the project's root and trust the folder. `--skip-trust` runs no project hook."


def setup(scope: Scope) -> Setup:
    folder = scope.folder(".gemini", user_folder(HOST.home))
    settings = folder / "settings.json"
    line = shell.powershell if sys.platform == "win32" and not scope.plugin else shell.posix
    handlers = {
        spec.event: {
            "name": "waypost",
            "type": "command",
            "command": line("gemini", spec, user=scope.user, plugin=scope.plugin),
            "timeout": SECONDS * 1000,
        }
        for spec in HOOKS
    }
    place = scope.folder("", folder)
    loaded = [place / name for name in _context_names(scope)]
    return Setup(
        folder,
        Hooks(settings, handlers),
        user_folder(HOST.home).parent / ".agents" / "skills" if scope.user else scope.shared_skills,
        [scope.files.first(*loaded), *loaded, place / "GEMINI.md"],
        Entries(settings, ("tools", "allowed"), [f"run_shell_command(waypost {name})" for name in ROUTINE]),
        Entries(settings, ("mcpServers",), {"waypost": SERVER}),
        _APPROVE,
    )


def diagnose(scope: Scope) -> Iterator[Problem]:
    here = Scope(scope.project, user=False)  # the project's settings bear on the user's hooks too
    if _setting(here, "hooksConfig", "enabled") is False:
        yield Problem("disabled", "`hooksConfig.enabled` is false.", "Remove it from Gemini's settings.json.")
    if any("waypost" in str(scope.setting(path, "hooksConfig", "disabled")) for path in _files(here)):
        yield Problem("disabled", "`hooksConfig.disabled` lists waypost.", "In Gemini, run `/hooks enable waypost`.")
    if not _is_trusted(scope):
        yield Problem("untrusted", "This folder is not trusted, so no hook runs.", _APPROVE)
    yield from from_subfolder("gemini", scope)


def _is_trusted(scope: Scope) -> bool:
    asks = scope.setting(user_folder(HOST.home) / "settings.json", "security", "folderTrust", "enabled") is not False
    if not asks or os.environ.get("GEMINI_CLI_TRUST_WORKSPACE") == "true":
        return True
    rules = scope.setting(
        Path(os.environ.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH") or user_folder(HOST.home) / "trustedFolders.json")
    )
    levels = {
        name: level
        for name, level in (rules or {}).items()
        if covers(os.path.dirname(name) if level == "TRUST_PARENT" else name, scope.project)
    }
    # Of the rules that cover the project, the longest path decides.
    return bool(levels) and levels[max(levels, key=len)] in ("TRUST_FOLDER", "TRUST_PARENT")


def _files(scope: Scope) -> list[Path]:
    return [scope.folder(".gemini", user_folder(HOST.home)) / "settings.json", user_folder(HOST.home) / "settings.json"]


def _setting(scope: Scope, *keys: str) -> Any:
    return next((value for path in _files(scope) if (value := scope.setting(path, *keys)) is not None), None)


def _context_names(scope: Scope) -> list[str]:
    named = _setting(scope, "context", "fileName")
    names = [name for name in (named if isinstance(named, list) else [named]) if isinstance(name, str) and name]
    # A repository's settings do not get to aim install at a file outside it.
    return [name for name in names if not Path(name).anchor and ".." not in Path(name).parts] or ["GEMINI.md"]
