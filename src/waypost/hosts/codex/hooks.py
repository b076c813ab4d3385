"""Codex. It drops a hook's whole output for one unknown key, so answers have exactly the keys that it knows."""

from waypost.hooks.events import HookEvent, HookSpec, Kind, Payload, block
from waypost.hosts.claude import hooks as claude
from waypost.hosts.codex import APPROVALS
from waypost.shapes import first, obj

# A subagent's compaction fires no SessionStart, so its rules wait for its next tool call.
HOOKS = (
    *claude.SHARED_HOOKS,
    HookSpec("PostCompact", mentions='"agent_id"'),
    HookSpec("PostToolUse", pending=True),
    HookSpec("PreToolUse", patterns=True),
)

_KINDS: dict[str, Kind] = claude.KINDS | {"PostCompact": "compacted", "PostToolUse": "tool"}


def parse_event(event: str, payload: Payload) -> HookEvent | None:
    parsed = claude.common(event, payload, _KINDS)
    if parsed and event == "PostCompact":
        return parsed._replace(delivery="nothing") if parsed.subagent else None
    if parsed and parsed.prompt.lower().startswith(APPROVALS):
        return parsed._replace(approved_plan="")
    return parsed


def answer(event: str, payload: Payload, text: str) -> Payload:
    return block(text) if event == "Stop" else claude.answer(event, payload, text)


def with_command(payload: Payload, command: str) -> Payload:
    # It takes a new command only with "allow", which waives neither its sandbox nor its rules.
    changed = {"permissionDecision": "allow", "updatedInput": {"command": command}}
    return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **changed}}


def forked_from(transcript: str) -> str:
    from waypost.conversation.find import first_records

    return first(obj(next(first_records(transcript), {}).get("payload")), "forked_from_id")
