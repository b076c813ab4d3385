"""What a stream can show."""

import os
from typing import TextIO


def is_colour_terminal(stream: TextIO) -> bool:
    """Say whether to draw. It is asked before rich is imported, because a pipe should not pay for that."""
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
