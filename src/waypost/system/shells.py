"""The shells that run verify commands and hooks."""

import os
import shutil
import sys
from pathlib import Path

VARIABLE = "WAYPOST_SHELL"


def arguments(shell: str, command: str) -> list[str]:
    """The arguments that give a command to PowerShell or a POSIX shell, named or by its path."""
    if Path(shell).stem.lower() in ("pwsh", "powershell"):
        return [shell, "-NoProfile", "-NonInteractive", "-Command", command]
    if sys.platform == "win32" and shell in ("bash", "sh"):
        shell = git_bash() or shell  # the bash on PATH is usually WSL's, which is another machine
    return [shell, "-c", command]


def chosen() -> str:
    """The shell that the user has named for verify commands. Empty for the system's own."""
    shell = os.environ.get(VARIABLE, "")
    return "" if Path(shell).stem.lower() == "cmd" else shell


def git_bash() -> str:
    """Git for Windows's bash, looked for where a host that needs it looks. Empty if there is none."""
    places = [os.environ.get("CLAUDE_CODE_GIT_BASH_PATH", "")]
    places += [rf"C:\{folder}\Git\bin\bash.exe" for folder in ("Program Files", "Program Files (x86)")]
    if git := shutil.which("git"):
        places.append(str(Path(git).parent.parent / "bin" / "bash.exe"))
    return next(filter(os.path.isfile, places), "")
