"""Each thing that a hook can say, gathered from the task and the transcript."""

import os
import time

from waypost.conversation import loading
from waypost.conversation.events import Location
from waypost.conversation.layer import Conversation
from waypost.core import position
from waypost.core.transaction import Transaction, visiting
from waypost.errors import WaypostError
from waypost.externalize.store import Store
from waypost.externalize.task_dir import TaskDir
from waypost.externalize.workspace import Workspace
from waypost.hooks import binding, failures
from waypost.hooks.events import HookEvent
from waypost.model import Finding, Position
from waypost.recognize import edits, working_tree
from waypost.rehydrate import notices, rescue
from waypost.rehydrate.budget import DEFAULT

_RECENT_SECONDS = 3 * 86400
_QUICK_BYTES = 1 << 28  # of a transcript that is worth reading while the user waits for their first prompt
_COMPACTED = Finding("compacted", "The host has just cut down your context, so your memory of this task may be wrong.")


def brief(host: str, happened: HookEvent, *, journal: bool) -> str:
    talk, aside = _talk(host, happened), ""
    binding.notice_mcp(happened, talk)
    if folder := binding.held(happened, happened.conversation):
        try:
            with visiting(Store(folder), worker=binding.worker(talk), look=True) as visit:
                if not visit.books.memory.shelved and not visit.books.complete:
                    return _task_brief(visit, happened, talk, journal=journal)
                aside = notices.set_aside(folder.name, complete=visit.books.complete)
        except WaypostError as error:
            failures.log(f"{host} compacted", error)
            aside = notices.unreadable(folder.name)
    if not talk or not (talk.latest or talk.summary):
        return aside
    return rescue.brief(talk, rescue.Origin(host, "", own=True), DEFAULT, aside)


def to_subagent(host: str, happened: HookEvent, *, compacted: bool = False) -> str:
    """The rules, and not the next step, unless it has asked for a unit of its own."""
    own = binding.held(happened, happened.subagent)
    folder = own or binding.held(happened, happened.conversation)
    talk = _talk(host, happened) if compacted else None
    if not folder:
        return ""
    if compacted and (own or (talk and talk.activity.last_hold)):
        with visiting(Store(folder), worker=binding.worker(talk), look=True) as visit:
            if not visit.books.memory.shelved:
                return _task_brief(visit, happened, None, journal=True)
    here = _position(folder)
    return notices.rules_only(here) if here else ""


def position_line(happened: HookEvent) -> str:
    folder = binding.held(happened, happened.conversation)
    here = _position(folder) if folder else None
    return notices.position(here) if here else ""


def reminder(happened: HookEvent) -> tuple[str, str]:
    """What the reminder is about, and its text, if the conversation is stopping with work unrecorded."""
    if folder := binding.held(happened, happened.conversation):
        with visiting(Store(folder), write=False) as visit:
            books, unit = visit.books, position.due(visit.books)
            if unit and books.ledger.phase.kind == "step" and not books.memory.shelved:
                files, ticked = working_tree.changed_files(books, unit), edits.plan(books).ticked
                if files or ticked:
                    return f"{unit.key} {books.mark}", notices.reminder(visit.position(unit), unit, files)
    return "", ""


def offer(happened: HookEvent, loss: str) -> str:
    """One line, never an order: a new conversation may have been opened for anything."""
    if os.environ.get("WAYPOST_UNIT"):  # `waypost run` has told this agent its job
        return ""
    held = binding.held(happened, happened.conversation)
    if held and (here := _position(held)):
        with failures.logged(f"task {held.name}"), visiting(Store(held), look=True) as visit:
            if not visit.unwritable:
                message = "The host was restarted in a conversation that holds the task."
                visit.record("finding", kind="restarted", message=message)
        return notices.offer([here])
    home = Workspace.serving(happened.folder)
    if tasks := [here for name in home.names() if (here := _position_if_readable(TaskDir(home, name)))]:
        return notices.offer(tasks)
    return "" if loss == "restarted" else _rescue_offer(home, happened, cleared=loss == "cleared")


def _rescue_offer(home: Workspace, happened: HookEvent, *, cleared: bool) -> str:
    """Of the last other conversation in which the user typed, if it was cleared or died in mid-turn."""
    from waypost.conversation.find import conversations as newest_first

    if not happened.conversation:  # with no id, it could be offered itself
        return ""
    for location in newest_first(home.project):
        if location.id == happened.conversation:
            continue
        if time.time() - location.modified >= _RECENT_SECONDS or os.path.getsize(location.path) >= _QUICK_BYTES:
            return ""
        heard = loading.load(location)
        if heard.conversation.latest:
            lost = cleared or heard.conversation.turn != "finished"
            return notices.rescue_offer(heard.origin, cleared=cleared) if lost else ""
    return ""


def _task_brief(visit: Transaction, happened: HookEvent, talk: Conversation | None, *, journal: bool) -> str:
    home, losses = visit.books.folder.home, [_COMPACTED]
    if Workspace.serving(happened.folder).path != home.path:
        losses.append(working_tree.elsewhere(home.project, happened.folder))
    return visit.resume(losses=losses, talk=talk, journal=journal).text


def _position(folder: TaskDir) -> Position | None:
    """None for a task that nobody should be working on."""
    with visiting(Store(folder), write=False) as visit:
        books = visit.books
        return None if books.memory.shelved or books.complete else visit.position(position.due(books))


def _position_if_readable(folder: TaskDir) -> Position | None:
    try:
        return _position(folder)
    except WaypostError as error:
        failures.log(f"task {folder.name}", error)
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
