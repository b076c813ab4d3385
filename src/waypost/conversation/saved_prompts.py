"""The prompts that hooks have seen, kept for a while in the user's state folder: hosts write their transcripts late.

Each is a file, named for its time and its conversation, so saving one needs no lock and expiry reads no file.
"""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

from waypost.conversation.events import LATE, Event, seconds
from waypost.conversation.readers.typed import typed
from waypost.masking import masked, masked_ends
from waypost.system import disk, jsonl
from waypost.system.state_folder import state_folder

DAYS_KEPT = 7
_EDGE_CHARS, _MARGIN_CHARS = 40_000, 10_000
_COMPARED_CHARS = 20_000
_TELLING_CHARS = 12  # a shorter text may be inside another by chance
_OFTEN_TYPED_CHARS = 20  # as "continue" is. With longer words, a wrong clock is likelier than a repeat.
_HOOK_SECONDS = 30  # the most by which a hook sees a prompt later than its host does


class SavedPrompt(NamedTuple):
    at: float  # seconds since the epoch
    text: str  # masked


def save(conversation: str, prompt: str) -> str:
    """Keep the user's own words in a prompt, masked, where only the user can read them. Returns what it kept."""
    words = typed(prompt)
    if not words or words.startswith("/compact "):  # those words are for the summary, and ask for no work
        return ""
    forget_old()
    os.makedirs(state_folder("prompts"), mode=0o700, exist_ok=True)
    path = state_folder("prompts", f"{time.time_ns()}.{_key(conversation)}")
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(jsonl.encode({"text": (text := _shortened(words))}))
    return text


def load(conversation: str) -> list[SavedPrompt]:
    """A conversation's saved prompts, oldest first. One that cannot be read is left out."""
    found, key, oldest = [], _key(conversation), _oldest_kept()
    for at, name in sorted(_files()):
        if name.endswith(key) and at >= oldest:
            with suppress(OSError):
                text = (jsonl.decode(disk.read(state_folder("prompts", name)) or b"") or {}).get("text")
                if text and isinstance(text, str):
                    found.append(SavedPrompt(at / 1e9, text))
    return found


def forget_old() -> None:
    oldest = _oldest_kept()
    for at, name in _files():
        if at < oldest:
            with suppress(OSError):
                os.remove(state_folder("prompts", name))


def _files() -> list[tuple[int, str]]:
    """Each file's time, in nanoseconds, and its name."""
    try:
        names = os.listdir(state_folder("prompts"))
    except OSError:
        return []
    return [(int(at), name) for name in names if (at := name.partition(".")[0]).isdecimal()]


def _oldest_kept() -> int:
    return time.time_ns() - DAYS_KEPT * 86400 * 10**9


def _key(conversation: str) -> str:
    return jsonl.digest(conversation.encode(errors="replace"))


def _shortened(text: str) -> str:
    """Mask a text. A very long one loses its middle."""
    reach = _EDGE_CHARS + _MARGIN_CHARS
    return masked(text) if len(text) <= 2 * reach else "\n…\n".join(masked_ends(text, reach, _MARGIN_CHARS))


def merged(events: Iterable[Event], saved: Iterable[SavedPrompt]) -> Iterator[Event]:
    """The events, and then each saved prompt that the transcript has not reached.

    One that the transcript has gone past without it was blocked, taken back or not the user's, and stays out.
    """
    waiting = [(prompt, _comparable(prompt.text)) for prompt in saved]
    unanswered: list[tuple[SavedPrompt, str]] = []  # short ones, taken for prompts that have no answer yet
    position = 0
    for event in events:
        yield event
        position = event.position
        if not (waiting or unanswered) or event.kind not in ("prompt", "reply", "call"):
            continue
        if event.kind == "prompt" and (found := _find(event, waiting)) is not None:
            unanswered += [waiting[found]] if len(waiting[found][1]) <= _OFTEN_TYPED_CHARS else []
            del waiting[: found + 1]
            continue
        reached = seconds(event.at)
        if event.kind != "prompt":
            # A hook sees a prompt before the model does, so one saved after the answer only repeats the same words.
            waiting[:0] = [one for one in unanswered if 0 < reached < one[0].at - _HOOK_SECONDS]
            unanswered = []
        while waiting and waiting[0][0].at <= reached:
            del waiting[0]
    for prompt, _ in waiting:
        at = datetime.fromtimestamp(prompt.at, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        yield Event("prompt", position, prompt.text, at, name=LATE)


def _find(event: Event, waiting: list[tuple[SavedPrompt, str]]) -> int | None:
    """Which of them is this prompt. A host may add to the words, as it does for an attached file, or take some away."""
    words, candidates = _comparable(masked(event.text[: 2 * _COMPARED_CHARS])), [other for _, other in waiting]
    if words in candidates:
        return candidates.index(words)
    for index, (prompt, other) in enumerate(waiting):
        shorter, longer = sorted((words, other), key=len)
        # A new prompt may repeat the whole of an old one that no hook saved.
        is_repeated = shorter is words and 0 < seconds(event.at) < prompt.at - _HOOK_SECONDS
        if len(shorter) >= _TELLING_CHARS and shorter[: _COMPARED_CHARS // 2] in longer and not is_repeated:
            return index
    return None


def _comparable(text: str) -> str:
    return " ".join(text[:_COMPARED_CHARS].split())
