"""Cursor, from its documentation."""

from waypost.hosts.registry import TEST_ID, Folder, Host

HOST = Host(
    "Cursor",
    Folder("", ".cursor"),
    modules=("hooks", "install"),
    sample_compaction=(("preCompact", {"conversation_id": TEST_ID}), ("postToolUse", {"conversation_id": TEST_ID})),
)
