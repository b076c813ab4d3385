"""Doctor's live checks: a sample compaction sent through the hook commands, and whether they find the program."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from waypost.hosts import registry
from waypost.install.edits import Edit
from waypost.install.settings import Hooks
from waypost.install.setup import SECONDS, Problem
from waypost.system import plugin_paths, process
from waypost.text import one_line

_GOAL = "Come through a test compaction"
_INSTALL = "Install waypost with `pipx install` or `uv tool install`, which put it in ~/.local/bin."


def fire(host: str, hooks: Edit, plugin: Path | None = None) -> str:
    """Send the sample compaction, and return why no brief came back, or "" if one did.

    The commands come from `hooks`, never from the file, which the caller has found to hold exactly the same.
    """
    with tempfile.TemporaryDirectory(prefix="waypost-doctor-") as name:
        scratch = Path(name).resolve()
        try:
            start = ["start", "--goal", _GOAL, "--step", "Answer the hook", "--name", "test"]
            # This waypost may be a plugin's, which Python does not find by itself, and which must get no bytecode.
            said = _run([sys.executable, "-B", "-m", "waypost", *start], scratch, "", {"PYTHONPATH": plugin_paths.ROOT})
            named = {name: str(plugin) for name in re.findall(r"\$\{?(\w+)", registry.get(host).plugin_root) if plugin}
            for event, payload in registry.get(host).sample_compaction:
                said = _run(_command(host, hooks, event), scratch, json.dumps(payload | {"cwd": str(scratch)}), named)
        except (OSError, subprocess.SubprocessError) as error:
            return one_line(str(error))
        if _GOAL in said:
            return ""
        log = scratch / "state" / "waypost" / "hooks.log"
        return one_line(log.read_text("utf-8", "replace")) if log.exists() else "the hook said nothing"


def _command(host: str, hooks: Edit, event: str) -> list[str]:
    if not isinstance(hooks, Hooks):  # what a script in the host runs
        return ["waypost", "hook", host, event]
    handler = hooks.handlers[event]
    if sys.platform != "win32":
        return process.shell_arguments("sh", handler.get("bash") or handler["command"])
    bash = process.git_bash() if registry.get(host).git_bash else ""
    command = handler.get("powershell") or handler.get("commandWindows") or handler["command"]
    return process.shell_arguments(bash or "powershell", command)


def _run(command: list[str], scratch: Path, given: str, more: dict[str, str]) -> str:
    # Doctor may itself be run by an agent, in a task. Nothing of that may lead the test to the real project.
    dropped = ("WAYPOST_", *registry.project_variables())
    kept = {name: value for name, value in os.environ.items() if not name.startswith(dropped)}
    own = {"XDG_STATE_HOME": str(scratch / "state"), "WAYPOST_DIR": str(scratch / ".waypost")}
    variables = kept | own | more | {"WAYPOST_CONVERSATION": registry.TEST_ID, "PATH": _hook_path()}
    ran = subprocess.run(
        command, input=given.encode(), cwd=scratch, env=variables, capture_output=True, timeout=SECONDS, check=True
    )
    return ran.stdout.decode(errors="replace")


def _hook_path() -> str:
    """The PATH that a hook searches."""
    return os.pathsep.join([*os.get_exec_path(), str(Path.home() / ".local" / "bin")])


def check_path(host: str, project: Path) -> Iterator[Problem]:
    """Check that the host, and the shell that it gives its agent, will find the waypost program."""
    if not shutil.which("waypost", path=_hook_path()):
        yield Problem("path", "waypost is not on PATH, so no hook can run it.", _INSTALL)
    elif not shutil.which("waypost"):
        yield Problem("path", "Hooks find waypost, but the agent's shell does not.", "Add ~/.local/bin to PATH.")
    elif not shutil.which("waypost", path=_without_environments(_hook_path())):
        message = "waypost is only in a virtual environment, so a host that is started outside it cannot run it."
        yield Problem("path", message, _INSTALL)
    elif registry.get(host).login_shell and sys.platform != "win32" and not _login_shell_finds(project):
        message = f"{registry.get(host).title} runs commands in a login shell, and yours does not find waypost."
        yield Problem("path", message, "Add waypost's folder to PATH in your login profile, such as ~/.profile.")


def _without_environments(path: str) -> str:
    folders = path.split(os.pathsep)
    return os.pathsep.join(folder for folder in folders if not os.path.isfile(Path(folder).parent / "pyvenv.cfg"))


def _login_shell_finds(project: Path) -> bool:
    command = [os.environ.get("SHELL") or "sh", "-lc", "command -v waypost"]
    path = _without_environments(os.pathsep.join(os.get_exec_path()))
    return process.run(command, str(project), {"PATH": path}, SECONDS).code == 0
