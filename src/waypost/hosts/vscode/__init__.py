"""VS Code's Copilot Chat."""

import sys
from typing import Any

from waypost.hosts.registry import Folder, Format, Host

_HOMES = {"win32": Folder("APPDATA", r"AppData\Roaming"), "darwin": Folder("", "Library/Application Support")}


def _is_document(key: str, fields: set[str]) -> bool:
    return key == "requests" and bool(fields & {"responderUsername", "initialLocation", "sessionId", "message"})


def _is_change(kind: str, record: dict[str, Any]) -> bool:
    if record.get("kind") in (1, 2) and isinstance(path := record.get("k"), list):
        return path[:1] == ["requests"]
    return record.get("kind") == 0 and isinstance(record.get("v"), dict) and "requests" in record["v"]


def _is_copy_all(text: str, turns: list[Any]) -> bool:
    return any(turn.name == "github copilot" for turn in turns)


HOST = Host(
    "VS Code Copilot",
    _HOMES.get(sys.platform, Folder("XDG_CONFIG_HOME", ".config")),
    modules=("hooks", "transcript"),
    formats=(
        Format("vscode-copilot-json", f"{__name__}.transcript", position_noun="message", is_document=_is_document),
        Format("vscode-copilot-jsonl", f"{__name__}.transcript", "log_events", "message", is_record=_is_change),
        Format("vscode-copilot-copy-all", "waypost.conversation.readers.chat", marks_ends=False, is_text=_is_copy_all),
    ),
    user_message_key="systemMessage",
    install_hint="VS Code runs copilot's hooks.",
)
