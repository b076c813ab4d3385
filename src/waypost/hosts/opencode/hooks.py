"""opencode has no command hooks. plugin.js calls `waypost hook opencode EVENT` and places the answer."""

from waypost.hooks.events import HookEvent, HookSpec, Kind, Payload
from waypost.shapes import first

HOOKS: tuple[HookSpec, ...] = ()

_KINDS: dict[str, Kind] = {kind: kind for kind in ("started", "restarted", "compacted", "prompt", "subagent")}
_KINDS["tool"] = "before tool"


def parse_event(event: str, payload: Payload) -> HookEvent | None:
    if event not in _KINDS:
        return None
    own, parent = first(payload, "sessionID"), first(payload, "parentID")
    return HookEvent(
        _KINDS[event],
        conversation=parent or own,
        folder=first(payload, "cwd"),
        subagent=own if parent else "",
        prompt=first(payload, "prompt"),
        tool=(first(payload, "tool"), payload.get("args")),
        again=payload.get("again") is True,
    )


def answer(event: str, payload: Payload, text: str) -> Payload:
    return {"text": text}
