"""Reads values out of hosts' records, which change without notice. An unexpected shape reads as empty."""

import json
import time
from typing import Any, Generic, TypeVar

Json = dict[str, Any]
_Value = TypeVar("_Value")


def obj(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def string(value: object) -> str:
    return value if isinstance(value, str) else ""


def array(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def objects(value: object) -> list[Json]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def first(record: Json, *keys: str) -> str:
    """The first of these fields that holds text."""
    for key in keys:
        if (value := record.get(key)) and isinstance(value, str):
            return value
    return ""


def at(value: object, *keys: str) -> object:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def parsed(value: object) -> Any:
    """The value itself, or the JSON inside it if it is a string."""
    if not isinstance(value, str | bytes):
        return value
    try:
        return json.loads(value)
    except (ValueError, RecursionError):
        return None


def texts(content: object) -> list[str]:
    """The pieces of text in a message's content, which is a string, a part or a list of either."""
    if isinstance(content, str):
        return [content]
    found = []
    for part in content if isinstance(content, list) else (content,):
        text = part.get("text") if isinstance(part, dict) and not part.get("thought") else part
        if isinstance(text, str):
            found.append(text)
    return found


def joined(content: object) -> str:
    return content if isinstance(content, str) else "\n".join(texts(content))


def succeeded(code: object) -> bool | None:
    return code == 0 if isinstance(code, int) else None


def between(text: str, opening: str, closing: str) -> str:
    return text.partition(opening)[2].partition(closing)[0].strip()


def tagged(text: str, tag: str) -> str:
    return between(text, f"<{tag}>", f"</{tag}>")


def moment(milliseconds: object) -> str:
    if not isinstance(milliseconds, int | float) or not 0 < milliseconds < 1e13:
        return ""
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(milliseconds / 1000))


class Recent(dict[str, _Value], Generic[_Value]):
    """A dict that forgets its older half when full, so that a reader's memory does not grow with the transcript."""

    def __init__(self, limit: int = 2000) -> None:
        self.limit = limit

    def put(self, key: str, value: _Value) -> None:
        if len(self) >= self.limit:
            for old in list(self)[: self.limit // 2]:
                del self[old]
        self[key] = value
