"""Claude Code."""

import re
from typing import Any

from waypost.hosts.registry import TEST_ID, Folder, Format, Host

_BOOKKEEPING = ("queue-operation", "file-history-snapshot", "last-prompt", "permission-mode", "custom-title")


def _is_record(kind: str, record: dict[str, Any]) -> bool:
    if kind in _BOOKKEEPING or "parentUuid" in record or "leafUuid" in record:
        return True
    return kind in ("user", "assistant") and isinstance(message := record.get("message"), dict) and "content" in message


def _is_export(text: str, turns: list[Any]) -> bool:
    exported = re.search(r"^[⏺●] ", text, re.MULTILINE)
    marked = re.search(r"^(?:[>❯][ \xa0]\S|\s+⎿)", text, re.MULTILINE)
    banner = re.search(r"^[╭ ▐✻│].*Claude Code(?: v\d|!)", text[:2000], re.MULTILINE)
    # A chat may quote an export, and an export a chat. Whichever starts first is the frame.
    signs = [found.start() for found in (banner, exported, marked) if found]
    return len(signs) >= 2 and (not turns or text.count("\n", 0, min(signs)) < turns[0].line)


HOST = Host(
    "Claude Code",
    Folder("CLAUDE_CONFIG_DIR", ".claude"),
    modules=("hooks", "install", "transcript", "headless", "plugin"),
    formats=(
        Format("claude-code-jsonl", f"{__name__}.transcript", marks_ends=False, is_record=_is_record),
        Format("claude-code-export", f"{__name__}.export", marks_ends=False, is_text=_is_export),
    ),
    sample_compaction=(("SessionStart", {"session_id": TEST_ID, "source": "compact"}),),
    session_variable="CLAUDE_CODE_SESSION_ID",
    project_variable="CLAUDE_PROJECT_DIR",
    brief_bytes=10_000,  # past 10,000 UTF-16 units, it sends only the first 2,000
    can_deny=True,
    user_message_key="systemMessage",
    reports_forks=True,
    git_bash=True,
    plugin_root="${CLAUDE_PLUGIN_ROOT}",
    plugin_on_path=True,
)
