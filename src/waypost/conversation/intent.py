"""Reads the user's message for what should outlive it. When in doubt, words are history and not a rule."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Literal, NamedTuple

from waypost.conversation import phrases
from waypost.conversation.phrases import Phrase

_READ_HEAD, _READ_TAIL = 40_000, 10_000  # characters; the middle of a longer message is something pasted
_BULLETS = ("-", "*", "+", "•", "・")
_NOT_SAID = (">", "//", "/*", "warning:", "warn:", "error:", "fatal:", "hint:", "npm warn", "npm err")
_FORBIDDING = ("do not", "don't", "dont", "don'ts", "never", "avoid", "must not", "禁止事項", "禁止")
_REQUESTS = ("can you ", "could you ", "would you ", "will you ")
_TAGS = tuple(f", {tag}?" for tag in ("ok", "okay", "alright", "got it", "understood", "please"))  # they ask nothing
_MOST_CHARS = 600  # of a sentence that the user might type


class Statement(NamedTuple):
    kind: Literal["prohibition", "correction", "permission", "other"]
    text: str
    request: str = ""  # that a prohibition was joined to, in the same sentence


def is_assent(text: str) -> bool:
    """Whether the message only says "yes, go on"."""
    if len(text) > 60:
        return False
    lowered = text.lower()
    if all(word in phrases.ASSENT for word in re.findall(r"\w+", lowered)):
        return True
    return not text.isascii() and bool(re.fullmatch(phrases.ASSENT_UNSPACED, lowered))


def is_objection(text: str) -> bool:
    return _folded(text[:40]).startswith(phrases.OBJECTION)


def announces(reply: str) -> bool:
    """Whether an assistant's words end by saying what it is about to do."""
    end = reply[-300:].strip()
    last = end.rpartition("\n")[2].rpartition(". ")[2]
    return end.endswith((":", "：", "…", "...")) or (not end.endswith(("?", "？")) and says(phrases.ANNOUNCEMENT, last))


def statements(text: str) -> Iterator[Statement]:
    sentences = list(_sentences(text))
    for (line, sentence), (_, following) in zip(sentences, [*sentences[1:], ("", "")], strict=False):
        for statement in _statements(sentence, following):
            if statement.kind == "other" or not _is_pasted(line):
                yield statement


def _statements(sentence: str, following: str) -> Iterator[Statement]:
    said = _folded(sentence)
    if said.endswith(("?", "？")) and not said.startswith(_REQUESTS) and not said.endswith(_TAGS):
        return
    # What is in quotes or code is mentioned, not said: 'it prints "do not retry"'.
    for opening, closing in ('""', "“”", "「」", "``"):
        if opening in said:
            said = re.sub(f"{opening}[^{closing}]*{closing}", lambda quoted: "x" * len(quoted[0]), said)
    if _find(phrases.WITHDRAWAL, said) is not None:
        yield Statement("permission", sentence)
    elif (at := _find(phrases.PROHIBITION, said)) is not None:
        start = _own_clause(said, at)
        if start and says(phrases.PERMISSION, said[:start]):
            yield Statement("permission", sentence[:start].rstrip(", "))
        if not _is_one_off(said[start:], joined=bool(start)):
            instead = f" {following}" if following.lower().startswith(("use ", "instead", "代わりに")) else ""
            request = sentence[:start].removesuffix(" and ").removesuffix(" but ").rstrip(",; ")
            yield Statement("prohibition", ("… " if start else "") + sentence[start:] + instead, request)
    elif _find(phrases.PERMISSION, said) is not None:
        yield Statement("permission", sentence)
    else:
        corrects = _find(phrases.CORRECTION, said) is not None and not _is_one_off(said, joined=False)
        yield Statement("correction" if corrects else "other", sentence)


def _is_one_off(order: str, *, joined: bool) -> bool:
    """As in "don't run the tests this time", or in "rename the helper, but don't change its signature"."""
    confined = says(phrases.THIS_REQUEST, order) or (joined and (" its " in order or " their " in order))
    return confined and not says(phrases.STANDING, order)


def _is_pasted(line: str) -> bool:
    bare = line.lstrip()
    if line.startswith(("  ", "\t")) and bare.startswith(("#", "-- ")):  # a comment: a heading is not indented
        return True
    # Typed prose seldom opens with any of these, so it is spared the pattern.
    opening = bare[:60]
    suspect = ":" in opening or not opening[0].isalpha() or opening[:4].isupper()
    return suspect and bool(re.match(phrases.PASTED, bare))


def topic(text: str) -> set[str]:
    """What a sentence is about, for telling whether a later one speaks of the same thing."""
    folded = _folded(text)
    stems = {_stem(word) for word in re.findall(r"[a-z0-9_]+", folded) if word not in phrases.EMPTY}
    if not stems.isdisjoint(phrases.TOUCHING):
        stems = stems - phrases.TOUCHING | {"touch"}
    if folded.isascii():
        return stems
    # Kana mostly carry grammar, and Han characters meaning.
    han = {c for c in folded if "一" <= c <= "鿿" and c not in "不要别別禁止絶対今請请先可以"}
    spelt = "".join(c if _spells(c) else " " for c in folded)
    return stems | han | {word[:4] for word in spelt.split() if len(word) > 2}


def _spells(character: str) -> bool:
    """Whether it is a letter that is not ASCII, hiragana or Han: Cyrillic, Hangul or katakana, say."""
    return character.isalpha() and not (character.isascii() or "ぁ" <= character <= "ゖ" or "一" <= character <= "鿿")


def says(kind: tuple[Phrase, ...], text: str) -> bool:
    return _find(kind, _folded(text)) is not None


def _find(kind: tuple[Phrase, ...], said: str) -> int | None:
    """Where the first of these phrases begins."""
    every, split = _hints(kind, said.isascii())
    present = set(filter(said.__contains__, every))
    if not present:
        return None
    starts = []
    for hints, (_, pattern, leads) in zip(split, kind, strict=True):
        if not present.isdisjoint(hints):
            found = (m.start() for m in re.finditer(pattern, said)) if pattern else map(said.find, present & hints)
            starts += [at for at in found if not leads or _heads_a_clause(said[:at])]
    return min(starts, default=None)


@cache
def _hints(kind: tuple[Phrase, ...], only_ascii: bool) -> tuple[list[str], list[set[str]]]:
    """All the hints that a text could hold, and those of each phrase."""
    split = [set(phrase.hints.split("|")) for phrase in kind]
    return [hint for hints in split for hint in hints if hint.isascii() or not only_ascii], split


def _heads_a_clause(before: str) -> bool:
    words = " " + before.rstrip()
    if words.endswith(phrases.REPORTING):
        return False
    return not before or words.endswith(phrases.LEADS) or (before[-1] == " " and words.endswith(phrases.LEADING_WORDS))


def _own_clause(said: str, at: int) -> int:
    """Where the order begins in "Delete the cache, and never push", so that the request is not quoted as a rule."""
    conditional = said.startswith(("if ", "when", "unless ", "in ", "on ", "for ", "while ", "use ", "always "))
    return at if not conditional and said[:at].count(" ") > 2 and said[:at].endswith((" and ", " but ", "; ")) else 0


def _stem(word: str) -> str:
    stem = next((word[: -len(end)] for end in ("ing", "ed", "es", "e", "s") if word[3:].endswith(end)), word)
    return stem[:-1] if stem[-2:-1] == stem[-1] else stem


def _folded(text: str) -> str:
    """Positions in it are positions in the original. "İ" is the one letter whose lower case is longer."""
    return text.replace("İ", "i").lower().replace("’", "'")


def _ends(text: str) -> str:
    """A long message without its middle.

    The head stops at a whole sentence, and the tail stays in or out of a fence.
    """
    if len(text) <= _READ_HEAD + _READ_TAIL:
        return text
    cut = max(text.rfind(stop, 0, _READ_HEAD) for stop in ("\n", ". ", "。")) + 1
    tail = len(text) - _READ_TAIL
    fences = sum(text.count(f"\n{fence}", max(cut - 1, 0), tail + 2) for fence in ("```", "~~~"))
    return "\n".join([text[:cut], "```" if fences % 2 else "", text[tail:]])


def _sentences(text: str) -> Iterator[tuple[str, str]]:
    """Each sentence, after the line that it is on."""
    fenced, lead = False, ""
    for whole in _ends(text).split("\n"):
        line = whole.strip()
        if line.startswith(("```", "~~~")):
            fenced ^= line.count("```") != 2
        elif line and not fenced and not line[:10].lower().startswith(_NOT_SAID):
            item = re.sub(r"^(?:[-*+#]+|\d+[.)]) +", "", line.replace("**", "").lstrip("•・ "))
            if item.endswith((":", "：")) and _folded(item[:-1]).endswith(_FORBIDDING):
                lead = item + " "  # the items under it are its objects
                continue
            lead = lead if line.startswith(_BULLETS) or line[0].isdigit() else ""
            if not item.isascii():
                item = re.sub("[。！？]", "\\g<0>\n", item)
            parts = re.split(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.) +|\n", lead + item)
            yield from ((whole, part.strip()) for part in parts if 0 < len(part.strip()) <= _MOST_CHARS)
