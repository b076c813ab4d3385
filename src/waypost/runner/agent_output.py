"""Reading a host's JSON, whose shape changes from one release to the next."""

import json
from contextlib import suppress
from typing import Any

Event = dict[str, Any]


def events(stdout: str) -> list[Event]:
    """The objects, one or a list of them to a line. Wrappers and plugins print other things in between."""
    found: list[Any] = []
    for line in stdout.split("\n"):  # not splitlines, which also splits at characters that JSON leaves unescaped
        with suppress(ValueError, RecursionError):
            value = json.loads(line)
            found += value if isinstance(value, list) else [value]
    return [event for event in found if isinstance(event, dict) and "type" in event]


def last(found: list[Event], *types: str) -> Event:
    return next((event for event in reversed(found) if event["type"] in types), {})


def at(value: object, *keys: str) -> object:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def text(value: object, *keys: str) -> str:
    found = at(value, *keys)
    return found if isinstance(found, str) else ""


def total(value: object, *keys: str) -> float:
    """The sum of the numbers under these keys of one object."""
    return sum(number for key in keys if isinstance(number := at(value, key), int | float))
