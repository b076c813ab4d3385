"""opencode has no command hooks. opencode.js, a plugin, calls `waypost hook opencode EVENT` and places the answer."""

from waypost.hosts.adapter import Happening, Kind, Payload, Wire, field

WIRES: tuple[Wire, ...] = ()

_KINDS: dict[str, Kind] = {kind: kind for kind in ("started", "restarted", "compacted", "prompt", "subagent")}


def happening(event: str, payload: Payload) -> Happening | None:
    if event not in _KINDS:
        return None
    own, parent = field(payload, "sessionID"), field(payload, "parentID")
    return Happening(
        _KINDS[event],
        conversation=parent or own,
        folder=field(payload, "cwd"),
        subagent=own if parent else "",
        prompt=field(payload, "prompt"),
        again=payload.get("again") is True,
    )


def answer(event: str, payload: Payload, text: str) -> Payload:
    return {"text": text}
