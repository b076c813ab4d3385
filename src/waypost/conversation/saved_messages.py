"""The user's messages that a task keeps from conversations: masked, a file for each, in a folder that git ignores."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

from waypost.conversation.conversation import QUESTION_CHARS, Conversation, Message
from waypost.conversation.events import seconds
from waypost.masking import masked, masked_ends
from waypost.system import disk, jsonl

_MARGIN_CHARS = 300


class Saved(NamedTuple):
    """What is kept of one conversation."""

    id: str
    messages: list[Message]
    at: str = ""  # when it was first saved
    modified: float = 0  # the time of the transcript that it was read from


def of(id: str, conversation: Conversation, modified: float = 0) -> Saved:
    return Saved(id, list(map(_masked, conversation.messages)), modified=modified)


def save(folder: str, saved: Saved) -> None:
    """Keep a conversation's messages, in place of any that were kept of it before."""
    record = saved._asdict() | {"at": saved.at or jsonl.now(), "messages": [one._asdict() for one in saved.messages]}
    os.makedirs(folder, mode=0o700, exist_ok=True)
    disk.replace(os.path.join(folder, _name(saved.id)), [jsonl.encode(record)])


def load_one(folder: str, id: str) -> Saved | None:
    return _read(os.path.join(folder, _name(id)))


def load(folder: str, *, but: str = "") -> list[Saved]:
    """Those of every conversation but one, oldest first. A file that cannot be read is left out."""
    try:
        names = [name for name in os.listdir(folder) if name.endswith(".json") and name != _name(but)]
    except OSError:
        return []
    return sorted(filter(None, (_read(os.path.join(folder, name)) for name in names)), key=lambda one: (one.at, one.id))


def in_order(conversations: Iterable[Saved], *, without: Sequence[Message] = ()) -> list[Message]:
    """Number the messages of several conversations as one list, by time. What a fork copied is there once."""
    seen, timed = {(one.at, one.text) for one in without}, []
    for saved in conversations:
        moment = 0.0
        for message in saved.messages:
            moment = max(moment, seconds(message.at))
            if not message.at or (message.at, message.text) not in seen:
                timed.append((moment or seconds(saved.at), message))
        seen |= {(one.at, one.text) for one in saved.messages}
    timed.sort(key=lambda pair: pair[0])
    return [message._replace(number=number) for number, (_, message) in enumerate(timed, 1)]


def _masked(message: Message) -> Message:
    """Mask a message, and drop what is beside its cuts, since half of a secret is not recognized."""
    question = masked(message.question)[_MARGIN_CHARS if len(message.question) == QUESTION_CHARS else 0 :]
    if not message.is_cut:
        return message._replace(text=masked(message.text), question=question)
    start, end = masked_ends(message.text, len(message.text) // 2, _MARGIN_CHARS)
    half = min(len(start), len(end))  # the cut has to stay in the middle
    return message._replace(text=f"{start[:half]}\n{end[len(end) - half :]}", question=question)


def _read(path: str) -> Saved | None:
    with suppress(OSError, LookupError, TypeError, ValueError):
        record = jsonl.decode(disk.read(path) or b"") or {}
        messages = [_message(**one) for one in record["messages"]]
        return Saved(str(record.get("id", "")), messages, str(record["at"]), float(record.get("modified", 0)))
    return None


def _message(number: int, text: str, question: str, is_cut: bool, stopped: bool, at: str = "") -> Message:
    return Message(int(number), str(text), str(question), bool(is_cut), bool(stopped), str(at))


def _name(id: str) -> str:
    return f"{jsonl.digest(id.encode(errors='replace'))}.json"
