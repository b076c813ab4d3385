"""hooks.log: why a hook said nothing. `waypost doctor` shows it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from waypost.errors import WaypostError
from waypost.system import disk, jsonl
from waypost.system.state_folder import state_folder
from waypost.text import one_line

_MOST_BYTES = 1 << 18
UNCHECKED = "allowed unchecked"  # marks a line that tells of no failure


def path() -> str:
    return state_folder("hooks.log")


@contextmanager
def logged(where: str) -> Iterator[None]:
    """Log and swallow a failure that must not cost the brief."""
    try:
        yield
    except (OSError, WaypostError) as error:
        log(where, error)


def log(where: str, error: BaseException) -> str:
    """Append a line to hooks.log and return it. A failure to write is ignored."""
    return _append(f"{where}: {type(error).__name__}: {one_line(str(error), 600)}")


def log_unchecked(host: str, command: str, fault: str) -> None:
    from waypost.masking import masked

    _append(f"{host} {UNCHECKED}, since {fault}: {one_line(masked(command[:4000]), 300)}")


def _append(text: str) -> str:
    line = f"{jsonl.now()} {text}"
    with suppress(OSError):
        os.makedirs(state_folder(), exist_ok=True)
        if disk.stamp(path())[1] > _MOST_BYTES:
            os.replace(path(), path() + ".old")
        with open(path(), "a", encoding="utf-8") as file:
            file.write(line + "\n")
    return line
