"""Makes a task of a conversation."""

from contextlib import suppress

from waypost import masking
from waypost.api.project import Project
from waypost.conversation.directives import Directive
from waypost.conversation.layer import Conversation
from waypost.errors import InputError
from waypost.importing.plans.plan import Plan, Status, Step
from waypost.importing.plans.read import read_plan
from waypost.importing.sources import PlanSource
from waypost.masking import masked
from waypost.model import TaskSpec
from waypost.rehydrate import rescue
from waypost.rehydrate.quoting import excerpt, inline, when
from waypost.task import Task


def save(project: Project, name: str, talk: Conversation) -> Task:
    plan = _plan(talk)
    rules = [_rule(order) for order in talk.directives.binding if order.topic]
    layer = TaskSpec(_goal(talk), plan.criteria, tuple(dict.fromkeys([*rules, *plan.rules])))
    task = project.start(name, PlanSource(plan), layer)
    for text in _notes(talk):
        task.note(masking.cleaned(text, project.root))
    return task


def _rule(order: Directive) -> str:
    about = f' (Said of the request: "{masked(order.request)}")' if order.request else ""
    later = f' (The user later said: "{masked(order.later.text)}")' if order.later else ""
    return masked(order.quote.text) + about + later


def _goal(talk: Conversation) -> str:
    if request := talk.listed_for or talk.request:
        return excerpt(request.text, 2000)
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
    unlisted = request and request.number > talk.listed_after and talk.turn != "finished"
    if request and (not plan.steps or (unlisted and all(step.status != "open" for step in plan.steps))):
        status: Status = "done" if talk.turn == "finished" else "open"
        plan = plan._replace(steps=(*plan.steps, _step("request" if plan.steps else "1", request.text, status)))
    if not plan.steps:
        raise InputError("The conversation has no request, to-do list or plan to make steps of. Run it without --save.")
    return plan


def _step(id: str, text: str, status: Status) -> Step:
    title, whole = inline(text, 160, head=0.9), excerpt(text, 4000)
    return Step(id, title or "(no title)", "" if whole == title else whole, status=status)


def _notes(talk: Conversation) -> list[str]:
    """What the task's own files would not otherwise tell, least needed first."""
    notes = []
    if talk.first and talk.first != (talk.listed_for or talk.request):
        notes.append(f'History: the user\'s first request ({when(talk.first)}) was "{inline(talk.first.text, 400)}"')
    if files := list(talk.activity.files)[-15:]:
        notes.append(f"Files changed in the rescued conversation: {', '.join(inline(path, 100) for path in files)}")
    if talk.reply:
        notes.append(f'The assistant\'s last words, not checked: "{inline(talk.reply.text, 400)}"')
    if talk.plan and not talk.todos:
        notes.append(
            "The plan had no to-do list beside it, so an open step may already be done. Look before you redo one."
        )
    latest = (
        f' The latest request ({when(talk.request)}) was "{inline(talk.request.text, 600)}"' if talk.request else ""
    )
    return [*notes, f"Rescued from a conversation. {rescue.verdict(talk)}{latest}"]
