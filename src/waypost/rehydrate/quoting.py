"""Text from a transcript, made fit to print: masked, bounded, and unable to pose as a part of the brief."""

import re

from waypost.masking import masked, masked_ends
from waypost.text import clip, size

CUT = "[…]"
_MARGIN = 1000  # characters that are masked beyond those shown, since a secret that is cut in two is not recognized
_TORN_WORD = r"[^\s\u2e80-\uffff]{1,24}"  # a longer one is a path or a hash, and Chinese and Japanese have no spaces


def excerpt(text: str, limit: int, *, head: float = 0.65) -> str:
    """Mask a text, and keep both ends of a long one, since a request often comes after what was pasted."""
    reach = limit + _MARGIN
    if len(text) > 2 * reach:
        start, end = both_ends(text, reach)
    else:
        start = end = _compact(masked(text))
        if size(start) <= limit:
            return start
    start = _first_words(start, max(int(limit * head), 3)) if head else ""
    return f"{start} {CUT} {_last_words(end, max(limit - size(start), 1))}".lstrip()


def _first_words(text: str, limit: int) -> str:
    kept = clip(text, limit).removesuffix("…")
    is_torn = text[len(kept) : len(kept) + 1].strip()
    return re.sub(rf"\s{_TORN_WORD}\Z", "", kept).rstrip() if is_torn else kept


def _last_words(text: str, limit: int) -> str:
    kept = text.encode(errors="replace")[-limit:].decode(errors="ignore")
    is_torn = text.removesuffix(kept)[-1:].strip()
    return (re.sub(rf"\A{_TORN_WORD}\s", "", kept) if is_torn else kept).lstrip()


def both_ends(text: str, chars: int) -> tuple[str, str]:
    """Give up to this many characters from each end of a text, masked."""
    start, end = masked_ends(text, chars, min(_MARGIN, chars // 4))
    return _compact(start), _compact(end)


def inline(text: str, limit: int, *, head: float = 0.65) -> str:
    return " ".join(excerpt(text, limit, head=head).split())


def block(text: str, limit: int, *, head: float = 0.65) -> str:
    """Quote a text behind bars, which count towards the limit."""
    quoted = _behind_bars(excerpt(text, within := limit, head=head))
    while size(quoted) > limit + 10 and within > 10:
        within = within * limit // size(quoted)
        quoted = _behind_bars(excerpt(text, within, head=head))
    return quoted


def _behind_bars(text: str) -> str:
    return "| " + text.replace("\n", "\n| ")


def _compact(text: str) -> str:
    return re.sub(r"\n\s*\n", "\n", text.strip())
