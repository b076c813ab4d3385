"""Each thing that a hook can say, gathered from the task and the transcript."""

import os
import time

from waypost.api import hooked
from waypost.api.conversations import TaskConversations, saved_beside
from waypost.api.project import Project
from waypost.api.session import Session
from waypost.conversation import loading, saved_messages
from waypost.conversation.conversation import Conversation
from waypost.conversation.events import Location
from waypost.denials.calls import Call
from waypost.errors import WaypostError
from waypost.hooks import failures, holds, session_state, side_work
from waypost.hooks.events import HookEvent, Reply
from waypost.hosts import registry
from waypost.model import Finding, Position, Recorded, shell_word
from waypost.rehydrate import notices, rescue
from waypost.rehydrate.position import place
from waypost.task import Task

_RECENT_SECONDS = 3 * 86400
_COMPACTED = Finding("compacted", "The host has just cut down your context, so your memory of this task may be wrong.")


def brief(host: str, event: HookEvent, *, journal: bool) -> Reply:
    conversation, notice = _conversation_of(host, event), ""
    holds.take_from_mcp_calls(event, conversation)
    if held := holds.held(event, event.conversation):
        project, task = held
        try:
            session = Session(task, holds.worker(conversation))
            if _is_active(now := task.status(session.worker)):
                text = _task_brief(host, project, session, event, conversation, journal=journal)
                return Reply(text, _restored(text, conversation, _task_phrase(now)))
            notice = notices.set_aside(task.name, complete=now.state == "complete")
        except WaypostError as error:
            failures.log(f"{host} compacted", error)
            notice = notices.unreadable(task.name)
    budget, recorded = registry.get(host).brief_bytes, _recorded(event)
    with failures.logged("kept rules"):
        if not held and (absent := Project.find(event.folder).absent_task(event.conversation)):
            notice, recorded = notices.absent(absent[0]), _joined(absent[1], recorded)
    text = rescue.own_brief(conversation, recorded, budget, notice, saved=saved_beside(held, event.conversation))
    return Reply(text, "" if text == notice else _restored(text, conversation))


def at_denial(host: str, event: HookEvent, call: Call, budget: int) -> str:
    """The brief for one who has tried what a rule forbids. That proves no loss, so none is recorded."""
    conversation, held = _conversation_of(host, event), holds.held(event, event.conversation)
    if conversation:
        conversation.activity.forget_call(call.command, call.paths)
    if held and _is_active(held.task.status(worker := holds.worker(conversation))):
        return Session(held.task, worker).preview(budget, conversation=conversation).text
    saved = saved_beside(held, event.conversation)
    return rescue.own_brief(conversation, _recorded(event), budget, was_cut=False, saved=saved)


def _recorded(event: HookEvent) -> Recorded:
    statements = holds.statements(event, event.conversation)
    return statements.recorded() if statements else Recorded({}, {})


def _joined(one: Recorded, other: Recorded) -> Recorded:
    return Recorded(one.rules | other.rules, one.decisions | other.decisions, (*one.notes, *other.notes))


def _restored(text: str, conversation: Conversation | None, task: str = "") -> str:
    """The line that tells the user what the brief `text` has."""
    words = rescue.restored(conversation, text) if conversation else ""
    what = ", and ".join(filter(None, [task, words]))
    return f"waypost restored {what or 'a brief of this conversation'}."


def _task_phrase(now: Position) -> str:
    return f"task {now.task} at {now.kind} {place(now, now.unit)}" if now.unit else f"task {now.task}"


def to_subagent(host: str, event: HookEvent, *, compacted: bool = False) -> str:
    """Give a subagent the rules and the user's words, and no step unless it has asked for one of its own."""
    own = holds.held(event, event.subagent)
    held = own or holds.held(event, event.conversation)
    conversation = _conversation_of(host, event) if compacted else None
    if not held:
        return notices.to_subagent(None, _recorded(event), ())
    project, task = held
    now = task.status()
    if compacted and (own or (conversation and conversation.activity.last_hold)) and not now.shelved:
        return _task_brief(host, project, Session(task, holds.worker(conversation)), event, None, journal=True)
    if not _is_active(now):
        return notices.to_subagent(None, _recorded(event), ())
    (conversations := TaskConversations(project, task, event.deadline)).refresh()
    return notices.to_subagent(now, Recorded({}, {}), saved_messages.in_order(conversations.saved()))


def position_line(event: HookEvent) -> str:
    if not (held := holds.held(event, event.conversation)):
        return ""
    held.project.list_new_patterns(held.task)
    return notices.next_unit(now) if _is_active(now := held.task.status()) else ""


def plan_offer(event: HookEvent) -> str:
    """Offer to make a task of a plan that the user has just approved, unless the conversation is at work on one."""
    if event.approved_plan is None or event.subagent or os.environ.get("WAYPOST_UNIT"):
        return ""
    held = holds.held(event, event.conversation)
    return "" if held and held.project.is_open(held.task.name) else notices.plan_offer(event.approved_plan)


def to_user(event: HookEvent) -> str:
    """Take the lines that the conversation's commands have left for the user."""
    with failures.logged("notices"):
        return "\n".join(filter(None, (hooked.take_notice(one, event.conversation) for one in holds.projects(event))))
    return ""


def reminder(host: str, event: HookEvent) -> tuple[str, str]:
    """What the reminder is about, and its text, if the conversation is stopping with work unrecorded."""
    held = holds.held(event, event.conversation)
    if not held or side_work.asks(event.last_words) or not (work := Session(held.task).unrecorded_work()):
        return "", ""
    conversation = _transcript_of(host, event)
    if conversation and not event.last_words and side_work.asks(conversation.reply):
        return "", ""
    files = side_work.files_of_step(work, conversation, held.project.root)
    return (work.key, notices.reminder(work.position, work.unit, files)) if files or work.is_ticked else ("", "")


def offer(event: HookEvent, loss: str) -> str:
    """Offer a task or a rescue in one line, never as an order: a new conversation may be for anything."""
    if os.environ.get("WAYPOST_UNIT"):  # `waypost run` has told this agent its job
        return ""
    held = holds.held(event, event.conversation)
    if held and _is_active(now := held.task.status()):
        if loss != "forked":
            with failures.logged(f"task {now.task}"):
                Session(held.task).record_restart()
        return notices.offer([now])
    project = Project.find(event.folder)
    if tasks := [one for name in project.task_names() if (one := _active_position(project.task(name)))]:
        return notices.offer(tasks)
    return "" if loss in ("restarted", "forked") else _rescue_offer(project, event, cleared=loss == "cleared")


def _rescue_offer(project: Project, event: HookEvent, *, cleared: bool) -> str:
    """Offer the last other conversation in which the user typed, if it was cleared or died in mid-turn."""
    from waypost.conversation.find import conversations as newest_first

    if not event.conversation:  # with no id, it could be offered itself
        return ""
    for location in newest_first(project.root):
        if location.id == event.conversation:
            continue
        if time.time() - location.modified >= _RECENT_SECONDS:
            return ""
        loaded = loading.load(location, deadline=event.deadline)
        if loaded.conversation.latest:
            died = loaded.conversation.turn != "finished" and loaded.conversation.unread_after is None
            return notices.rescue_offer(loaded.origin, cleared=cleared) if cleared or died else ""
    return ""


def _task_brief(
    host: str, project: Project, session: Session, event: HookEvent, conversation: Conversation | None, *, journal: bool
) -> str:
    losses = [_COMPACTED]
    if Project.find(event.folder).state_path != project.state_path:
        message = f"The task is in {project.root}, but you are in {event.folder}. Its commands work only there."
        losses.append(Finding("moved", message, f"cd {shell_word(project.root)}"))
    if conversation:
        TaskConversations(project, session.task, event.deadline).refresh(but=event.conversation)
    budget, is_loss = registry.get(host).brief_bytes, not (journal and _is_counted(event, conversation))
    return session.resume(budget, losses=losses, conversation=conversation, is_new=journal, is_loss=is_loss).text


def _is_counted(event: HookEvent, conversation: Conversation | None) -> bool:
    """Tell whether the transcript shows no more losses than when a hook last reported one."""
    if not conversation or conversation.losses is None or conversation.unread_after is not None:
        return False
    with failures.logged("state folder"), session_state.locked_record(event.who) as record:
        before, record["losses"] = record.get("losses"), conversation.losses
        return before == conversation.losses
    return False


def _is_active(position: Position) -> bool:
    """Whether anyone should be working on the task."""
    return not position.shelved and position.state != "complete"


def _active_position(task: Task) -> Position | None:
    with failures.logged(f"task {task.name}"):
        return now if _is_active(now := task.status()) else None
    return None


def _conversation_of(host: str, event: HookEvent) -> Conversation | None:
    """Load the conversation. A transcript that cannot be read costs only its own part of the brief."""
    return _transcript_of(host, event) or loading.from_saved_prompts(event.who)


def _transcript_of(host: str, event: HookEvent) -> Conversation | None:
    location = Location(event.transcript, event.who) if event.transcript else None
    if not location and event.who:
        from waypost.conversation.find import by_id

        location = by_id(event.who, host)
    if location:
        try:
            return loading.load(location, deadline=event.deadline).conversation
        except Exception as error:  # hosts change their formats, so a reader may fail in any way
            failures.log(f"{host} transcript", error)
    return None
