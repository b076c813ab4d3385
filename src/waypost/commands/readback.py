from waypost.commands.call import Caller, Id, Reply, of_position


def readback(caller: Caller, id: Id, text: str, worker: str = "") -> Reply:
    """State which unit is next and what you understood."""
    return of_position(caller.task().readback(id, text, worker=worker))
