"""Text from a transcript, made fit to print: masked, bounded, and unable to pose as a part of the brief."""

import re

from waypost.conversation.directives import Quote
from waypost.masking import masked
from waypost.text import clip, size


def excerpt(text: str, limit: int, *, head: float = 0.65) -> str:
    """Both ends of a long text, since a request often comes after what was pasted. Masking comes before any cut."""
    text = re.sub(r"\n\s*\n", "\n", masked(text).strip())
    if size(text) <= limit:
        return text
    start = clip(text, int(limit * head)).removesuffix("…") if head else ""
    end = text.encode(errors="replace")[-(limit - size(start)) :].decode(errors="ignore")
    return f"{start} […] {end.lstrip()}".lstrip()


def inline(text: str, limit: int, *, head: float = 0.65) -> str:
    return " ".join(excerpt(text, limit, head=head).split())


def block(text: str, limit: int, *, head: float = 0.65) -> str:
    return "| " + excerpt(text, limit, head=head).replace("\n", "\n| ")


def when(quote: Quote) -> str:
    date = re.match(r"(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d)", quote.at)
    return f"message {quote.number}" + (f", {date[1]} {date[2]}" if date else "")
