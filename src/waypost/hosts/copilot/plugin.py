"""The plugin for Copilot CLI. It prefers this manifest to Claude Code's."""

from pathlib import Path
from typing import Any

from waypost._version import __version__
from waypost.hosts.copilot import HOST
from waypost.install.setup import PLUGIN_FOLDER, PLUGIN_ID, Plugin, Scope, user_folder
from waypost.shapes import first, objects

_HOOKS = ".github/plugin/hooks.json"


def files(about: dict[str, str], hooks: Any) -> dict[str, Any]:
    manifest = about | {"version": __version__, "hooks": f"./{_HOOKS}"}
    return {f"{PLUGIN_FOLDER}/.github/plugin/plugin.json": manifest, f"{PLUGIN_FOLDER}/{_HOOKS}": hooks}


def find(scope: Scope) -> Plugin | None:
    settings, state = (user_folder(HOST.home) / name for name in ("settings.json", "config.json"))
    switch = scope.setting(settings, "enabledPlugins", PLUGIN_ID)
    for entry in objects(scope.setting(state, "installedPlugins")):
        if entry.get("name") == "waypost":
            folder = Path(first(entry, "cache_path"))
            return Plugin(folder, folder / _HOOKS, (entry.get("enabled") if switch is None else switch) is not False)
    # From a marketplace that is a folder, it makes no copy.
    source = scope.setting(settings, "extraKnownMarketplaces", "waypost", "source", "path")
    if switch is not None and isinstance(source, str):
        return Plugin(Path(source, PLUGIN_FOLDER), Path(source, PLUGIN_FOLDER, _HOOKS), switch is True)
    return None
