"""The types that a host's hooks.py uses to translate its payloads. See docs/adding-a-host.md."""

from typing import Any, Literal, NamedTuple

from waypost.shapes import first, obj

Payload = dict[str, Any]
Kind = Literal[
    "started", "cleared", "restarted", "forked", "compacted", "prompt", "before tool", "tool", "stop", "subagent"
]


class ShellCall(NamedTuple):
    command: str
    output: str


class HookEvent(NamedTuple):
    """A host's event, in terms that are the same for every host."""

    kind: Kind
    conversation: str
    folder: str
    transcript: str = ""
    subagent: str = ""  # its id, if this happened to one; `conversation` is then its parent's
    prompt: str = ""
    call: ShellCall | None = None  # only from a host that does not tell its shell which conversation is calling
    tool: tuple[str, Any] = ("", None)  # before a tool: its name and its arguments
    # Whether the host can give the model a text now: for good, for one request only, or not at all.
    delivery: Literal["lasting", "once", "nothing"] = "lasting"
    again: bool = False  # a stop that follows a reminder, or a compaction that has been answered before
    history: tuple[str, ...] = ()  # what the model is about to be sent, where a compaction can only be seen in that
    paused: bool = False  # a stop to wait for work that will wake the agent, so another stop follows
    last_words: str = ""  # at a stop, the agent's last message
    approved_plan: str | None = None  # the user has just approved a plan: its file, or "" if it has none
    deadline: float | None = None  # by time.monotonic, when to stop reading transcripts; shared code sets it

    @property
    def who(self) -> str:
        """The id of the one that it happened to. It is empty if the host gave none."""
        return self.subagent or self.conversation


class Reply(NamedTuple):
    """What a hook says. Any part may be empty."""

    to_model: str = ""
    to_user: str = ""
    command: str = ""  # before a shell call: the line to run in its place


class HookSpec(NamedTuple):
    """One hook to install. A gate lets the shell decide that there is nothing to do, without starting Python."""

    event: str
    pending: bool = False  # gate: run if a brief is pending for this conversation
    mentions: str = ""  # gate: run if the payload has this text
    matcher: str = ""  # the tools that the host itself is to run it for
    patterns: bool = False  # gate: run if a rule's patterns apply to this conversation


def nested_context(event: str, text: str) -> Payload:
    return {"hookSpecificOutput": {"hookEventName": event, "additionalContext": text}}


def nested_denial(text: str) -> Payload:
    decision = {"permissionDecision": "deny", "permissionDecisionReason": text}
    return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **decision}}


def block(text: str) -> Payload:
    return {"decision": "block", "reason": text}


def start_kind(source: str) -> Kind:
    kinds: dict[str, Kind] = {"compact": "compacted", "clear": "cleared", "resume": "restarted", "fork": "forked"}
    return kinds.get(source, "started")


def shell_call(given: Any, returned: Any, tool: str = "") -> ShellCall | None:
    """Build a ShellCall from a tool's input and output. One of waypost's MCP tools counts as its command."""
    command = f"waypost {tool.rpartition('_')[2]}" if "waypost" in tool else first(obj(given), "command")
    return ShellCall(command, str(returned)) if command else None
