"""Makes a task of a conversation."""

from contextlib import suppress

from waypost.api.project import Project
from waypost.api.statements import Statements
from waypost.conversation import saved_messages
from waypost.conversation.conversation import Conversation
from waypost.denials.patterns import Patterns
from waypost.errors import InputError
from waypost.importing.plans.plan import Plan, Status, Step
from waypost.importing.sources import PlanSource
from waypost.masking import cleaned, masked
from waypost.model import SAVED_MESSAGES, TaskSpec
from waypost.rehydrate.quoting import excerpt, inline
from waypost.task import Task


def save(project: Project, name: str, conversation: Conversation, statements: Statements | None) -> Task:
    """Start a task from the request and the steps. All else that was said stays in its local folder."""
    plan = _plan(conversation)
    task = project.start(name, PlanSource(plan), TaskSpec(_goal(conversation), plan.criteria, plan.rules))
    folder = project.local_path("tasks", task.name, SAVED_MESSAGES)
    saved_messages.save(folder, saved_messages.of(conversation.id or "rescued", conversation))
    if statements:
        _copy(statements, task)
    for text in _notes(conversation):
        task.note(cleaned(text, project.root))
    return task


def _copy(statements: Statements, task: Task) -> None:
    recorded, patterns = statements.recorded(), statements.patterns()
    for id, text in recorded.rules.items():
        task.rule(text, **patterns.get(id, Patterns()).stored())
    for text, why in recorded.decisions.values():
        task.decide(text, why)
    for text in recorded.notes:
        task.note(text, keep=True)


def _goal(conversation: Conversation) -> str:
    if request := conversation.listed_for or conversation.request:
        return excerpt(request.text, 2000)
    if conversation.plan:
        title = conversation.plan.text.strip().partition("\n")[0].lstrip("# ")
        return f"Carry out the plan that the user approved: {inline(title, 200)}"
    if conversation.summary:
        return f"(From a model's summary, not the user's words.) {excerpt(conversation.summary, 2000)}"
    return "Finish the to-do list of a conversation whose first request is lost."


def _plan(conversation: Conversation) -> Plan:
    """The host's to-do list, else the approved plan, else the latest request as the one step."""
    plan = Plan((), reading="the latest request")
    if conversation.plan:
        from waypost.importing.plans.read import read_plan  # only this needs a dependency

        with suppress(InputError):  # an approved plan may be prose, with no steps
            data = masked(conversation.plan.text).encode()
            plan = read_plan(data, name="the approved plan")._replace(reading="the plan that the user approved")
            plan = plan._replace(steps=tuple(step._replace(line=0) for step in plan.steps))
    if conversation.todos:
        listed = enumerate(conversation.todos.items, 1)
        steps = (
            _step(str(number), todo.text, "open" if todo.status == "active" else todo.status) for number, todo in listed
        )
        plan = plan._replace(steps=tuple(steps), reading="the assistant's to-do list")
    request = conversation.request
    unlisted = (
        request
        and conversation.count > max(conversation.todos_after, conversation.plan_after)
        and conversation.turn != "finished"
    )
    if request and (not plan.steps or (unlisted and all(step.status != "open" for step in plan.steps))):
        status: Status = "done" if conversation.turn == "finished" and not conversation.goal else "open"
        plan = plan._replace(steps=(*plan.steps, _step("request" if plan.steps else "1", request.text, status)))
    if conversation.plan and not plan.steps:
        plan = plan._replace(
            steps=(_step("1", conversation.plan.text, "open"),), reading="the plan that the user approved"
        )
    if not plan.steps:
        raise InputError("The conversation has no request, to-do list or plan to make steps of. Run it without --save.")
    return plan


def _step(id: str, text: str, status: Status) -> Step:
    title, whole = inline(text, 160, head=0.9), excerpt(text, 4000)
    return Step(id, title or "(no title)", "" if whole == title else whole, status=status)


def _notes(conversation: Conversation) -> list[str]:
    """What the task's own files would not otherwise tell, least needed first."""
    notes = []
    if files := list(conversation.activity.files)[-15:]:
        notes.append(f"Files changed in the rescued conversation: {', '.join(inline(path, 100) for path in files)}")
    if conversation.plan and not conversation.todos:
        notes.append(
            "The plan had no to-do list beside it, so an open step may already be done. Look before you redo one."
        )
    turn = "had finished" if conversation.turn == "finished" else "is not known to have finished"
    return [*notes, f"Rescued from a conversation whose last turn {turn}."]
