"""Runs jobs on this machine."""

import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import IO

from waypost.errors import InputError
from waypost.runner import warden
from waypost.runner.job import Job, Ran
from waypost.system.process import kill_group, start

MAX_OUTPUT_BYTES = 1 << 25

# On Windows a process's job holds its whole tree, and ends with this process, so no warden is needed.
if sys.platform == "win32":
    _end_tree = kill_group
else:
    _end_tree = warden.end_tree


class LocalExecutor:
    def __init__(self) -> None:
        self._running: set[int] = set()
        self._lock = threading.Lock()
        self._stopped = False
        self._environment = dict(os.environ)
        self._warden = None if sys.platform == "win32" else _start_warden()

    def execute(self, job: Job) -> Ran:
        # Files and not pipes: they take any amount, and a process that never reads its input cannot hold us up.
        with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
            given.write(job.stdin.encode(errors="replace"))
            given.seek(0)
            with self._lock:
                if self._stopped:
                    return Ran(None, "", "")
                child = self._start(job, given, out, err)
                self._toggle(child.pid)
            code = self._wait(child, job.seconds)
            (printed, garbled), (errors, _) = _text(out), _text(err)
            return Ran(code, printed, errors, garbled)

    def stop(self) -> None:
        with self._lock:
            self._stopped = True
            for pid in list(self._running):
                _end_tree(pid)
                self._toggle(pid)
            if self._warden and self._warden.stdin:
                self._warden.stdin.close()
        if self._warden:
            self._warden.wait()

    def guard(self, pid: int) -> None:
        """Have the warden look after a process that was started elsewhere. A second call lets it go."""
        with self._lock:
            if not self._stopped:
                self._tell_warden(pid)

    def _start(self, job: Job, given: IO[bytes], out: IO[bytes], err: IO[bytes]) -> "subprocess.Popen[bytes]":
        program = job.command[0]
        try:
            environment = self._environment | job.variables
            return start(job.command, job.folder, environment, stdin=given, stdout=out, stderr=err)
        except OSError as error:
            quoted_whole = len(job.command) == 1 and " " in program and not os.path.exists(program)
            advice = "If that is several words, take the quotes off." if quoted_whole else "Check the command and PATH."
            raise InputError(f"Cannot start {job.command[0]}: {error.strerror}. {advice}") from None

    def _wait(self, child: "subprocess.Popen[bytes]", seconds: float | None) -> int | None:
        # A timer, because a wait with a timeout polls, and so adds up to 50 ms to every unit.
        timer = threading.Timer(seconds, self._end, [child.pid, _end_tree]) if seconds else None
        if timer:
            timer.daemon = True
            timer.start()
        code = child.wait()
        if timer:
            timer.cancel()
        # Its children have lost their parent by now, so only its group can still be found.
        return code if self._end(child.pid, kill_group) else None

    def _end(self, pid: int, kill: Callable[[int], None]) -> bool:
        """End whatever is left of a process's tree. False if that has been done already."""
        with self._lock:
            if pid not in self._running:
                return False
            kill(pid)
            self._toggle(pid)
        return True

    def _toggle(self, pid: int) -> None:
        """Called once as a process starts, and once as it ends."""
        self._running ^= {pid}
        self._tell_warden(pid)

    def _tell_warden(self, pid: int) -> None:
        if self._warden and self._warden.stdin:
            with suppress(OSError):
                self._warden.stdin.write(b"%d\n" % pid)


def _start_warden() -> "subprocess.Popen[bytes]":
    command, quiet = [sys.executable, "-I", "-S", warden.__file__], subprocess.DEVNULL
    return subprocess.Popen(
        command, bufsize=0, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True
    )


def _text(file: IO[bytes]) -> tuple[str, bool]:
    """The output, and whether bytes of it were not UTF-8. Of too much it keeps the end, where hosts print a result."""
    cut = file.seek(max(file.seek(0, os.SEEK_END) - MAX_OUTPUT_BYTES, 0))
    data = file.read(MAX_OUTPUT_BYTES)
    if cut:
        data = data.lstrip(bytes(range(0x80, 0xC0)))  # the rest of a character that was cut in two
    try:
        return data.decode("utf-8-sig"), False
    except UnicodeDecodeError:
        return data.decode("utf-8-sig", errors="replace"), True
