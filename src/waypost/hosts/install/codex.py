"""Codex."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from waypost.hosts import codex, shell
from waypost.hosts.install.files import Unusable, real
from waypost.hosts.install.pieces import SIGNATURE, Table, Whole, toml
from waypost.hosts.install.settings import Hooks
from waypost.hosts.install.setup import ROUTINE, SECONDS, Problem, Scope, Setup, user_folder

_RULES = f"""\
# {SIGNATURE}; `waypost uninstall` removes it.
prefix_rule(pattern = ["waypost", {json.dumps(ROUTINE)}], decision = "allow")
"""


def setup(scope: Scope) -> Setup:
    folder = scope.folder(".codex", _home())
    handlers = {
        wire.event: {"type": "command", "command": shell.posix("codex", wire, user=scope.user), "timeout": SECONDS}
        for wire in codex.WIRES
    }
    override, agents = (scope.folder("", folder) / name for name in ("AGENTS.override.md", "AGENTS.md"))
    return Setup(
        folder,
        Hooks(folder / "hooks.json", handlers),
        scope.shared_skills,
        [override, agents] if scope.files.has(override) else [agents, override],
        Whole(folder / "rules" / "waypost.rules", _RULES),
        Table(folder / "config.toml", ("mcp_servers", "waypost"), 'command = "waypost"\nargs = ["mcp"]'),
        "Start `codex`, trust the project, and approve waypost's hooks when it says that hooks need review.",
        "Codex runs allowed commands outside its sandbox, and with them the verify commands that you trusted.",
    )


def _home() -> Path:
    return user_folder("CODEX_HOME", ".codex")
