"""The user's messages that a task keeps from conversations: masked, a file for each, in a folder that git ignores."""

import os
from contextlib import suppress
from typing import NamedTuple

from waypost.conversation.conversation import Conversation, Message
from waypost.masking import masked
from waypost.system import disk, jsonl


class Saved(NamedTuple):
    messages: list[Message]
    total: int


def save(folder: str, id: str, conversation: Conversation) -> None:
    """Keep a conversation's messages, in place of any that were kept of it before."""
    messages = [one._replace(text=masked(one.text), question=masked(one.question)) for one in conversation.messages]
    record = {"at": jsonl.now(), "total": conversation.count, "messages": [one._asdict() for one in messages]}
    os.makedirs(folder, mode=0o700, exist_ok=True)
    disk.replace(os.path.join(folder, _name(id)), [jsonl.encode(record)])


def load(folder: str, *, but: str = "") -> list[Saved]:
    """Those of every conversation but one, oldest first. A file that cannot be read is left out."""
    found = []
    with suppress(OSError):
        for name in sorted(set(os.listdir(folder)) - {_name(but)}):
            with suppress(OSError, LookupError, TypeError, ValueError):
                record = jsonl.decode(disk.read(os.path.join(folder, name)) or b"") or {}
                messages = [_message(**one) for one in record["messages"]]
                found.append((str(record["at"]), Saved(messages, min(int(record["total"]), 10**6))))
    return [saved for _, saved in sorted(found, key=lambda pair: pair[0]) if saved.messages]


def _message(number: int, text: str, question: str, is_cut: bool, stopped: bool) -> Message:
    return Message(int(number), str(text), str(question), bool(is_cut), bool(stopped))


def _name(id: str) -> str:
    return f"{jsonl.digest(id.encode(errors='replace'))}.json"
