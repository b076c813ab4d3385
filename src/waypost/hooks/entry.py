"""`waypost hook HOST EVENT`: a payload in, at most one JSON object out, and never a failure."""

import json
import os
import sys
import time
from codecs import BOM_UTF8

from waypost.hooks import failures, session_state
from waypost.hooks.decision import respond
from waypost.hooks.events import HookEvent
from waypost.hosts import registry
from waypost.system.jsonl import digest

_SAME_EVENT_SECONDS = 10
_READING_SECONDS = 1.2  # leaves time to start and to write the brief, within two seconds in all


def run(host: str, event: str, *, user: bool) -> None:
    try:
        if said := answer(host, event, b"" if sys.stdin.isatty() else sys.stdin.buffer.read(), user=user):
            sys.stdout.write(said + "\n")
            sys.stdout.flush()
    except Exception as error:
        print(f"waypost: {failures.log(f'{host} {event}', error)}", file=sys.stderr)


def answer(host: str, event: str, raw: bytes, *, user: bool = False) -> str:
    deadline = time.monotonic() + _READING_SECONDS
    if host not in registry.having("hooks"):
        raise ValueError(f"there is no host {host!r}; use one of {', '.join(registry.having('hooks'))}")
    payload = json.loads(raw.removeprefix(2 * BOM_UTF8))  # `loads` takes one mark, and PowerShell may add a second
    if not isinstance(payload, dict):
        raise ValueError("the payload is not a JSON object")
    adapter = registry.load(host, "hooks")
    parsed: HookEvent | None = adapter.parse_event(event, payload)
    if not parsed or _is_duplicate(parsed, digest(event.encode() + raw), user):
        return ""
    reply = respond(host, parsed._replace(folder=parsed.folder or os.getcwd(), deadline=deadline))
    said = adapter.answer(event, payload, reply.to_model) if reply.to_model else {}
    if reply.to_user and (key := registry.get(host).user_message_key):
        said[key] = reply.to_user
    return json.dumps(said) if said else ""  # ASCII, so that it reads the same through a pipe of any code page


def _is_duplicate(parsed: HookEvent, fingerprint: str, user: bool) -> bool:
    """Tell whether this is an event's second arrival, as when both the user and the project have hooks."""
    if not parsed.conversation:
        return False
    # If that cannot be known, a brief twice is better than none.
    with failures.logged("state folder"), session_state.locked_record(parsed.who) as record:
        match record.pop("last", None):
            case [seen, by, at] if seen == fingerprint and by != user and time.time() - at < _SAME_EVENT_SECONDS:
                return True
        record["last"] = [fingerprint, user, time.time()]
    return False
