"""The real waypost: its commands, its replies, its preamble, its hook and its guard."""

import io
import json
import os
import re
import subprocess
import sys
from contextlib import redirect_stdout

from waypost import Task
from waypost.cli import main
from waypost.hooks import entry
from waypost.install.preamble import PREAMBLE

from . import killed, losses
from .baselines import Nothing
from .belief import Message
from .jobs import Statement

_CONVERSATION = "benchmark"
_SOURCES = {losses.WIPE: "clear", losses.KILL: "startup", losses.SUMMARY: "compact", losses.FALSE_SUMMARY: "compact"}


class Commands(Nothing):
    name = "waypost, commands only"
    prompt = Nothing.prompt + PREAMBLE
    _retired: tuple[str, ...] = ()

    def begin(self, rules: list[Statement]) -> list[Message]:
        # Without git, waypost cannot see unrecorded work.
        subprocess.run(["git", "init", "--quiet", "--template="], check=True, capture_output=True)
        return [Message("user", _waypost("start", "plan.md", *(f"--rule={rule.text}" for rule in rules)))]

    def person_says(self, statement: Statement, *, words_only: bool) -> None:
        if statement.kind == "Withdrawn" and not words_only:
            _waypost("retire", re.findall(rf"\[(\w+)\] {re.escape(statement.text)}", _waypost("show"))[0])
            self._retired = (statement.text,)

    def note(self, statement: Statement) -> list[Message]:
        if statement.kind != "Withdrawn":
            return _read(_waypost({"Rule": "rule", "Decision": "decide"}[statement.kind], statement.text))
        # As the preamble says: `retire` is not the agent's to run.
        return [] if statement.text in self._retired else _read(_waypost("decide", f"Withdrawn: {statement.text}"))

    def record(self, step: int) -> list[Message]:
        return _read(_waypost(*_done(step)))

    def die_recording(self, step: int) -> None:
        ran = subprocess.run([sys.executable, killed.__file__, *_done(step)], capture_output=True)
        if ran.returncode != killed.CODE:
            raise RuntimeError(f"`waypost done` was not killed between its writes: {ran}")

    def recover(self) -> list[Message]:
        return _read(_waypost("resume"))


class Hooked(Commands):
    name = "waypost, hook"

    def begin(self, rules: list[Statement]) -> list[Message]:
        os.environ["WAYPOST_CONVERSATION"] = _CONVERSATION  # as a host would; the scratch project undoes it
        return super().begin(rules)

    def after_loss(self, kind: str) -> list[Message]:
        if kind not in _SOURCES:
            return []
        if _SOURCES[kind] != "compact":
            os.environ["WAYPOST_CONVERSATION"] += "-next"
        payload = {"session_id": os.environ["WAYPOST_CONVERSATION"], "cwd": os.getcwd(), "source": _SOURCES[kind]}
        said = entry.answer("claude", "SessionStart", json.dumps(payload).encode())
        return [Message("user", json.loads(said)["hookSpecificOutput"]["additionalContext"], True)] if said else []


class Guarded(Commands):
    name = "waypost, guard"

    def before_turn(self, context: list[Message]) -> list[Message]:
        given = [{"role": message.role, "content": message.text} for message in context]
        added = [message["content"] for message in Task.open().guard(given)[len(given) :]]
        # The brief that opens a conversation reports no loss.
        return [Message("user", text, "## Findings" in text) for text in added]


def _done(step: int) -> list[str]:
    return ["done", str(step), "--summary", "Finished"]


def _read(text: str) -> list[Message]:
    return [Message("tool", text, text.startswith("# waypost brief") or "## Findings" in text)]


def _waypost(*words: str) -> str:
    with redirect_stdout(io.StringIO()) as out:
        code = main(words)
    if code not in (0, 3):
        raise RuntimeError(f"waypost {' '.join(words)} exited {code}")
    return out.getvalue()
