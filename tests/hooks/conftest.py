import json
import subprocess
from importlib import import_module
from pathlib import Path

import pytest

from waypost.hooks import entry
from waypost.install import shell


class Host:
    """Fires one conversation's events, in a host's own layout, and gives back what the model would be told."""

    def __init__(self, name, conversation="chat-1"):
        self.name, self.conversation = name, conversation

    def payload(self, **fields):
        key = {"copilot": "sessionId", "opencode": "sessionID", "cursor": "conversation_id"}.get(
            self.name, "session_id"
        )
        return json.dumps({key: self.conversation, "cwd": str(Path.cwd()), **fields}).encode()

    def answer(self, event, user=False, **fields):
        return json.loads(entry.answer(self.name, event, self.payload(**fields), user=user) or "{}")

    def __call__(self, event, **fields):
        answer = self.answer(event, **fields)
        answer |= answer.get("hookSpecificOutput", {})
        if "llm_request" in answer:
            return answer["llm_request"]["messages"][-1]["content"]
        keys = ("additionalContext", "reason", "additional_context", "followup_message", "text")
        return next((answer[key] for key in keys if key in answer), "")

    def in_shell(self, event, given=None, env=None, **fields):
        spec = next(spec for spec in import_module(f"waypost.hosts.{self.name}.hooks").HOOKS if spec.event == event)
        command = ["/bin/sh", "-c", shell.posix(self.name, spec)]
        return subprocess.run(command, input=given or self.payload(**fields), env=env, capture_output=True)


@pytest.fixture
def host():
    return Host


@pytest.fixture
def held(started, waypost, monkeypatch):
    """The task of `started` at step 3, held by the conversation "chat-1"."""
    with monkeypatch.context() as patch:
        patch.setenv("WAYPOST_CONVERSATION", "chat-1")
        waypost("done", "1..2")
    return started
