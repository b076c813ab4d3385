"""The one small stream of events that every transcript is read into."""

from datetime import datetime
from typing import Literal, NamedTuple

Kind = Literal[
    "prompt",  # what the user typed, verbatim, and nothing else
    "reply",  # the assistant's own words to the user
    "call",  # a tool call: `id`, `name`, `action`, and in `text` its command or a short account of its target
    "result",  # of the call with this `id`: `text`, `ok`. A background job has two: one `running`, one when it ends
    "todos",  # the host's whole to-do list, in `items`
    "plan",  # a plan that the user approved, as Markdown
    "continuation",  # the conversation began before this transcript does
    "compaction",
    "summary",  # what a model wrote at a compaction
    "kept",  # after a compaction: a message of the user's that the host has kept word for word
    "truncation",  # messages were dropped with no summary
    "end",  # of a turn: finished if `ok`, else stopped or failed, and `text` says how. Named GOAL: of the goal
    "place",  # the folder in `text` and the branch in `name`, whenever either changes
    "unlabelled",  # text whose speaker cannot be told
    "unreadable",  # a line that was skipped
]
Action = Literal["shell", "edit", "agent", "skill", "other"]
GOAL = "goal"  # the `name` of a prompt that sets a standing goal, which stays open from turn to turn
AT_START = "at start"  # the `id` of a place whose branch is recorded once, when the conversation begins
UNRECORDED = "unrecorded"  # the `name` of an "unreadable" event for words of the user's that the host does not keep
LATE = "late"  # the `name` of a prompt that a hook saved, and that the transcript does not have yet
DENIED = "[waypost] No part of this call was run"  # how a denial begins, which the host records as the call's result


class Todo(NamedTuple):
    text: str
    status: Literal["open", "active", "done", "skipped"]


class Event(NamedTuple):
    """One thing that happened in a conversation. `Kind` says which fields each kind uses."""

    kind: Kind
    position: int  # the line in a file of lines; the message's number in a JSON document or a database
    text: str = ""
    at: str = ""  # ISO 8601, where the transcript says
    id: str = ""
    name: str = ""
    action: Action = "other"
    paths: tuple[str, ...] = ()  # the files that an edit changes
    ok: bool | None = None  # None where the transcript does not say
    running: bool = False
    refused: bool = False  # the user would not let the call run; `text` is what they said, if anything
    items: tuple[Todo, ...] = ()


class Location(NamedTuple):
    """Where a conversation is kept."""

    path: str
    id: str = ""  # the host's id for it, where known. It picks one conversation out of a database
    host: str = ""
    modified: float = 0


def seconds(at: str) -> float:
    """An event's time since the epoch, or 0 if it has none."""
    try:
        return datetime.fromisoformat(at).timestamp()
    except (ValueError, OverflowError, OSError):
        return 0
