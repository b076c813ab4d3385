"""Whether a host, and the shell that it gives its agent, will find the waypost program."""

import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from waypost.install.setup import SECONDS, Problem
from waypost.system import process

_INSTALL = "Install waypost with `pipx install` or `uv tool install`, which put it in ~/.local/bin."


def hook_path() -> str:
    """The PATH that a hook searches."""
    return os.pathsep.join([*os.get_exec_path(), str(Path.home() / ".local" / "bin")])


def obstacles(host: str, project: Path) -> Iterator[Problem]:
    if not shutil.which("waypost", path=hook_path()):
        yield Problem("path", "waypost is not on PATH, so no hook can run it.", _INSTALL)
    elif not shutil.which("waypost"):
        yield Problem("path", "Hooks find waypost, but the agent's shell does not.", "Add ~/.local/bin to PATH.")
    elif not shutil.which("waypost", path=_without_environments(hook_path())):
        message = "waypost is only in a virtual environment, so a host that is started outside it cannot run it."
        yield Problem("path", message, _INSTALL)
    elif host == "codex" and sys.platform != "win32" and not _login_shell_finds(project):
        message = "Codex runs commands in a login shell, and yours does not find waypost."
        yield Problem("path", message, "Add waypost's folder to PATH in your login profile, such as ~/.profile.")


def _without_environments(path: str) -> str:
    folders = path.split(os.pathsep)
    return os.pathsep.join(folder for folder in folders if not os.path.isfile(Path(folder).parent / "pyvenv.cfg"))


def _login_shell_finds(project: Path) -> bool:
    command = [os.environ.get("SHELL") or "sh", "-lc", "command -v waypost"]
    path = _without_environments(os.pathsep.join(os.get_exec_path()))
    return process.run(command, str(project), {"PATH": path}, SECONDS).code == 0
