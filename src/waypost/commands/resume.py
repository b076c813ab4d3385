import sys
from typing import TYPE_CHECKING

from waypost.api import hooked
from waypost.api.project import Project
from waypost.api.session import Session
from waypost.commands.call import Caller, Reply, of_brief
from waypost.errors import InputError
from waypost.hosts import registry
from waypost.model import SAVED_MESSAGES, Brief
from waypost.rehydrate.budget import DEFAULT

if TYPE_CHECKING:
    from waypost.conversation.conversation import Conversation


def resume(caller: Caller, worker: str = "", budget: int = DEFAULT, *, dry_run: bool = False) -> Reply:
    """Lost your place, or asked to continue? Get the brief: goal, rules, decisions and the next unit."""
    if dry_run:
        return _dry_run(caller, worker, budget)
    if (statements := caller.statements()) and statements.entries() and not _has_unfinished_task():
        return _with_no_task(_own(caller), caller.conversation, budget)
    task = caller.task(bind=True)
    if (project := Project.of(task)).has_local("tasks", task.name, SAVED_MESSAGES):
        from waypost.api.conversations import TaskConversations

        TaskConversations(project, task).refresh()
    is_loss = not (hooked.has_hooks(caller.conversation) or _is_at_a_terminal(caller))
    return _reply(Session(task, worker).resume(budget, conversation=_own(caller), is_loss=is_loss))


def _is_at_a_terminal(caller: Caller) -> bool:
    """Whether the user is typing. Some agents' shells are terminals too, but their hosts set a variable."""
    is_agent = caller.conversation or caller.is_tool or registry.is_in_a_host()
    return not is_agent and bool(sys.stdin) and sys.stdin.isatty() and sys.stdout.isatty()


def _has_unfinished_task() -> bool:
    project = Project.find()
    return any(project.is_open(name) or project.task(name).status().shelved for name in project.task_names())


def _with_no_task(conversation: "Conversation | None", id: str, budget: int) -> Reply:
    from waypost.api.conversations import saved_beside
    from waypost.rehydrate import rescue

    project = Project.find()
    saved = saved_beside(Project.of_conversation(id, [project.root]), id)
    text = rescue.own_brief(conversation, project.statements(id).recorded(), budget, saved=saved)
    return Reply(text, {"task": None, "brief": text})


def _dry_run(caller: Caller, worker: str, budget: int) -> Reply:
    """Preview the brief. From the user's terminal, the agent is taken to be in the folder's latest conversation."""
    from waypost.conversation import loading

    project, conversation = Project.find(), _own(caller)
    if not caller.conversation:
        conversation = next((loaded.conversation for loaded in loading.others(project.root, "")), None)
    id = conversation.id if conversation else caller.conversation
    if (statements := caller._replace(conversation=id).statements()) and statements.entries():
        return _with_no_task(conversation, id, budget)
    held = Project.of_conversation(conversation.id, [project.root]) if conversation else None
    try:
        task = caller._replace(conversation=id).task()
    except InputError:
        if not conversation or caller.task_name or project.task_names():
            raise
        return _with_no_task(conversation, id, budget)
    is_about_task = caller.conversation or (held and held[1].name == task.name)
    return _reply(Session(task, worker).preview(budget, conversation=conversation if is_about_task else None))


def _own(caller: Caller) -> "Conversation | None":
    if not caller.conversation:
        return None
    from waypost.conversation.loading import own

    return own(caller.conversation)


def _reply(brief: Brief) -> Reply:
    return of_brief(brief, 3 if any(finding.stops for finding in brief.findings) else 0)
