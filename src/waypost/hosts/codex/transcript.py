"""Codex's rollouts. Most things are written twice: as an event for the screen, and as an item for the model."""

import os
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from waypost.conversation import find
from waypost.conversation.events import AT_START, GOAL, Event, Location
from waypost.conversation.readers import tools
from waypost.conversation.readers.jsonl import Reader, without
from waypost.conversation.readers.source import Source
from waypost.conversation.readers.typed import HANDOVER_SUMMARY, typed, typed_in
from waypost.hosts.codex import APPROVALS, HOST
from waypost.shapes import (
    Json,
    Recent,
    array,
    between,
    first,
    joined,
    obj,
    objects,
    parsed,
    string,
    succeeded,
    tagged,
    texts,
)

_NOISE = ("token_count", "reasoning", "agent_reasoning", "additional_tools", "thread_settings", "ghost_snapshot")
_FAILED = ("execution error", "exec command rejected", "aborted", "Script failed", "Command blocked", "failed", "error")
_REFUSED = ("exec command rejected by user", "patch rejected by user", "rejected by user", "user rejected MCP")
_OTHER_FORM = {
    "user_message": "UserMessage",
    "UserMessage": "user_message",
    "agent_message": "AgentMessage",
    "AgentMessage": "agent_message",
}
_PAYLOAD = '","payload":{'
_TO_TYPE = len(_PAYLOAD + '"type":"')


def events(source: Source) -> Iterator[Event]:
    inherited, undone = _Inheritance(source), []
    if inherited.is_fork or source.may_hold("thread_rolled_back"):
        # A rollback is recorded after the turns that it takes back, so a first pass finds them.
        first_pass = _Codex()
        for _ in first_pass.events(chain(inherited.lines(), source.lines())):
            pass
        undone = first_pass.undone
    found = _Codex().events(chain(inherited.lines(), source.lines()))
    found = without(found, undone) if undone else found
    return inherited.placed(found) if inherited.is_fork else found


class _Inheritance:
    """A fork's file holds only its own records, and points to the rollout that has those before them."""

    def __init__(self, source: Source) -> None:
        meta = obj(_header(source).get("payload"))
        self._path, self._base = source.path, {} if _is_subagent(meta) else obj(meta.get("history_base"))
        self.is_fork, self._deadline = bool(self._base), source.deadline
        self._length, self._lost = 0, False  # known once the lines have been gone through

    def lines(self) -> Iterator[str]:
        self._length = 0
        for line in self._lines(self._base, {self._path}):
            self._length += 1
            yield line

    def placed(self, events: Iterable[Event]) -> Iterator[Event]:
        """Positions are the fork's own lines, and what it inherits is at the first, which points to it."""
        if self._lost:
            yield Event("truncation", 1)
        for event in events:
            yield event._replace(position=max(1, event.position - self._length))

    def _lines(self, base: Json, visited: set[str]) -> Iterator[str]:
        if not base:
            return
        path, end = _rollout(first(base, "thread_id"), os.path.dirname(self._path)), base.get("end_ordinal_exclusive")
        if not path or path in visited or not isinstance(end, int):
            self._lost = True
            return
        parent = Source(path, None)
        parent.deadline = self._deadline
        try:
            header = _header(parent)
            yield from self._lines(obj(obj(header.get("payload")).get("history_base")), visited | {path})
            start = header.get("ordinal")
            yield from islice(parent.lines(), max(0, end - start if isinstance(start, int) else end))
        finally:
            parent.close()


def _header(source: Source) -> Json:
    return obj(parsed(next(source.lines(), "")))


class _Codex(Reader):
    opening = '{"timestamp":'

    def __init__(self) -> None:
        super().__init__()
        self.subagent = False
        self.held: Event | None = None  # a message for the model, until it is known whether the screen has it too
        self.shown = ""  # the last message on the screen, until its twin for the model has passed
        self.drawn = ("", "")  # the last event for the screen: its type and its text
        self.calls: Recent[Event] = Recent()
        self.codes: Recent[bool | None] = Recent()  # whether a call succeeded, where the screen said so first
        self.polls: Recent[str] = Recent()  # a call that looks at a job, and the job's handle
        self.proposed = ""  # the last plan that the user has not yet approved
        self.goal = ""  # the user's, while it is open
        self.own_goal = ""  # the last that the model gave itself, which is not in the user's words
        self.failed = False
        self.answered = False  # the model gave its final answer, and has done nothing since
        self.turns: list[int] = []  # where each began
        self.undone: list[range] = []

    def is_noise(self, line: str) -> bool:
        start = line.find(_PAYLOAD, 0, 120)
        return start > 0 and (
            line.startswith(_NOISE, start + _TO_TYPE) or line.endswith(("token_usage_record", "world_state"), 0, start)
        )

    def record(self, record: Json) -> Iterator[Event]:
        kind, payload = record.get("type"), obj(record.get("payload"))
        if kind == "event_msg":
            yield from self._event(string(payload.get("type")), payload)
        elif kind == "response_item" or "payload" not in record:  # the first versions had no envelope
            self.answered &= not string(payload.get("type")).endswith("_call")
            yield from self._item(payload or record)
        elif kind == "compacted":
            yield from self._compacted(string(payload.get("message")), objects(payload.get("replacement_history")))
        elif kind in ("session_meta", "turn_context"):
            self.subagent = self.subagent or _is_subagent(payload)
            for place in self.place(payload.get("cwd"), obj(payload.get("git")).get("branch")):
                yield place._replace(id=AT_START)

    def finish(self) -> Iterable[Event]:
        return self._release()

    def _release(self) -> Iterable[Event]:
        held, self.held = self.held, None
        return self._spoken(held) if held else ()

    def _spoken(self, event: Event) -> Iterator[Event]:
        if event.kind == "reply":
            self.proposed = tagged(event.text, "proposed_plan") or self.proposed
        elif self.subagent:
            return
        else:
            if self.answered:  # a message that was waiting joins Codex's turn, which then has no end of its own
                self.answered = False
                yield self.end()._replace(position=event.position)
            self.turns.append(event.position)
            del self.turns[:-1000]
            if self.proposed and event.text.lower().startswith(APPROVALS):
                yield event._replace(kind="plan", text=self.proposed)
                if self.proposed in event.text:  # the app pastes the plan after its own words
                    event = event._replace(text="")
                self.proposed = ""
        if event.text:  # a turn with none of the user's words still counts in a rollback
            yield event

    def _on_screen(self, form: str, event: Event) -> Iterator[Event]:
        before, self.drawn = self.drawn, (form, event.text)
        if before == (_OTHER_FORM[form], event.text):
            self.drawn = ("", "")
            return  # some versions write both the older and the newer form of the event
        twin = self.held is not None and self.held.kind == event.kind
        if twin and self.held and (event.kind == "prompt" or self.held.text == event.text):
            self.held = None
        yield from self._release()
        self.shown = "" if twin else event.text
        yield from self._spoken(event)

    def _event(self, kind: str, payload: Json) -> Iterator[Event]:
        if kind == "item_completed":
            payload = obj(payload.get("item"))
            kind = string(payload.get("type"))
        if kind in ("user_message", "UserMessage"):
            words = typed_in(texts(payload.get("message") or payload.get("content")))
            yield from self._on_screen(kind, Event("prompt", self.position, words, self.at))
        elif kind in ("agent_message", "AgentMessage"):
            words = joined(payload.get("message") or payload.get("content")).strip()
            yield from self._on_screen(kind, Event("reply", self.position, words, self.at))
            self.answered = payload.get("phase") == "final_answer"
        elif kind in ("CommandExecution", "exec_command_end", "FileChange", "patch_apply_end"):
            yield from self._ran(first(payload, "call_id", "id"), payload)
        elif kind in ("task_complete", "turn_complete", "turn_aborted", "error"):
            yield from self._release()
            yield from self._ended(kind, payload)
        elif kind in ("task_started", "turn_started"):
            self.failed, self.shown = False, ""
        elif kind == "thread_rolled_back":
            yield from self._release()
            self._roll_back(payload.get("num_turns"))
        elif kind == "SubAgentActivity" and payload.get("kind") in ("completed", "failed", "errored", "interrupted"):
            status = payload["kind"]
            yield from self.job_ended(string(payload.get("agent_path")), status, status == "completed")
        elif kind == "Plan":
            self.proposed = string(payload.get("text"))
        elif kind in ("thread_goal_updated", "thread_goal_cleared"):
            yield from self._goal(obj(payload.get("goal")))

    def _goal(self, goal: Json) -> Iterator[Event]:
        """Follow the goal, which is written again whenever its count of tokens changes. An empty one was cleared.

        One that is paused or has used up its budget orders nothing, until it is active again.
        """
        yield from self._release()
        objective = first(goal, "objective").strip()
        if not objective or goal.get("status", "active") != "active":
            if self.goal:
                yield self.end("" if objective else "cleared")._replace(name=GOAL)
            self.goal = ""
        elif objective not in (self.goal, self.own_goal) and not self.subagent:
            self.goal = objective
            yield Event("prompt", self.position, objective, self.at, name=GOAL)

    def _ended(self, kind: str, payload: Json) -> Iterator[Event]:
        error = first(payload if kind == "error" else obj(payload.get("error")), "message")
        if kind == "turn_aborted":
            yield self.end(first(payload, "reason") or "interrupted")
        elif error or kind == "error":
            yield self.end(f"failed: {error}")
        elif not self.failed or payload.get("last_agent_message"):  # a turn that failed is "complete" too
            yield self.end()
        self.failed, self.answered = kind == "error", False

    def _roll_back(self, count: object) -> None:
        if isinstance(count, int) and count > 0 and self.turns:
            self.undone.append(range(self.turns[-count:][0], self.position))
            del self.turns[-count:]

    def _compacted(self, message: str, history: list[Json]) -> Iterator[Event]:
        if self.held and self.held.kind == "reply" and self.held.text in message:
            self.held = None  # the summary, as the model gave it
        yield from self._release()
        yield Event("compaction", self.position, at=self.at)
        summary = (message.partition("\n")[2] if message.startswith(HANDOVER_SUMMARY) else message).strip()
        if summary not in ("", "(no summary available)"):
            yield Event("summary", self.position, summary, self.at)
        for item in history:
            if item.get("role") == "user" and not self.subagent and (words := _typed(item, texts(item.get("content")))):
                yield Event("kept", self.position, words, self.at)

    def _item(self, item: Json) -> Iterator[Event]:
        kind = item.get("type")
        if kind == "message":
            yield from self._message(item)
        elif kind in ("function_call", "custom_tool_call", "local_shell_call"):
            yield from self._release()
            yield from self._call(item)
        elif kind in ("function_call_output", "custom_tool_call_output"):
            yield from self._output(string(item.get("call_id")), item.get("output"))

    def _message(self, item: Json) -> Iterator[Event]:
        role, parts = item.get("role"), texts(item.get("content"))
        if role == "assistant":
            event = Event("reply", self.position, "\n".join(parts).strip(), self.at)
        elif role == "user":
            yield from self._agents_ended(obj(parsed(tagged("".join(parts), "subagent_notification") or None)))
            event = Event("prompt", self.position, _typed(item, parts), self.at)
        else:
            return
        if event.text == self.shown:
            self.shown = ""
        elif event.text:
            yield from self._release()
            self.held = event

    def _call(self, item: Json) -> Iterator[Event]:
        id, name = first(item, "call_id", "id"), first(item, "name") or "local_shell"
        given = tools.arguments(item.get("arguments") or item.get("input") or item.get("action"))
        event = tools.call(self.position, self.at, id, name, given)
        if name == "request_user_input":
            event = event._replace(text="\n".join(first(obj(one), "question") for one in array(given.get("questions"))))
        elif name == "write_stdin":
            self.polls.put(id, str(given.get("session_id")))
        elif name == "create_goal":
            self.own_goal = first(given, "objective").strip()
        elif name == "exec":
            event = event._replace(text=first(given, "input")[:200])
        self.calls.put(id, event)
        yield event
        if name == "update_plan":
            yield from tools.todos(self.position, self.at, given)

    def _ran(self, id: str, item: Json) -> Iterator[Event]:
        """A command or a patch as the screen saw it, which is the only record of one made from inside a script."""
        text = first(item, "aggregated_output", "stderr", "stdout")
        ok = succeeded(item.get("exit_code"))
        if ok is None:
            ok = item.get("success") is True or item.get("status") == "completed"
        if id in self.calls:
            self.codes.put(id, ok)
            yield from self.job_ended(str(item.get("process_id")), text, ok)
            return
        yield from self._release()
        if paths := tuple(obj(item.get("changes"))):
            yield Event("call", self.position, ", ".join(paths), self.at, id, "apply_patch", "edit", paths)
        else:
            yield tools.call(self.position, self.at, id, "exec_command", item)
        yield Event("result", self.position, text, self.at, id, ok=ok, refused=item.get("status") == "declined")

    def _output(self, id: str, output: object) -> Iterator[Event]:
        text, ok, handle = _outcome(joined(obj(output).get("content", output)))
        name = self.calls[id].name if id in self.calls else ""
        if ok is not True and (
            text.startswith(_REFUSED) or 'Rejected("rejected by user")' in text[:2000].replace("\\", "")
        ):
            yield from tools.refused(self.position, self.at, id)
            return
        answer = obj(parsed(text)) if name.endswith(("_agent", "wait", "_input", "_goal")) else {}
        if name == "spawn_agent":
            handle = first(answer, "task_name", "agent_id")
        if handle and id not in self.polls and id not in self.codes:
            yield self.job_started(handle, id, f"Running as {handle}\n{text}")
            return
        yield Event("result", self.position, text, self.at, id, ok=self.codes.pop(id, ok))
        if ok is not None and id in self.polls:
            yield from self.job_ended(self.polls.pop(id), text, ok)
        if answer:
            yield from self._answered(self.calls[id].text, answer)

    def _answered(self, question: str, answer: Json) -> Iterator[Event]:
        said = (joined(obj(one).get("answers")) for one in obj(answer.get("answers")).values())
        yield from tools.exchange(self.position, self.at, question, "\n".join(said).replace("user_note: ", ""))
        if obj(answer.get("goal")).get("status") == "complete":
            yield from self._goal(answer["goal"])
        for agent, status in obj(answer.get("status")).items():
            yield from self._agents_ended({"agent_id": agent, "status": status})

    def _agents_ended(self, notice: Json) -> Iterator[Event]:
        if status := obj(notice.get("status")):
            handle = first(notice, "agent_id", "agent_path")
            yield from self.job_ended(handle, first(status, "completed", "errored"), "completed" in status)


def _is_subagent(meta: Json) -> bool:
    return bool(meta.get("parent_thread_id")) or "subagent" in obj(meta.get("source"))


def _typed(item: Json, parts: list[str]) -> str:
    kinds = array(obj(item.get("internal_chat_message_metadata_passthrough")).get("content_item_kinds"))
    if kinds and "user.text" not in kinds:
        return ""
    # Whatever is all markup here is the host's. If the user did type it, the screen's copy says so.
    words = filter(None, map(typed, parts))
    return "\n".join(part for part in words if not (part[0] == "<" and part[-1] == ">") and not _is_warning(part))


def _is_warning(text: str) -> bool:
    return text.startswith(("Warning: apply_patch was requested", "Warning: The maximum number of unified exec"))


def _outcome(output: str) -> tuple[str, bool | None, str]:
    """The output without its header; whether it succeeded; the handle of a process that is still running."""
    if output.startswith('{"output":') and (old := obj(parsed(output))):
        return string(old.get("output")), succeeded(obj(old.get("metadata")).get("exit_code")), ""
    if output.startswith(("Exit code: ", "Chunk ID: ", "Wall time: ", "Command: ", "Process ")):
        header, _, text = output.partition("Output:\n")
        code = between(header, "Exit code: ", "\n") or between(header, "exited with code ", "\n")
        return text, code == "0" if code else None, between(header, "running with session ID ", "\n")
    if output.startswith("aborted by user"):
        return output, None, ""
    if output.startswith((*_FAILED, "apply_patch verification failed")):
        return output, False, ""
    return output, output.startswith(("Success", "Script completed")) or None, ""


def _rollouts(name: str) -> list[str]:
    places = (("sessions", "*", "*", "*"), ("sessions",), ("archived_sessions",))
    return [
        path
        for place in places
        for suffix in ("", ".zst")
        for path in find.files(HOST.home.path(), *place, f"rollout{name}.jsonl{suffix}")
    ]


def _rollout(id: str, beside: str) -> str:
    """The path of a Codex rollout that another points to, in that one's folder or in the host's store."""
    if not find.is_id(id):
        return ""
    name = f"*[-_]{id}"  # a thread's later files have its id, then "_" and their own
    found = find.files(beside, f"rollout{name}.jsonl*") or _rollouts(name)
    return next((path for path in found if os.access(path, os.R_OK)), "")


def conversations(folder: str, wanted: find.Wanted) -> Iterator[Location]:
    for path in _rollouts("*"):
        # Every turn names its folder too, so a damaged first line does not hide the conversation.
        payloads = (obj(record.get("payload")) for record in find.first_records(path))
        meta = next((payload for payload in payloads if "cwd" in payload), {})
        if not _is_subagent(meta) and wanted(first(meta, "cwd")):
            named = os.path.basename(path).partition(".")[0][len("rollout-2026-01-02T03-04-05-") :].partition("_")[0]
            yield from find.located(path, first(meta, "id", "session_id") or named, "codex")


def with_id(id: str) -> Iterable[Location]:
    paths = _rollouts(f"*-{id}") + _rollouts(f"*-{id}_*")  # the thread's first file, and its later ones
    return [found for path in paths for found in find.located(path, id, "codex")]
