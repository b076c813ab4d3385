"""Stores the user's approvals of commands, outside the repository so that no commit can add one."""

import json
import os

from waypost.errors import WaypostError
from waypost.system.state_folder import state_folder
from waypost.text import sha256

DEFAULT_SECONDS = 600.0


def approve(project: str, command: str, seconds: float) -> None:
    """Approve a command for one project, with a time limit."""
    path = _path(project, command)
    try:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "w", encoding="utf-8") as file:
            json.dump({"folder": project, "command": command, "seconds": seconds}, file)
    except OSError as error:
        raise WaypostError(f"The approval could not be saved: {error}. Fix that, then run this again.") from error


def time_limit(project: str, command: str) -> float | None:
    """Return a command's time limit, or None unless exactly this command is approved for this folder."""
    try:
        with open(_path(project, command), encoding="utf-8") as file:
            return float(json.load(file)["seconds"])
    except (OSError, ValueError, KeyError, TypeError):
        return None


def _path(project: str, command: str) -> str:
    name = sha256(json.dumps([os.path.realpath(project), command]).encode())
    return state_folder("trust", f"{name}.json")
