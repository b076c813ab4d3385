from waypost.api.session import Session
from waypost.commands.call import Caller, Reply, of_brief
from waypost.rehydrate.budget import DEFAULT


def resume(caller: Caller, worker: str = "", budget: int = DEFAULT) -> Reply:
    """Lost your place, or asked to continue? Get the brief: goal, rules, decisions and the next unit."""
    task, conversation = caller.task(bind=True), None
    if caller.conversation:
        from waypost.conversation.loading import own

        conversation = own(caller.conversation)
    brief = Session(task, worker).resume(budget, conversation=conversation)
    return of_brief(brief, 3 if any(finding.stops for finding in brief.findings) else 0)
