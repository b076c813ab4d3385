"""`waypost hook HOST EVENT`: a payload in, at most one JSON object out, and never a failure.

Most runs come before a tool call that breaks no rule, so all that those do not need is imported where it is used.
"""

import json
import os
import sys
import time
from codecs import BOM_UTF8

from waypost.hooks.events import HookEvent, Reply
from waypost.hosts import registry

_SAME_EVENT_SECONDS = 10
_READING_SECONDS = 1.2  # leaves time to start and to write the brief, within two seconds in all


def run(host: str, event: str, *, user: bool, plugin: bool = False) -> None:
    try:
        raw = b"" if sys.stdin.isatty() else sys.stdin.buffer.read()
        if said := answer(host, event, raw, user=user, plugin=plugin):
            sys.stdout.write(said + "\n")
            sys.stdout.flush()
    except Exception as error:
        from waypost.hooks import failures

        print(f"waypost: {failures.log(f'{host} {event}', error)}", file=sys.stderr)


def answer(host: str, event: str, raw: bytes, *, user: bool = False, plugin: bool = False) -> str:
    deadline = time.monotonic() + _READING_SECONDS
    if host not in registry.NAMES or "hooks" not in registry.get(host).modules:
        raise ValueError(f"there is no host {host!r}; use one of {', '.join(registry.having('hooks'))}")
    payload = json.loads(raw.removeprefix(2 * BOM_UTF8))  # `loads` takes one mark, and PowerShell may add a second
    if not isinstance(payload, dict):
        raise ValueError("the payload is not a JSON object")
    adapter = registry.load(host, "hooks")
    parsed: HookEvent | None = adapter.parse_event(event, payload)
    if not parsed:
        return ""
    parsed = parsed._replace(folder=parsed.folder or os.getcwd(), deadline=deadline)
    reply = _reply(host, parsed, event.encode() + raw, "plugin" if plugin else "user" if user else "project")
    said = adapter.answer(event, payload, reply.to_model) if reply.to_model else {}
    if reply.command:
        said = adapter.with_command(payload, reply.command)
    if reply.to_user and (key := registry.get(host).user_message_key):
        said[key] = reply.to_user
    return json.dumps(said) if said else ""  # ASCII, so that it reads the same through a pipe of any code page


def _reply(host: str, event: HookEvent, raw: bytes, source: str) -> Reply:
    if event.kind != "before tool":
        from waypost.hooks import decision

        return Reply() if _is_duplicate(event, raw, source) else decision.respond(host, event)
    from waypost.hooks import before_tool

    reply = Reply()
    if (suspects := before_tool.suspects(host, event)) and not _is_duplicate(event, raw, source):
        from waypost.hooks import denial

        reply = denial.respond(host, event, suspects)
    if source == "plugin" and not reply.to_model:
        return reply._replace(command=before_tool.command_for_plugin(host, event))
    return reply


def _is_duplicate(parsed: HookEvent, raw: bytes, source: str) -> bool:
    """Tell whether this event has already arrived from another source: the project, the user or a plugin."""
    from waypost.hooks import failures, session_state
    from waypost.system.jsonl import digest

    if not parsed.conversation:
        return False
    fingerprint = digest(raw)
    # If that cannot be known, a brief twice is better than none.
    with failures.logged("state folder"), session_state.locked_record(parsed.who) as record:
        match record.pop("last", None):
            case [seen, by, at] if seen == fingerprint and time.time() - at < _SAME_EVENT_SECONDS:
                # An older waypost beside a plugin records only whether the hook was the user's.
                sources = by if isinstance(by, list) else ["user" if by else "project"]
                if source not in sources:
                    record["last"] = [fingerprint, [*sources, source], at]
                    return True
        record["last"] = [fingerprint, [source], time.time()]
    return False
