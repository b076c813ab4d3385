from typing import TYPE_CHECKING

from waypost.api.project import Project
from waypost.api.session import Session
from waypost.commands.call import Caller, Reply, of_brief
from waypost.errors import InputError
from waypost.model import Brief
from waypost.rehydrate.budget import DEFAULT

if TYPE_CHECKING:
    from waypost.conversation.conversation import Conversation


def resume(caller: Caller, worker: str = "", budget: int = DEFAULT, *, dry_run: bool = False) -> Reply:
    """Lost your place, or asked to continue? Get the brief: goal, rules, decisions and the next unit."""
    if dry_run:
        return _dry_run(caller, worker, budget)
    return _reply(Session(caller.task(bind=True), worker).resume(budget, conversation=_own(caller)))


def _dry_run(caller: Caller, worker: str, budget: int) -> Reply:
    """From the user's terminal, the agent is taken to be in the folder's latest conversation."""
    from waypost.conversation import loading
    from waypost.rehydrate import rescue

    project, conversation = Project.find(), _own(caller)
    if not caller.conversation:
        conversation = next((loaded.conversation for loaded in loading.others(project.root, "")), None)
    held = Project.of_conversation(conversation.id, [project.root]) if conversation else None
    try:
        task = caller._replace(conversation=conversation.id if conversation else caller.conversation).task()
    except InputError:
        if not conversation or caller.task_name or project.task_names():
            raise
        text = rescue.brief(conversation, rescue.Origin("", "", own=True), budget)
        return Reply(text, {"task": None, "brief": text})
    is_about_task = caller.conversation or (held and held[1].name == task.name)
    return _reply(Session(task, worker).preview(budget, conversation=conversation if is_about_task else None))


def _own(caller: Caller) -> "Conversation | None":
    if not caller.conversation:
        return None
    from waypost.conversation.loading import own

    return own(caller.conversation)


def _reply(brief: Brief) -> Reply:
    return of_brief(brief, 3 if any(finding.stops for finding in brief.findings) else 0)
