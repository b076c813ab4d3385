"""The user's state folder, outside every repository."""

import os

# A hook's shell has to find the folder without starting Python, so it is the same simple rule on every platform.
IN_SHELL = '"${XDG_STATE_HOME:-$HOME/.local/state}"/waypost'


def state_folder(*parts: str) -> str:
    """Return a path in waypost's state folder, without creating it."""
    base = os.environ.get("XDG_STATE_HOME") or os.path.join(os.path.expanduser("~"), ".local", "state")
    return os.path.join(base, "waypost", *parts)
