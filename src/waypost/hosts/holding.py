"""Which task a hook's conversation holds, and as which worker."""

import os
import re
from contextlib import suppress

from waypost.conversation.commands import takes_hold
from waypost.conversation.layer import Conversation
from waypost.errors import InputError
from waypost.externalize import holds
from waypost.externalize.folder import Folder
from waypost.externalize.home import Home
from waypost.hosts.adapter import Happening
from waypost.work.choose import choose

_WORKER = r"""--worker[ =]+('[^']+'|"[^"]+"|[^\s'"`\\;&|()<>]+)"""


def held(happened: Happening, conversation: str) -> Folder | None:
    # A host's working folder follows its shell, and most also say where the conversation began.
    return holds.find(conversation, [*filter(None, [happened.folder, os.environ.get("CLAUDE_PROJECT_DIR")])])


def worker(talk: Conversation | None) -> str:
    """The name under which the conversation last asked for work."""
    command = talk.activity.last_hold if talk else ""
    named = re.search(_WORKER, command) if "--worker" in command else None  # most hooks need not compile it
    name = named[1].strip("'\"") if named else ""
    return "" if "$" in name else name  # only its shell knew what a variable held


def notice(happened: Happening) -> None:
    """Take a hold from a shell call, for hosts whose shell cannot tell waypost which conversation it serves."""
    command, _, output = happened.text.partition("\0")
    if takes_hold(command):
        _take(happened, command, output)


def notice_mcp(happened: Happening, talk: Conversation | None) -> None:
    """An MCP server is not told which conversation is calling, but that conversation's transcript has its answers."""
    if talk and talk.activity.last_answer and not held(happened, happened.conversation):
        _take(happened, "", talk.activity.last_answer)


def _take(happened: Happening, command: str, output: str) -> None:
    # Only waypost's own reply shows that the command ran, and on which task.
    named = re.findall(r'(?:Task: |# waypost brief: task |\{\\?"task\\?": ?\\?")(\w[\w.-]*)', output)
    entered = re.findall(r"\bcd ['\"]?([^;&'\"\n]+?)['\"]? *(?:&&|;|\n)", command)
    for folder in [os.path.join(happened.folder, *entered), happened.folder] if named else ():
        with suppress(InputError):
            chosen = choose(Home.serving(folder), named[0] if not command else named[-1])
            holds.hold(chosen.home, happened.subagent or happened.conversation, chosen.name)
            return
