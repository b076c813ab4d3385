from waypost.commands.call import Caller, Reply, of_position


def note(caller: Caller, text: str, worker: str = "") -> Reply:
    """Save how far the unit in hand has got, in case your context is lost."""
    task = caller.task()
    task.note(text, worker=worker)
    return of_position(task.status(worker)._replace(news="Recorded the note."))
