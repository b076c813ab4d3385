"""How to call each host with nobody present, and what its output means.

No preset grants a permission or trusts a folder. Those flags are the user's to add.
"""

import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from waypost.hosts import registry
from waypost.model import Unit
from waypost.runner import failures
from waypost.runner.job import ProcessResult, Result
from waypost.shapes import at, string

Event = dict[str, Any]
NAMES = registry.having("headless")


def command(name: str, extra: Sequence[str]) -> tuple[str, ...]:
    """The command that takes a prompt on stdin. `extra` is the user's flags."""
    return tuple(registry.load(name, "headless").command(extra))


def reports(name: str) -> tuple[str, ...]:
    """Which of "tokens" and "cost" a host's output gives."""
    return tuple(getattr(registry.load(name, "headless"), "REPORTS", ()))


def read(
    name: str, ran: ProcessResult, units: Sequence[Unit] = (), folder: str = "", *, reviewing: bool = False
) -> Result:
    """Read a finished process that was given these units. With no host's name, its answer is what it printed."""
    if name:
        result: Result = registry.load(name, "headless").read(ran)
    else:
        result = Result(ran.stdout) if ran.code == 0 else failures.exited(ran, units, folder)._replace(text=ran.stdout)
    if ran.code is None:
        return result._replace(failure=failures.TIMED_OUT, outage=False, fatal=False)
    # An agent often finds another way, but only evidence can show that. A check may pass on files that never changed.
    shown = not result.denied_edit and all(unit.has_evidence for unit in units)
    if result.denied and not (result.failure or reviewing or shown):
        return result._replace(failure=failures.denial(result))
    return result._replace(garbled=ran.garbled and "\ufffd" in result.text)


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


def text(value: object, *keys: str) -> str:
    return string(at(value, *keys))


def total(value: object, *keys: str) -> float:
    """The sum of the numbers under these keys of one object."""
    return sum(number for key in keys if isinstance(number := at(value, key), int | float))
