"""Copilot CLI. It compacts in the background and fires nothing afterwards, so the brief rides on the next tool result.

Any failure of a preToolUse hook, even a missing program, denies the tool. So that line above all has to exit 0.
"""

import os

from waypost.hooks.events import HookEvent, HookSpec, Kind, Payload, block, start_kind
from waypost.hosts.vscode import hooks as vscode
from waypost.shapes import first, obj

# Some builds of VS Code skip `preCompact` and `subagentStart`, and the CLI takes either spelling. It would fire both.
HOOKS = (
    HookSpec("sessionStart"),
    HookSpec("userPromptSubmitted"),
    HookSpec("PreCompact"),
    HookSpec("preToolUse", patterns=True),
    # VS Code runs this file too, and learns from tool calls which task a conversation holds.
    HookSpec("postToolUse", pending=True, mentions="waypost "),
    HookSpec("postToolUseFailure", pending=True),
    HookSpec("SubagentStart"),
    HookSpec("agentStop"),
)

_KINDS: dict[str, Kind] = {
    "userPromptSubmitted": "prompt",
    "PreCompact": "compacted",
    "preToolUse": "before tool",
    "postToolUse": "tool",
    "postToolUseFailure": "tool",
    "SubagentStart": "subagent",
    "agentStop": "stop",
    # As an earlier waypost installed them.
    "preCompact": "compacted",
    "subagentStart": "subagent",
}


def parse_event(event: str, payload: Payload) -> HookEvent | None:
    if _is_from_vs_code(payload):
        return vscode.parse_event(event, payload)
    kind = start_kind(first(payload, "source")) if event == "sessionStart" else _KINDS.get(event)
    if not kind:
        return None
    conversation, subagent = first(payload, "sessionId", "session_id"), first(payload, "agentId", "agent_id")
    if subagent and kind != "subagent":  # it has an id of its own there, and its parent's beside it
        conversation, subagent = first(payload, "parentAgentId", "parent_agent_id"), conversation
    return HookEvent(
        kind,
        conversation,
        folder=first(payload, "cwd"),
        transcript="" if subagent else first(payload, "transcriptPath"),
        subagent=subagent,
        prompt=first(payload, "prompt"),
        tool=(first(payload, "toolName"), payload.get("toolArgs")),
        delivery="nothing" if kind == "compacted" else "lasting",
        again=payload.get("stop_hook_active") is True,
    )


def answer(event: str, payload: Payload, text: str) -> Payload:
    if _is_from_vs_code(payload):
        return vscode.answer(event, payload, text)
    if event == "preToolUse":
        return {"permissionDecision": "deny", "permissionDecisionReason": text}
    return block(text) if event == "agentStop" else {"additionalContext": text}


def _is_from_vs_code(payload: Payload) -> bool:
    """Tell the two apart. The CLI's PreCompact is laid out as VS Code's is, and reads the same but for a subagent."""
    return bool(vscode.event_of(payload)) and "parent_agent_id" not in payload


def with_command(payload: Payload, command: str) -> Payload:
    from waypost.conversation.readers.tools import arguments

    if event := vscode.event_of(payload):
        changed = arguments(payload.get("tool_input")) | {"command": command}
        return {"hookSpecificOutput": {"hookEventName": event, "updatedInput": changed}}
    return {"modifiedArgs": arguments(payload.get("toolArgs")) | {"command": command}}


def dropped_messages(conversation: str, offset: int, *, summaries: bool = False) -> tuple[bool, int]:
    """Whether old messages were dropped since `offset` with no brief after them, and the offset for next time.

    That brings no summary and no hook. Only the transcript tells. With `summaries`, a compaction counts too.
    """
    from waypost.conversation.find import by_id
    from waypost.system import jsonl

    if not (location := by_id(conversation, "copilot")):
        return False, offset
    dropped = False
    kinds = ("session.truncation", "session.compaction_complete") if summaries else ("session.truncation",)
    with open(location.path, "rb") as file:
        file.seek(min(offset, os.fstat(file.fileno()).st_size))
        for line in file:
            if b'"session.truncation"' in line or b'"session.compaction_complete"' in line:
                record = jsonl.decode(line) or {}
                dropped |= record.get("type") in kinds and obj(record.get("data")).get("success") is not False
            elif b"# waypost brief" in line and b'"hook.end"' in line:
                dropped = False
        return dropped, file.tell()
