"""Copilot CLI, and VS Code's Copilot Chat, which runs the same file."""

import os
from collections.abc import Iterator

from waypost.hosts.copilot import HOST
from waypost.hosts.copilot.hooks import HOOKS
from waypost.install import shell
from waypost.install.settings import Entries, Hooks
from waypost.install.setup import SECONDS, SERVER, Problem, Scope, Setup, covers, user_folder

_APPROVE = "Start `copilot` in the project and trust the folder for future sessions."


def setup(scope: Scope) -> Setup:
    folder = scope.folder(".github", user_folder(HOST.home))
    handlers = {
        spec.event: {
            "type": "command",
            "bash": shell.posix("copilot", spec, user=scope.user, plugin=scope.plugin),
            "powershell": shell.powershell("copilot", spec, user=scope.user, plugin=scope.plugin),
            "timeoutSec": SECONDS,
        }
        for spec in HOOKS
    }
    own = folder / "copilot-instructions.md"
    loaded = [own] if scope.user else [scope.project / "AGENTS.md", own, scope.project / "CLAUDE.md"]
    if scope.user:
        servers, server = folder / "mcp-config.json", SERVER | {"tools": ["*"]}
    else:
        servers, server = scope.project / ".mcp.json", SERVER  # Claude Code's file, and so its entry
    return Setup(
        folder if scope.user else own,  # .github alone says nothing about Copilot
        Hooks(folder / "hooks" / "waypost.json", handlers, grouped=False, header={"version": 1}),
        folder / "skills" if scope.user and os.environ.get("COPILOT_HOME") else scope.shared_skills,
        [scope.files.first(*loaded), *loaded],
        None,
        Entries(servers, ("mcpServers",), {"waypost": server}),
        "" if scope.user else _APPROVE,
        "Copilot has no allow-list in its settings, so none was written. Approve waypost's commands when it asks.",
    )


def diagnose(scope: Scope) -> Iterator[Problem]:
    own = [user_folder(HOST.home) / "settings.json", user_folder(HOST.home) / "config.json"]
    shared = [scope.project / ".github" / "copilot" / name for name in ("settings.local.json", "settings.json")]
    for path in [*shared, *own, setup(scope).hooks.path]:
        if scope.setting(path, "disableAllHooks") is True:
            yield Problem("disabled", f"{scope.show(path)} turns hooks off.", "Remove `disableAllHooks` there.")
    lists = [scope.setting(path, key) for path in own for key in ("trustedFolders", "trusted_folders")]
    trusted = any(covers(name, scope.project) for names in lists if isinstance(names, list) for name in names)
    waived = "true" in map(os.environ.get, ("COPILOT_ALLOW_ALL", "GITHUB_COPILOT_PROMPT_MODE_REPO_HOOKS"))
    if not (scope.user or trusted or waived):
        yield Problem("untrusted", "This folder is not trusted, so Copilot CLI skips its hooks.", _APPROVE)
