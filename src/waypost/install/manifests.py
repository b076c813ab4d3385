"""The files that make the repository a marketplace of plugins. `make plugins` writes them.

A plugin is the `src` folder. It cannot be the whole repository, because one host insists on `hooks/hooks.json` there
and the others would load that file too.
"""

import json
import tomllib
from pathlib import Path
from typing import Any

from waypost.hosts import registry
from waypost.install import installer
from waypost.install.preamble import PLUGIN_SKILL
from waypost.install.setup import PLUGIN_FOLDER, Scope
from waypost.system.plugin_paths import REQUIREMENTS


def files(repository: Path) -> dict[str, str]:
    """Return each generated file's text, by its path in the repository."""
    project = tomllib.loads((repository / "pyproject.toml").read_text("utf-8"))["project"]
    about = {key: project[key] for key in ("name", "description")}
    found: dict[str, Any] = {
        f"{PLUGIN_FOLDER}/{REQUIREMENTS}": "".join(f"{line}\n" for line in project["dependencies"]),
        f"{PLUGIN_FOLDER}/skills/waypost/SKILL.md": PLUGIN_SKILL,
    }
    for host in registry.having("plugin"):
        found |= registry.load(host, "plugin").files(about, hooks(host, repository))
    return {path: one if isinstance(one, str) else json.dumps(one, indent=2) + "\n" for path, one in found.items()}


def hooks(host: str, project: Path) -> Any:
    """The content of a plugin's hooks file, which is what `install` would write but for the program that it runs."""
    return json.loads(installer.setup(host, Scope(project, user=True, plugin=True)).hooks.add("", {}))


if __name__ == "__main__":
    for name, text in files(Path.cwd()).items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text, encoding="utf-8", newline="\n")
