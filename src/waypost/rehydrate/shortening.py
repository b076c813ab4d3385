"""Shortens a long message by whole lines and sentences: pasted output goes first, and likely orders last."""

import re
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

from waypost.rehydrate.quoting import CUT, excerpt
from waypost.text import size

# These only choose what is shortened last. What a sentence means is for the model to say.
_CUES = (
    r"(?i)\b(?:never|always|don['’]?t|do not|must|should|only|avoid|stop|instead|not|no|unless|until|before|require[ds]"
    r"|keep|use|prefer|remember|make sure|ensure|from now on|please|you (?:can|may)|allowed|forget|ignore|when|if"
    r"|nunca|siempre|sempre|não|jamais|toujours|nicht|nie|immer|не|никогда|всегда)\b"
    r"|ないで|禁止|必ず|ください|不要|必须|必須|务必|지 마|항상"
)
_STRONG_CUES = r"(?i)\b(?:never|always|don['’]?t|do not|must|required|from now on|nunca|jamais)\b|ないで|禁止|必ず|不要"
_PASTED = (
    r"\s*(?:\[?\d{1,4}[-/:]\d\d|\d+ +\||[$>+@<{}\[\]\"|│⎿─=]|//|at \S+ ?\(|File \"|\S+\.\w+[:(]\d+"
    r"|\[?(?:ERROR|WARN|WARNING|INFO|DEBUG|FAIL|FAILED|PASS)\b|[\w.]*(?:[Ee]rror|Exception|[Ww]arning):)"
    r"|(?: {4}|\t)\s*(?![-*•]|\d+\.)\S|.*[;{}]$|.* [=!]= .*:$|\s*#  "
)
_SENTENCE_END = r"(?<=[.!?] )(?=[^a-z])|(?<=[。！？])"
_GOES_ON = r"(?i)\s*(?:but|unless|except|only|otherwise|until|instead|however|if (?:so|not)|then)\b|\s*(?:ただし|但)"
_ITEM = r"\s*(?:[-*•・]|\d+[.)] )"
_LONG_LINE = 400


class Rank(IntEnum):
    """How late a part of a message is left out."""

    REPEATED = 0
    PASTED = 1
    PROSE = 2
    CUE = 3
    STRONG_CUE = 4


class _Part(NamedTuple):
    text: str  # with the line break that follows it, if any
    rank: Rank
    lead: int | None  # the part that introduces the list that this one is in


def rank_of(text: str) -> Rank:
    return Rank.STRONG_CUE if re.search(_STRONG_CUES, text) else Rank.CUE if re.search(_CUES, text) else Rank.PROSE


class Shortener:
    """A masked text, ready to be given at any length."""

    def __init__(self, text: str, seen: set[str]) -> None:
        """`seen` holds the lines of later messages, and gains this one's."""
        self._text = text
        self._parts = list(_parts(text, seen))
        seen.update(part.text.strip() for part in self._parts if len(part.text) > 10)
        self._sizes = [size(part.text) + 2 for part in self._parts]
        self.strong_cues = sum(part.rank == Rank.STRONG_CUE for part in self._parts)
        self._leads = {part.lead for part in self._parts} - {0}
        last = len(self._parts) - 1
        # The first and last parts say what the rest is for. Among equals, those nearer an end go later.
        self._best_first = sorted(
            range(last + 1), key=lambda at: (0 < at < last, -self._parts[at].rank, min(at, 2 * (last - at)))
        )

    def within(self, limit: int, spared: Rank | None) -> str:
        """Give about `limit` bytes, and more if the parts of the rank `spared` and above need it."""
        chosen: set[int] = set()
        room, is_short_of_room = limit, False
        for at in self._best_first:
            part = self._parts[at]
            # A list's introduction comes with one of its items, or not at all.
            if (at and part.rank == Rank.REPEATED) or (at in self._leads and part.rank < Rank.CUE):
                continue
            needed = ({at} if part.lead is None else {at, part.lead}) - chosen
            cost = sum(self._sizes[one] for one in needed)
            if cost <= room or (spared is not None and part.rank >= spared):
                chosen |= needed
                room -= cost
            else:
                is_short_of_room = True
        if is_short_of_room and room > max(limit * 0.8, limit - 100):  # it has no parts that small
            return excerpt(self._text, limit)
        shown = [
            part.text if at in chosen else f"{CUT}\n"
            for at, part in enumerate(self._parts)
            if at in chosen or not at or at - 1 in chosen
        ]
        return "".join(shown).strip()


def _parts(text: str, seen: set[str]) -> Iterator[_Part]:
    number, lead, lead_rank = 0, None, Rank.PROSE
    for line, is_pasted in _lines(text):
        if not re.match(_ITEM, line):
            lead, lead_rank = None, Rank.PROSE
        for piece in [line] if is_pasted or len(line) <= _LONG_LINE else _sentences(line):
            rank = Rank.PASTED if is_pasted else max(rank_of(piece), lead_rank)
            yield _Part(piece, Rank.REPEATED if piece.strip() in seen else rank, lead)
            number += 1
        if lead is None and line.rstrip("*\n ").endswith((":", "：")):
            lead, lead_rank = number - 1, max(rank, Rank.PROSE)


def _lines(text: str) -> list[tuple[str, bool]]:
    """Each line, with those that carry on its sentence, and whether it looks like pasted output or code."""
    lines: list[tuple[str, bool]] = []
    fenced = False
    for line in text.split("\n"):
        is_fence = line.lstrip().startswith("```") and line.count("```") == 1
        is_pasted = fenced or is_fence or bool(re.match(_PASTED, line[:2000]))
        fenced ^= is_fence
        before = lines[-1][0] if lines and not lines[-1][1] and not is_pasted else ""
        is_wrapped = line.lstrip()[:1].islower() and (before[-2:-1].isalpha() or before.endswith(",\n"))
        if before and len(before) < _LONG_LINE and (is_wrapped or re.match(_GOES_ON, line)):
            lines[-1] = (f"{before}{line}\n", False)
        else:
            lines.append((f"{line}\n", is_pasted))
    return lines


def _sentences(line: str) -> list[str]:
    """Split a paragraph, but never between an order and a condition that follows it."""
    sentences: list[str] = []
    for sentence in filter(None, re.split(_SENTENCE_END, line)):
        if sentences and (sentence.isspace() or re.match(_GOES_ON, sentence)):
            sentences[-1] += sentence
        else:
            sentences.append(sentence)
    return sentences
