"""What a stream can show."""

import os
from typing import TextIO


def is_colour_terminal(stream: TextIO) -> bool:
    """Say whether to draw. A pipe does not pay for importing rich."""
    if not stream.isatty() or os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb":
        return False
    try:
        import rich  # noqa: F401
    except ImportError:  # in a plugin without its dependencies
        return False
    return True
