"""Runs someone else's command, and ends it with everything that it started."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import IO, NamedTuple

_TAIL_BYTES = 1500

_running: set[int] = set()
_listeners: list[Callable[[int], None]] = []


class Ended(NamedTuple):
    code: int | None  # None if it ran out of time
    tail: str


def run(command: str | Sequence[str], folder: str, variables: Mapping[str, str], seconds: float) -> Ended:
    """A string goes to the shell; a list is run as it is."""
    # A file and not a pipe: it takes any amount, and a child that outlives the command cannot keep us reading.
    with tempfile.TemporaryFile() as output, unwinding_on_signals():
        try:
            child = subprocess.Popen(
                command,
                shell=isinstance(command, str),
                cwd=folder,
                env={**os.environ, **variables},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            return Ended(127, str(error))
        _running.add(child.pid)
        try:
            _tell(child.pid)
            return Ended(child.wait(seconds), _tail(output))
        except subprocess.TimeoutExpired:
            return Ended(None, _tail(output))
        finally:
            _running.discard(child.pid)
            kill_group(child.pid)
            _tell(child.pid)
            child.wait()


@contextmanager
def telling(listener: Callable[[int], None]) -> Iterator[None]:
    """The listener gets each command's process id, once as it starts and once as it ends."""
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.remove(listener)


def _tell(pid: int) -> None:
    for listener in list(_listeners):
        listener(pid)


def end_checks() -> None:
    """End the commands that other threads are running. A signal reaches only the main one."""
    for pid in list(_running):
        kill_group(pid)


@contextmanager
def unwinding_on_signals() -> Iterator[None]:
    """The command is in a session of its own, so a host that ends waypost would leave it running with no limit."""
    names = ("SIGTERM", "SIGHUP") if threading.current_thread() is threading.main_thread() else ()
    numbers = [getattr(signal, name) for name in names if hasattr(signal, name)]
    unhandled = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]
    for number in unhandled:
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    try:
        yield
    finally:
        for number in unhandled:
            signal.signal(number, signal.SIG_DFL)


def _tail(file: IO[bytes]) -> str:
    file.seek(max(file.seek(0, os.SEEK_END) - _TAIL_BYTES, 0))
    return file.read(_TAIL_BYTES).decode(errors="replace").strip()


def kill_group(pid: int) -> None:
    """The process must have been started in a session of its own, and not yet have been let go of."""
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(pid)], capture_output=True)
    else:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.SIGKILL)
