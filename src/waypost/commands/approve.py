from waypost.commands.call import Caller, Id, Reply, of_position


def approve(caller: Caller, id: Id, phase: str = "") -> Reply:
    """Accept a unit that is in review."""
    return of_position(caller.task().approve(id, phase=phase))
