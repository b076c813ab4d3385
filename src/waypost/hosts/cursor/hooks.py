"""Cursor, from its documented payloads.

There is no prompt hook, and so no line of position: that hook can block a prompt, and no document says it can add text.
"""

import re

from waypost.hooks.events import HookEvent, HookSpec, Kind, Payload, shell_call
from waypost.shapes import first

HOOKS = (
    HookSpec("sessionStart"),
    HookSpec("preCompact"),
    HookSpec("postToolUse", pending=True, mentions="waypost "),
    HookSpec("stop"),
)

_KINDS: dict[str, Kind] = {"sessionStart": "started", "preCompact": "compacted", "postToolUse": "tool", "stop": "stop"}


def parse_event(event: str, payload: Payload) -> HookEvent | None:
    if event not in _KINDS or (event == "stop" and payload.get("status") != "completed"):
        return None
    roots = payload.get("workspace_roots")
    folder = first(payload, "cwd") or (str(roots[0]) if isinstance(roots, list) and roots else "")
    return HookEvent(
        _KINDS[event],
        conversation=first(payload, "conversation_id", "session_id"),
        folder=re.sub(r"^/(?=[A-Za-z]:(/|$))", "", folder),  # on Windows it gives a URL's path, as in /c:/work
        transcript=first(payload, "transcript_path"),
        call=shell_call(payload.get("tool_input"), payload.get("tool_output")),
        delivery="nothing" if event == "preCompact" else "lasting",
        again=bool(payload.get("loop_count")),
    )


def answer(event: str, payload: Payload, text: str) -> Payload:
    return {"followup_message" if event == "stop" else "additional_context": text}
