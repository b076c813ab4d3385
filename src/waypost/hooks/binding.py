"""Which task a hook's conversation holds, and as which worker."""

import os
import re
from contextlib import suppress
from itertools import product

from waypost.api.project import Project
from waypost.conversation.commands import takes_hold
from waypost.conversation.layer import Conversation
from waypost.errors import InputError
from waypost.hooks.events import HookEvent
from waypost.hosts import registry
from waypost.task import Task

_WORKER = r"""--worker[ =]+('[^']+'|"[^"]+"|[^\s'"`\\;&|()<>]+)"""
_CD = r"\bcd ['\"]?([^;&'\"\n]+?)['\"]? *(?:&&|;|\n)"


def held(happened: HookEvent, conversation: str) -> tuple[Project, Task] | None:
    # A host's working folder follows its shell, and most also say where the conversation began.
    folders = [happened.folder, *map(os.environ.get, registry.project_variables())]
    return Project.of_conversation(conversation, [folder for folder in folders if folder])


def worker(talk: Conversation | None) -> str:
    """The name under which the conversation last asked for work."""
    command = talk.activity.last_hold if talk else ""
    named = re.search(_WORKER, command) if "--worker" in command else None  # most hooks need not compile it
    name = named[1].strip("'\"") if named else ""
    return "" if "$" in name else name  # only its shell knew what a variable held


def notice(happened: HookEvent) -> None:
    """Take a hold from a shell call, for hosts whose shell cannot tell waypost which conversation it serves."""
    if happened.call and takes_hold(happened.call.command):
        entered = re.findall(_CD, happened.call.command)
        # Of several commands in one call the last counts, and it may have been run in another folder.
        last_first = _tasks_named(happened.call.output)[::-1]
        _take(happened, last_first, [os.path.join(happened.folder, *entered), happened.folder])


def notice_mcp(happened: HookEvent, talk: Conversation | None) -> None:
    """An MCP server is not told which conversation is calling, but that conversation's transcript has its answers."""
    named = _tasks_named(talk.activity.last_answer) if talk and talk.activity.last_answer else []
    if named and not held(happened, happened.conversation):
        _take(happened, named, [happened.folder])


def _tasks_named(output: str) -> list[str]:
    """Only waypost's own reply, brief or JSON shows that the command ran, and on which task."""
    return re.findall(r'(?:Task: |# waypost brief: task |\{\\?"task\\?": ?\\?")(\w[\w.-]*)', output)


def _take(happened: HookEvent, names: list[str], folders: list[str]) -> None:
    """Hold the first that is a task. The others may be a plan's own words, as in "Task: write the tests"."""
    for folder, name in product(folders, names):
        with suppress(InputError):
            project = Project.find(folder)
            project.hold(happened.who, project.select(name))
            return
