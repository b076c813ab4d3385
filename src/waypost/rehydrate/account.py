"""Chooses which of the assistant's own words a brief quotes: what it found, before what it was about to do."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from waypost.conversation.activity import Activity
from waypost.masking import masked
from waypost.rehydrate.budget import Section
from waypost.rehydrate.quoting import CUT, inline
from waypost.text import clip, size

_MOST_REPLIES = 20  # further back, a long search is mostly guesses that it has since ruled out
_MOST_ANSWERS = 10  # of earlier turns
_LEAST_BYTES = 30  # in the middle of a turn, fewer words tell nothing
_SHORT_BYTES, _LONG_BYTES = 280, 1500
_BAR_BYTES = len("| \n")
_INTENTION = (
    r"(?i)(?:(?:ok(?:ay)?|now|next|first|then|so|but|and|also|actually|wait|finally|good|great|perfect)\W+)*"
    r"(?:let me|let['’]s|i['’]ll|i will|i['’]m (?:now |also )?(?:going to|(?!see|gett)\w+ing)|i (?:need|want) to"
    r"|i (?:now )?have (?:gathered|all (?:the|i)|enough|everything|a (?:clear|comprehensive|complete|good))"
    r"|vou|vamos|voy a|je vais|lass mich|让我|接下来)\b"
    r"|(?:now|next),? (?:update|add|run|check|fix|remove|verify|create|for|the|to)\b[^,]*$|\w+[.!]$"
)
_SENTENCE_END = r"(?<=[.!?])(?<!\s\d\.)\s+|(?<=[。！？])|\n+"
_HEADING = r"#{1,6} .*|\*\*[^*]{1,60}(?:\*\*:|:\*\*)"
_NOT_PROSE = r"(?m)^(?:\s|[-*+] |\d+[.)] |[|#>]|```)"
_FINDING = (
    r"(?i)root cause|found (?:it|the)|the (?:real |actual )?(?:issue|problem|bug|cause|fix|reason) (?:is|was)"
    r"|turns out|confirmed|now i (?:\w+ )?(?:see|understand)|because|\bmust\b|原因"
)


class _Candidate(NamedTuple):
    """A reply that may be quoted."""

    rank: float  # the lowest gets room first
    place: int
    limit: int  # the bytes that it may take before the others have had theirs
    is_old: bool = False  # an answer from before the latest one


class _Quote(NamedTuple):
    """What is shown of a reply, and what more could be."""

    words: str
    whole: str = ""  # empty if `words` is not to grow
    ending: str = ""
    is_old: bool = False


def section(activity: Activity, room: int, command: str) -> Section:
    """Quote the last reply, then the latest findings and the answers that closed earlier turns, as far as they fit."""
    quotes = _chosen(activity, room)
    left = room - sum(size(quote.words) + _BAR_BYTES for quote in quotes.values())
    items = []
    for quote in quotes.values():
        longer = _shortened(quote.whole, quote.ending, min(size(quote.words) + left, _LONG_BYTES))
        words = max(quote.words, longer, key=size)
        left -= size(words) - size(quote.words)
        items.append(f"| {words}")
    before = "" if activity.replied else ", all from before the latest message"
    heading = f"The assistant's findings and last words{before}: its own account, not checked, oldest first"
    if any(quote.is_old for quote in quotes.values()):
        heading += ". The older ones may be out of date"
    return Section(heading, items, "of the assistant's replies", command, order=list(quotes))


def findings(text: str, limit: int) -> str:
    """Give what a reply reports, without its code and announcements, in about `limit` bytes."""
    return _shortened(_statements(text), "", limit)


def _chosen(activity: Activity, room: int) -> dict[int, _Quote]:
    """Choose the replies that fit in their short form. They are given by place, the most important first."""
    if not (replies := activity.replies):
        return {}
    last = inline(replies[-1].text, min(max(room // 3, 400), _LONG_BYTES))
    quotes, left, answers_fit = {len(replies) - 1: _Quote(last)}, room - size(last) - _BAR_BYTES, True
    for _, at, limit, is_old in sorted(_candidates(activity, room))[:50]:
        text, _, is_answer = replies[at]
        # An old answer is shown only with all those after it, however short, since one of them may correct it.
        if len(quotes) == _MOST_REPLIES or (is_answer and not answers_fit):
            continue
        whole = _statements(text, is_old=is_old)
        ending = _ending(text, whole) if size(whole) > limit else ""
        words = _shortened(whole, ending, limit)
        if size(words) < (1 if is_answer else _LEAST_BYTES) or any(words == one.words for one in quotes.values()):
            continue
        if size(words) + _BAR_BYTES <= left:
            quotes[at] = _Quote(words, whole if words != whole else "", ending, is_old)
            left -= size(words) + _BAR_BYTES
        elif is_answer:
            answers_fit = False
    return quotes


def _candidates(activity: Activity, room: int) -> Iterator[_Candidate]:
    """Rank the replies before the last: those of its own turn, and the answers that closed earlier turns."""
    replies = list(activity.replies)
    answers = working = 0
    is_summed_up = bool(replies) and replies[-1].closing  # so what came before it in its turn adds little
    for at in reversed(range(len(replies) - 1)):
        reply = replies[at]
        if reply.closing:
            if answers == _MOST_ANSWERS:
                return
            yield _Candidate(1 + answers, at, _SHORT_BYTES if answers else min(room // 5, 900), is_old=answers > 0)
            answers += 1
        elif not answers and ((is_finding := re.search(_FINDING, reply.text)) or not is_summed_up):
            rank = working * (0.4 if is_finding else 0.8) + (4 if is_summed_up else 0)
            yield _Candidate(rank, at, min(max(room // 7, _SHORT_BYTES), 600))
            working += 1


def _statements(text: str, *, is_old: bool = False) -> str:
    """Remove a reply's code and the sentences that only announce a step, and mark the gaps.

    An old answer loses its closing questions, which would read as offers that are still open.
    """
    sentences = re.split(_SENTENCE_END, re.sub(r"(?s)```.*?```", "\n…\n", masked(text).rstrip()))
    if sentences[-1].endswith(":"):  # it announces the call that follows
        sentences.pop()
    kept: list[str] = []
    for sentence in (" ".join(one.split()) for one in sentences):
        if sentence == "…" or re.match(_INTENTION, sentence):
            while kept and (kept[-1] == CUT or re.fullmatch(_HEADING, kept[-1])):  # it has nothing under it now
                kept.pop()
            kept += [CUT] if kept else []
        elif re.search(r"\w", sentence):
            kept.append(sentence)
    loose_end = rf"{re.escape(CUT)}|{_HEADING}|.{{0,60}}:" + (r"|.*[?？]\**" if is_old else "")
    while kept and re.fullmatch(loose_end, kept[-1]):
        kept.pop()
    return " ".join(kept)


def _shortened(whole: str, ending: str, limit: int) -> str:
    """Shorten a text to its start, and its `ending` if that is short: an answer often ends with what is left to do."""
    if size(whole) <= limit:
        return whole
    end = f" {ending}" if ending and size(ending) < limit // 3 else ""
    start = clip(whole, max(limit - size(f" {CUT}{end}"), 3)).removesuffix("…")
    before, _, torn = start.rpartition(". ")
    if len(torn) < len(before) // 3:
        start = re.sub(r" \d\.$", "", f"{before}.")  # a list's next number is no sentence
    elif " " in start[-24:]:
        start = start.rpartition(" ")[0]
    return f"{start.removesuffix(f' {CUT}')} {CUT}{end}"


def _ending(text: str, whole: str) -> str:
    """The paragraph that `whole` ends with, if it is prose. A part of a list could seem to be about another item."""
    paragraph = text.rstrip().rpartition("\n\n")[2]
    words = "" if re.search(_NOT_PROSE, paragraph) else _statements(paragraph)
    return words if whole.endswith(words) else ""
