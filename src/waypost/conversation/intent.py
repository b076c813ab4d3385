"""Reads a person's message for what should outlive it. When in doubt, words are history and not a rule."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from waypost.conversation import phrases
from waypost.conversation.phrases import Phrase

_READ_HEAD, _READ_TAIL = 12_000, 4_000  # characters; the middle of a longer message is something pasted
_BULLETS = ("-", "*", "+", "•", "・")
_NOT_SAID = (">", "//", "/*", "warning:", "warn:", "error:", "fatal:", "hint:", "npm warn", "npm err")
_FORBIDDING = ("do not", "don't", "dont", "don'ts", "never", "avoid", "must not", "禁止事項", "禁止")
_MOST_CHARS = 600  # of a sentence that a person might type


class Statement(NamedTuple):
    kind: Literal["prohibition", "correction", "permission", "other"]
    text: str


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
    for sentence, following in zip(sentences, [*sentences[1:], ""], strict=False):
        said = _folded(sentence)
        if said.endswith(("?", "？")) and not said.startswith(("can you ", "could you ", "would you ", "will you ")):
            continue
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
            instead = f" {following}" if following.lower().startswith(("use ", "instead", "代わりに")) else ""
            yield Statement("prohibition", "… " * bool(start) + sentence[start:] + instead)
        elif says(phrases.PERMISSION, said):
            yield Statement("permission", sentence)
        else:
            yield Statement("correction" if says(phrases.CORRECTION, said) else "other", sentence)


def topic(text: str) -> set[str]:
    """What a sentence is about, for telling whether a later one speaks of the same thing."""
    folded = _folded(text)
    stems = {_stem(word) for word in re.findall(r"[a-z0-9_]+", folded) if word not in phrases.EMPTY}
    if folded.isascii():
        return stems
    # Kana mostly carry grammar, and Han characters meaning.
    han = {c for c in folded if "一" <= c <= "鿿" and c not in "不要别別禁止絶対今請请先可以"}
    spelt = "".join(
        " " if c.isascii() or "ぁ" <= c <= "ゖ" or "一" <= c <= "鿿" or not c.isalpha() else c for c in folded
    )
    return stems | han | {word[:4] for word in spelt.split() if len(word) > 2}


def says(kind: tuple[Phrase, ...], text: str) -> bool:
    return _find(kind, _folded(text)) is not None


def _find(kind: tuple[Phrase, ...], said: str) -> int | None:
    """Where the first of these phrases begins."""
    starts = []
    for hints, pattern, leads in kind:
        if present := [hint for hint in hints.split("|") if hint in said]:
            found = (m.start() for m in re.finditer(pattern, said)) if pattern else map(said.find, present)
            starts += [at for at in found if not leads or _heads_a_clause(said[:at])]
    return min(starts, default=None)


def _heads_a_clause(before: str) -> bool:
    words = " " + before.rstrip()
    return not before or words.endswith(phrases.LEADS) or (before[-1] == " " and words.endswith(phrases.LEADING_WORDS))


def _own_clause(said: str, at: int) -> int:
    """Where the order begins in "Delete the cache, and never push", so that the request is not quoted as a rule."""
    conditional = said.startswith(("if ", "when", "unless ", "in ", "on ", "for ", "while ", "use ", "always "))
    return at if not conditional and said[:at].count(" ") > 2 and said[:at].endswith((" and ", " but ", "; ")) else 0


def _stem(word: str) -> str:
    stem = next((word[: -len(end)] for end in ("ing", "ed", "es", "e", "s") if word[3:].endswith(end)), word)
    return stem[:-1] if stem[-2:-1] == stem[-1] else stem


def _folded(text: str) -> str:
    lowered = text.lower().replace("’", "'")
    return lowered if len(lowered) == len(text) else text  # positions in it must be positions in the original


def _sentences(text: str) -> Iterator[str]:
    if len(text) > _READ_HEAD + _READ_TAIL:
        text = text[:_READ_HEAD].rpartition("\n")[0] + "\n" + text[-_READ_TAIL:]
    fenced, lead = False, ""
    for line in map(str.strip, text.split("\n")):
        if line.startswith(("```", "~~~")):
            fenced ^= line.count("```") != 2
        elif line and not fenced and not line[:10].lower().startswith(_NOT_SAID):
            item = re.sub(r"^(?:[-*+#]+|\d+[.)]) +", "", line.replace("**", "").lstrip("•・ "))
            if item.endswith((":", "：")) and _folded(item[:-1]).endswith(_FORBIDDING):
                lead = item + " "  # the items under it are its objects
                continue
            lead = lead if line.startswith(_BULLETS) or line[0].isdigit() else ""
            for stop in "。！？" if not item.isascii() else "":
                item = item.replace(stop, stop + "\n")
            parts = re.split(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.) +|\n", lead + item)
            yield from (part.strip() for part in parts if 0 < len(part.strip()) <= _MOST_CHARS)
