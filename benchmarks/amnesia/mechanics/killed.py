"""Runs one waypost command in a process that dies, with no clean-up, as it is about to write progress.json."""

import os
import sys

from waypost.cli import main
from waypost.externalize import progress

CODE = 137

if __name__ == "__main__":
    progress.save = lambda *_: os._exit(CODE)
    main(sys.argv[1:])
