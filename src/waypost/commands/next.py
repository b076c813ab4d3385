from waypost.commands.call import Caller, Id, Reply, of_position
from waypost.model import LEASE_SECONDS


def next(caller: Caller, worker: str = "", id: Id | None = None, *, lease: float = LEASE_SECONDS) -> Reply:
    """Get the unit to work on. Asking twice gives the same one. With `id`, that unit comes next."""
    return of_position(caller.task(bind=True).hand_out(worker, lease=lease, id=id))
