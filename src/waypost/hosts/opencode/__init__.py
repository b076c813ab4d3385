"""opencode."""

import os

from waypost.hosts.registry import TEST_ID, Folder, Format, Host


def _is_export(key: str, fields: set[str]) -> bool:
    return key == "messages" and "info" in fields


HOST = Host(
    "opencode",
    Folder("XDG_DATA_HOME", os.path.join(".local", "share"), ("opencode",)),
    modules=("hooks", "install", "transcript", "headless"),
    formats=(
        Format("opencode-export", f"{__name__}.transcript", position_noun="message", is_document=_is_export),
        Format("opencode-db", f"{__name__}.database", position_noun="message", signature=b"SQLite format 3\0"),
    ),
    sample_compaction=(("compacted", {"sessionID": TEST_ID}),),
    store_variable="OPENCODE_DB",
    marker_variable="OPENCODE",
    brief_bytes=12_000,  # it cuts nothing, but it also runs models with small windows
    can_deny=True,
    user_message_key="toast",
)
