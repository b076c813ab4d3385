"""Chooses which of the assistant's own words a brief quotes: what it found, before what it was about to do."""

import re
from collections.abc import Iterator

from waypost.conversation.activity import Activity
from waypost.masking import masked
from waypost.rehydrate.budget import Section
from waypost.rehydrate.quoting import inline
from waypost.text import clip, size

_MOST_REPLIES = 20  # further back, a long search is mostly guesses that it has since ruled out
_MOST_ANSWERS = 3  # of earlier turns. An older one has often been corrected since, and does not say so
_INTENTION = (
    r"(?i)(?:(?:ok(?:ay)?|now|next|first|then|so|but|and|also|actually|wait|finally|good|great|perfect)\W+)*"
    r"(?:let me|let['’]s|i['’]ll|i will|i['’]m (?:now |also )?(?:going to|(?!see|gett)\w+ing)|i (?:need|want) to"
    r"|i (?:now )?have (?:gathered|all (?:the|i)|enough|everything|a (?:clear|comprehensive|complete|good))"
    r"|vou|vamos|voy a|je vais|lass mich|让我|接下来)\b"
    r"|(?:now|next),? (?:update|add|run|check|fix|remove|verify|create|for|the|to)\b[^,]*$|\w+[.!]$"
)
_SENTENCE_END = r"(?<=[.!?])(?<!\s\d\.)\s+|(?<=[。！？])|\n+"
_FINDING = (
    r"(?i)root cause|found (?:it|the)|the (?:real |actual )?(?:issue|problem|bug|cause|fix|reason) (?:is|was)"
    r"|turns out|confirmed|now i (?:\w+ )?(?:see|understand)|because|\bmust\b|原因"
)


def section(activity: Activity, room: int, command: str) -> Section:
    """Quote the last reply, then the latest findings and the answers that closed earlier turns, as far as they fit."""
    items: list[str] = []
    order: list[int] = []
    left = room
    for _, at, limit in sorted(_candidates(activity, room))[:50]:
        text = activity.replies[at].text
        words = findings(text, limit) if items else inline(text, limit)
        item = f"| {words}"
        if (not items or (size(words) >= 30 and size(item) < left)) and item not in items:
            items.append(item)
            order.append(at)
            left -= size(item) + 1
        if len(items) == _MOST_REPLIES:
            break
    before = "" if activity.replied else ", all from before the latest message"
    heading = f"The assistant's findings and last words{before}: its own account, not checked, oldest first"
    return Section(heading, items, "of the assistant's replies", command, order=order)


def _candidates(activity: Activity, room: int) -> Iterator[tuple[float, int, int]]:
    """For each reply that may be quoted: its rank, its place, and the most bytes that it may take."""
    replies = list(activity.replies)
    closing = working = 0
    in_last_turn = True
    is_summed_up = bool(replies) and replies[-1].closing  # so what came before it in its turn adds little
    for at in reversed(range(len(replies))):
        reply = replies[at]
        if at == len(replies) - 1:
            yield -1, at, min(max(room // 3, 400), 1500)
        elif reply.closing:
            if closing == _MOST_ANSWERS:
                return
            in_last_turn = False
            yield 1 + closing, at, min(room // 5, 900) if closing == 0 else 280
            closing += 1
        elif in_last_turn:
            is_finding = re.search(_FINDING, reply.text)
            if is_summed_up and not is_finding:
                continue
            yield working * (0.4 if is_finding else 0.8) + (4 if is_summed_up else 0), at, min(max(room // 7, 280), 600)
            working += 1


def findings(text: str, limit: int) -> str:
    """A reply's first sentences, less its code and those that only say what comes next. Gaps are marked."""
    kept: list[str] = []
    sentences = re.split(_SENTENCE_END, re.sub(r"(?s)```.*?```", "\n…\n", masked(text).rstrip()))
    if sentences[-1].endswith(":"):  # it announces the call that follows
        sentences.pop()
    for sentence in sentences:
        sentence = " ".join(sentence.split())
        if sentence == "…" or re.match(_INTENTION, sentence):
            if kept and kept[-1] != "[…]":
                kept.append("[…]")
        elif re.search(r"\w", sentence):
            kept.append(sentence)
    words = clip(" ".join(kept).removesuffix(" […]"), limit)
    whole, _, torn = words.rpartition(". ")
    if words.endswith("…") and len(torn) < len(whole) // 3:
        return re.sub(r" \d\.$", "", f"{whole}.") + " […]"  # a list's next number is no sentence
    return words
