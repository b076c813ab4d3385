"""Which host wrote a file of JSON Lines, told from its first records."""

from collections.abc import Iterable
from itertools import islice

from waypost.conversation.readers.shapes import Json, obj, parsed, string

_CODEX = ("session_meta", "response_item", "event_msg", "turn_context", "compacted")
_CLAUDE = ("queue-operation", "file-history-snapshot", "last-prompt", "permission-mode", "custom-title")


def lines_format(lines: Iterable[str]) -> str:
    """The format, or "" if these are not a host's records. A chat that quotes a few records is still a chat."""
    found, records, others = "", 0, 0
    for line in islice(filter(str.strip, lines), 2000):
        if line.lstrip().startswith('{"'):
            records += 1
            found = found or _format(obj(parsed(line)))
        else:
            others += 1
        if (found and (not others or records > 20)) or others > 20:
            break
    return found if records >= others else ""


def _format(record: Json) -> str:
    kind = string(record.get("type"))
    if "messages" in record or "requests" in record:  # a whole document on one line
        return ""
    if kind in _CODEX and "payload" in record:
        return "codex-rollout"
    if (kind == "init" and "session_id" in record) or (kind == "message" and isinstance(record.get("content"), str)):
        return "gemini-cli-stream" if "timestamp" in record else ""
    if "record_type" in record or (kind == "message" and "role" in record and "content" in record):
        return "codex-rollout"  # before records had an envelope
    if kind.startswith(("session.", "user.", "assistant.", "tool.")) and "data" in record:
        return "copilot-cli-events"
    if kind in _CLAUDE or "parentUuid" in record or "leafUuid" in record:
        return "claude-code-jsonl"
    if kind in ("user", "assistant") and "content" in obj(record.get("message")):
        return "claude-code-jsonl"
    if "projectHash" in record or "$set" in record or (kind in ("user", "gemini") and "content" in record):
        return "gemini-cli-jsonl"
    if record.get("kind") == 0 and "requests" in obj(record.get("v")):
        return "vscode-copilot-jsonl"
    return ""
