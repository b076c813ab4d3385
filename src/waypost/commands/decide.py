from waypost.commands.call import Caller, Reply, acknowledged


def decide(caller: Caller, text: str, why: str = "", worker: str = "", replaces: str = "") -> Reply:
    """Record a decision and its reason, as soon as it is made. `replaces` is the id of one that no longer holds."""
    task = caller.task()
    id = task.decide(text, why, replaces=replaces)
    news = f"Recorded decision {id}, in place of {replaces}." if replaces else f"Recorded decision {id}."
    return acknowledged(task.status(worker), news, id=id)
