"""The user's messages, word for word and in order, in as many bytes as there is room for."""

import re
from bisect import bisect_left
from collections.abc import Collection, Sequence
from typing import NamedTuple

from waypost.conversation.conversation import Message
from waypost.rehydrate.quoting import CUT, both_ends, excerpt, inline
from waypost.rehydrate.shortening import Rank, Shortener, rank_of
from waypost.text import count, size

HEADING = "The user's messages, oldest first: later words override earlier ones"
CUT_NOTE = f"{CUT} marks a cut."
_LEFT_OUT = " left out.)"
_ORDINARY_CHARS = 1000  # a message up to this long stays whole until every longer one has been shortened
_LEAST_BYTES = 200
_LEAST_LINE_BYTES = 16
_SCANNED_CHARS = 200_000  # of all long messages together, so that a huge paste costs no time
_BARE_CHARS, _SHORT_CHARS = 20, 100  # a reply this short needs its question; one this short is clearer with it


class Listing(NamedTuple):
    """What to list, and what is known about it."""

    messages: Sequence[Message]
    total: int
    in_hand: Collection[int] = ()  # the numbers of those that are never left out if it can be helped
    older: int = 0  # those up to this number are in no summary, so they are shortened later
    kept: Collection[int] = ()  # the numbers of those that the reader already has
    unread_after: int | None = None
    plan_after: int | None = None
    if_complete: str = ""  # said only if every message is shown whole


class _Form(NamedTuple):
    """One degree of shortening."""

    limit: int | None = None  # bytes for each message
    spared: Rank | None = None
    cuts_ordinary: bool = False
    all_questions: bool = True


def listed(listing: Listing, room: int, most: int) -> str:
    """List the messages in `room` bytes, or in up to `most` rather than cut ordinary ones or likely orders."""
    messages = [one for one in listing.messages if one.number not in listing.kept or one.number in listing.in_hand]
    needed = _without_repeats(messages, listing.in_hand)
    minor = {one.number for one in messages} - {one.number for one in needed}
    ranked = _best_first(needed, listing)[: most // _LEAST_LINE_BYTES + 1]
    writer = _Writer(listing, ranked, minor)
    if sum(len(one.text) for one in messages) <= room and size(text := writer.write(messages, _Form())) <= room:
        return text
    if len(ranked) == len(needed):
        for form, allowed in (
            (_Form(spared=Rank.PROSE), room),
            (_Form(spared=Rank.PROSE, all_questions=False), room),
            (_Form(spared=Rank.CUE, all_questions=False), room),
            (_Form(spared=Rank.CUE, all_questions=False), most),
            (_Form(spared=Rank.STRONG_CUE, all_questions=False), most),
            (_Form(all_questions=False), most),
            (_Form(spared=Rank.STRONG_CUE, cuts_ordinary=True, all_questions=False), most),
            (_Form(cuts_ordinary=True, all_questions=False), most),
        ):
            if text := writer.longest(needed, form, allowed):
                return text
    form = _Form(min(_LEAST_BYTES, most // 8), cuts_ordinary=True, all_questions=False)
    too_many = bisect_left(range(len(ranked) + 1), True, key=lambda n: size(writer.write(ranked[:n], form)) > most)
    return writer.write(ranked[: max(too_many - 1, 0)], form)


def shown_in(brief: str) -> int:
    """Count the messages that a brief lists."""
    section = brief.partition(f"\n## {HEADING}\n")[2].partition("\n\n")[0]
    return len(re.findall(r"(?m)^\[\d+\] ", section))


def _without_repeats(messages: Sequence[Message], in_hand: Collection[int]) -> list[Message]:
    """Drop bare assent, and all but the last of messages that are the same."""
    last = {one.text: one.number for one in messages}
    newest = sorted(in_hand)[-3:]
    return [one for one in messages if one.number in newest or (last[one.text] == one.number and not one.is_assent)]


def _best_first(messages: list[Message], listing: Listing) -> list[Message]:
    """The order in which they are kept where some must be left out."""
    last = len(messages) - 1
    scanned = max(_SCANNED_CHARS // max(len(messages), 1), 60)
    in_hand = sorted(listing.in_hand)
    vital = {*in_hand[:2], *in_hand[-5:]}

    def key(at: int) -> tuple[bool, bool, bool, int]:
        message = messages[at]
        has_cue = rank_of(message.text[: min(scanned, _ORDINARY_CHARS)]) >= Rank.CUE
        distance = min(at, 2 * (last - at)) if listing.older else min(2 * at, last - at)
        return message.number not in vital, 0 < at < last - 3, not has_cue, last - at if at == last else distance

    return [messages[at] for at in sorted(range(last + 1), key=key)]


class _Writer:
    """Writes the list at any degree of shortening. Each message is masked once."""

    def __init__(self, listing: Listing, candidates: Sequence[Message], minor: set[int]) -> None:
        self._listing, self._minor = listing, minor
        long = sum(len(one.text) > _ORDINARY_CHARS for one in candidates)
        self._scanned = max(_SCANNED_CHARS // max(long, 1), _ORDINARY_CHARS)
        self._texts: dict[int, str] = {}
        self._shorteners: dict[int, Shortener] = {}
        self._questions: dict[int, str] = {}
        self._seen: set[str] = set()

    def longest(self, messages: Sequence[Message], form: _Form, room: int) -> str:
        """Write the list with the highest limit that fits, or return nothing if even the least does not."""

        def is_over(limit: int) -> bool:
            return size(self.write(messages, form._replace(limit=limit))) > room

        if is_over(_LEAST_BYTES):
            return ""
        limits = range(_LEAST_BYTES, max(room, _LEAST_BYTES) + 1, 20)
        return self.write(messages, form._replace(limit=limits[max(bisect_left(limits, True, key=is_over) - 1, 0)]))

    def write(self, messages: Sequence[Message], form: _Form) -> str:
        listing = self._listing
        # Newest first, so that a line which two long messages share stays in the later one.
        newest_first = sorted(messages, reverse=True)
        texts = [self._text(one, form) for one in newest_first]
        is_cut = any(one.is_cut or CUT in text for one, text in zip(newest_first, texts, strict=True))
        lines, before = [], 0
        for message, text in zip(reversed(newest_first), reversed(texts), strict=True):
            lines += self._between(before, message.number)
            lines.append(f"[{message.number}] " + text.replace("\n", "\n| ") + self._question(message, form))
            if message.stopped:
                lines.append("(The turn was stopped.)")
            before = message.number
        lines += self._between(before, listing.total + 1)
        has_gap = any(line.startswith("(") and line.endswith(_LEFT_OUT) for line in lines)  # a message begins with "["
        shown = {one.number for one in messages}
        notes = []
        if kept := len(set(listing.kept) - shown):
            notes.append(f"The host kept {count(kept, 'message')} in your context, not repeated here.")
        if self._minor - shown:
            notes.append("Repeats and bare assent are skipped.")
        if has_gap:
            notes.append("A message that is left out may change or withdraw an earlier one.")
        if is_cut:
            notes.append(CUT_NOTE)
        return "\n".join(filter(None, [" ".join(notes) or listing.if_complete, *lines]))

    def _between(self, before: int, after: int) -> list[str]:
        """The lines that stand between two messages that are shown."""
        listing, lines = self._listing, []
        if missing := sum(n not in self._minor and n not in listing.kept for n in range(before + 1, after)):
            lines.append(f"({missing:,}{_LEFT_OUT}")
        if listing.unread_after is not None and before <= listing.unread_after < after:
            lines.append("(There was no time to read the transcript here, so messages may be missing.)")
        if listing.plan_after is not None and before <= listing.plan_after < after:
            lines.append("(The user approved a plan.)")
        return lines

    def _text(self, message: Message, form: _Form) -> str:
        number = message.number
        if number not in self._texts:
            if message.is_cut or len(message.text) > self._scanned:
                ends = both_ends(message.text, min(self._scanned, len(message.text)) // 2)
                self._texts[number] = f"\n{CUT}\n".join(ends)
            else:
                self._texts[number] = excerpt(message.text, 20 * len(message.text))
        text = self._texts[number]
        if form.limit is None or (len(message.text) <= _ORDINARY_CHARS and not form.cuts_ordinary):
            return text
        is_latest = number == self._listing.total
        weight = 3 if is_latest else 2 if number in self._listing.in_hand or number <= self._listing.older else 1
        if size(text) <= weight * form.limit:
            return text
        if number not in self._shorteners:
            self._shorteners[number] = Shortener(text, self._seen)
        shortener = self._shorteners[number]
        if form.spared is None:  # not all likely orders fit, so the room goes to where most of them are
            weight += min(shortener.strong_cues // 2, 5)
        return shortener.within(weight * form.limit, form.spared)

    def _question(self, message: Message, form: _Form) -> str:
        """The assistant's words before a short message, which may be what it answers."""
        if message.text.startswith("/") or (
            message.text.endswith(("?", "？")) and len(message.text) > _SHORT_CHARS // 2
        ):
            return ""
        is_bare = len(message.text) <= _BARE_CHARS or message.is_assent
        is_in_hand = message.number in self._listing.in_hand
        longest = 3 * _SHORT_CHARS if is_in_hand else _SHORT_CHARS if form.all_questions else 0
        if not is_bare and len(message.text) > longest:
            return ""
        if message.number not in self._questions:
            self._questions[message.number] = _asked(message.question, is_bare, 500 if is_in_hand else 160)
        asked = self._questions[message.number]
        return f'\n(That followed the assistant\'s "{asked}")' if asked else ""


def _asked(reply: str, is_bare: bool, limit: int) -> str:
    """The reply's closing question, with any choices that follow it. With no question, a bare answer gets its end."""
    mark = max(reply.rfind("?", -400), reply.rfind("？", -400))
    if mark < 0 or reply[mark + 1 : mark + 2].isalnum():
        return inline(reply, limit // 2, head=0) if is_bare else ""
    question = reply[reply.rfind("\n", 0, mark) + 1 :]
    return inline(reply if len(question) < 40 else question, limit, head=0)
