"""Which task a hook's conversation holds, and as which worker."""

import os
import re
import time
from contextlib import suppress
from itertools import product
from typing import NamedTuple

from waypost.api import hooked
from waypost.api.project import Project
from waypost.api.statements import Statements
from waypost.conversation import forks
from waypost.conversation.commands import records_statement, takes_hold
from waypost.conversation.conversation import Conversation
from waypost.denials.patterns import FOLDER
from waypost.errors import InputError
from waypost.hooks import failures
from waypost.hooks.events import HookEvent
from waypost.hosts import registry
from waypost.rehydrate.brief import BRIEF_PREFIX, REPLY_PREFIX
from waypost.system.state_folder import state_folder
from waypost.task import Task

_TRANSCRIPT_SECONDS = 2  # hosts write about a tenth of a second late
_WORKER = r"""--worker[ =]+('[^']+'|"[^"]+"|[^\s'"`\\;&|()<>]+)"""
_CD = r"\bcd ['\"]?([^;&'\"\n]+?)['\"]? *(?:&&|;|\n)"


class Held(NamedTuple):
    project: Project
    task: Task


def held(event: HookEvent, conversation: str) -> Held | None:
    """Find the task that a conversation holds."""
    found = Project.of_conversation(conversation, _folders(event))
    return Held(*found) if found else None


def projects(event: HookEvent) -> list[Project]:
    return [Project.find(folder) for folder in _folders(event)]


def statements(event: HookEvent, conversation: str) -> Statements | None:
    """Find what a conversation has recorded with no task."""
    with failures.logged("kept rules"):
        everywhere = (project.statements(conversation) for project in projects(event) if conversation)
        return next((one for one in everywhere if one.entries()), None)
    return None


def _folders(event: HookEvent) -> list[str]:
    # A host's working folder follows its shell, and most also say where the conversation began.
    return list(dict.fromkeys(filter(None, [event.folder, *map(os.environ.get, registry.project_variables())])))


def worker(conversation: Conversation | None) -> str:
    """The name under which the conversation last asked for work."""
    command = conversation.activity.last_hold if conversation else ""
    named = re.search(_WORKER, command) if "--worker" in command else None  # most hooks need not compile it
    name = named[1].strip("'\"") if named else ""
    return "" if "$" in name else name  # only its shell knew what a variable held


def take_from_parent(host: str, event: HookEvent) -> None:
    """Make a fork hold its parent's task. Only its transcript names the parent, and that may be written late."""
    fork = event.conversation
    if not (fork and registry.get(host).reports_forks and (event.kind == "forked" or forks.parent(fork) == "")):
        return
    parent = _parent(host, event)
    # A denial cannot come later, so a call at the very start of a turn waits for the transcript.
    while not parent and event.kind == "before tool" and 0 <= forks.age(fork) < _TRANSCRIPT_SECONDS:
        time.sleep(0.02)
        parent = _parent(host, event)
    if parent and not held(event, fork) and (inherited := held(event, parent)):
        inherited.project.hold(fork, inherited.task, event.deadline)
    with failures.logged("kept rules"):
        for project in projects(event) if parent else ():
            project.statements(parent).copy_to(project.statements(fork))
    with failures.logged("state folder"):
        if parent or event.kind in ("forked", "prompt"):
            forks.record(fork, parent)
        elif event.kind == "stop":  # a whole turn has been written, so the transcript will never say
            forks.forget(fork)
        if not parent and event.kind != "stop" and any(one.has_local(FOLDER) for one in projects(event)):
            # Its parent's rules may apply, so let the hook before its first tool call look again.
            os.makedirs(state_folder(FOLDER), exist_ok=True)
            open(state_folder(FOLDER, hooked.file_name(fork)), "a").close()


def settle_patterns(host: str, event: HookEvent, conversation: str, lists: list[str]) -> None:
    """Make the state folder name these lists of patterns, and any that a fork inherits, and no list that is gone."""
    with failures.logged("state folder"):
        for path in lists or [""]:
            hooked.point_to_patterns(conversation, path)
    take_from_parent(host, event)


def _parent(host: str, event: HookEvent) -> str:
    path = event.transcript
    if event.subagent:  # the event's transcript is the subagent's
        from waypost.conversation.find import by_id

        location = by_id(event.conversation, host)
        path = location.path if location else ""
    try:
        parent: str = registry.load(host, "hooks").forked_from(path)
    except OSError:
        return ""
    return "" if parent == event.conversation else parent


def take_from_shell_call(event: HookEvent) -> None:
    """Take a hold, and what was recorded, from a call that could not tell waypost which conversation it serves."""
    if not (event.call and event.who):
        return
    folders = [os.path.join(event.folder, *re.findall(_CD, event.call.command)), event.folder]
    if records_statement(event.call.command):
        with failures.logged("kept rules"):
            for project in map(Project.find, folders):
                project.statements("").hand_to(project.statements(event.conversation), " ".join(event.call))
                project.follow_rules(event.conversation, re.findall(r"Recorded rule (\w+)", event.call.output))
    if takes_hold(event.call.command):
        # Of several commands in one call the last counts, and it may have been run in another folder.
        _take(event, _tasks_named(event.call.output)[::-1], folders)


def take_from_mcp_calls(event: HookEvent, conversation: Conversation | None) -> None:
    """Take a hold from MCP answers in the transcript, since the server is not told who calls."""
    named = (
        _tasks_named(conversation.activity.last_answer) if conversation and conversation.activity.last_answer else []
    )
    if named and not held(event, event.conversation):
        _take(event, named, [event.folder])


def _tasks_named(output: str) -> list[str]:
    """List the tasks in waypost's own replies, briefs or JSON, which alone show that a command ran."""
    return re.findall(rf'(?:{REPLY_PREFIX}|{BRIEF_PREFIX}|\{{\\?"task\\?": ?\\?")(\w[\w.-]*)', output)


def _take(event: HookEvent, names: list[str], folders: list[str]) -> None:
    """Hold the first that is a task. The others may be a plan's own words, as in "Task: write the tests"."""
    for folder, name in product(folders, names):
        with suppress(InputError):
            project = Project.find(folder)
            project.hold(event.who, project.select(name), event.deadline)
            return
