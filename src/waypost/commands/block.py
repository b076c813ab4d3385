from waypost.commands.call import Caller, Id, Reply, after_unit


def block(caller: Caller, id: Id, reason: str, phase: str = "", worker: str = "") -> Reply:
    """Record that a unit cannot be done until someone else acts."""
    task = caller.task()
    return after_unit(caller, task, task.block(id, reason, phase=phase, worker=worker), worker)
