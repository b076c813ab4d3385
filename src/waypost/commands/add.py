from waypost.commands.call import Caller, Id, Reply, of_position
from waypost.errors import InputError


def add(caller: Caller, text: str, after: Id | None = None, worker: str = "") -> Reply:
    """Add a step that was found on the way, after that one or else at the end. It survives edits to the plan."""
    from waypost.importing.adding import ONLY_PLANS

    task = caller.task(bind=True)
    if task.status().kind == "record":  # the library would take the text for a record
        raise InputError(ONLY_PLANS)
    return of_position(task.add(text, after=after, again=True, worker=worker))
