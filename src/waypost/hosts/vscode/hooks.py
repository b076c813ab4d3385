"""VS Code's Copilot Chat, from its documented payloads. It runs the hook file that is written for Copilot CLI."""

from waypost.hooks.events import HookEvent, Kind, Payload, block, shell_call
from waypost.hosts.claude import hooks as claude
from waypost.shapes import first

_KINDS: dict[str, Kind] = claude.KINDS | {"PreCompact": "compacted", "PostToolUse": "tool"}


def event_of(payload: Payload) -> str:
    """Return the event that a payload names. Copilot CLI names none under a camelCase key."""
    return first(payload, "hook_event_name", "hookEventName")


def parse_event(event: str, payload: Payload) -> HookEvent | None:
    parsed = claude.common(event_of(payload) or event, payload, _KINDS)
    if parsed and parsed.kind == "compacted":
        return parsed._replace(delivery="nothing")
    if parsed and parsed.kind == "tool":
        return parsed._replace(call=shell_call(payload.get("tool_input"), payload.get("tool_response")))
    return parsed


def answer(event: str, payload: Payload, text: str) -> Payload:
    event = event_of(payload) or event
    if event == "Stop":
        return {"hookSpecificOutput": {"hookEventName": event, **block(text)}}
    return claude.answer(event, payload, text)
