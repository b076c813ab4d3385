from waypost.api.project import Project
from waypost.commands.call import Caller, Reply, acknowledged, kept


def decide(caller: Caller, text: str, why: str = "", worker: str = "", replaces: str = "") -> Reply:
    """Record a decision and its reason, as soon as it is made. `replaces` is the id of one that no longer holds."""
    if statements := caller.statements():
        if replaces and not caller.conversation:  # a hook has since given the old one to the caller's conversation
            owners = (one for one in Project.find().all_statements() if replaces in one.recorded().decisions)
            statements = next(owners, statements)
        return kept(statements, "decision", statements.decide(text, why, replaces=replaces))
    task = caller.own_task()
    id = task.decide(text, why, replaces=replaces)
    news = f"Recorded decision {id}, in place of {replaces}." if replaces else f"Recorded decision {id}."
    return acknowledged(task.status(worker), news, id=id)
