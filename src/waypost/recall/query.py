"""Parses a search into terms, and measures how well a stretch of text matches them."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from waypost.errors import InputError
from waypost.masking import LABEL

MOST_TERMS = 64

_HAN = "\u3005\u3400-\u9fff\U00020000-\U0003134f"
_HIRAGANA, _KATAKANA, _HANGUL = "\u3041-\u309f", "\u30a1-\u30fa\u30fc", "\uac00-\ud7a3"
_THAI_AND_KIN = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"
_UNSPACED = _HAN + _HIRAGANA + _KATAKANA + _THAI_AND_KIN
# No dictionary says where these scripts' words end, so a run is looked for in slices about as long as a short word.
_SLICES = {_HAN: 2, _HANGUL: 2, _HIRAGANA: 3, _KATAKANA: 4, _THAI_AND_KIN: 4}
_PUNCTUATION = "\"'`.,;:!?()[]{}<>*-、。「」『』・“”‘’"
_STOP_WORDS = (
    " a an and are about did do does for how i in is it of on or that the this to was we were what which why you "
)


def fold(text: str) -> str:
    """Normalize case, character width and line wrapping."""
    if text.isascii():
        return " ".join(text.lower().split())
    spaced = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    return re.sub(f" (?:(?<=[{_UNSPACED}] )|(?=[{_UNSPACED}]))", "", spaced)


def searchable(masked_text: str) -> str:
    """Fold masked text and drop the masks' labels, or a match on a label would confirm a guess at the secret."""
    return fold(re.sub(LABEL, "\0", masked_text) if "[MASKED" in masked_text else masked_text)


class Term(NamedTuple):
    """One word of a search, or one slice of a script that has no spaces."""

    text: str
    weight: float
    pattern: re.Pattern[str]


class Match(NamedTuple):
    """Which terms a text has, and how close together."""

    terms: frozenset[str]
    phrase: bool
    closeness: float  # 1 where the terms touch, falling towards 0


class Query:
    """The terms of a search, less its stop words."""

    def __init__(self, words: str) -> None:
        terms = [term for word in words[:1000].split() for term in _terms(fold(word))]
        meaningful = [term for term in terms if not _is_stop_word(term.text)] or terms
        self.terms = list(islice({term.text: term for term in meaningful}.values(), MOST_TERMS))
        if not self.terms:
            raise InputError("There is nothing to look for. Give some words, as in: waypost recall database port")
        self._phrase = fold(words).strip(_PUNCTUATION)

    def may_match(self, folded: str) -> bool:
        return any(term.text in folded for term in self.terms)

    def fit(self, folded: str) -> Match | None:
        starts = {t.text: found.start() for t in self.terms if t.text in folded and (found := t.pattern.search(folded))}
        if not starts:
            return None
        phrase = len(starts) == len(self.terms) and self._phrase in folded
        spread = max(starts.values()) - min(starts.values())
        return Match(frozenset(starts), phrase, 1 if phrase else 50 / (50 + spread))


def _terms(word: str) -> Iterator[Term]:
    for run in re.split("(" + "|".join(f"[{script}]+" for script in _SLICES) + ")", word):
        length = next((length for script, length in _SLICES.items() if re.match(f"[{script}]", run)), 0)
        if length:
            yield from _slices(run, length)
        elif bare := run.strip(_PUNCTUATION):
            yield Term(bare, 1, _pattern(bare))


def _slices(run: str, length: int) -> Iterator[Term]:
    starts = range(max(1, len(run) - length + 1))
    weight = len(starts) ** -0.5 * (0.3 if re.match(f"[{_HIRAGANA}]", run) else 1)  # hiragana is mostly grammar
    return (Term(run[at : at + length], weight, re.compile(run[at : at + length])) for at in starts)


def _pattern(word: str) -> re.Pattern[str]:
    """Match a word, but a short one not inside another: "port" is not in "import", nor "80" in "8080"."""
    text = re.escape(word)
    if word.isdigit():
        return re.compile(rf"{text}(?<!\d{text})(?!\d)")
    if len(word) > 4 or not (word.isascii() and word.isalnum()):
        return re.compile(text)
    word_end = "(?=s?(?![a-z]))" if len(word) < 4 else ""
    return re.compile(f"{text}(?<![a-z]{text}){word_end}")


def _is_stop_word(term: str) -> bool:
    return f" {term} " in _STOP_WORDS or bool(re.fullmatch(f"[{_HIRAGANA}]{{1,2}}", term))
