"""Gemini CLI."""

from typing import Any

from waypost.hosts.registry import TEST_ID, Folder, Format, Host

_READER = f"{__name__}.transcript"
_REQUEST = {"messages": [{"role": "user", "content": "<state_snapshot>A test.</state_snapshot>"}]}


def _is_streamed(kind: str, record: dict[str, Any]) -> bool:
    is_message = kind == "message" and isinstance(record.get("content"), str)
    return "timestamp" in record and (is_message or (kind == "init" and "session_id" in record))


def _is_record(kind: str, record: dict[str, Any]) -> bool:
    return "projectHash" in record or "$set" in record or (kind in ("user", "gemini") and "content" in record)


def _is_document(key: str, fields: set[str]) -> bool:
    return key == "messages" and "info" not in fields and ("projectHash" in fields or fields >= {"type", "content"})


HOST = Host(
    "Gemini CLI",
    Folder("GEMINI_CLI_HOME", "", (".gemini",)),
    modules=("hooks", "install", "transcript", "headless", "plugin"),
    formats=(
        Format("gemini-cli-stream", _READER, "stream_events", is_record=_is_streamed),
        Format("gemini-cli-jsonl", _READER, is_record=_is_record),
        Format("gemini-cli-json", _READER, "document_events", "message", is_document=_is_document),
    ),
    sample_compaction=(("BeforeModel", {"session_id": TEST_ID, "llm_request": _REQUEST}),),
    marker_variable="GEMINI_CLI",
    brief_bytes=20_000,  # it keeps the last 32,000 characters of a tool's result, and writes each < or > as four
    can_deny=True,
    user_message_key="systemMessage",
    fixed_instructions=True,
    plugin_root="${extensionPath}/src",
)
