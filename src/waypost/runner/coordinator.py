"""Starts the workers, keeps their leases alive, and ends everything when the run ends."""

import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, nullcontext, suppress

from waypost.api.isolated import IsolatedTask
from waypost.api.worker import LEASE_SECONDS, WorkerStore, phase_at_hand
from waypost.errors import InputError, WaypostError
from waypost.runner import isolation
from waypost.runner.isolation import Isolation
from waypost.runner.job import Executor
from waypost.runner.options import Options
from waypost.runner.run_state import RunState
from waypost.runner.shared_tree import CollisionWarning, SharedTree
from waypost.runner.worker import Stopped, Worker
from waypost.system import process
from waypost.task import Task

_TICK_SECONDS = 0.25
_TIDY_SECONDS = 15


def run(
    task: Task, local: Executor, cluster: Executor | None, state: RunState, show: Callable[[RunState], None]
) -> None:
    """Work through a task. The `cluster` gets only records, since steps build on each other's files.

    `show` is called a few times a second, and once at the end.
    """
    executors = {"step": local, "record": cluster or local}
    # Events, because a thread whose `join` is interrupted passes for ended while it still removes its worktree.
    ends: list[threading.Event] = []
    try:
        with process.unwinding_on_signals():
            isolation.recover(task)
            while own := state.enter(*phase_at_hand(task)):
                if own.isolate and cluster and state.position and state.position.kind == "record":
                    raise InputError(f"Phase {state.phase} is isolated, and a cluster has no worktrees. Drop --dask.")
                with _files(task, own, state) as (files, warning):
                    stores = set[WorkerStore]()
                    arguments = (task, executors, own, state, stores, files)
                    ends = [threading.Event() for _ in range(own.jobs)]
                    for end in ends:
                        threading.Thread(target=_work, args=(*arguments, end), daemon=True).start()
                    _watch(ends, stores, state, show, warning)
                if not state.phase_ended or state.stopping.is_set():
                    break
    except BaseException as interruption:
        state.error = interruption
        state.halt("")
    for executor in set(executors.values()):
        executor.stop()
    process.end_checks()
    deadline = time.monotonic() + _TIDY_SECONDS
    for end in ends:
        end.wait(deadline - time.monotonic())
    show(state)
    if state.error:
        raise state.error


@contextmanager
def _files(
    task: Task, options: Options, state: RunState
) -> Iterator[tuple[Isolation | SharedTree | None, CollisionWarning | None]]:
    """Prepare the place where a phase's units work."""
    if options.isolate:
        yield Isolation(task, state, options.share, reviewed=bool(options.reviewer)), None
        if not state.cause:
            isolation.recover(task)  # a killed run's git may still have been at work when this one began
        return
    about = IsolatedTask(task)
    warning = CollisionWarning(about.project, about.plan, state, options.jobs)
    with closing(SharedTree(about.project, about.plan)) if options.reviewer else nullcontext() as shared:
        yield shared, warning
    warning.look(now=True)


def _work(
    task: Task,
    executors: Mapping[str, Executor],
    options: Options,
    state: RunState,
    stores: set[WorkerStore],
    files: Isolation | SharedTree | None,
    end: threading.Event,
) -> None:
    """Be one worker, until the phase ends. Each phase has its own workers, with its own options."""
    try:
        with WorkerStore(task, state.phase, reviewed=bool(options.reviewer), isolated=options.isolate) as store:
            stores.add(store)
            with suppress(Stopped):
                Worker(store, executors, options, state, files).work()
            stores.discard(store)
            if not state.error:  # after an interruption, the leases tell the next run what was in hand
                store.end_leases()
    except BaseException as error:
        state.error = state.error or error
        state.halt("")
    finally:
        end.set()


def _watch(
    ends: list[threading.Event],
    stores: set[WorkerStore],
    state: RunState,
    show: Callable[[RunState], None],
    warning: CollisionWarning | None,
) -> None:
    renewed = time.monotonic()
    while not state.error and (busy := next((end for end in ends if not end.is_set()), None)):
        busy.wait(_TICK_SECONDS)
        if warning:
            warning.look()
        show(state)
        if time.monotonic() - renewed > LEASE_SECONDS / 4:
            renewed = time.monotonic()
            for store in list(stores):
                with suppress(WaypostError):  # the worker will meet the same trouble, and report it
                    store.renew_leases()
