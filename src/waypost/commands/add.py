from waypost.commands.call import Caller, Id, Reply, of_position


def add(caller: Caller, text: str, after: Id | None = None, worker: str = "") -> Reply:
    """Add a step that was found on the way, after that one or else at the end. It survives edits to the plan."""
    return of_position(caller.task(bind=True).add(text, after=after, worker=worker))
