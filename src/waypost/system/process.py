"""Runs the user's commands, for verification and for `waypost run`, and kills each with all that it started."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, NamedTuple

from waypost.system import winjob
from waypost.system.plugin_paths import libraries

if sys.platform == "win32":
    kill_group = kill_tree = winjob.end  # a job object holds the whole tree
else:
    from waypost.system import reaper
    from waypost.system.reaper import kill_group, kill_tree

_SHELL_VARIABLE = "WAYPOST_SHELL"
_TAIL_BYTES = 1500
_LONGEST_LINE_BYTES = 6000
_IN_CMD = f"(cmd.exe ran this. If it is written for another shell, set {_SHELL_VARIABLE} to bash, pwsh or powershell.)"

_reaper: "subprocess.Popen[bytes] | None" = None
_reaper_lock = threading.Lock()


class CheckResult(NamedTuple):
    code: int | None  # None if it ran out of time
    tail: str  # the end of its output


class Children:
    """Runs commands, from any thread, and keeps track of them so that they can all be killed."""

    def __init__(self) -> None:
        self._running: set[int] = set()
        self._lock = threading.Lock()
        self._closed = False

    def run(
        self,
        command: str | Sequence[str],
        folder: str,
        environment: Mapping[str, str],
        seconds: float | None,
        **streams: IO[bytes] | int,
    ) -> int | None:
        """Run a command and return its exit code, or None if the time limit or `close` stopped it.

        Give it files and not pipes: they take any amount, and a process that never reads or ends cannot hold us up.
        """
        child, expired = None, threading.Event()

        def expire() -> None:
            expired.set()
            if child:
                self._kill(child.pid, kill_tree)

        # A timer, because a wait with a timeout polls, and so adds up to 50 ms to every unit.
        timer = threading.Timer(min(seconds or 0, threading.TIMEOUT_MAX), expire)
        timer.daemon = True
        try:
            with _deferring_signals(), self._lock:  # until it is on the list, nothing could kill it
                if self._closed:
                    return None
                child = _start(command, folder, environment, streams)
                self._running.add(child.pid)
                _tell_reaper(child.pid)
            if seconds:
                timer.start()
            code = child.wait()
        except BaseException:
            if child:
                self._kill(child.pid, kill_tree)
                child.wait()
            raise
        finally:
            timer.cancel()
        # Its children have lost their parent by now, so only its group can still be found.
        was_killed = not self._kill(child.pid, kill_group)
        return None if was_killed and (expired.is_set() or self._closed) else code

    def kill_all(self) -> None:
        """Kill every command that is running."""
        for pid in list(self._running):
            self._kill(pid, kill_tree)

    def close(self) -> None:
        """Kill every command that is running, and start no more."""
        with self._lock:
            self._closed = True
        self.kill_all()

    def _kill(self, pid: int, kill: Callable[[int], None]) -> bool:
        """Kill what is left of a command, and forget it. Return False if that has been done already."""
        with self._lock:
            if pid not in self._running:
                return False
            kill(pid)
            self._running.remove(pid)
            _tell_reaper(pid)
        return True


_checks = Children()


def run(command: str | Sequence[str], folder: str, variables: Mapping[str, str], seconds: float) -> CheckResult:
    """Run a check, such as a verify command. A string goes to the shell; a list is run as it is."""
    command = in_chosen_shell(command)
    with tempfile.TemporaryFile() as out, unwinding_on_signals():
        try:
            environment = {**os.environ, **variables}
            code = _checks.run(command, folder, environment, seconds, stdin=subprocess.DEVNULL, stdout=out, stderr=out)
        except (OSError, ValueError) as error:
            return CheckResult(127, str(error))
        tail = _tail(out)
    if code and sys.platform == "win32" and isinstance(command, str):
        tail = f"{tail}\n{_IN_CMD}".strip()
    return CheckResult(code, tail)


def end_checks() -> None:
    """Kill the checks that other threads are running. A signal reaches only the main one."""
    _checks.kill_all()


def start_reaper() -> None:
    """Have every command that starts from now on killed if this process dies. Windows's job objects do that anyway."""
    global _reaper
    with _reaper_lock:
        if sys.platform != "win32" and _reaper is None:
            command, quiet = [sys.executable, "-P", reaper.__file__, libraries()], subprocess.DEVNULL
            _reaper = subprocess.Popen(
                command, bufsize=0, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True
            )


def _tell_reaper(pid: int) -> None:
    if _reaper and _reaper.stdin:
        with suppress(OSError):
            _reaper.stdin.write(b"%d\n" % pid)


def _start(
    command: str | Sequence[str], folder: str, environment: Mapping[str, str], streams: Mapping[str, Any]
) -> "subprocess.Popen[bytes]":
    """Start a command in a session of its own or, on Windows, in a job object."""
    options: dict[str, Any] = {"shell": isinstance(command, str), "cwd": folder, **streams}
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
def unwinding_on_signals() -> Iterator[None]:
    """Turn SIGTERM and SIGHUP into an exception, so that a host that ends waypost ends its commands too."""
    unhandled = [number for number in _signals("SIGTERM", "SIGHUP") if signal.getsignal(number) == signal.SIG_DFL]
    for number in unhandled:
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    try:
        yield
    finally:
        for number in unhandled:
            signal.signal(number, signal.SIG_DFL)


@contextmanager
def _deferring_signals() -> Iterator[None]:
    """Run the handlers of the signals that end a process only after the block. A child would inherit a signal mask."""
    numbers = _signals("SIGINT", "SIGTERM", "SIGHUP")
    handlers = {number: handler for number in numbers if callable(handler := signal.getsignal(number))}
    deferred: list[int] = []
    try:
        for number in handlers:
            signal.signal(number, lambda received, _: deferred.append(received))
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for number in deferred:
            handlers[number](number, None)


def _signals(*names: str) -> list[int]:
    """The numbers of those of these signals that this thread can handle."""
    is_main = threading.current_thread() is threading.main_thread()
    return [getattr(signal, name) for name in names if is_main and hasattr(signal, name)]


def _tail(file: IO[bytes]) -> str:
    """Read the last whole lines. A secret in a line that has lost its beginning could not be found and masked."""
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


def in_chosen_shell(command: str | Sequence[str]) -> str | Sequence[str]:
    """Give a string to the shell that the user has chosen. With none, it stays a string, for the system's shell."""
    shell = os.environ.get(_SHELL_VARIABLE, "")
    if isinstance(command, str) and shell and Path(shell).stem.lower() != "cmd":
        return shell_arguments(shell, command)
    return command


def shell_arguments(shell: str, command: str) -> list[str]:
    """The arguments that give a command to PowerShell or a POSIX shell, named or by its path."""
    if Path(shell).stem.lower() in ("pwsh", "powershell"):
        return [shell, "-NoProfile", "-NonInteractive", "-Command", command]
    if sys.platform == "win32" and shell in ("bash", "sh"):
        shell = git_bash() or shell  # the bash on PATH is usually WSL's, which is another machine
    return [shell, "-c", command]


def git_bash() -> str:
    """Git for Windows's bash, looked for where a host that needs it looks. Empty if there is none."""
    places = [os.environ.get("CLAUDE_CODE_GIT_BASH_PATH", "")]
    places += [rf"C:\{folder}\Git\bin\bash.exe" for folder in ("Program Files", "Program Files (x86)")]
    if git := shutil.which("git"):
        places.append(str(Path(git).parent.parent / "bin" / "bash.exe"))
    return next(filter(os.path.isfile, places), "")
