"""What install writes for opencode, and why it might skip the hooks."""

import os
from collections.abc import Iterator
from importlib.resources import files

from waypost.hosts.registry import Folder
from waypost.install.edits import OwnFile
from waypost.install.settings import Entries
from waypost.install.setup import ROUTINE, Problem, Scope, Setup, user_folder


def setup(scope: Scope) -> Setup:
    folder = scope.folder(".opencode", user_folder(Folder("XDG_CONFIG_HOME", ".config", ("opencode",))))
    place = scope.folder("", folder)
    config = scope.files.first(place / "opencode.json", place / "opencode.jsonc")
    # It falls back on Claude Code's file, which a new AGENTS.md would hide.
    loaded = [place / "AGENTS.md", scope.folder("", scope.root / ".claude") / "CLAUDE.md"]
    return Setup(
        folder,
        OwnFile(folder / "plugins" / "waypost.js", files(__package__).joinpath("plugin.js").read_text("utf-8")),
        scope.shared_skills,
        [scope.files.first(*loaded), *loaded],
        Entries(config, ("permission", "bash"), {f"waypost {name} *": "allow" for name in ROUTINE}),
        Entries(config, ("mcp",), {"waypost": {"type": "local", "command": ["waypost", "mcp"]}}),
        "",
    )


def diagnose(scope: Scope) -> Iterator[Problem]:
    if os.environ.get("OPENCODE_PURE") in ("1", "true"):
        yield Problem("disabled", "OPENCODE_PURE turns plugins off.", "Unset it.")
