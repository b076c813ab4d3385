from waypost.commands.call import Caller, Reply, of_position


def decide(caller: Caller, text: str, why: str = "", worker: str = "") -> Reply:
    """Record a decision and its reason, as soon as it is made."""
    task = caller.task()
    id = task.decide(text, why)
    return of_position(task.status(worker)._replace(news=f"Recorded decision {id}."), id=id)
