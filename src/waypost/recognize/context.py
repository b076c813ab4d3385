"""In an agent's own process, looks for the brief in the very messages that the model will be sent."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any


def texts(message: Any) -> Iterator[str]:
    """A message's texts, tool results included, in OpenAI's and Anthropic's layouts, as dicts or as objects."""
    content = _field(message, "content") or _field(message, "output") or _field(message, "text")
    if isinstance(content, str):
        yield content
    elif isinstance(content, list | tuple):
        for part in content:
            yield from (part,) if isinstance(part, str) else texts(part)


def has_spec(messages: Sequence[Any], heading: str, reply: str, spec: list[str]) -> bool:
    """Whether a brief is there, whole from its `heading` on, and every block of the spec in it or in a later reply.

    Messages are lost oldest first, so what was recorded after a brief that is still there is still there too. A summary
    that mentions the brief, or even quotes it, does not begin as it does.
    """
    missing, briefed = spec, False
    for message in messages[_first_plain_brief(messages, heading) :]:
        content = message.get("content") if type(message) is dict else None
        for text in (content,) if type(content) is str else _block_texts(content, message):
            if text.startswith(heading) or (briefed and reply in text):
                briefed, missing = True, [block for block in missing if block not in text + "\n\n"]
                if not missing:
                    return True
    return False


def newest(messages: Sequence[Any], heading: str, reply: str) -> str:
    """The last thing that waypost said."""
    said = (text for message in reversed(messages) for text in reversed(list(texts(message))))
    return next((text for text in said if text.startswith(heading) or reply in text), "")


def has_history(messages: Iterable[Any]) -> bool:
    """Whether the model has spoken. If not, there was nothing to lose."""
    return any(_field(message, "role") not in ("system", "developer", "user") for message in messages)


def safe_place(messages: Sequence[Any]) -> int:
    """The end, or else just before the turn whose tool calls are still waiting for results."""
    answered: set[Any] = set()
    place, waiting = len(messages), False
    for at in range(len(messages) - 1, -1, -1):
        parts = [messages[at], *_parts(messages[at], "content")]
        results = {_field(part, key) for part in parts for key in ("tool_call_id", "tool_use_id")}
        results |= {_field(part, "call_id") for part in parts if str(_field(part, "type")).endswith("_output")}
        answered |= results
        if results == {None} and _field(messages[at], "role") in ("user", "system", "developer"):
            break
        if waiting and results != {None}:
            break
        calls = [_field(call, "id") for call in _parts(messages[at], "tool_calls")]
        calls += [_field(part, "id") for part in parts if _field(part, "type") == "tool_use"]
        calls += [_field(part, "call_id") for part in parts if str(_field(part, "type")).endswith("_call")]
        waiting |= not answered.issuperset(calls)
        place = at if waiting else place
        if calls and not waiting and _field(messages[at], "role"):
            break
    return place


def _first_plain_brief(messages: Sequence[Any], heading: str) -> int:
    """Find the first brief that is a plain string, as the guard's are. That is far faster than searching blocks."""
    for at, message in enumerate(messages):
        if type(message) is dict and type(content := message.get("content")) is str and content.startswith(heading):
            return at
    return 0


def _block_texts(content: Any, message: Any) -> Iterable[str]:
    if type(content) is not list:
        return () if content is None and type(message) is dict and "output" not in message else texts(message)
    found: list[str] = []
    for block in content:
        text = block.get("text") or block.get("content") if type(block) is dict else block
        if type(text) is str:
            found.append(text)
        elif text:
            found += texts(block)
    return found


def _parts(message: Any, name: str) -> Sequence[Any]:
    parts = _field(message, name)
    return parts if isinstance(parts, list | tuple) else ()


def _field(value: Any, name: str) -> Any:
    return value.get(name) if isinstance(value, dict) else getattr(value, name, None)
