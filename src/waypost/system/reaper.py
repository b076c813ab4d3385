"""Kills process trees on Linux and macOS.

Run as a script, it does so for a `waypost run` that has died, since nothing cleans up after `kill -9`. It imports
nothing of waypost's, so that it starts at once.
"""

import os
import signal
import sys
from contextlib import suppress

if sys.platform != "win32":

    def kill_group(group: int, number: int = signal.SIGKILL) -> None:
        """Signal a process group, if any of it is left."""
        with suppress(OSError):
            os.killpg(group, number)

    def kill_tree(pid: int) -> None:
        """Kill a process's group, and those of its descendants: hosts run their shells in groups of their own."""
        try:
            import psutil
        except ImportError:  # in a plugin without its dependencies
            return kill_group(pid)
        groups, found = set[int](), {pid}
        try:
            while found:
                groups |= found
                for group in found:
                    kill_group(group, signal.SIGSTOP)  # so that it starts nothing more while we look
                parents = {process.pid: process.info["ppid"] for process in psutil.process_iter(["ppid"])}
                members = {process for process in parents if _group_of(process) in groups}
                found = {_group_of(process) for process, parent in parents.items() if parent in members}
                found -= {*groups, 0, os.getpgrp()}
        finally:
            for group in groups:
                kill_group(group)

    def _group_of(pid: int) -> int:
        try:
            return os.getpgid(pid)
        except OSError:  # it has just ended
            return 0

    if __name__ == "__main__":
        sys.path += sys.argv[1:]  # where a plugin has psutil
        # A process's id comes once as it starts and once as it ends. The input closes when waypost is gone.
        running: set[int] = set()
        for line in sys.stdin:
            running ^= {int(line)}
        for pid in running:
            kill_tree(pid)
