from waypost.commands.call import Caller, Reply, of_position
from waypost.model import LEASE_SECONDS


def next(caller: Caller, worker: str = "", *, lease: float = LEASE_SECONDS) -> Reply:
    """Get the unit to work on. Asking twice gives the same one."""
    return of_position(caller.task(bind=True).hand_out(worker, lease=lease))
