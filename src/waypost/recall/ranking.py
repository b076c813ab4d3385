"""Cuts passages out of a stream of texts and keeps the best, in memory that does not grow with the stream."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from waypost.masking import masked
from waypost.recall.passages import Passage
from waypost.recall.query import Match, Query, fold, searchable
from waypost.text import plain

_KEPT = 300
_MOST_FROM_ONE_TEXT = 3
# Beside the weights in `_score`, these put the user's sentence with all the words above a tool's exact phrase.
_SPEAKER_WEIGHT = {"user": 2.1, "rule": 2.0, "decision": 2.0, "note": 1.5, "summary, written by a model": 0.6}
_NOISE = ("tool call", "tool result", "to-do list", "finding")


class _Candidate(NamedTuple):
    passage: Passage
    fit: Match
    order: int
    rank_in_text: int  # counted against it, so that one long file cannot fill the page


class Ranking:
    """Keeps the passages that best match a query, out of all the texts that are added."""

    def __init__(self, query: Query) -> None:
        self._query = query
        self._texts = 0
        self._texts_with: Counter[str] = Counter()
        self._pool: dict[tuple[str, ...], _Candidate] = {}

    def add(self, whole: Passage) -> None:
        self._texts += 1
        if not self._query.may_match(fold(plain(whole.text))):
            return
        # From here on only masked text is seen, so that neither a hit nor a rank can confirm a guess at a secret.
        excerpts = _excerpts(masked(whole.text), self._query)
        self._texts_with.update({term for _, fit in excerpts for term in fit.terms})
        for rank_in_text, (text, fit) in enumerate(excerpts):
            passage = whole._replace(text=text)
            self._pool[_identity(passage)] = _Candidate(passage, fit, self._texts, rank_in_text)
        if len(self._pool) > 2 * _KEPT:
            self._pool = {_identity(kept.passage): kept for kept in self._sorted()[:_KEPT]}

    def best(self) -> Iterator[Passage]:
        """Yield the passages, best first. Of equals the later comes first, since it overrides the earlier."""
        shares, candidates = self._shares(), self._sorted()
        most = max((_coverage(candidate.fit, shares) for candidate in candidates), default=0)
        shown: list[set[str]] = []
        for passage, fit, *_ in candidates:
            slices = _slices(passage.text)
            if _coverage(fit, shares) >= most / 4 and not (_may_be_dropped(passage) and _repeats(slices, shown)):
                shown.append(slices)
                yield passage

    def _sorted(self) -> list[_Candidate]:
        shares = self._shares()
        return sorted(self._pool.values(), key=lambda one: (-_score(one, shares), -one.order))

    def _shares(self) -> dict[str, float]:
        """Each term's part of the whole query. The rarer, the larger."""
        weights = {
            term.text: term.weight * math.log(1 + self._texts / max(1, self._texts_with[term.text]))
            for term in self._query.terms
        }
        total = sum(weights.values()) or 1
        return {term: weight / total for term, weight in weights.items()}


def _coverage(fit: Match, shares: dict[str, float]) -> float:
    return sum(share for term, share in shares.items() if term in fit.terms)


def _score(candidate: _Candidate, shares: dict[str, float]) -> float:
    passage, fit, _, rank_in_text = candidate
    speaker = 0 if passage.speaker in _NOISE else _SPEAKER_WEIGHT.get(passage.speaker, 1) / (2 if passage.status else 1)
    closeness = fit.closeness / 2 if len(fit.terms) > 1 else 0
    completeness = (2 if len(fit.terms) == len(shares) else 0) + (1.5 if fit.phrase else 0)
    return _coverage(fit, shares) * (4 + speaker + closeness) + completeness - rank_in_text / 2


def _identity(passage: Passage) -> tuple[str, ...]:
    """Make the key by which duplicates merge, so that a log that repeats a line with other numbers counts once."""
    text = re.sub(r"\d+", "0", passage.text) if passage.speaker in _NOISE else passage.text
    return passage.speaker, passage.about, passage.status, fold(text)


def _may_be_dropped(passage: Passage) -> bool:
    """Whether it may be left out as a near repeat. In the user's words or a record, one changed word can matter."""
    return passage.source == "transcript" and passage.speaker != "user"


def _slices(text: str) -> set[str]:
    folded = fold(text)
    return {folded[at : at + 8] for at in range(max(1, len(folded) - 7))}


def _repeats(slices: set[str], shown: list[set[str]]) -> bool:
    return any(len(slices & other) >= 0.85 * len(slices) for other in shown)


def _excerpts(text: str, query: Query) -> list[tuple[str, Match]]:
    """The best few stretches that do not overlap. A stretch is a piece with the piece on either side."""
    cuts = _cuts(text)
    last = len(cuts) - 1
    found = []
    for middle in range(last) if last > 3 else [1]:
        start, end = cuts[max(0, middle - 1)], cuts[min(last, middle + 2)]
        if fit := query.fit(searchable(text[start:end])):
            centred = query.may_match(searchable(text[cuts[middle] : cuts[min(last, middle + 1)]]))
            found.append(((fit.phrase, len(fit.terms), centred, fit.closeness), start, end, fit))
    chosen: list[tuple[int, int, Match]] = []
    for _, start, end, fit in sorted(found, key=lambda one: one[0], reverse=True):
        if len(chosen) < _MOST_FROM_ONE_TEXT and all(end <= begun or start >= ended for begun, ended, _ in chosen):
            chosen.append((start, end, fit))
    return [(_excerpt(text, start, end), fit) for start, end, fit in chosen]


def _excerpt(text: str, start: int, end: int) -> str:
    before, after = "…" if start > 0 else "", "…" if end < len(text) else ""
    return before + text[start:end].strip() + after


def _cuts(text: str) -> list[int]:
    """Where pieces of about 200 bytes begin and end: after a line, a sentence or a word, and never inside a label."""
    cuts = [0]
    while (start := cuts[-1]) < len(text):
        length = 200 if len(text[start : start + 200].encode()) < 300 else 90
        end = min(len(text), start + length)
        if end < len(text):
            breaks = (text.rfind(mark, start + length // 2, end) + 1 for mark in ("\n", "。", ". ", " "))
            end = next(filter(None, breaks), end)
        if (label := text.rfind("[MASKED", max(start, end - 40), end + 6)) >= 0:
            end = max(end, text.find("]", label, label + 40) + 1)
        cuts.append(end)
    return cuts if text else [0, 0]
