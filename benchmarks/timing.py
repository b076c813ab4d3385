"""Times whole processes. Rivals take turns, so that a busy machine slows them alike."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

PYTHON = [sys.executable, "-c", "pass"]
JSON_LOADS = [sys.executable, "-c", "import json, sys\nfor line in open(sys.argv[1], 'rb'): json.loads(line)"]

# A child's peak memory starts from its parent's, so a small process of its own does the starting.
_PEAK = (
    "import os, sys; quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)];"
    "print(os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet), 0)[2].ru_maxrss)"
)

Command = Sequence[object] | Callable[[], Sequence[object]]


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def waypost(*words: object) -> list[object]:
    return [Path(sys.executable).with_name("waypost"), *words]


def best(commands: Sequence[Command], rounds: int, given: bytes = b"") -> list[Cost]:
    """Each command's least time and its peak memory. A command that differs from one run to the next is a function."""
    times = [[_time(_words(command), given) for command in commands] for _ in range(rounds)]
    return [
        Cost(min(each), _peak(_words(c), given)) for c, each in zip(commands, zip(*times, strict=True), strict=True)
    ]


def _words(command: Command) -> list[str]:
    return [
        os.fspath(word) if isinstance(word, Path) else str(word)
        for word in (command() if callable(command) else command)
    ]


def _time(words: list[str], given: bytes) -> float:
    start = time.perf_counter()
    subprocess.run(words, input=given, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start


def _peak(words: list[str], given: bytes) -> float:
    ran = subprocess.run([sys.executable, "-S", "-c", _PEAK, *words], input=given, capture_output=True, check=True)
    return int(ran.stdout) / (1e6 if sys.platform == "darwin" else 1e3)
