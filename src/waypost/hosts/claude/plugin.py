"""The plugin for Claude Code, and the marketplace, which Codex and Copilot CLI read too."""

from pathlib import Path
from typing import Any

from waypost.hosts.claude import HOST
from waypost.install.setup import PLUGIN_FOLDER, PLUGIN_ID, Plugin, Scope, covers, user_folder
from waypost.shapes import first, objects

_HOOKS = ".claude-plugin/hooks.json"


def files(about: dict[str, str], hooks: Any) -> dict[str, Any]:
    owner = {"name": about["name"]}
    listed = [about | {"source": f"./{PLUGIN_FOLDER}"}]
    marketplace = {"name": about["name"], "owner": owner, "metadata": {"description": about["description"]}}
    return {
        ".claude-plugin/marketplace.json": marketplace | {"plugins": listed},
        # With no version, each commit counts as an update.
        f"{PLUGIN_FOLDER}/.claude-plugin/plugin.json": about | {"author": owner, "hooks": f"./{_HOOKS}"},
        f"{PLUGIN_FOLDER}/{_HOOKS}": hooks,
    }


def find(scope: Scope) -> Plugin | None:
    home, project = user_folder(HOST.home), scope.project / ".claude"
    settings = (project / "settings.local.json", project / "settings.json", home / "settings.json")
    switches = (scope.setting(path, "enabledPlugins", PLUGIN_ID) for path in settings)
    is_enabled = next((switch for switch in switches if switch is not None), None) is True  # the nearest decides
    for entry in objects(scope.setting(home / "plugins" / "installed_plugins.json", "plugins", PLUGIN_ID)):
        if "projectPath" not in entry or covers(entry["projectPath"], scope.project):
            folder = Path(first(entry, "installPath"))
            return Plugin(folder, folder / _HOOKS, is_enabled)
    return None
