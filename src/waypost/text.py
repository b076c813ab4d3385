"""Makes other people's text safe to print, small enough to fit, and short enough to compare."""

import json
import re
from collections.abc import Callable, Collection, Iterable
from itertools import islice

_MOST_QUOTED = 60  # characters
_ESCAPES = r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\x1b[@-Z\\-_]"
_CONTROLS = r"[\x00-\x08\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"


def plain(text: str) -> str:
    """Remove terminal escapes, control characters and direction overrides, and use one kind of line break."""
    if text.isprintable() or text.replace("\n", "").isprintable():
        return text
    return re.sub(f"{_ESCAPES}|{_CONTROLS}", "", re.sub(r"\r\n|[\r\v\f\x85\u2028\u2029]", "\n", text))


def size(text: str) -> int:
    return len(text.encode(errors="replace"))


def sha256(data: bytes) -> str:
    import hashlib  # it loads OpenSSL, which a command that hashes nothing need not wait for

    return hashlib.sha256(data).hexdigest()


def clip(text: str, limit: int) -> str:
    """Cut text to at most `limit` UTF-8 bytes, with an ellipsis where it was cut."""
    if size(text[: limit + 1]) <= limit:
        return text
    return text[:limit].encode(errors="replace")[: limit - 3].decode(errors="ignore").rstrip() + "…"


def ends(text: str, limit: int, gap: str = " … ") -> str:
    """Cut text to about `limit` UTF-8 bytes by leaving out its middle. Most of what stays is the end."""
    if len(data := text.encode(errors="replace")) <= limit:
        return text
    head, tail = data[: limit // 3], data[limit // 3 - limit :]
    return head.decode(errors="ignore").rstrip() + gap + tail.decode(errors="ignore").lstrip()


def one_line(text: str, limit: int = 200) -> str:
    return clip(" ".join(plain(text[: 8 * limit]).split()), limit)


def one_line_ends(text: str, limit: int) -> str:
    """As `one_line`, for a failure, whose cause may come last."""
    return ends(" ".join(plain(text).split()), limit)


def bullet(text: str) -> str:
    """Make a list item whose later lines cannot pass for a heading or another item."""
    return "- " + plain(text).replace("\n", "\n  | ")


def quoted(text: str) -> list[str]:
    """Make a block quote, whose lines cannot pass for a heading or an item."""
    return [f"| {line}".rstrip() for line in plain(text).strip("\n").split("\n")] if text else []


def section(heading: str, lines: Iterable[str]) -> str:
    """Put a heading above the lines. Without lines, return nothing."""
    body = list(lines)
    return "\n".join([f"## {one_line(heading, 400)}", *body]) if body else ""


def count(number: int, noun: str) -> str:
    """Write a number with its noun: "1 step", "1,200 steps"."""
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def in_quotes(text: str) -> str:
    """Put text in double quotes for a message: cut short, with line breaks and control characters escaped."""
    short = text if len(text) <= _MOST_QUOTED else text[:_MOST_QUOTED] + "..."
    return json.dumps(short, ensure_ascii=not short.isprintable())


def some(names: Collection[str], most: int = 8, show: Callable[[str], str] = lambda name: one_line(name, 100)) -> str:
    """List the first few names, and count the rest."""
    shown = ", ".join(map(show, islice(names, most)))
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def field_names(names: Collection[str]) -> str:
    """List a record's field names exactly, with quotes only where the list would otherwise mislead."""
    return some(names, 12, _exact_name)


def _exact_name(name: str) -> str:
    is_plain = 0 < len(name) <= _MOST_QUOTED and name.isprintable() and name == name.strip() and "," not in name
    return name if is_plain else in_quotes(name)


def dollars(amount: float) -> str:
    """Show cents, and more digits only where the amount is under one."""
    return f"${amount:.4f}" if 0 < amount < 0.01 else f"${amount:,.2f}"


def spent(tokens: int, cost: float) -> list[str]:
    """The tokens and the cost, leaving out what no agent has reported."""
    return [text for figure, text in ((tokens, count(tokens, "token")), (cost, dollars(cost))) if figure]
