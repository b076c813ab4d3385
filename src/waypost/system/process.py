"""Runs someone else's command, and ends it with everything that it started."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import IO, Any, NamedTuple

from waypost.system import shells, winjob

_TAIL_BYTES = 1500
_LONGEST_LINE_BYTES = 6000
_IN_CMD = f"(cmd.exe ran this. If it is written for another shell, set {shells.VARIABLE} to bash, pwsh or powershell.)"

_running: set[int] = set()
_listeners: list[Callable[[int], None]] = []


class Ended(NamedTuple):
    code: int | None  # None if it ran out of time
    tail: str


def run(command: str | Sequence[str], folder: str, variables: Mapping[str, str], seconds: float) -> Ended:
    """A string goes to the shell; a list is run as it is."""
    if isinstance(command, str) and (shell := shells.chosen()):
        command = shells.arguments(shell, command)
    # A file and not a pipe: it takes any amount, and a child that outlives the command cannot keep us reading.
    with tempfile.TemporaryFile() as output, unwinding_on_signals():
        try:
            environment = {**os.environ, **variables}
            child = start(command, folder, environment, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
        except (OSError, ValueError) as error:
            return Ended(127, str(error))
        _running.add(child.pid)
        try:
            _tell(child.pid)
            code, tail = child.wait(seconds), _tail(output)
            if code and sys.platform == "win32" and isinstance(command, str):
                tail = f"{tail}\n{_IN_CMD}".strip()
            return Ended(code, tail)
        except subprocess.TimeoutExpired:
            return Ended(None, _tail(output))
        finally:
            _running.discard(child.pid)
            kill_group(child.pid)
            _tell(child.pid)
            child.wait()


def start(
    command: str | Sequence[str], folder: str, environment: Mapping[str, str], **streams: Any
) -> "subprocess.Popen[bytes]":
    """Start a command so that `kill_group` can end it with what it starts."""
    options = {"shell": isinstance(command, str), "cwd": folder, **streams}
    if sys.platform != "win32":
        return subprocess.Popen(command, env=environment, start_new_session=True, **options)
    if not isinstance(command, str):  # Windows finds npm's .cmd launchers only this way
        command = [shutil.which(command[0]) or command[0], *command[1:]]
    # We write and read UTF-8, and Python's pipes would otherwise be in the machine's code page.
    environment = {"PYTHONIOENCODING": "utf-8", **environment}
    child = subprocess.Popen(command, env=environment, creationflags=winjob.SUSPENDED, **options)
    try:
        winjob.adopt(child.pid)
    except BaseException:
        child.kill()
        winjob.end(child.pid)
        raise
    return child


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
    """The last whole lines. A secret in a line that has lost its beginning could no longer be found and masked."""
    size = file.seek(0, os.SEEK_END)
    for most in (_TAIL_BYTES, _LONGEST_LINE_BYTES):
        file.seek(max(size - most - 1, 0))
        data = file.read(most + 1)
        if size <= most + 1:
            return _decoded(data)
        if whole := b"".join(data.splitlines(keepends=True)[1:]).strip():
            return _decoded(whole)
    return f"(The output's last {_LONGEST_LINE_BYTES:,} bytes hold no whole line. Run the command to see it.)"


def _decoded(data: bytes) -> str:
    try:
        text = data.decode()
    except UnicodeDecodeError:  # Windows's own programs print in the console's code page
        text = data.decode("oem" if sys.platform == "win32" else "utf-8", errors="replace")
    return text.replace("\r\n", "\n").strip()


def kill_group(pid: int) -> None:
    """The process must come from `start`, and not yet have been let go of."""
    if sys.platform == "win32":
        winjob.end(pid)
    else:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.SIGKILL)
