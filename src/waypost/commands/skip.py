from waypost.commands.call import Caller, Id, Reply, after_unit


def skip(caller: Caller, id: Id, reason: str, phase: str = "", worker: str = "") -> Reply:
    """Record that a unit will not be done, and why."""
    task = caller.task()
    return after_unit(caller, task, task.skip(id, reason, phase=phase), worker)
