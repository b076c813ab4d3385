"""Calls the user's function: in threads for `map`, and in the event loop for `amap`."""

import asyncio
import contextvars
import inspect
import threading
from collections.abc import Awaitable, Callable
from concurrent import futures
from contextlib import suppress
from queue import SimpleQueue

from waypost.errors import InputError
from waypost.model import Position, Unit
from waypost.runner.mapper import Mapper, require_seconds
from waypost.task import Task

_GRACE_SECONDS = 5.0  # for calls that are running at Ctrl-C
_WAKE_SECONDS = 0.2  # on Windows, Ctrl-C does not end a wait
_IS_ASYNC = "The function is async, and `map` cannot await it. Use `await task.amap(...)`."
_NOT_ASYNC = "The function gave nothing to await, so it would block the event loop. Make it async, or use `task.map`."


def in_threads(task: Task, function: Callable[[Unit], object], jobs: int, max_wait: float | None) -> Position:
    """Run a `map`. With one job the function runs in the caller's thread, as in a plain loop."""
    _require_callable(function)
    waiting: SimpleQueue[Unit | None] = SimpleQueue()
    stopped = threading.Event()
    mapper = Mapper(task, jobs, max_wait, lambda units: list(map(waiting.put, units)))

    def work() -> None:
        while unit := waiting.get():
            if stopped.is_set():
                mapper.interrupt(unit)
            else:
                _call(mapper, function, unit)

    def dismiss(_: object) -> None:
        stopped.set()
        for _ in range(jobs):
            waiting.put(None)

    mapper.position.add_done_callback(dismiss)
    mapper.start()
    try:
        if jobs == 1:
            work()
        else:
            for _ in range(jobs):
                threading.Thread(target=contextvars.copy_context().run, args=(work,), daemon=True).start()
        while not mapper.position.done():
            futures.wait([mapper.position], _WAKE_SECONDS)
    except BaseException:
        try:
            stopped.set()
            mapper.interrupt()
            futures.wait([mapper.position], _GRACE_SECONDS if jobs > 1 else 0)
        finally:
            mapper.abandon()
            futures.wait([mapper.position])
        raise
    return mapper.position.result()


def _call(mapper: Mapper, function: Callable[[Unit], object], unit: Unit) -> None:
    try:
        output = function(unit)
        if inspect.iscoroutine(output):
            output.close()
            mapper.interrupt(unit, InputError(_IS_ASYNC))
        else:
            mapper.returned(unit, output)
    except Exception as error:
        mapper.raised(unit, error)
    except BaseException as error:
        mapper.interrupt(unit, error)


async def in_event_loop(
    task: Task, function: Callable[[Unit], Awaitable[object]], jobs: int, timeout: float | None, max_wait: float | None
) -> Position:
    _require_callable(function)
    require_seconds(timeout, "timeout")
    loop, context = asyncio.get_running_loop(), contextvars.copy_context()
    calls: set[asyncio.Task[None]] = set()
    ending = False

    async def call(unit: Unit) -> None:
        limit = asyncio.timeout(timeout)
        try:
            async with limit:
                if not inspect.isawaitable(pending := function(unit)):
                    mapper.interrupt(unit, InputError(_NOT_ASYNC))
                    return
                mapper.returned(unit, await pending)
        except Exception as error:
            late = TimeoutError(f"The call was cancelled after {timeout} s.")
            mapper.raised(unit, late if limit.expired() else error)
        except asyncio.CancelledError:
            if ending or ((own := asyncio.current_task()) and own.cancelling()):
                mapper.interrupt(unit, asyncio.CancelledError())
                raise
            mapper.raised(unit, RuntimeError("Something that the function awaited was cancelled."))
        except BaseException as error:
            mapper.interrupt(unit, error)

    def launch(units: list[Unit]) -> None:
        for unit in () if ending else units:
            calls.add(started := loop.create_task(call(unit)))
            started.add_done_callback(calls.discard)

    mapper = Mapper(task, jobs, max_wait, lambda units: loop.call_soon_threadsafe(launch, units, context=context))
    mapper.start()
    try:
        await _until_done(mapper)
    finally:
        ending = True
        mapper.interrupt()
        try:
            for started in calls:
                started.cancel()
            if calls:
                await asyncio.wait(calls, timeout=_GRACE_SECONDS)
        finally:
            mapper.abandon()
            while not mapper.position.done():  # even a second cancellation waits for the last sync
                with suppress(asyncio.CancelledError):
                    await _until_done(mapper)
    return mapper.position.result()


async def _until_done(mapper: Mapper) -> None:
    loop, done = asyncio.get_running_loop(), asyncio.Event()

    def wake(_: object) -> None:
        with suppress(RuntimeError):  # the loop has been closed
            loop.call_soon_threadsafe(done.set)

    mapper.position.add_done_callback(wake)
    await done.wait()


def _require_callable(function: object) -> None:
    if not callable(function):
        raise InputError(f"A {type(function).__name__} cannot be called. Pass a function that takes a unit.")
