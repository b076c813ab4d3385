"""Gemini CLI. No event marks a compaction: it shows as a snapshot at the head of the next model request."""

from waypost.hooks.events import HookEvent, HookSpec, Kind, Payload, block, nested_context, shell_call
from waypost.hosts.claude import hooks as claude
from waypost.shapes import first, obj, objects

_SNAPSHOT = "<state_snapshot>"

HOOKS = (
    HookSpec("SessionStart"),
    HookSpec("BeforeAgent"),
    HookSpec("BeforeModel", mentions=_SNAPSHOT),
    # Its shell has no conversation id, so holds are seen here.
    HookSpec("AfterTool", pending=True, mentions="waypost "),
    HookSpec("AfterAgent"),
    HookSpec("BeforeTool", patterns=True),
)

_KINDS: dict[str, Kind] = {
    "BeforeAgent": "prompt",
    "BeforeModel": "compacted",
    "BeforeTool": "before tool",
    "AfterTool": "tool",
    "AfterAgent": "stop",
}


def parse_event(event: str, payload: Payload) -> HookEvent | None:
    parsed = claude.common(event, payload, _KINDS)
    if not parsed:
        return None
    if event == "SessionStart":
        # Its context is lost after /clear, and in a headless run it makes --resume drop the user's prompt.
        return parsed._replace(delivery="nothing")
    if event == "AfterTool":
        return parsed._replace(
            call=shell_call(payload.get("tool_input"), payload.get("tool_response"), first(payload, "tool_name"))
        )
    if event == "BeforeModel":
        texts = [first(message, "content") for message in _messages(payload)]
        at = next((at for at, text in enumerate(texts[:2]) if _has_snapshot(text)), None)
        if at is None:
            return None
        return parsed._replace(delivery="once", history=(texts[at].rpartition(_SNAPSHOT)[2], *texts[at + 1 :]))
    return parsed


def answer(event: str, payload: Payload, text: str) -> Payload:
    if event == "BeforeModel":
        messages = [*_messages(payload), {"role": "user", "content": text}]
        return {"hookSpecificOutput": {"hookEventName": event, "llm_request": {"messages": messages}}}
    if event == "BeforeTool":
        return {"decision": "deny", "reason": text}
    return block(text) if event == "AfterAgent" else nested_context(event, text)


def with_command(payload: Payload, command: str) -> Payload:
    return {"hookSpecificOutput": {"hookEventName": "BeforeTool", "tool_input": {"command": command}}}


def _messages(payload: Payload) -> list[Payload]:
    return objects(obj(payload.get("llm_request")).get("messages"))


def _has_snapshot(text: str) -> bool:
    return "</state_snapshot>" in text.partition(_SNAPSHOT)[2]
