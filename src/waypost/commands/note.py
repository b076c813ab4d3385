from waypost.commands.call import Caller, Reply, acknowledged


def note(caller: Caller, text: str, worker: str = "", keep: bool = False) -> Reply:
    """Save how far the unit in hand has got, in case your context is lost. With `keep`, it outlasts that unit."""
    task = caller.task()
    task.note(text, worker=worker, keep=keep)
    return acknowledged(task.status(worker), "Recorded the note.")
