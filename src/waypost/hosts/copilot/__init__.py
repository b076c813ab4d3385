"""Copilot CLI."""

from typing import Any

from waypost.hosts.registry import TEST_ID, Folder, Format, Host


def _is_record(kind: str, record: dict[str, Any]) -> bool:
    return kind.startswith(("session.", "user.", "assistant.", "tool.")) and "data" in record


HOST = Host(
    "Copilot CLI",
    Folder("COPILOT_HOME", ".copilot"),
    modules=("hooks", "install", "transcript", "headless", "plugin"),
    formats=(Format("copilot-cli-events", f"{__name__}.transcript", is_record=_is_record),),
    sample_compaction=(("PreCompact", {"sessionId": TEST_ID}), ("postToolUse", {"sessionId": TEST_ID})),
    session_variable="COPILOT_AGENT_SESSION_ID",
    brief_bytes=10_240,  # after a tool call, it drops all past 10,240 characters
    can_deny=True,
    user_message_key="systemMessage",  # for VS Code, which runs these hooks too
    drops_silently=True,
    plugin_root="$PLUGIN_ROOT",
)
