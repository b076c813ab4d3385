"""Ends process trees. Run as a script, it does so for a run that has died, since nothing cleans up after `kill -9`.

It imports nothing of waypost's, so that it starts at once.
"""

import os
import sys
from collections.abc import Iterator


def end_tree(pid: int) -> None:
    """End a process's group, and those of its descendants: hosts run their shells in groups of their own."""
    if sys.platform == "win32":
        raise NotImplementedError("Windows has no process groups; see world/winjob.py")
    import signal
    from contextlib import suppress

    groups, found = set[int](), {pid}
    while found:
        for group in found:
            with suppress(OSError):
                os.killpg(group, signal.SIGSTOP)  # so that it starts nothing more while we look
        groups |= found
        table: list[tuple[int, int, int]] = []
        with suppress(OSError):
            table = list(_processes())
        members = {process for process, _, group in table if group in groups}
        found = {group for _, parent, group in table if parent in members} - groups - {0, os.getpgrp()}
    for group in groups:
        with suppress(OSError):
            os.killpg(group, signal.SIGKILL)


def _processes() -> Iterator[tuple[int, int, int]]:
    """The id, parent and group of each."""
    if sys.platform != "linux":
        import subprocess

        listed = subprocess.run(["ps", "-A", "-o", "pid=", "-o", "ppid=", "-o", "pgid="], capture_output=True).stdout
        yield from ((int(a), int(b), int(c)) for a, b, c in map(bytes.split, listed.splitlines()))
        return
    for name in filter(str.isdecimal, os.listdir("/proc")):
        try:
            with open(f"/proc/{name}/stat", "rb") as file:
                _, parent, group = file.read().rpartition(b")")[2].split()[:3]
        except (OSError, ValueError):  # it has just ended
            continue
        yield int(name), int(parent), int(group)


def _watch() -> None:
    """A process's id comes once as it starts and once as it ends. The input closes when the run is gone."""
    live: set[int] = set()
    for line in sys.stdin:
        live ^= {int(line)}
    for pid in live:
        end_tree(pid)


if __name__ == "__main__":
    _watch()
