"""Writes small transcripts in Claude Code's layout."""

import json
import re
from pathlib import Path


class Chat:
    def __init__(self, id="chat-1", folder=None):
        self.id, self.folder, self.records = id, str(folder or Path.cwd()), []

    def add(self, type, **fields):
        number = len(self.records)
        at = f"2026-01-05T10:{number // 60 % 60:02}:{number % 60:02}.000Z"
        common = {"uuid": f"u{number}", "timestamp": at, "sessionId": self.id, "cwd": self.folder, "gitBranch": "work"}
        self.records.append({"type": type, **common, **fields})
        return self

    def person(self, text, **fields):
        return self.add("user", message={"role": "user", "content": text}, **fields)

    def assistant(self, text, *, ends=True):
        return self._model({"type": "text", "text": text}, "end_turn" if ends else "tool_use")

    def _model(self, block, stop):
        message = {"id": f"m{len(self.records)}", "role": "assistant", "content": [block], "stop_reason": stop}
        return self.add("assistant", message=message)

    def call(self, name, id=None, **arguments):
        self.last_call = id or f"call{len(self.records)}"
        return self._model({"type": "tool_use", "id": self.last_call, "name": name, "input": arguments}, "tool_use")

    def result(self, text="ok", *, id=None, failed=False, **fields):
        block = {"type": "tool_result", "tool_use_id": id or self.last_call, "content": text, "is_error": failed}
        return self.add("user", message={"role": "user", "content": [block]}, **fields)

    def shell(self, command, output="ok", *, failed=False):
        return self.call("Bash", command=command).result(output, failed=failed)

    def edit(self, name):
        return self.call("Edit", file_path=f"{self.folder}/{name}", old_string="a", new_string="b").result()

    def todos(self, **statuses):
        todos = [{"content": text.replace("_", " "), "status": status} for text, status in statuses.items()]
        return self.call("TodoWrite", todos=todos).result()

    def compact(self, summary="The work so far."):
        self.add("system", subtype="compact_boundary", parentUuid=None, compactMetadata={"trigger": "auto"})
        return self.person(summary, isCompactSummary=True)

    def save(self, path="chat.jsonl"):
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_text("".join(json.dumps(record) + "\n" for record in self.records), encoding="utf-8")
        return Path(path)

    def save_in_home(self):
        return self.save(Path.home() / ".claude" / "projects" / re.sub(r"\W|_", "-", self.folder) / f"{self.id}.jsonl")


def section(brief, heading):
    """The text of the brief's section whose heading has these words; empty if it has none."""
    return next((part for part in brief.split("\n## ")[1:] if heading in part.split("\n")[0]), "").split("\n\n")[0]
