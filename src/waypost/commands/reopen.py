from waypost.api.session import Session
from waypost.commands.call import Caller, Id, Reply, of_position
from waypost.errors import InputError


def reopen(caller: Caller, id: Id, reason: str = "", phase: str = "", *, blocked: bool = False) -> Reply:
    """Unblock a unit, or have a finished one done again."""
    if blocked == (id is not None):  # the command line gives no id with --blocked
        raise InputError("Say what to reopen: `waypost reopen ID`, or `waypost reopen --blocked`.")
    if blocked:
        return of_position(Session(caller.task()).reopen_blocked(reason, phase))
    return of_position(caller.task().reopen(id, reason, phase=phase))
