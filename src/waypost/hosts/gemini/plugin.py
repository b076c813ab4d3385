"""The extension for Gemini CLI. It takes a whole repository, and looks for each file in one place only."""

from pathlib import Path
from typing import Any

from waypost._version import __version__
from waypost.hosts.gemini import HOST
from waypost.install.preamble import PLUGIN_SKILL
from waypost.install.setup import Plugin, Scope, user_folder
from waypost.shapes import array, first, obj, string

_HOOKS = "hooks/hooks.json"


def files(about: dict[str, str], hooks: Any) -> dict[str, Any]:
    return {
        "gemini-extension.json": about | {"version": __version__},
        _HOOKS: hooks,
        "skills/waypost/SKILL.md": PLUGIN_SKILL,
    }


def find(scope: Scope) -> Plugin | None:
    extensions = user_folder(HOST.home) / "extensions"
    if not (folder := extensions / "waypost").is_dir():
        return None
    if (origin := obj(scope.setting(folder / ".gemini-extension-install.json"))).get("type") == "link":
        folder = Path(first(origin, "source"))
    here, is_enabled = f"/{scope.project.as_posix().strip('/')}/", True
    # Of the rules that match, the last decides. "!" disables, and "*" takes in the subfolders.
    for rule in map(string, array(scope.setting(extensions / "extension-enablement.json", "waypost", "overrides"))):
        place = rule.removeprefix("!")
        if here.startswith(place[:-1]) if place.endswith("*") else here == place:
            is_enabled = place == rule
    return Plugin(folder, folder / _HOOKS, is_enabled)
