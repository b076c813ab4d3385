"""Copilot CLI's events."""

import os
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import islice
from typing import TYPE_CHECKING

from waypost.conversation import find
from waypost.conversation.events import Event, Location
from waypost.conversation.readers import tools
from waypost.conversation.readers.jsonl import Reader
from waypost.conversation.readers.source import Source
from waypost.conversation.readers.typed import typed
from waypost.hosts.copilot import HOST
from waypost.shapes import Json, Recent, between, first, obj, objects, string, succeeded

if TYPE_CHECKING:
    from waypost.hosts.copilot.todos import TodoTable

_NOISE = ("hook.", "model.", "system.message", "session.usage", "session.shutdown", "assistant.reasoning")
_TYPE = '{"type":"'
_ANSWERS = ("User selected: ", "User responded: ")


def events(source: Source) -> Iterator[Event]:
    from waypost.hosts.copilot.todos import TodoTable  # a search for conversations needs no SQLite

    with closing(TodoTable()) as table:
        yield from _Copilot(table).events(source.lines())


class _Copilot(Reader):
    def __init__(self, table: "TodoTable") -> None:
        super().__init__()
        self.table = table
        self.queries: Recent[str] = Recent(50)  # what each call of the sql tool was given
        self.calls: Recent[str] = Recent()  # each call's tool
        self.asked: Recent[str] = Recent(50)  # the question or the plan that a call put to the user
        self.answered = False  # the last message asked for no tool, so the turn ends with it
        self.feedback = ""  # a stop hook's reason, which comes back as if the user had typed it

    def is_noise(self, line: str) -> bool:
        return line.startswith(_NOISE, len(_TYPE)) and line.startswith(_TYPE) and '"reason"' not in line

    def record(self, record: Json) -> Iterator[Event]:
        kind, data = record.get("type"), obj(record.get("data"))
        yield from self._sql(kind, data)  # a subagent's too, because it shares the list
        if record.get("agentId") or data.get("parentToolCallId"):
            return
        if kind == "tool.execution_start":
            yield from self._call(data)
        elif kind == "tool.execution_complete":
            yield from self._result(string(data.get("toolCallId")), data)
        elif kind == "assistant.message":
            yield from self._assistant(string(data.get("content")).strip(), objects(data.get("toolRequests")))
        elif kind == "user.message":
            yield from self._user(string(data.get("content")).strip(), data)
        elif kind in ("assistant.turn_end", "session.idle"):
            yield from self._ended()
        else:
            yield from self._session(kind, data)

    def _sql(self, kind: object, data: Json) -> Iterator[Event]:
        id = string(data.get("toolCallId"))
        if kind == "tool.execution_start" and data.get("toolName") == "sql":
            given = tools.arguments(data.get("arguments"))
            if given.get("database", "session") == "session":
                self.queries.put(id, first(given, "query"))
        elif kind == "tool.execution_complete" and (query := self.queries.pop(id, "")):
            ok = data.get("success") is not False
            ran = ok or first(obj(data.get("error")), "message").startswith("SQL Error")
            if ran and (items := self.table.replay(query, ok)) is not None:
                yield Event("todos", self.position, at=self.at, items=items)

    def _session(self, kind: object, data: Json) -> Iterator[Event]:
        if kind in ("session.start", "session.resume", "session.context_changed"):
            context = obj(data.get("context")) or data
            yield from self.place(context.get("cwd"), context.get("branch"))
        elif kind == "session.compaction_complete" and data.get("success") is not False:
            yield Event("compaction", self.position, at=self.at)
            if summary := string(data.get("summaryContent")):
                yield Event("summary", self.position, summary, self.at)
        elif kind == "session.truncation":
            yield Event("truncation", self.position, at=self.at)
        elif kind in ("abort", "session.error"):
            self.answered = False
            yield self.end("interrupted" if kind == "abort" else f"failed: {first(data, 'message')}")
        elif kind == "session.task_complete":
            yield from self._assistant(string(data.get("summary")).strip(), [])
        elif kind == "hook.end" and obj(data.get("output")).get("decision") == "block":
            self.feedback = string(data["output"].get("reason")).strip()
        elif kind == "system.notification":
            notice = obj(data.get("kind"))
            if string(notice.get("type")).endswith("completed"):
                ok = not notice.get("exitCode") and notice.get("status") != "failed"
                yield from self.job_ended(first(notice, "shellId", "agentId"), string(data.get("content")), ok)

    def _ended(self) -> Iterator[Event]:
        if self.answered:
            self.answered = False
            yield self.end()

    def _user(self, text: str, data: Json) -> Iterator[Event]:
        feedback, self.feedback = self.feedback, ""
        if text == feedback or data.get("source") not in (None, "", "user") or data.get("isAutopilotContinuation"):
            return
        if words := typed(text):
            yield from self._ended()
            yield Event("prompt", self.position, words, self.at)

    def _assistant(self, text: str, requests: list[Json]) -> Iterator[Event]:
        self.answered = bool(text) and not requests
        if text:
            yield Event("reply", self.position, text, self.at)
        for request in requests:
            yield from self._call(request)

    def _call(self, data: Json) -> Iterator[Event]:
        id, name = string(data.get("toolCallId")), first(data, "toolName", "name")
        self.answered = False
        if id in self.calls:
            return
        self.calls.put(id, name)
        given = tools.arguments(data.get("arguments"))
        yield from tools.call_with_todos(self.position, self.at, id, name, given)
        if name in ("ask_user", "exit_plan_mode", "stop_bash", "stop_powershell"):
            self.asked.put(id, first(given, "question", "message", "plan", "summary", "shellId"))

    def _result(self, id: str, data: Json) -> Iterator[Event]:
        text = first(obj(data.get("result")), "content") or first(obj(data.get("error")), "message")
        text = text.partition('\n\nTool "')[0] if "Additional guidance from postToolUse" in text else text
        name, footer = self.calls.pop(id, ""), text.rstrip().rpartition("\n")[2]
        if text.startswith("The user rejected") and data.get("success") is not True:
            yield from tools.refused(self.position, self.at, id, text.partition("eedback:")[2])
            return
        polling = name.startswith(("read_", "write_"))
        if not polling and (handle := _handle(text, footer)):
            yield self.job_started(handle, id, text)
            return
        code = between(footer, "with exit code ", ">") if footer.startswith("<") else ""
        ok = succeeded(obj(data.get("shellExecution")).get("exitCode"))
        if ok is None:
            ok = data.get("success") is not False and code in ("", "0")
        yield Event("result", self.position, text, self.at, id, ok=ok)
        if polling and code:
            yield from self.job_ended(between(footer, "shellId: ", " "), text, ok)
        if id in self.asked:
            yield from self._answer(name, self.asked.pop(id, ""), text)

    def _answer(self, name: str, asked: str, text: str) -> Iterator[Event]:
        if name == "ask_user" and text.startswith(_ANSWERS):
            yield from tools.exchange(self.position, self.at, asked, text.partition(": ")[2])
        elif name == "exit_plan_mode" and asked and text.startswith("Plan approved"):
            yield Event("plan", self.position, asked, self.at)
        elif name.startswith("stop_"):
            yield from self.job_ended(asked, text, None)  # it neither failed nor succeeded


def _handle(text: str, footer: str) -> str:
    if footer.startswith("<command ") and ("background" in footer or "still running" in footer):
        return between(footer, "Id: ", ">").partition(" ")[0]
    return between(text, "agent_id: ", " ").rstrip(".") if text.startswith("Agent started in background") else ""


def _logs(id: str) -> list[str]:
    home = os.path.join(HOST.home.path(), "session-state")
    return find.files(home, id, "events.jsonl") + find.files(home, f"{id}.jsonl")


def conversations(folder: str, wanted: find.Wanted) -> Iterator[Location]:
    for path in _logs("*"):
        beside = os.path.dirname(path)
        contexts = (obj(obj(record.get("data")).get("context")) for record in islice(find.first_records(path), 20))
        started_in = next(filter(None, (first(context, "cwd") for context in contexts)), "")
        settings = "" if started_in else find.head_text(os.path.join(beside, "workspace.yaml"))
        if wanted(started_in or between(f"\n{settings}", "\ncwd:", "\n").strip("'\"")):
            id = os.path.basename(beside) if find.stem(path) == "events" else find.stem(path)
            yield from find.located(path, id, "copilot")


def with_id(id: str) -> Iterable[Location]:
    return [found for path in _logs(id) for found in find.located(path, id, "copilot")]
