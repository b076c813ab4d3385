"""Runs jobs on the workers of a Dask cluster. They need waypost and the command; the scheduler needs neither."""

import json
import os
import threading
import uuid
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextlib import suppress
from importlib import import_module
from typing import Any

from waypost.errors import InputError, WaypostError, missing_extra
from waypost.runner.job import Job, LocalExecutor, ProcessResult

_CONNECT_SECONDS = 10
_WATCH_SECONDS = 0.5
_KILLED = 137

_running: dict[str, LocalExecutor] = {}  # on a worker, by Dask's key


class DaskExecutor:
    """Sends each job to a Dask worker, which runs it with a `LocalExecutor`."""

    def __init__(self, address: str) -> None:
        self._address = address
        self._dask = _distributed()
        self._prefix = f"waypost-{uuid.uuid4().hex}"
        self._futures: set[Any] = set()
        self._lock = threading.Lock()
        self._stopped = False
        try:
            self._client = self._dask.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, TypeError) as error:
            raise InputError(
                f"Cannot reach a Dask scheduler at {address} ({error})."
                " Give the address that `dask scheduler` printed, such as tcp://HOST:8786."
            ) from None

    def execute(self, job: Job) -> ProcessResult:
        try:
            return self._execute(job)
        except self._dask.KilledWorker:
            return ProcessResult(
                _KILLED, "", "Every Dask worker that ran this job died. It may need more memory than they have."
            )
        except ImportError as error:
            raise InputError(f"A Dask worker cannot run jobs ({error}). Install waypost on every worker.") from None
        except Exception as error:
            if self._stopped:
                return ProcessResult(None, "", "")
            if isinstance(error, CancelledError | OSError) or self._client.status != "running":
                raise WaypostError(
                    f"The Dask cluster at {self._address} failed ({error}). When it is back, run the same command."
                ) from None
            raise

    def stop(self) -> None:
        with self._lock:
            if self._stopped:
                return
            self._stopped = True
            futures = list(self._futures)
        if futures and self._client.status == "running":
            # A worker that cannot be told now ends its process once it sees that the job is unwanted.
            with suppress(OSError, CancelledError):
                self._client.cancel(futures)
                self._client.run(_remote("_end"), self._prefix, on_error="ignore", callback_timeout=_CONNECT_SECONDS)
        self._client.close()

    def _execute(self, job: Job) -> ProcessResult:
        # A key of its own, or Dask would answer a retry with the failed attempt's result.
        key = f"{self._prefix}-{uuid.uuid4().hex}"
        with self._lock:
            if self._stopped:
                return ProcessResult(None, "", "")
            # As text, because Dask looks inside tuples and dicts for tasks.
            future = self._client.submit(_remote("_work"), key + "\n" + json.dumps(job), key=key)
            self._futures.add(future)
        try:
            return ProcessResult(*future.result())
        finally:
            with self._lock:
                self._futures.discard(future)


def _distributed() -> Any:
    try:
        return import_module("distributed")
    except ImportError:
        raise InputError(missing_extra("dask")) from None


def _remote(name: str) -> Callable[[str], Any]:
    """A function of this module, in a form that can be unpickled where waypost is not installed."""

    def call(argument: str) -> Any:
        return getattr(import_module("waypost.runner.cluster"), name)(argument)

    return call


def _work(order: str) -> tuple[int | None, str, str, bool]:
    key, _, fields = order.partition("\n")
    command, folder, *rest = json.loads(fields)
    job = Job(tuple(command), folder if os.path.isdir(folder) else os.getcwd(), *rest)
    executor = _running[key] = LocalExecutor()
    over = threading.Event()
    threading.Thread(target=_watch, args=[_distributed().get_worker(), key, over], daemon=True).start()
    try:
        ran = executor.execute(job)
        return ran.code, ran.stdout, ran.stderr, ran.garbled
    finally:
        over.set()
        _running.pop(key).stop()


def _watch(worker: Any, key: str, over: threading.Event) -> None:
    """Kill a job's process once Dask cancels it, as after the coordinator's `kill -9`. Dask would let it run on."""
    while not over.wait(_WATCH_SECONDS):
        if getattr(worker.state.tasks.get(key), "state", "cancelled") == "cancelled":
            _end(key)


def _end(prefix: str) -> None:
    for key, executor in _running.copy().items():
        if key.startswith(prefix):
            executor.stop()
