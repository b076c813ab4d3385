"""Makes a task of a conversation."""

from contextlib import suppress

from waypost.api.project import Project
from waypost.conversation import saved_messages
from waypost.conversation.conversation import Conversation
from waypost.errors import InputError
from waypost.importing.plans.plan import Plan, Status, Step
from waypost.importing.plans.read import read_plan
from waypost.importing.sources import PlanSource
from waypost.masking import cleaned, masked
from waypost.model import TaskSpec
from waypost.rehydrate.quoting import excerpt, inline
from waypost.task import Task


def save(project: Project, name: str, conversation: Conversation) -> Task:
    """The request and the steps go into the task's files. All else that was said stays in its local folder."""
    plan = _plan(conversation)
    task = project.start(name, PlanSource(plan), TaskSpec(_goal(conversation), plan.criteria, plan.rules))
    folder = project.local_path("tasks", task.name, saved_messages.FOLDER)
    saved_messages.save(folder, conversation.id or "rescued", conversation)
    for text in _notes(conversation):
        task.note(cleaned(text, project.root))
    return task


def _goal(talk: Conversation) -> str:
    if request := talk.listed_for or talk.request:
        return excerpt(request.text, 2000)
    if talk.plan:
        title = talk.plan.text.strip().partition("\n")[0].lstrip("# ")
        return f"Carry out the plan that the user approved: {inline(title, 200)}"
    if talk.summary:
        return f"(From a model's summary, not the user's words.) {excerpt(talk.summary, 2000)}"
    return "Finish the to-do list of a conversation whose first request is lost."


def _plan(talk: Conversation) -> Plan:
    """The host's to-do list, else the approved plan, else the latest request as the one step."""
    plan = Plan((), reading="the latest request")
    if talk.plan:
        with suppress(InputError):  # an approved plan may be prose, with no steps
            data = masked(talk.plan.text).encode()
            plan = read_plan(data, name="the approved plan")._replace(reading="the plan that the user approved")
            plan = plan._replace(steps=tuple(step._replace(line=0) for step in plan.steps))
    if talk.todos:
        listed = enumerate(talk.todos.items, 1)
        steps = (
            _step(str(number), todo.text, "open" if todo.status == "active" else todo.status) for number, todo in listed
        )
        plan = plan._replace(steps=tuple(steps), reading="the assistant's to-do list")
    request = talk.request
    unlisted = request and talk.count > max(talk.todos_after, talk.plan_after) and talk.turn != "finished"
    if request and (not plan.steps or (unlisted and all(step.status != "open" for step in plan.steps))):
        status: Status = "done" if talk.turn == "finished" and not talk.goal else "open"
        plan = plan._replace(steps=(*plan.steps, _step("request" if plan.steps else "1", request.text, status)))
    if talk.plan and not plan.steps:
        plan = plan._replace(steps=(_step("1", talk.plan.text, "open"),), reading="the plan that the user approved")
    if not plan.steps:
        raise InputError("The conversation has no request, to-do list or plan to make steps of. Run it without --save.")
    return plan


def _step(id: str, text: str, status: Status) -> Step:
    title, whole = inline(text, 160, head=0.9), excerpt(text, 4000)
    return Step(id, title or "(no title)", "" if whole == title else whole, status=status)


def _notes(talk: Conversation) -> list[str]:
    """What the task's own files would not otherwise tell, least needed first."""
    notes = []
    if files := list(talk.activity.files)[-15:]:
        notes.append(f"Files changed in the rescued conversation: {', '.join(inline(path, 100) for path in files)}")
    if talk.plan and not talk.todos:
        notes.append(
            "The plan had no to-do list beside it, so an open step may already be done. Look before you redo one."
        )
    turn = "had finished" if talk.turn == "finished" else "is not known to have finished"
    return [*notes, f"Rescued from a conversation whose last turn {turn}."]
