"""The plugin for Codex."""

from contextlib import suppress
from typing import Any

from waypost._version import __version__
from waypost.hosts.codex import HOST
from waypost.install.edits import toml
from waypost.install.files import Unusable
from waypost.install.setup import PLUGIN_FOLDER, PLUGIN_ID, Plugin, Scope, user_folder
from waypost.shapes import at, obj

HOOKS_FILE = ".codex-plugin/hooks.json"


def files(about: dict[str, str], hooks: Any) -> dict[str, Any]:
    manifest = about | {"version": __version__, "skills": "./skills/", "hooks": f"./{HOOKS_FILE}"}
    return {f"{PLUGIN_FOLDER}/.codex-plugin/plugin.json": manifest, f"{PLUGIN_FOLDER}/{HOOKS_FILE}": hooks}


def find(scope: Scope) -> Plugin | None:
    home = user_folder(HOST.home)
    versions = list((home / "plugins" / "cache" / "waypost" / "waypost").glob("*/"))
    with suppress(Unusable):
        entry = at(toml(scope.files.read(home / "config.toml") or ""), "plugins", PLUGIN_ID)
        if versions and entry is not None:
            folder = max(versions, key=lambda path: path.stat().st_mtime)
            return Plugin(folder, folder / HOOKS_FILE, obj(entry).get("enabled") is not False)
    return None
