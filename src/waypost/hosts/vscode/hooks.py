"""VS Code's Copilot Chat, from its documented payloads. It runs the hook file that is written for Copilot CLI."""

from waypost.hooks.events import HookEvent, Kind, Payload, block, field, nested_context, shell_call
from waypost.hosts.claude import hooks as claude

_KINDS: dict[str, Kind] = claude.KINDS | {"PreCompact": "compacted", "PostToolUse": "tool"}


def event_of(payload: Payload) -> str:
    """Copilot CLI's own payloads name no event."""
    return field(payload, "hook_event_name", "hookEventName")


def parse_event(event: str, payload: Payload) -> HookEvent | None:
    happened = claude.common(event_of(payload) or event, payload, _KINDS)
    if happened and happened.kind == "compacted":
        return happened._replace(carries="nothing")
    if happened and happened.kind == "tool":
        return happened._replace(call=shell_call(payload.get("tool_input"), payload.get("tool_response")))
    return happened


def answer(event: str, payload: Payload, text: str) -> Payload:
    event = event_of(payload) or event
    if event == "Stop":
        return {"hookSpecificOutput": {"hookEventName": event, **block(text)}}
    return nested_context(event, text)
