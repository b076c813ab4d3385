"""Finds the conversation that a call is about, and loads it."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from waypost.conversation import find, saved_prompts
from waypost.conversation.events import Event, Location
from waypost.conversation.layer import Conversation
from waypost.conversation.read import read
from waypost.errors import InputError
from waypost.hosts import registry
from waypost.rehydrate.rescue import Origin


class LoadedTranscript(NamedTuple):
    location: Location
    format: str
    host: str
    conversation: Conversation

    @property
    def origin(self) -> Origin:
        return Origin(self.host, handle(self.location))


def load(location: Location, *, encoding: str | None = None, keep_prompts: bool = False) -> LoadedTranscript:
    """Read a transcript, together with the prompts that hooks saved and it does not have yet."""
    transcript = read(location, encoding=encoding)
    events: Iterable[Event] = transcript
    if location.id and (saved := saved_prompts.load(location.id)):
        events = saved_prompts.merged(transcript, saved)
    folded = Conversation(events, keep_prompts=keep_prompts, marks_ends=transcript.marks_ends)
    return LoadedTranscript(location, transcript.format, transcript.host, folded)


def from_saved_prompts(conversation: str) -> Conversation | None:
    """What is known of a conversation whose transcript is not there yet, or cannot be read."""
    saved = saved_prompts.load(conversation) if conversation else []
    return Conversation(saved_prompts.merged((), saved)) if saved else None


def handle(location: Location) -> str:
    """What to type to name this conversation again."""
    return location.id if location.host and location.id else "" if location.path == "-" else location.path


def named(text: str) -> Location:
    """A file, "-", or a conversation's id as `rescue --list` shows it."""
    is_id = text != "-" and not os.path.exists(text) and text.replace("-", "").replace("_", "").isalnum()
    return (find.by_id(text) if is_id else None) or Location(text)


def own(conversation: str) -> Conversation | None:
    """The calling conversation, if its host names it and anything of it can be read."""
    with suppress(InputError):
        if location := find.by_id(conversation):
            return load(location).conversation
    return from_saved_prompts(conversation)


def current(project: str, conversation: str) -> Location | None:
    """The calling conversation, or else this folder's latest."""
    if conversation and (known := find.by_id(conversation)):
        return known
    candidates = find.conversations(project)
    return _caller(candidates, conversation) or next(iter(candidates), None)


def others(project: str, conversation: str, *, keep_prompts: bool = False) -> Iterator[LoadedTranscript]:
    """This folder's conversations, newest first, less the calling one and those in which nothing was asked."""
    candidates = find.conversations(project)
    caller = _caller(candidates, conversation)
    for location in candidates:
        try:
            loaded = None if location == caller else load(location, keep_prompts=keep_prompts)
        except InputError:
            continue
        if (
            loaded
            and (loaded.conversation.latest or loaded.conversation.summary)
            and not _awaits_rescue(loaded.conversation)
        ):
            yield loaded


def _caller(candidates: list[Location], conversation: str) -> Location | None:
    if conversation:
        return next((location for location in candidates if location.id == conversation), None)
    hosts = {host for host in registry.NAMES if os.environ.get(registry.get(host).marker_variable)}
    return next((location for location in candidates if location.host in hosts), None)


def _awaits_rescue(conversation: Conversation) -> bool:
    """Tell whether it is waiting for `waypost rescue` to return, which makes it the caller."""
    return any("waypost rescue" in call.text for call in conversation.activity.unanswered.values())
