"""What install writes for Claude Code, and why it might skip the hooks."""

import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from waypost.hosts.claude import HOST
from waypost.hosts.claude.hooks import HOOKS
from waypost.install import shell
from waypost.install.files import Unusable
from waypost.install.settings import Entries, Hooks
from waypost.install.setup import (
    ROUTINE,
    SECONDS,
    SERVER,
    Problem,
    Scope,
    Setup,
    covers,
    from_subfolder,
    unless_strict_json,
    user_folder,
)
from waypost.system import process

_APPROVE = "Start `claude` in the project's root and accept its question about trusting the folder."


def setup(scope: Scope) -> Setup:
    folder = scope.folder(".claude", user_folder(HOST.home))
    # On Windows it runs hooks in Git Bash, or without that in PowerShell, and it has a PowerShell tool.
    windows = sys.platform == "win32" and not scope.plugin
    line = shell.portable if windows and not process.git_bash() else shell.posix
    tools = ("Bash", "PowerShell") if windows else ("Bash",)
    allowed = [f"{tool}(waypost {name}:*)" for tool in tools for name in ROUTINE]
    handlers = {
        spec.event: {
            "type": "command",
            "command": line("claude", spec, user=scope.user, plugin=scope.plugin),
            "timeout": SECONDS,
        }
        for spec in HOOKS
    }
    return Setup(
        folder,
        Hooks(folder / "settings.json", handlers, matchers={one.event: one.matcher for one in HOOKS if one.matcher}),
        folder / "skills",
        [folder / "CLAUDE.md"] if scope.user else _instructions(scope),
        Entries(folder / "settings.json", ("permissions", "allow"), allowed),
        Entries(_state() if scope.user else scope.project / ".mcp.json", ("mcpServers",), {"waypost": SERVER}),
        _APPROVE,
    )


def diagnose(scope: Scope) -> Iterator[Problem]:
    files = [scope.project / ".claude" / name for name in ("settings.local.json", "settings.json")]
    for path in [*files, user_folder(HOST.home) / "settings.json"]:  # the nearest that says anything decides
        if (disabled := scope.setting(path, "disableAllHooks")) is not None:
            if disabled:
                yield Problem("disabled", f"{scope.show(path)} turns all hooks off.", "Remove `disableAllHooks` there.")
            break
    # With no record of any project it has only run headless, which asks for no trust.
    if isinstance(projects := scope.setting(_state(), "projects"), dict):
        accepted = [name for name in projects if _is_accepted(projects[name])]
        if not any(covers(name, scope.project) for name in accepted):
            yield Problem("untrusted", "This folder is not trusted, so only `claude -p` runs hooks.", _APPROVE)
    yield from from_subfolder("claude", scope)
    yield from unless_strict_json(setup(scope).hooks.path, scope)


def _is_accepted(project: object) -> bool:
    return isinstance(project, dict) and project.get("hasTrustDialogAccepted") is True


def _state() -> Path:
    return user_folder(HOST.home._replace(default="")) / ".claude.json"


def _instructions(scope: Scope) -> list[Path]:
    """Choose the instructions file. A new CLAUDE.md would hide the team's AGENTS.md."""
    agents, own = scope.project / "AGENTS.md", [scope.project / "CLAUDE.md", scope.project / ".claude" / "CLAUDE.md"]
    chosen = scope.files.first(*own, agents)
    with suppress(Unusable):
        if re.search(r"(?m)^@(\./)?AGENTS\.md\s*$", scope.files.read(own[0]) or "") and scope.files.has(agents):
            chosen = agents
    return [chosen, *own, agents]
