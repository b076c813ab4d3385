"""The `waypost` program as a plugin's launcher starts it: with the standard library, and perhaps nothing else."""

import os
import sys

from waypost import cli
from waypost.errors import MissingLibraries
from waypost.system import plugin_paths

# What the dependencies in pyproject.toml are imported as.
DEPENDENCIES = ("backports", "jinja2", "jsonschema", "markdown_it", "pathspec", "psutil", "rich", "yaml")
_INSTALL_NEEDS = (
    "The plugin has hooks of its own. Those that `install` writes cannot run the plugin's waypost: "
    "they need one from `pipx install` or `uv tool install`."
)


class _LastFinder:
    """Is asked for a module only when nothing else has found it."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name in DEPENDENCIES:
            raise MissingLibraries(
                "This needs libraries that do not come with the plugin (`waypost start --goal GOAL --step STEP` needs "
                f"none). To install them, ask the user to run: {_install_command()}"
            )


def program() -> int:
    sys.path.append(plugin_paths.libraries())
    sys.meta_path.append(_LastFinder())
    if sys.argv[1:2] == ["install"]:
        print(f"waypost: {_INSTALL_NEEDS}", file=sys.stderr)
    return cli.program()


def libraries_note() -> str:
    """Say what a plugin without its libraries cannot do. Empty if they are there."""
    from importlib.util import find_spec

    try:
        find_spec("markdown_it")
    except MissingLibraries:
        return (
            "Plan files, schemas and the report need libraries that do not come with the plugin."
            f" If the user wants those, ask them to run: {_install_command()}"
        )
    return ""


def _install_command() -> str:
    import shutil

    from waypost.shell.launcher import escaped

    powershell = sys.platform == "win32" and "MSYSTEM" not in os.environ  # Git Bash sets that
    paths = sys.executable, plugin_paths.libraries(), os.path.join(plugin_paths.ROOT, plugin_paths.REQUIREMENTS)
    python, folder, listed = (escaped(path, powershell=powershell) for path in paths)
    # A Python may come without pip, as those of uv do.
    pip = f"uv pip install --python {python}" if shutil.which("uv") else f"{python} -m pip install"
    return f"{pip} --upgrade --target {folder} -r {listed}"
