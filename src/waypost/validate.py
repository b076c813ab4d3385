"""Checks the text, ids and times that callers give."""

import re
from collections.abc import Iterable

from waypost.errors import InputError
from waypost.model import Unit
from waypost.text import size

MAX_BYTES = 1 << 16


def required(text: str | None, what: str) -> str:
    if not (text := optional(text, what)):
        raise InputError(f"The {what} is empty. Give it some text.")
    return text


def unit_id(id: object) -> str:
    if isinstance(id, Unit):
        raise InputError("This takes a unit's id, not the unit. Pass unit.id.")
    return str(id)


def seconds(lease: float) -> float:
    if not isinstance(lease, int | float) or not -1e10 < lease < 1e10:
        raise InputError(f"The lease is {lease!r}. Pass a number of seconds.")
    return lease


def optional(text: str | None, what: str) -> str:
    if not text:
        return ""
    if not isinstance(text, str):
        raise InputError(f"The {what} is {type(text).__name__}, not text. Pass a string.")
    if not _is_unicode(text):
        raise InputError(f"The {what} is not valid Unicode. Pass it as UTF-8.")
    if len(text) > MAX_BYTES // 4 and size(text) > MAX_BYTES:
        raise InputError(f"The {what} is over the limit of {MAX_BYTES:,} bytes. Put it in a file, and name the file.")
    return (re.sub(r"\r\n?", "\n", text) if "\r" in text else text).strip()


def patterns(deny: Iterable[str], protect: Iterable[str]) -> dict[str, list[str]]:
    """Give a rule's patterns as the journal stores them. A lone string is one pattern."""
    given = {"deny": deny, "protect": protect}
    lists = {key: [texts] if isinstance(texts, str) else list(texts) for key, texts in given.items()}
    return {key: [required(text, f"pattern to {key}") for text in texts] for key, texts in lists.items() if texts}


def file_name(path: str) -> str:
    if not _is_unicode(path):
        raise InputError(f"The name of the file {path!r} is not valid UTF-8, so it cannot be stored. Rename it.")
    return path


def _is_unicode(text: str) -> bool:
    """Look for lone surrogates, as which Python gives the bytes of an argument or file name that is not UTF-8."""
    return text.isascii() or not re.search("[\ud800-\udfff]", text)
