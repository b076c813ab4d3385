"""Whether a person is looking. Asked before rich is imported, because a pipe should not pay for it."""

import os
import sys


def is_colourful() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
