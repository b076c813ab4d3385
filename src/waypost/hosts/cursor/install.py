"""Cursor, from its documentation."""

import sys
from collections.abc import Iterator

from waypost.hosts.cursor import HOST
from waypost.hosts.cursor.hooks import HOOKS
from waypost.install import shell
from waypost.install.settings import Entries, Hooks
from waypost.install.setup import ROUTINE, SECONDS, SERVER, Problem, Scope, Setup


def setup(scope: Scope) -> Setup:
    folder = scope.root / HOST.home.default
    # On Windows it puts the command after `$input |` in PowerShell, where `try` is no keyword.
    line = shell.portable if sys.platform == "win32" else shell.posix
    handlers = {spec.event: {"command": line("cursor", spec, user=scope.user), "timeout": SECONDS} for spec in HOOKS}
    loaded = [scope.project / "AGENTS.md", scope.project / "CLAUDE.md"]
    return Setup(
        folder,
        Hooks(folder / "hooks.json", handlers, grouped=False, header={"version": 1}),
        scope.shared_skills,
        [] if scope.user else [scope.files.first(*loaded), *loaded],  # a user's rules are in no file
        Entries(folder / "permissions.json", ("terminalAllowlist",), [f"waypost {name}" for name in ROUTINE]),
        Entries(folder / "mcp.json", ("mcpServers",), {"waypost": SERVER}),
        "" if scope.user else "Open the project in Cursor and trust the workspace.",
        "Cursor's permissions.json replaces the terminal allow-list in its settings. Copy your own entries into it.",
    )


def diagnose(scope: Scope) -> Iterator[Problem]:
    """Report nothing: its trust is kept in the editor's database, which has no published form."""
    yield from ()
