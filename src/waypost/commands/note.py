from waypost.commands.call import Caller, Reply, acknowledged, kept


def note(caller: Caller, text: str, worker: str = "", keep: bool = False) -> Reply:
    """Save how far the unit in hand has got, in case your context is lost. With `keep`, it outlasts that unit."""
    if statements := caller.statements():
        return kept(statements, "note", statements.note(text, keep=keep))
    task = caller.own_task()
    task.note(text, worker=worker, keep=keep)
    return acknowledged(task.status(worker), "Recorded the note.")
