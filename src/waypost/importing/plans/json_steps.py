"""One entry of a JSON plan as a step."""

import re
from typing import Any

from waypost.errors import InputError
from waypost.importing.plans.fields import join_commands
from waypost.importing.plans.labels import parse_head
from waypost.importing.plans.marks import status_of
from waypost.importing.plans.plan import Step

TITLE_KEYS = ("title", "name", "subject", "task", "step", "story", "content", "text", "summary", "description")
_ID_KEYS = ("id", "taskid", "storyid", "key", "number")
_DONE_KEYS = ("passes", "done", "completed", "complete", "checked")
_STATE_KEYS = (*_DONE_KEYS, "status", "state", "updatedat", "completedat", "activeform")


def plain_key(key: str) -> str:
    """A key without case and separators: userStories and user_stories are one key."""
    return re.sub(r"[-_ ]", "", key).casefold()


def pick(entry: dict[str, Any], *keys: str) -> str:
    """The first of these keys that holds text or a boolean, as text."""
    values = {plain_key(key): value for key, value in entry.items() if isinstance(value, str | bool)}
    return next((text for key in keys if (text := str(values.get(key, "")).strip())), "")


def as_lines(value: Any) -> list[str]:
    """Any value as lines of text, leaving out its progress so that they stay the same as work goes on."""
    if isinstance(value, list):
        return [line for child in value if (line := "; ".join(as_lines(child)))]
    if isinstance(value, dict):
        parts = {key: "; ".join(as_lines(child)) for key, child in value.items() if plain_key(key) not in _STATE_KEYS}
        return [f"{key}: {text}" for key, text in parts.items() if text]
    return [] if value is None or not str(value).strip() else [str(value).strip()]


def json_step(value: Any, position: int) -> Step:
    """The step that an object or a string states, without its id."""
    if isinstance(value, str) and value.strip():
        first, _, rest = value.strip().partition("\n")
        head = parse_head(first)
        return Step("", head.title or first, rest, head.label, head.status or "open", parallel=head.parallel)
    entry = {plain_key(key): child for key, child in value.items()} if isinstance(value, dict) else {}
    # {"step": 1, "description": ...} numbers its steps under a key that elsewhere holds the title.
    numbered = [key for key in ("step", "task") if pick(entry, key).isdigit()]
    key = next(
        (key for key in TITLE_KEYS if key not in numbered and isinstance(entry.get(key), str) and pick(entry, key)), ""
    )
    if not key:
        raise InputError(f'step {position} has no title. Give it a "title", or import the file with --records.')
    title, _, rest = pick(entry, key).partition("\n")
    shown = (key, *numbered, *_ID_KEYS, *_STATE_KEYS, "parallel", "writes", "verify")
    details = [_detail(name, child) for name, child in value.items() if plain_key(name) not in shown]
    return Step(
        id="",
        title=" ".join(title.split()).removeprefix("[P] "),
        text="\n".join(filter(None, [rest.strip(), *details])),
        label=pick(entry, *_ID_KEYS, *numbered),
        status=_status(entry),
        parallel=entry.get("parallel") is True or title.startswith("[P] "),
        writes=tuple(_strings(entry, "writes", position)),
        verify=join_commands(_strings(entry, "verify", position)),
    )


def _status(entry: dict[str, Any]) -> str:
    if pick(entry, *_DONE_KEYS).lower() in ("true", "yes", "1"):
        return "done"
    return status_of(pick(entry, "status", "state")) or "open"


def _detail(name: str, value: Any) -> str:
    if not (lines := as_lines(value)):
        return ""
    if isinstance(value, list | dict):
        return "\n- ".join([f"{name}:", *lines])
    return lines[0] if name == "description" else f"{name}: {lines[0]}"


def _strings(entry: dict[str, Any], key: str, position: int) -> list[str]:
    value = entry.get(key) or []
    values = value if isinstance(value, list) else [value]
    if not all(isinstance(one, str) for one in values):
        raise InputError(f'"{key}" of step {position} is not text. Make it a string or an array of strings.')
    return [one.strip() for one in values if one.strip()]
