"""Starts the workers, keeps their leases alive, and ends everything when the run ends."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress

from waypost.errors import WaypostError
from waypost.externalize import worker_locks
from waypost.externalize.store import Store
from waypost.externalize.task_dir import TaskDir
from waypost.runner.desk import LEASE_SECONDS, Desk
from waypost.runner.job import Executor
from waypost.runner.options import Options
from waypost.runner.tally import Tally
from waypost.runner.worker import Stopped, Worker
from waypost.system import process

_TICK_SECONDS = 0.25


def run(
    folder: TaskDir, local: Executor, cluster: Executor | None, options: Options, show: Callable[[Tally], None]
) -> Tally:
    """The `cluster` gets only records, since steps build on each other's files.

    `show` is called a few times a second, and once at the end.
    """
    tally, desks = Tally(options), set[Desk]()

    executors = {"step": local, "record": cluster or local}

    def work() -> None:
        try:
            with worker_locks.slot(folder) as name:
                desks.add(desk := Desk(Store(folder), name, tally, reviewed=bool(options.reviewer)))
                with suppress(Stopped):
                    Worker(desk, executors, options, tally).work()
                desks.discard(desk)
                if not tally.error:  # after an interruption, the leases tell the next run what was in hand
                    desk.release()
        except BaseException as error:
            tally.error = tally.error or error
            tally.halt("")

    threads = [threading.Thread(target=work, daemon=True) for _ in range(options.jobs)]
    try:
        with process.unwinding_on_signals():
            for thread in threads:
                thread.start()
            _watch(threads, desks, tally, show)
    except BaseException as interruption:
        tally.error = interruption
        tally.halt("")
    for executor in set(executors.values()):
        executor.stop()
    process.end_checks()
    for thread in filter(threading.Thread.is_alive, threads):
        thread.join(5)
    show(tally)
    if tally.error:
        raise tally.error
    return tally


def _watch(threads: list[threading.Thread], desks: set[Desk], tally: Tally, show: Callable[[Tally], None]) -> None:
    renewed = time.monotonic()
    while not tally.error and (busy := next((thread for thread in threads if thread.is_alive()), None)):
        busy.join(_TICK_SECONDS)
        show(tally)
        if time.monotonic() - renewed > LEASE_SECONDS / 4:
            renewed = time.monotonic()
            for desk in list(desks):
                with suppress(WaypostError):  # the worker will meet the same trouble, and report it
                    desk.renew()
