"""Someone else's text inside a message: short, and on one line."""

import json
from collections.abc import Collection
from itertools import islice

_MOST_CHARACTERS = 60
_MOST_NAMES = 12


def quoted(text: str) -> str:
    """The text in double quotes, cut short, with line breaks and control characters escaped."""
    short = text if len(text) <= _MOST_CHARACTERS else text[:_MOST_CHARACTERS] + "..."
    return json.dumps(short, ensure_ascii=not short.isprintable())


def listed(names: Collection[str]) -> str:
    """The first few names, quoted only where the list would otherwise mislead."""
    shown = ", ".join(name if _is_plain(name) else quoted(name) for name in islice(names, _MOST_NAMES))
    return shown if len(names) <= _MOST_NAMES else f"{shown} and {len(names) - _MOST_NAMES} more"


def _is_plain(name: str) -> bool:
    return 0 < len(name) <= _MOST_CHARACTERS and name.isprintable() and name == name.strip() and "," not in name
