from waypost.api.session import Session
from waypost.commands.call import Caller, Id, Reply, of_position
from waypost.errors import InputError
from waypost.model import Selection


def reopen(caller: Caller, id: Id, reason: str = "", phase: str = "", *, which: Selection | None = None) -> Reply:
    """Unblock a unit, or have a finished one done again."""
    if (which is None) == (id is None):  # the command line gives no id with --blocked
        raise InputError(
            "Say what to reopen: `waypost reopen ID`, A..B, `waypost reopen --blocked`, --outdated, --invalid or --all."
        )
    if which:
        return of_position(Session(caller.task()).reopen_selected(which, reason, phase))
    return of_position(caller.task().reopen(id, reason, phase=phase))
