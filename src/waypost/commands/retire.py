from waypost.commands.call import Caller, Reply, of_position


def retire(caller: Caller, id: str) -> Reply:
    """Record that a rule or decision no longer holds."""
    task = caller.task()
    task.retire(id)
    return of_position(task.status()._replace(news=f"Retired {id}."), id=id)
