"""Cursor, from its documentation."""

from typing import Any

from waypost.hosts.registry import TEST_ID, Folder, Format, Host


def _is_record(kind: str, record: dict[str, Any]) -> bool:
    return not kind and record.get("role") in ("user", "assistant") and isinstance(record.get("message"), dict)


HOST = Host(
    "Cursor",
    Folder("", ".cursor"),
    modules=("hooks", "install", "transcript"),
    formats=(Format("cursor-jsonl", f"{__name__}.transcript", marks_ends=False, is_record=_is_record),),
    sample_compaction=(("preCompact", {"conversation_id": TEST_ID}), ("postToolUse", {"conversation_id": TEST_ID})),
)
