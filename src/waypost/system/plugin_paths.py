"""Where a plugin's files are. A plugin is the repository's `src` folder, or a host's copy of it."""

import os
import sys

from waypost.system.state_folder import state_folder

ROOT = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
LAUNCHER = "bin/waypost"
REQUIREMENTS = "requirements.txt"


def libraries() -> str:
    """Return the folder of the plugin's dependencies. It outlasts the plugin's updates, and serves one Python."""
    return state_folder("libraries", sys.implementation.cache_tag)
