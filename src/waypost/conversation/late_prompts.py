"""Adds to a transcript's events the saved prompts that its host has not written yet."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import NamedTuple

from waypost.conversation.events import LATE, Event
from waypost.masking import masked

_COMPARED_CHARS = 20_000
_TELLING_CHARS = 12  # a shorter text may be inside another by chance


class SavedPrompt(NamedTuple):
    at: float  # seconds since the epoch
    text: str  # masked


def merged(events: Iterable[Event], saved: Iterable[SavedPrompt]) -> Iterator[Event]:
    """The events, and then each saved prompt that the transcript has not reached.

    One that the transcript has gone past without it was blocked, taken back or not the user's, and stays out.
    """
    waiting = [(prompt, _comparable(prompt.text)) for prompt in saved]
    position = 0
    for event in events:
        yield event
        position = event.position
        if not waiting or event.kind not in ("prompt", "reply", "call"):
            continue
        if event.kind == "prompt" and (found := _find(event.text, [words for _, words in waiting])) is not None:
            del waiting[: found + 1]
        else:
            reached = _seconds(event.at)
            while waiting and waiting[0][0].at <= reached:
                del waiting[0]
    for prompt, _ in waiting:
        at = datetime.fromtimestamp(prompt.at, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        yield Event("prompt", position, prompt.text, at, name=LATE)


def _find(text: str, candidates: list[str]) -> int | None:
    """Which of them is this prompt. A host may add to the words, as it does for an attached file."""
    words = _comparable(masked(text[: 2 * _COMPARED_CHARS]))
    if words in candidates:
        return candidates.index(words)
    for index, other in enumerate(candidates):
        shorter, longer = sorted((words, other), key=len)
        if len(shorter) >= _TELLING_CHARS and shorter[: _COMPARED_CHARS // 2] in longer:
            return index
    return None


def _comparable(text: str) -> str:
    return " ".join(text[:_COMPARED_CHARS].split())


def _seconds(at: str) -> float:
    try:
        return datetime.fromisoformat(at).timestamp()
    except (ValueError, OverflowError, OSError):
        return 0
