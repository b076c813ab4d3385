"""Each thing that a hook can say, gathered from the task and the transcript."""

import os
import time

from waypost.api.project import Project
from waypost.api.session import Session
from waypost.conversation import loading
from waypost.conversation.events import Location
from waypost.conversation.layer import Conversation
from waypost.errors import WaypostError
from waypost.hooks import binding, failures
from waypost.hooks.events import HookEvent
from waypost.model import Finding, Position, shell_word
from waypost.rehydrate import notices, rescue
from waypost.rehydrate.budget import DEFAULT
from waypost.task import Task

_RECENT_SECONDS = 3 * 86400
_QUICK_BYTES = 1 << 28  # of a transcript that is worth reading while the user waits for their first prompt
_COMPACTED = Finding("compacted", "The host has just cut down your context, so your memory of this task may be wrong.")


def brief(host: str, happened: HookEvent, *, journal: bool) -> str:
    talk, aside = _talk(host, happened), ""
    binding.notice_mcp(happened, talk)
    if held := binding.held(happened, happened.conversation):
        project, task = held
        try:
            session = Session(task, binding.worker(talk))
            if _is_active(now := session.position()):
                return _task_brief(project, session, happened, talk, journal=journal)
            aside = notices.set_aside(task.name, complete=now.state == "complete")
        except WaypostError as error:
            failures.log(f"{host} compacted", error)
            aside = notices.unreadable(task.name)
    if not talk or not (talk.latest or talk.summary):
        return aside
    return rescue.brief(talk, rescue.Origin(host, "", own=True), DEFAULT, aside)


def to_subagent(host: str, happened: HookEvent, *, compacted: bool = False) -> str:
    """The rules, and not the next step, unless it has asked for a unit of its own."""
    own = binding.held(happened, happened.subagent)
    held = own or binding.held(happened, happened.conversation)
    talk = _talk(host, happened) if compacted else None
    if not held:
        return ""
    project, task = held
    now = Session(task).position()
    if compacted and (own or (talk and talk.activity.last_hold)) and not now.shelved:
        return _task_brief(project, Session(task, binding.worker(talk)), happened, None, journal=True)
    return notices.rules_only(now) if _is_active(now) else ""


def position_line(happened: HookEvent) -> str:
    held = binding.held(happened, happened.conversation)
    return notices.position(now) if held and _is_active(now := Session(held[1]).position()) else ""


def reminder(happened: HookEvent) -> tuple[str, str]:
    """What the reminder is about, and its text, if the conversation is stopping with work unrecorded."""
    held = binding.held(happened, happened.conversation)
    if work := held and Session(held[1]).unrecorded_work():
        return work.key, notices.reminder(work.position, work.unit, work.files)
    return "", ""


def offer(happened: HookEvent, loss: str) -> str:
    """One line, never an order: a new conversation may have been opened for anything."""
    if os.environ.get("WAYPOST_UNIT"):  # `waypost run` has told this agent its job
        return ""
    held = binding.held(happened, happened.conversation)
    if held and _is_active(now := Session(held[1]).position()):
        with failures.logged(f"task {now.task}"):
            Session(held[1]).record_restart()
        return notices.offer([now])
    project = Project.find(happened.folder)
    if tasks := [one for name in project.task_names() if (one := _active_position(project.task(name)))]:
        return notices.offer(tasks)
    return "" if loss == "restarted" else _rescue_offer(project, happened, cleared=loss == "cleared")


def _rescue_offer(project: Project, happened: HookEvent, *, cleared: bool) -> str:
    """Of the last other conversation in which the user typed, if it was cleared or died in mid-turn."""
    from waypost.conversation.find import conversations as newest_first

    if not happened.conversation:  # with no id, it could be offered itself
        return ""
    for location in newest_first(project.root):
        if location.id == happened.conversation:
            continue
        if time.time() - location.modified >= _RECENT_SECONDS or os.path.getsize(location.path) >= _QUICK_BYTES:
            return ""
        heard = loading.load(location)
        if heard.conversation.latest:
            lost = cleared or heard.conversation.turn != "finished"
            return notices.rescue_offer(heard.origin, cleared=cleared) if lost else ""
    return ""


def _task_brief(
    project: Project, session: Session, happened: HookEvent, talk: Conversation | None, *, journal: bool
) -> str:
    losses = [_COMPACTED]
    if Project.find(happened.folder).state_path != project.state_path:
        message = f"The task is in {project.root}, but you are in {happened.folder}. Its commands work only there."
        losses.append(Finding("moved", message, f"cd {shell_word(project.root)}"))
    return session.resume(losses=losses, conversation=talk, is_new=journal).text


def _is_active(position: Position) -> bool:
    """Whether anyone should be working on the task."""
    return not position.shelved and position.state != "complete"


def _active_position(task: Task) -> Position | None:
    with failures.logged(f"task {task.name}"):
        return now if _is_active(now := Session(task).position()) else None
    return None


def _talk(host: str, happened: HookEvent) -> Conversation | None:
    """A transcript that cannot be read costs only its own part of the brief."""
    location = Location(happened.transcript, happened.who) if happened.transcript else None
    if not location and happened.who:
        from waypost.conversation.find import by_id

        location = by_id(happened.who, host)
    if location:
        with failures.logged(f"{host} transcript"):
            return loading.load(location).conversation
    return loading.from_saved_prompts(happened.who)
