"""Claude Code. SessionStart follows every compaction, in subagents too, so it needs no per-tool hook."""

import os

from waypost.hooks.events import HookEvent, HookSpec, Kind, Payload, nested_context, start_kind
from waypost.hosts.claude import HOST
from waypost.shapes import first

HOOKS = (HookSpec("SessionStart"), HookSpec("UserPromptSubmit"), HookSpec("SubagentStart"), HookSpec("Stop"))

KINDS: dict[str, Kind] = {"UserPromptSubmit": "prompt", "SubagentStart": "subagent", "Stop": "stop"}


def parse_event(event: str, payload: Payload) -> HookEvent | None:
    parsed = None if _is_borrowed(payload) else common(event, payload, KINDS)
    if parsed and parsed.subagent and parsed.transcript:
        own = os.path.join(parsed.transcript.removesuffix(".jsonl"), "subagents", f"agent-{parsed.subagent}.jsonl")
        return parsed._replace(transcript=own)
    return parsed


def answer(event: str, payload: Payload, text: str) -> Payload:
    # At a stop, context continues the turn too. A block would be shown twice, once as an error with the hook's command.
    return nested_context(event, text)


def common(event: str, payload: Payload, kinds: dict[str, Kind]) -> HookEvent | None:
    """Parse Claude Code's layout of a payload, which most other hosts have taken up."""
    kind = start_kind(first(payload, "source")) if event == "SessionStart" else kinds.get(event)
    if not kind:
        return None
    return HookEvent(
        kind,
        conversation=first(payload, "session_id", "sessionId"),
        folder=first(payload, "cwd"),
        transcript=first(payload, "transcript_path"),
        subagent=first(payload, "agent_id"),
        prompt=first(payload, "prompt"),
        again=payload.get("stop_hook_active") is True,
    )


def _is_borrowed(payload: Payload) -> bool:
    """Tell whether Copilot, VS Code or Cursor is running this hook. They have hooks of their own."""
    if "cursor_version" in payload:
        return True
    # Only the others put a time in a payload. Should Claude Code begin to, its own variable still vouches for it.
    return "timestamp" in payload and os.environ.get(HOST.session_variable) != payload.get("session_id")
