from waypost.api.session import Session
from waypost.commands.call import Caller, Id, Reply, after_unit
from waypost.errors import InputError


def skip(caller: Caller, id: Id, reason: str, phase: str = "", worker: str = "", *, blocked: bool = False) -> Reply:
    """Record that a unit will not be done, and why."""
    if blocked == (id is not None) or not (blocked or reason):  # the command line gives no id with --blocked
        raise InputError("Say what to skip, and why: `waypost skip ID --reason TEXT`, or `waypost skip --blocked`.")
    task = caller.task()
    if blocked:
        return after_unit(caller, task, Session(task, worker).skip_blocked(reason, phase), worker)
    return after_unit(caller, task, task.skip(id, reason, phase=phase, worker=worker), worker)
