"""Whether a person is looking. Asked before rich is imported, because a pipe should not pay for it."""

import os
import sys
from typing import TextIO


def is_colourful(stream: TextIO | None = None) -> bool:
    return (stream or sys.stdout).isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
