from waypost.commands.call import Caller, Reply, acknowledged, kept
from waypost.rehydrate.brief import rules_warning


def rule(caller: Caller, text: str, worker: str = "") -> Reply:
    """Record a standing order from the user, in their words. Every brief repeats it. It needs no task."""
    if statements := caller.statements():
        return kept(statements, "rule", statements.rule(text), warning=None)
    task = caller.own_task()
    id = task.rule(text)
    position = task.status(worker)
    warning = rules_warning(position)
    return acknowledged(position, f"Recorded rule {id}. {warning}".strip(), id=id, warning=warning or None)
