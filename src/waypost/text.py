"""Makes other people's text safe to print, small enough to fit, and short enough to compare."""

import re
import sys
from collections.abc import Iterable

try:  # hashlib loads OpenSSL, which takes a tenth of a short command. The standard `random` avoids it this way too.
    _sha256 = __import__("_sha2" if sys.version_info >= (3, 12) else "_sha256").sha256
except ImportError:
    from hashlib import sha256 as _sha256

_ESCAPES = r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\x1b[@-Z\\-_]"
_CONTROLS = r"[\x00-\x08\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"


def plain(text: str) -> str:
    """Without terminal escapes, control characters or direction overrides, and with one kind of line break."""
    if text.isprintable() or text.replace("\n", "").isprintable():
        return text
    return re.sub(f"{_ESCAPES}|{_CONTROLS}", "", re.sub(r"\r\n|[\r\v\f\x85\u2028\u2029]", "\n", text))


def size(text: str) -> int:
    return len(text.encode(errors="replace"))


def sha256(data: bytes) -> str:
    return str(_sha256(data).hexdigest())


def clip(text: str, limit: int) -> str:
    """At most `limit` UTF-8 bytes, with a mark where it was cut."""
    if size(text[: limit + 1]) <= limit:
        return text
    return text[:limit].encode(errors="replace")[: limit - 3].decode(errors="ignore").rstrip() + "…"


def one_line(text: str, limit: int = 200) -> str:
    return clip(" ".join(plain(text[: 8 * limit]).split()), limit)


def bullet(text: str) -> str:
    """A list item whose later lines cannot pass for a heading or another item."""
    return "- " + plain(text).replace("\n", "\n  | ")


def quoted(text: str) -> list[str]:
    """Running text, as lines that cannot pass for a heading or an item."""
    return [f"| {line}".rstrip() for line in plain(text).strip("\n").split("\n")] if text else []


def section(heading: str, lines: Iterable[str]) -> str:
    """Empty if there is nothing to put under the heading."""
    body = list(lines)
    return "\n".join([f"## {one_line(heading, 400)}", *body]) if body else ""


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + "s" * (number != 1)


def some(names: list[str], most: int = 8) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(one_line(name, 100) for name in names[:most]) + more
