"""Doctor's test event: a compaction in a scratch task, sent through the hook commands as a host would send it."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from waypost.hooks.events import Payload
from waypost.install.edits import Piece
from waypost.install.path_check import hook_path
from waypost.install.settings import Hooks
from waypost.install.setup import SECONDS
from waypost.system import shells
from waypost.text import one_line

_GOAL = "Come through a test compaction"
_WHO = "waypost-doctor"
_SNAPSHOT = {"messages": [{"role": "user", "content": "<state_snapshot>A test.</state_snapshot>"}]}

# The events by which each host shows a compaction. The last has to bring the brief.
_COMPACTIONS: dict[str, dict[str, Payload]] = {
    "claude": {"SessionStart": {"session_id": _WHO, "source": "compact"}},
    "codex": {"SessionStart": {"session_id": _WHO, "source": "compact"}},
    "copilot": {"preCompact": {"sessionId": _WHO}, "postToolUse": {"sessionId": _WHO}},
    "gemini": {"BeforeModel": {"session_id": _WHO, "llm_request": _SNAPSHOT}},
    "opencode": {"compacted": {"sessionID": _WHO}},
    "cursor": {"preCompact": {"conversation_id": _WHO}, "postToolUse": {"conversation_id": _WHO}},
}


def fire(host: str, hooks: Piece) -> str:
    """Why no brief came back, or nothing if one did.

    The commands come from `hooks`, never from the file, which the caller has found to hold exactly the same.
    """
    with tempfile.TemporaryDirectory(prefix="waypost-doctor-") as name:
        scratch = Path(name).resolve()
        try:
            start = [sys.executable, "-m", "waypost", "start", "-", "--name", "test"]
            said = _run(start, scratch, f"# Test\n\nGoal: {_GOAL}\n\n- [ ] Answer the hook\n")
            for event, payload in _COMPACTIONS[host].items():
                said = _run(_command(host, hooks, event), scratch, json.dumps(payload | {"cwd": str(scratch)}))
        except (OSError, subprocess.SubprocessError) as error:
            return one_line(str(error))
        if _GOAL in said:
            return ""
        log = scratch / "state" / "waypost" / "hooks.log"
        return one_line(log.read_text("utf-8", "replace")) if log.exists() else "the hook said nothing"


def _command(host: str, hooks: Piece, event: str) -> list[str]:
    if not isinstance(hooks, Hooks):  # what opencode's plugin runs
        return ["waypost", "hook", host, event]
    handler = hooks.handlers[event]
    if sys.platform != "win32":
        return shells.arguments("sh", handler.get("bash") or handler["command"])
    bash = shells.git_bash() if host == "claude" else ""
    command = handler.get("powershell") or handler.get("commandWindows") or handler["command"]
    return shells.arguments(bash or "powershell", command)


def _run(command: list[str], scratch: Path, given: str) -> str:
    # Doctor may itself be run by an agent, in a task. Nothing of that may lead the test to the real project.
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("WAYPOST_", "CLAUDE_PROJECT"))}
    own = {"XDG_STATE_HOME": str(scratch / "state"), "WAYPOST_DIR": str(scratch / ".waypost")}
    variables = kept | own | {"WAYPOST_CONVERSATION": _WHO, "PATH": hook_path()}
    ran = subprocess.run(
        command, input=given.encode(), cwd=scratch, env=variables, capture_output=True, timeout=SECONDS, check=True
    )
    return ran.stdout.decode(errors="replace")
