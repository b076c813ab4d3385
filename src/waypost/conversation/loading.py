"""Finds the conversation that a call is about, and loads it."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from waypost.conversation import find, saved_prompts
from waypost.conversation.conversation import OUT_OF_TIME, Conversation
from waypost.conversation.events import Event, Location
from waypost.conversation.read import Transcript, read
from waypost.conversation.readers.source import OutOfTimeError, require_time
from waypost.errors import InputError
from waypost.hosts import registry
from waypost.rehydrate.rescue import Origin

_ALWAYS_READ_EVENTS = 2000


class LoadedTranscript(NamedTuple):
    location: Location
    format: str
    host: str
    conversation: Conversation

    @property
    def origin(self) -> Origin:
        return Origin(self.host, handle(self.location))


def load(
    location: Location, *, encoding: str | None = None, keep_prompts: bool = False, deadline: float | None = None
) -> LoadedTranscript:
    """Read a transcript, together with the prompts that hooks saved and it does not have yet.

    At the `deadline`, a value of `time.monotonic`, reading skips to the transcript's last lines.
    """
    transcript = read(location, encoding=encoding, deadline=deadline)
    events: Iterable[Event] = transcript if deadline is None else _until(deadline, transcript, location)
    if location.id and (saved := saved_prompts.load(location.id)):
        events = saved_prompts.merged(events, saved)
    folded = Conversation(events, keep_prompts=keep_prompts, marks_ends=transcript.marks_ends)
    folded.id, folded.is_pasted = location.id, transcript.is_pasted
    return LoadedTranscript(location, transcript.format, transcript.host, folded)


def _until(deadline: float, transcript: Transcript, location: Location) -> Iterator[Event]:
    reached, position = "", 0
    try:
        for number, event in enumerate(transcript):
            if number >= _ALWAYS_READ_EVENTS:  # a database has no lines, at which the source would stop
                require_time(deadline)
            reached, position = event.at or reached, event.position
            yield event
    except OutOfTimeError:
        yield Event("unreadable", position, name=OUT_OF_TIME)
        yield from (later for later in transcript.last_events(location.path) if later.at > reached)


def from_saved_prompts(conversation: str) -> Conversation | None:
    """What is known of a conversation whose transcript is not there yet, or cannot be read."""
    saved = saved_prompts.load(conversation) if conversation else []
    if not saved:
        return None
    # Nothing says when their turns ended, or that the hook saw the first of them.
    folded = Conversation(saved_prompts.merged((), saved))
    folded.id, folded.begins_late, folded.ended_after = conversation, True, folded.count - 1
    folded.losses = None
    return folded


def handle(location: Location) -> str:
    """What to type to name this conversation again."""
    return location.id if location.host and location.id else "" if location.path == "-" else location.path


def named(text: str) -> Location:
    """A file, "-", or a conversation's id as `rescue --list` shows it."""
    return (None if os.path.exists(text) else find.by_id(text)) or Location(text)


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
        if loaded and not loaded.conversation.is_empty and not _awaits_rescue(loaded.conversation):
            yield loaded


def _caller(candidates: list[Location], conversation: str) -> Location | None:
    if conversation:
        return next((location for location in candidates if location.id == conversation), None)
    hosts = {host for host in registry.NAMES if os.environ.get(registry.get(host).marker_variable)}
    return next((location for location in candidates if location.host in hosts), None)


def _awaits_rescue(conversation: Conversation) -> bool:
    """Tell whether it is waiting for `waypost rescue` to return, which makes it the caller."""
    return any("waypost rescue" in call.text for call in conversation.activity.unanswered.values())
