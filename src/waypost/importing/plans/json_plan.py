"""Reads a JSON plan: Ralph's prd.json, Task Master's tasks.json, a to-do list, or any array of steps."""

import json
import re
import shlex
from collections.abc import Iterator
from typing import Any, NamedTuple

from waypost.errors import InputError
from waypost.importing.plans.background import Paragraph, joined
from waypost.importing.plans.dependencies import in_dependency_order
from waypost.importing.plans.fields import join_commands
from waypost.importing.plans.labels import parse_title_line, with_ids
from waypost.importing.plans.plan import MAX_KEYS, MAX_NESTING, Plan, Status, Step, check_step_count, too_deep
from waypost.importing.plans.vocabulary import RULE_ROLES, STEP_ROLES, role_of, status_of

_STEP_KEYS = ("userstories", "stories", "tasks", "steps", "todos")
_GROUP_KEYS = ("phases", "milestones", "epics", "features", "items", "plan")
_GOAL_KEYS = ("goal", "objective", "description", "title", "name", "projectname", "project")

_TITLE_KEYS = ("title", "name", "subject", "task", "step", "story", "content", "text", "summary", "description")
_ID_KEYS = ("id", "taskid", "storyid", "key", "number")
_DONE_KEYS = ("passes", "done", "completed", "complete", "checked")
_STATE_KEYS = (*_DONE_KEYS, "status", "state", "updatedat", "completedat", "activeform")


class _Array(NamedTuple):
    path: tuple[str, ...]
    values: list[Any]
    owners: tuple[dict[str, Any], ...]  # the objects around it, outermost first

    @property
    def name(self) -> str:
        return ".".join(self.path)


def read_json(text: str, section: str | None) -> Plan:
    """The plan in a JSON document."""
    array = _choose(list(_arrays(_load(text), (), ())), section)
    entries = list(_entries(array.values))
    check_step_count(len(entries))
    steps: list[Step] = [
        _json_step(value, place)._replace(group=group) for place, (group, value) in enumerate(entries, 1)
    ]
    reading = f'the entries of "{array.name}"' if array.path else "the entries of the JSON array"
    ordered = in_dependency_order(steps, [_dependencies(value) for _, value in entries])
    if ordered != steps:
        reading += ", each after those that it depends on"
    return _around(array, ("aside", "summary", "excluded"))._replace(steps=with_ids(ordered), reading=reading)


def read_json_background(text: str) -> Plan:
    """A JSON document as a plan without steps."""
    document = _load(text)
    owner = document if isinstance(document, dict) else {"steps": document}
    return _around(
        _Array((), [], (owner,)), ("aside", "summary", "excluded", "", "work", "checks", "next", *STEP_ROLES)
    )


def _dependencies(value: Any) -> object:
    members = value.items() if isinstance(value, dict) else ()
    return next((child for key, child in members if _plain_key(key) in ("dependencies", "dependson")), None)


def _around(array: _Array, background_roles: tuple[str, ...]) -> Plan:
    """What the document says beside its steps."""
    goal = next((goal for key in _GOAL_KEYS for owner in array.owners if (goal := _pick(owner, key))), "")
    members = [(key, value) for owner in array.owners for key, value in owner.items() if key not in array.path]
    paragraphs = [
        Paragraph((f"{key}:",), line)
        for key, value in members
        if _role(key) in background_roles
        for line in _as_lines(value)
        if line != goal
    ]
    return Plan(
        steps=(),
        goal=goal,
        rules=tuple(line for value in _values(array, *RULE_ROLES) for line in _as_lines(value)),
        criteria=tuple(line for value in _values(array, "criteria") for line in _as_lines(value)),
        decisions=tuple(pair for value in _values(array, "decisions") for pair in _decisions(value)),
        background=joined(paragraphs),
    )


def _load(text: str) -> Any:
    try:
        # Numbers stay as typed, so that the id 1.10 is not 1.1.
        document = json.loads(text, parse_int=str, parse_float=str, parse_constant=str, object_pairs_hook=_unique)
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}, column {error.colno}"
        raise InputError(f"it is not valid JSON at {where} ({error.msg}). Correct it there.") from None
    except RecursionError:
        raise too_deep() from None
    _check(document, 0)
    return document


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members: dict[str, Any] = {}
    for key, value in pairs:
        if members.setdefault(key, value) != value:
            raise InputError(f"the key {json.dumps(key[:60])} appears twice in one object. Remove or rename one.")
    return members


def _check(value: Any, depth: int) -> None:
    if isinstance(value, str) and (half := re.search(r"[\ud800-\udfff]", value)):
        raise InputError(f"it holds half of a character, \\u{ord(half[0]):04x}. Remove or complete that escape.")
    if isinstance(value, dict | list):
        if depth >= MAX_NESTING:
            raise too_deep()
        if isinstance(value, dict) and len(value) > MAX_KEYS:
            raise InputError(f"one object has more than {MAX_KEYS:,} keys. Move that data to another file.")
        for child in [*value, *value.values()] if isinstance(value, dict) else value:
            _check(child, depth + 1)


def _arrays(value: Any, path: tuple[str, ...], owners: tuple[dict[str, Any], ...]) -> Iterator[_Array]:
    if isinstance(value, list) and value:
        yield _Array(path, value, owners)
    elif isinstance(value, dict):
        for key, child in value.items():
            yield from _arrays(child, (*path, key), (*owners, value))


def _role(key: str) -> str:
    return role_of(re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", key))


def _score(array: _Array) -> int:
    key = array.path[-1] if array.path else "steps"
    if _plain_key(key) in _STEP_KEYS:
        return 4
    if _plain_key(key) in _GROUP_KEYS or _role(key) == "steps":
        return 3
    titled = all(isinstance(value, dict) and _pick(value, *_TITLE_KEYS) for value in array.values)
    return int(titled and _role(key) in ("", "work", "progress"))


def _choose(arrays: list[_Array], section: str | None) -> _Array:
    if section is not None:
        named = [array for array in arrays if array.name == section]
        arrays = named or [array for array in arrays if _plain_key(section) in map(_plain_key, array.path)]
        if len(arrays) == 1:
            return arrays[0]
    ranks = [(_score(array), -len(array.path)) for array in arrays]
    top = max(ranks, default=(0, 0))
    if not top[0]:
        where = "" if section is None else f" under {section!r}"
        raise InputError(
            f'no steps were found{where}. List them in a "steps" array, or name theirs with --section KEY.'
        )
    best = [array for array, rank in zip(arrays, ranks, strict=True) if rank == top]
    if len(best) > 1:
        described = " or ".join(f'"{array.name}" ({len(array.values)})' for array in best[:8])
        flags = " or ".join(f"--section {shlex.quote(array.name)}" for array in best[:8])
        raise InputError(f"the steps could equally be {described}. Choose with {flags}.")
    return best[0]


def _entries(values: list[Any]) -> Iterator[tuple[str, Any]]:
    """Each step with its group. An entry that holds tasks is a phase; one that holds mere strings is a step."""
    for value in values:
        lists = (
            [child for key, child in value.items() if _plain_key(key) in _STEP_KEYS] if isinstance(value, dict) else []
        )
        inner = next((child for child in lists if isinstance(child, list) and child), [])
        if inner and all(isinstance(child, dict) for child in inner) and _pick(value, "passes") == "":
            yield from ((group or _pick(value, *_TITLE_KEYS), child) for group, child in _entries(inner))
        else:
            yield "", value


def _values(array: _Array, *roles: str) -> Iterator[Any]:
    """What the objects around the steps, and their other members, hold under keys with these roles."""
    for owner in array.owners:
        beside = [child for key, child in owner.items() if _plain_key(key) in ("context", "metadata", "project")]
        for holder in (owner, *(child for child in beside if isinstance(child, dict) and child not in array.owners)):
            for key, value in holder.items():
                if _role(key) in roles and value is not array.values:
                    yield [f"{key}: {line}" for line in _as_lines(value)] if _role(key) == "bans" else value


def _decisions(value: Any) -> Iterator[tuple[str, str]]:
    for entry in value if isinstance(value, list) else [value]:
        if isinstance(entry, dict) and (what := _pick(entry, "decision", "what", *_TITLE_KEYS)):
            yield what, _pick(entry, "why", "rationale", "reason")
        else:
            yield from ((line, "") for line in _as_lines(entry))


def _plain_key(key: str) -> str:
    """A key without case and separators: userStories and user_stories are one key."""
    return re.sub(r"[-_ ]", "", key).casefold()


def _pick(entry: dict[str, Any], *keys: str) -> str:
    """The first of these keys that holds text or a boolean, as text."""
    values = {_plain_key(key): value for key, value in entry.items() if isinstance(value, str | bool)}
    return next((text for key in keys if (text := str(values.get(key, "")).strip())), "")


def _as_lines(value: Any) -> list[str]:
    """Any value as lines of text, leaving out its progress so that they stay the same as work goes on."""
    if isinstance(value, list):
        return [line for child in value if (line := "; ".join(_as_lines(child)))]
    if isinstance(value, dict):
        parts = {key: "; ".join(_as_lines(child)) for key, child in value.items() if _plain_key(key) not in _STATE_KEYS}
        return [f"{key}: {text}" for key, text in parts.items() if text]
    return [] if value is None or not str(value).strip() else [str(value).strip()]


def _json_step(value: Any, position: int) -> Step:
    """The step that an object or a string states, without its id."""
    if isinstance(value, str) and value.strip():
        first, _, rest = value.strip().partition("\n")
        head = parse_title_line(first)
        return Step("", head.title or first, rest, head.label, head.status or "open", parallel=head.parallel)
    entry = {_plain_key(key): child for key, child in value.items()} if isinstance(value, dict) else {}
    # {"step": 1, "description": ...} numbers its steps under a key that elsewhere holds the title.
    numbered = [key for key in ("step", "task") if _pick(entry, key).isdigit()]
    key = next(
        (key for key in _TITLE_KEYS if key not in numbered and isinstance(entry.get(key), str) and _pick(entry, key)),
        "",
    )
    if not key:
        raise InputError(f'step {position} has no title. Give it a "title", or import the file with --records.')
    title, _, rest = _pick(entry, key).partition("\n")
    shown = (key, *numbered, *_ID_KEYS, *_STATE_KEYS, "parallel", "writes", "verify")
    details = [_detail(name, child) for name, child in value.items() if _plain_key(name) not in shown]
    return Step(
        id="",
        title=" ".join(title.split()).removeprefix("[P] "),
        text="\n".join(filter(None, [rest.strip(), *details])),
        label=_pick(entry, *_ID_KEYS, *numbered),
        status=_status(entry),
        parallel=entry.get("parallel") is True or title.startswith("[P] "),
        writes=tuple(_strings(entry, "writes", position)),
        verify=join_commands(_strings(entry, "verify", position)),
    )


def _status(entry: dict[str, Any]) -> Status:
    if _pick(entry, *_DONE_KEYS).lower() in ("true", "yes", "1"):
        return "done"
    return status_of(_pick(entry, "status", "state")) or "open"


def _detail(name: str, value: Any) -> str:
    if not (lines := _as_lines(value)):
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
