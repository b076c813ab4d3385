from typing import Any

from waypost.commands.call import Caller, Id, Reply, after_unit
from waypost.model import LEASE_SECONDS


def done(
    caller: Caller,
    id: Id,
    summary: str = "",
    output: Any = None,
    early: str | None = None,
    phase: str = "",
    worker: str = "",
    *,
    lease: float = LEASE_SECONDS,
) -> Reply:
    """Record a finished unit, straight after finishing it, and get the next."""
    task, lease = caller.task(bind=True), 0 if caller.assigned else lease
    position = task.done(id, summary=summary, output=output, worker=worker, early=early, lease=lease, phase=phase)
    return after_unit(caller, task, position)
