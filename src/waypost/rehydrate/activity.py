"""The sections of a brief that say what was done: from tool calls, from git, and in the assistant's own words."""

from waypost.conversation.activity import Activity
from waypost.conversation.events import Event
from waypost.rehydrate.budget import Section
from waypost.rehydrate.quoting import block, inline


def sections(activity: Activity, *, room: int, command: str, folder: str = "") -> list[Section]:
    """Build the sections, most important first. `room` is the bytes that they may hope for."""
    calls = [f"- Never returned: {_call(call)}" for call in activity.unanswered.values()]
    calls += [f"- In the background, possibly still running: {_call(job.call)}" for job in activity.jobs.values()]
    said = [block(reply.text, room // 4) for reply in activity.said]
    return [
        Section("Calls and jobs: check what each did before you run it again", calls[-8:], "calls", command),
        Section("The assistant's last words: its own account, not checked", said, "last words", command),
    ]


def _call(call: Event) -> str:
    target = inline(call.text, 200)
    return f"`{target}`" if call.action == "shell" else f"{inline(call.name, 60)} {target}".strip()
