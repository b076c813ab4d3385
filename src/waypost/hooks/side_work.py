"""Tells a step's unrecorded work from a hotfix, another chat's edit or a pause to ask, so that a stop is let be."""

import os
import re
import time

from waypost.api.session import UnrecordedWork
from waypost.conversation.commands import may_change, takes_hold
from waypost.conversation.conversation import Conversation
from waypost.conversation.events import seconds
from waypost.system import disk

_MOST_SECONDS_BEHIND = 5
_ABOUT_THE_TASK = r"(?i)\b(?:steps?|plan|task|waypost|next|continue|resume|carry on|go on|keep going)\b(?!\.\w|-)"
_SETS_ASIDE = r"(?i)\b(?:pause|stop|park|forget|ignore|skip|leave|hold off on) (?:the|this|that) (?:plan|task)\b"
_WAITS = r"(?i)\b(?:let me know|wait(?:ing)? for your?|your call|tell me which)\b"


def asks(last_words: str) -> bool:
    """Whether the agent's last paragraph, or the one before a list of choices or "let me know", has a question."""
    lines = [line for line in last_words.splitlines() if line.strip()]
    while len(lines) > 1 and re.search(rf"{_WAITS}|^\s*(?:[-*]|\w[.)])\s", lines[-1]) and "?" not in lines[-1]:
        lines.pop()
    return bool(lines and re.search(r"\?[*_)]*(?:\s|$)|？", lines[-1]))


def files_of_step(work: UnrecordedWork, conversation: Conversation | None, project: str) -> list[str]:
    """The changed files that this turn may have changed for the step. With no transcript, that is all of them."""
    if not conversation or conversation.unread_after is not None:
        return work.files
    calls = conversation.activity.this_turn
    own = [
        path
        for path in work.files
        if conversation.lags
        or _is_unwritten(conversation, disk.stamp(os.path.join(project, path)).modified_ns)
        or any(_may_change(call, path) for call in calls)
    ]
    typed = conversation.in_hand or conversation.messages[-1:]
    if conversation.goal or any(map(takes_hold, calls)) or _is_unwritten(conversation, work.checkpoint_ns):
        return own
    if not typed or any(
        one.is_assent or re.search(_ABOUT_THE_TASK, re.sub(_SETS_ASIDE, "", one.text)) for one in typed
    ):
        return own
    step = " ".join([work.unit.title, work.unit.text, *work.unit.writes])
    return [path for path in own if os.path.basename(path) in step]


def _is_unwritten(conversation: Conversation, at_ns: int) -> bool:
    """Whether a moment is in the part of the turn that the host has not yet written to its transcript."""
    written_up_to = max(seconds(conversation.last_at), time.time() - _MOST_SECONDS_BEHIND)
    return conversation.last_kind != "reply" and bool(conversation.last_at) and at_ns > written_up_to * 1e9


def _may_change(call: str, path: str) -> bool:
    """Whether an edited path or a shell command names this file, and does more than look."""
    return os.path.basename(path) in call and (os.path.isabs(call) or may_change(call))
