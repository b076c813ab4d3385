"""Codex. It drops a hook's whole output for one unknown key, so answers have exactly the keys that it knows."""

from waypost.hosts import claude
from waypost.hosts.adapter import Happening, Kind, Payload, Wire, block, nested_context

# A subagent's compaction fires no SessionStart, so its rules wait for its next tool call.
WIRES = (*claude.WIRES, Wire("PostCompact", mentions='"agent_id"'), Wire("PostToolUse", owed=True))

_KINDS: dict[str, Kind] = claude.KINDS | {"PostCompact": "compacted", "PostToolUse": "tool"}


def happening(event: str, payload: Payload) -> Happening | None:
    happened = claude.common(event, payload, _KINDS)
    if happened and event == "PostCompact":
        return happened._replace(carries="nothing") if happened.subagent else None
    return happened


def answer(event: str, payload: Payload, text: str) -> Payload:
    return block(text) if event == "Stop" else nested_context(event, text)
