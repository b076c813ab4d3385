"""The `waypost` program as a plugin's launcher starts it: with the standard library, and perhaps nothing else."""

import os
import sys

from waypost import cli
from waypost.errors import InputError
from waypost.system import plugin_paths

# What the dependencies in pyproject.toml are imported as.
DEPENDENCIES = ("backports", "jinja2", "jsonschema", "markdown_it", "pathspec", "psutil", "rich", "yaml")


class MissingDependency(InputError, ModuleNotFoundError):
    """To code that can do without the library, a failed import. To the rest, an error that ends in an action."""


class _LastFinder:
    """Is asked for a module only when nothing else has found it."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name in DEPENDENCIES:
            raise MissingDependency(
                "This needs libraries that do not come with the plugin (`waypost start --goal GOAL --step STEP` needs "
                f"none). To install them, ask the user to run: {_install_command()}"
            )


def program() -> int:
    sys.path.append(plugin_paths.libraries())
    sys.meta_path.append(_LastFinder())
    return cli.program()


def _install_command() -> str:
    import shutil
    import sysconfig

    from waypost.shell.launcher import escaped

    powershell = sys.platform == "win32" and "MSYSTEM" not in os.environ  # Git Bash sets that
    paths = sys.executable, plugin_paths.libraries(), os.path.join(plugin_paths.ROOT, plugin_paths.REQUIREMENTS)
    python, folder, listed = (escaped(path, powershell=powershell) for path in paths)
    # The Python of uv, and of some systems, has no pip.
    has_pip = os.path.isdir(os.path.join(sysconfig.get_path("purelib"), "pip"))
    pip = f"uv pip install --python {python}" if not has_pip and shutil.which("uv") else f"{python} -m pip install"
    return f"{pip} --upgrade --target {folder} -r {listed}"
