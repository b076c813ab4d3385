"""Claude Code. SessionStart follows every compaction, in subagents too, so most tools need no hook."""

import os
from collections import deque

from waypost.hooks.events import (
    HookEvent,
    HookSpec,
    Kind,
    Payload,
    nested_context,
    nested_denial,
    shell_call,
    start_kind,
)
from waypost.hosts.claude import HOST
from waypost.shapes import first, obj, objects, parsed

SHARED_HOOKS = (HookSpec("SessionStart"), HookSpec("UserPromptSubmit"), HookSpec("SubagentStart"), HookSpec("Stop"))
# Its MCP servers are not told which conversation is calling.
HOOKS = (
    *SHARED_HOOKS,
    HookSpec("PostToolUse", matcher="ExitPlanMode|mcp__.*waypost__.*"),
    HookSpec("PreToolUse", matcher="Bash|PowerShell|Edit|MultiEdit|Write|NotebookEdit", patterns=True),
)

KINDS: dict[str, Kind] = {
    "UserPromptSubmit": "prompt",
    "SubagentStart": "subagent",
    "Stop": "stop",
    "PreToolUse": "before tool",
}


def parse_event(event: str, payload: Payload) -> HookEvent | None:
    found = None if _is_borrowed(payload) else common(event, payload, KINDS | {"PostToolUse": "tool"})
    tool, returned = first(payload, "tool_name"), payload.get("tool_response")
    if found and tool == "ExitPlanMode" and not obj(returned).get("awaitingLeaderApproval"):
        found = found._replace(approved_plan=first(obj(returned), "filePath"))  # a refused plan fires no such hook
    elif found and found.prompt.startswith("Implement the following plan:"):  # approved with "clear context"
        found = found._replace(approved_plan="")
    elif found and "waypost" in tool:
        found = found._replace(call=shell_call(None, returned, tool))
    if found and found.kind == "stop" and _awaits_subagent(payload):
        found = found._replace(paused=True)
    if found and found.subagent and found.transcript:
        own = os.path.join(found.transcript.removesuffix(".jsonl"), "subagents", f"agent-{found.subagent}.jsonl")
        return found._replace(transcript=own)
    return found


def answer(event: str, payload: Payload, text: str) -> Payload:
    # At a stop, context continues the turn too. A block would be shown twice, once as an error with the hook's command.
    return nested_denial(text) if event == "PreToolUse" else nested_context(event, text)


def forked_from(transcript: str) -> str:
    """Name a fork's parent. Copied records say where they came from, and the earlier ones may be a grandparent's."""
    with open(transcript, "rb") as file:
        copied = deque((line for line in file if b'"requestSessionId"' in line or b'"forkedFrom"' in line), maxlen=20)
    records = (obj(parsed(line)) for line in reversed(copied))
    parents = (first(obj(one.get("forkedFrom")), "sessionId") or first(one, "requestSessionId") for one in records)
    return next(filter(None, parents), "")


def common(event: str, payload: Payload, kinds: dict[str, Kind]) -> HookEvent | None:
    """Parse Claude Code's layout of a payload, which most other hosts have taken up."""
    kind = start_kind(first(payload, "source")) if event == "SessionStart" else kinds.get(event)
    if not kind:
        return None
    return HookEvent(
        kind,
        conversation=first(payload, "session_id", "sessionId"),
        folder=first(payload, "cwd"),
        transcript=first(payload, "transcript_path"),
        subagent=first(payload, "agent_id"),
        prompt=first(payload, "prompt"),
        tool=(first(payload, "tool_name"), payload.get("tool_input")),
        last_words=first(payload, "last_assistant_message", "prompt_response"),
        again=payload.get("stop_hook_active") is True,
    )


def _awaits_subagent(payload: Payload) -> bool:
    """Tell whether a subagent works in the background. A shell does not count: it may be a server that never ends."""
    return any(job.get("type") == "subagent" for job in objects(payload.get("background_tasks")))


def _is_borrowed(payload: Payload) -> bool:
    """Tell whether Copilot, VS Code or Cursor is running this hook. They have hooks of their own."""
    if "cursor_version" in payload:
        return True
    # Only the others put a time in a payload. Should Claude Code begin to, its own variable still vouches for it.
    return "timestamp" in payload and os.environ.get(HOST.session_variable) != payload.get("session_id")
