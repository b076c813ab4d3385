"""Makes a command line run a plugin's launcher where it names `waypost`."""

import re
import sys
from itertools import count

from waypost.shell.programs import runs

_WORD = r"(?<![\w./\\=$-])waypost(?![\w./\\=-])"
_MARK = "waypost-occurrence-"


def with_launcher(line: str, launcher: str, *, powershell: bool = False) -> str:
    """Put the launcher's path in each place where `waypost` is the program, and change nothing else.

    A host can still match the line's other commands with its own rules, which it could not after `export PATH=...`.
    """
    numbers = count()
    marked = re.sub(_WORD, lambda _: f"{_MARK}{next(numbers)}", line)
    programs = set()
    for run in runs(marked, powershell=powershell).runs:
        programs |= {run.program, *(run.arguments if run.program in ("which", "type", "command") else ())}
    path = escaped(launcher, powershell=powershell)
    if powershell:  # it cannot run a script for sh
        path = f"{escaped(sys.executable, powershell=True)} -I -S {path}"
    numbers = count()
    return re.sub(_WORD, lambda word: path if f"{_MARK}{next(numbers)}" in programs else word[0], line)


def escaped(path: str, *, powershell: bool) -> str:
    """Write a path as one word. It has no quotes, so `waypost done` can still be found in a line that runs it."""
    portable = path.replace("\\", "/") if sys.platform == "win32" else path
    return re.sub(r"[^\w:/.-]", r"`\g<0>" if powershell else r"\\\g<0>", portable)
