"""Codex."""

from typing import Any

from waypost.hosts.registry import TEST_ID, Folder, Format, Host

APPROVALS = ("implement the plan", "please implement this plan")  # what it sends when the user leaves plan mode


def _is_record(kind: str, record: dict[str, Any]) -> bool:
    if kind in ("session_meta", "response_item", "event_msg", "turn_context", "compacted") and "payload" in record:
        return True
    # The first versions had no envelope.
    is_message = kind == "message" and "role" in record and not isinstance(record.get("content", ""), str)
    return is_message or "record_type" in record


HOST = Host(
    "Codex",
    Folder("CODEX_HOME", ".codex"),
    modules=("hooks", "install", "transcript", "headless", "plugin"),
    formats=(Format("codex-rollout", f"{__name__}.transcript", is_record=_is_record),),
    sample_compaction=(("SessionStart", {"session_id": TEST_ID, "source": "compact"}),),
    session_variable="CODEX_THREAD_ID",
    session_priority=1,
    mcp_session_key="threadId",
    brief_bytes=10_000,  # past 10,000 bytes, it cuts out the middle
    can_deny=True,
    user_message_key="systemMessage",
    reports_forks=True,
    fixed_instructions=True,
    login_shell=True,
    plugin_root="$PLUGIN_ROOT",
)
