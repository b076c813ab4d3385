"""Claude Code's JSON Lines."""

import os
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Literal

from waypost.conversation import find
from waypost.conversation.events import Event, Location, Todo
from waypost.conversation.readers import tools
from waypost.conversation.readers.jsonl import Reader
from waypost.conversation.readers.source import Source
from waypost.conversation.readers.typed import (
    CONTINUED_SUMMARY,
    INTERRUPTED,
    NOTICES,
    STOP_FEEDBACK,
    approved_plan,
    refusal,
    typed,
    typed_in,
    unwrapped,
)
from waypost.hosts.claude import HOST
from waypost.shapes import Json, Recent, between, first, joined, obj, objects, parsed, string, tagged, texts

_NOISE = ('{"type":"api-request', '{"type":"file-history', '{"type":"last-prompt"', '{"type":"progress"')
_ATTACHMENT = '"attachment":{"type":"'
_PROGRESS = ',"type":"progress","data":'
_NO_REPLY = ("No response requested.", "(no content)")  # the host writes these where the model gave none
_BACKGROUND = ("Command running in background with ID: ", "Command was manually backgrounded by user with ID: ")
_WATCHERS = ("BashOutput", "TaskOutput", "AgentOutputTool")
_KILLERS = ("KillShell", "KillBash", "TaskStop")
_EARLY_LIMIT = 50
_SPOKEN = ("prompt", "reply", "end", "todos", "plan")
_FOLLOWED = frozenset(("TaskCreate", "TaskUpdate", "ExitPlanMode", "AskUserQuestion", *_WATCHERS, *_KILLERS))


def events(source: Source) -> Iterator[Event]:
    rewinds = _rewinds(source)
    parent = re.search(r'[{,] ?"parentUuid": ?(.)', source.head(100_000))
    start = [Event("continuation", 1)] if parent and parent[1] == '"' else []  # a conversation's first line has none
    return chain(start, (_Rewound(rewinds) if rewinds else _Claude()).events(source.lines()))


def _rewinds(source: Source) -> dict[str, str]:
    """Each prompt that was taken back, and the one typed in its place. The only trace is that they share a parent."""
    children: Recent[str] = Recent(20_000)
    seen: Recent[None] = Recent(20_000)
    rewinds = {}
    for line in source.lines_opening(b'"user"', b'"tool_', 320):
        record = obj(parsed(line))
        parent, uuid = first(record, "parentUuid"), first(record, "uuid")
        if not parent or not uuid or uuid in seen:
            continue
        seen.put(uuid, None)
        if _is_prompt(record):
            if children.get(parent, uuid) != uuid:
                rewinds[children[parent]] = uuid
            children.put(parent, uuid)
    return rewinds


def _is_prompt(record: Json) -> bool:
    if record.get("type") != "user" or record.get("isSidechain") or record.get("isCompactSummary"):
        return False
    return _is_from_user(record) and bool(typed_in(texts(obj(record.get("message")).get("content"))))


class _Claude(Reader):
    opening = '{"parentUuid":'

    def __init__(self) -> None:
        super().__init__()
        self.seen: Recent[None] = Recent(50_000)
        self.followed: Recent[tuple[str, Json]] = Recent(200)  # calls whose meaning depends on their result
        self.tasks: Recent[Todo] = Recent()
        self.queue = _Queue()
        self.where: tuple[object, object] = (None, None)
        self.subagent: bool | None = None  # whether this whole file is a subagent's
        self.called: Recent[None] = Recent()
        self.early: dict[str, tuple[Json, Json]] = {}  # results that were written before their calls
        self.last: Literal["", "prompt", "reply", "call"] = ""  # in the turn that is under way
        self.closing: Event | None = None  # the end of the turn, unless a stop hook sends the model back to work
        self.finished = True  # whether the last turn to end was finished
        self.boundary = False  # a compaction was counted, and its summary is still to come

    def is_noise(self, line: str) -> bool:
        start = line.find(_ATTACHMENT, 0, 160)
        if start < 0:
            return line.startswith(_NOISE) or line.find(_PROGRESS, 0, 500) > 0
        return not line.startswith("queued_command", start + len(_ATTACHMENT))

    def record(self, record: Json) -> Iterator[Event]:
        kind = record.get("type")
        if kind == "queue-operation":
            yield from self._queued(string(record.get("operation")), joined(record.get("content")))
        if kind not in ("assistant", "user", "system", "attachment") or not self._is_new(record):
            return
        if (where := (record.get("cwd"), record.get("gitBranch"))) != self.where:
            self.where = where
            yield from self.place(*where)
        if kind == "assistant":
            yield from self._assistant(record, obj(record.get("message")))
        elif kind == "user":
            yield from self._user(record, obj(record.get("message")).get("content"))
        elif kind == "system":
            yield from self._system(record)
        elif (attachment := obj(record.get("attachment"))).get("type") == "queued_command":
            yield from self._said(attachment, texts(attachment.get("prompt")), mid_turn=True)

    def finish(self) -> Iterable[Event]:
        return [*self._orphans(), *self._closed(), *self.queue.rest()]

    def _is_new(self, record: Json) -> bool:
        """Not a subagent's chatter, and not a line that a resume wrote again."""
        aside = record.get("isSidechain") is True
        if not aside or self.subagent is None:
            self.subagent = aside and "agentId" in record
        if aside and not self.subagent:
            return False
        if (uuid := record.get("uuid")) and isinstance(uuid, str):
            if uuid in self.seen:
                return False
            self.seen.put(uuid, None)
        return True

    def _ended(self, how: str = "") -> Iterator[Event]:
        yield from self._closed()
        if self.last:
            self.last, self.finished = "", not how
            yield self.end(how)

    def _closed(self) -> Iterator[Event]:
        closing, self.closing = self.closing, None
        if closing:
            self.last, self.finished = "", True
            yield closing

    def _system(self, record: Json) -> Iterator[Event]:
        subtype = record.get("subtype")
        if subtype == "compact_boundary":
            self.boundary = True
            yield from self._closed()
            yield Event("compaction", self.position, at=self.at)
        elif (subtype == "turn_duration" and self.last == "reply") or (
            subtype == "stop_hook_summary" and self.last != "prompt" and not record.get("hookErrors")
        ):  # a turn that was cut short has a duration too
            yield from self._ended()

    def _assistant(self, record: Json, message: Json) -> Iterator[Event]:
        content, stop = message.get("content"), message.get("stop_reason")
        if self.closing and stop != "end_turn":
            yield from self._closed()
        if self.queue.taken or self.queue.sent:
            yield from self.queue.delivered()
        if record.get("isApiErrorMessage"):
            self.last, self.finished = "", False
            yield self.end(f"failed: {joined(content)}")
            return
        self.boundary = False
        for block in [{"text": content}] if isinstance(content, str) else objects(content):
            if block.get("type") == "tool_use":
                yield from self._call(string(block.get("id")), string(block.get("name")), obj(block.get("input")))
            elif (text := string(block.get("text")).strip()) in _NO_REPLY:
                self.last = "prompt" if self.last else ""
            elif text:
                self.last = "call" if stop in ("tool_use", "max_tokens", "pause_turn") else "reply"
                yield Event("reply", self.position, text, self.at)
        if stop == "refusal":
            yield from self._ended("failed: the model refused")
        elif stop == "end_turn" and self.last == "reply":
            self.closing = self.end()

    def _call(self, id: str, name: str, given: Json) -> Iterator[Event]:
        self.last, self.closing = "call", None
        self.called.put(id, None)
        yield tools.call(self.position, self.at, id, name, given)
        if name in _FOLLOWED:
            self.followed.put(id, (name, given))
        elif name == "TodoWrite":
            yield from tools.todos(self.position, self.at, given)
        if id in self.early:
            yield from self._result(*self.early.pop(id))

    def _orphans(self) -> Iterator[Event]:
        """Give up waiting for calls whose lines were lost. Their results may still hold the user's words."""
        early, self.early = self.early, {}
        for block, detail in early.values():
            yield from self._result(block, detail)

    def _user(self, record: Json, content: object) -> Iterator[Event]:
        spoken = not isinstance(content, list)
        for block in objects(content):
            if block.get("type") != "tool_result":
                spoken = True
            elif (id := string(block.get("tool_use_id"))) in self.called:
                yield from self._result(block, obj(record.get("toolUseResult")))
            else:
                if len(self.early) >= _EARLY_LIMIT:
                    yield from self._orphans()
                self.early[id] = (block, obj(record.get("toolUseResult")))
        if spoken and (parts := texts(content) or _only_images(content)):
            yield from self._said(record, parts, mid_turn=False)

    def _said(self, record: Json, parts: list[str], *, mid_turn: bool) -> Iterator[Event]:
        text = "\n".join(parts).strip()
        self.queue.recorded(text, mid_turn=mid_turn)
        if text.startswith(STOP_FEEDBACK):
            self.last, self.closing = "prompt", None
        yield from self._orphans()
        yield from self._closed()
        if record.get("isCompactSummary") or text.startswith(CONTINUED_SUMMARY):
            if not self.boundary:
                yield Event("compaction", self.position, at=self.at)
            self.boundary = False
            yield Event("summary", self.position, _summary(text), self.at)
        elif text.startswith(INTERRUPTED):
            yield from self._ended("interrupted")
            yield from self._prompt(typed(text.partition("]")[2]))
        elif text.startswith(NOTICES) or (NOTICES[0] in text and not (_is_from_user(record) and typed(text))):
            yield from self._notices(text)
        elif not self.subagent and _is_from_user(record):
            words = typed_in(parts)
            # Some versions give no stop reason. All mark an interruption, and a prompt that is typed during a turn.
            if words and self.last == "reply" and not mid_turn:
                yield from self._ended()
            idle = not self.last and self.finished
            yield from self._prompt(words, first(record, "planContent"))
            if idle and words.startswith("/compact "):  # these words were for the summary, which is already written
                yield from self._ended()

    def _prompt(self, words: str, plan: str = "") -> Iterator[Event]:
        if words:
            self.last = "prompt"
            yield from _message(Event("prompt", self.position, words, self.at), plan)

    def _queued(self, operation: str, text: str) -> Iterator[Event]:
        if operation == "enqueue" and text.startswith(NOTICES):
            yield from self._notices(text)
        self.queue.operate(operation, Event("prompt", self.position, text.strip(), self.at))

    def _notices(self, text: str) -> Iterator[Event]:
        for notice in text.split("</task-notification>"):
            handle = tagged(notice, "task-id") or tagged(notice, "shell-id") or tagged(notice, "agent-id")
            account = "\n".join(filter(None, (tagged(notice, "summary"), tagged(notice, "result"))))
            yield from self._job_status(handle, tagged(notice, "status"), account)

    def _job_status(self, handle: str, status: str, text: str, code: str = "") -> Iterator[Event]:
        if status not in ("", "running", "pending"):
            codes = {code, between(text, "(exit code ", ")")}
            ok = None if status in ("killed", "stopped") else status == "completed" and codes <= {"", "0"}
            yield from self.job_ended(handle, text or status, ok)

    def _result(self, block: Json, detail: Json) -> Iterator[Event]:
        id, text = string(block.get("tool_use_id")), joined(block.get("content"))
        followed = self.followed.pop(id, None)
        ok: bool | None = not block.get("is_error")
        if not ok and (said := refusal(text)) is not None:
            self.last = "prompt"
            yield from tools.refused(self.position, self.at, id, said)
            return
        if detail.get("interrupted") or (not ok and INTERRUPTED in text[:80]):
            ok = None  # it was stopped, so it neither failed nor succeeded
        if ok and (handle := _handle(text, detail)):
            yield self.job_started(handle, id, text)
            return
        if "agentId" in detail:  # a subagent's report, without the host's notes on usage
            text = joined(detail.get("content")) or text
        yield Event("result", self.position, text, self.at, id, "", "other", (), ok)  # by keyword is slower
        if ok and followed:
            yield from self._outcome(*followed, text, detail)

    def _answers(self, text: str, detail: Json) -> Iterator[Event]:
        answers, notes = obj(detail.get("answers")) or dict(tools.quoted_answers(text)), obj(detail.get("annotations"))
        for question in answers | notes:
            said = (joined(answers.get(question)), first(obj(notes.get(question)), "notes"))
            words = "\n".join(one for one in dict.fromkeys(said) if one not in ("", "(notes only)"))
            yield from tools.exchange(self.position, self.at, question, words)
        yield from tools.exchange(self.position, self.at, "", first(detail, "response"))

    def _outcome(self, name: str, given: Json, text: str, detail: Json) -> Iterator[Event]:
        handle = first(given, "task_id", "bash_id", "shell_id", "agentId")
        if name == "AskUserQuestion":
            yield from self._answers(text, detail)
        elif name == "ExitPlanMode":
            plan = first(detail, "plan") or first(given, "plan") or text.partition("## Approved Plan")[2].lstrip(":\n")
            if plan and not detail.get("awaitingLeaderApproval"):
                yield Event("plan", self.position, plan, self.at)
        elif name in _KILLERS:
            yield from self._job_status(handle, "killed", text)
        elif name in _WATCHERS:
            output = tagged(text, "output") or text
            yield from self._job_status(handle, tagged(text, "status"), output, tagged(text, "exit_code"))
        else:
            self._change_task(name, given, text, detail)
            yield Event("todos", self.position, at=self.at, items=tuple(self.tasks.values()))

    def _change_task(self, name: str, given: Json, text: str, detail: Json) -> None:
        id = str(given.get("taskId"))
        if name == "TaskCreate":
            id = str(obj(detail.get("task")).get("id") or between(text, "#", " ") or len(self.tasks) + 1)
            self.tasks.put(id, tools.todo(given))
        elif given.get("status") == "deleted":
            self.tasks.pop(id, None)
        elif old := self.tasks.get(id):
            status = tools.todo(given).status if "status" in given else old.status
            self.tasks[id] = Todo(first(given, "subject") or old.text, status)


class _Rewound(_Claude):
    """Leaves out the words of turns that were taken back. A rewind may keep their edits, so tool calls still count."""

    def __init__(self, rewinds: dict[str, str]) -> None:
        super().__init__()
        self.rewinds = rewinds
        self.resumes_at = ""  # inside such turns: the prompt that replaced them

    def record(self, record: Json) -> Iterator[Event]:
        uuid = first(record, "uuid")
        if uuid and uuid == self.resumes_at:
            self.resumes_at, self.last, self.closing = "", "", None
        if not self.resumes_at and uuid in self.rewinds and uuid not in self.seen:
            if self.last == "reply":
                yield from self._ended()
            self.resumes_at = self.rewinds[uuid]
        for event in super().record(record):
            if not self.resumes_at or event.kind not in _SPOKEN:
                yield event


def _message(prompt: Event, stored_plan: str = "") -> Iterator[Event]:
    plan, words = approved_plan(prompt.text, stored_plan)
    if plan:
        yield prompt._replace(kind="plan", text=plan)
    if words:
        yield prompt._replace(text=words)


def _only_images(content: object) -> list[str]:
    """Stand in for a message that is only a screenshot, which begins a turn like any other."""
    return ["[Image]"] if {string(block.get("type")) for block in objects(content)} == {"image"} else []


def _summary(text: str) -> str:
    preamble, _, rest = text.partition("\n")
    if preamble.startswith(CONTINUED_SUMMARY) and preamble.rstrip().endswith((" below:", " conversation.")):
        return unwrapped(rest.strip()) or text
    return text


def _is_from_user(record: Json) -> bool:
    return (
        not record.get("isMeta")
        and obj(record.get("origin")).get("kind", "human") == "human"
        and record.get("commandMode", "prompt") == "prompt"
        and record.get("promptSource") != "system"
        and record.get("turnOrigin") != "peer"
    )


def _handle(text: str, detail: Json) -> str:
    """The name of the job that this call left running, if it did."""
    if "backgroundTaskId" in detail:
        return string(detail["backgroundTaskId"])
    if text.startswith(_BACKGROUND):
        return between(text, "ID: ", ".")
    if text.startswith("Async agent launched"):
        return first(detail, "agentId") or between(text, "agentId: ", "\n").partition(" ")[0]
    return first(detail, "agentId") if detail.get("isAsync") else ""


class _Queue:
    """What was typed while the agent worked.

    Most of it is recorded again on delivery. The queue is the only record of the rest: messages that older versions
    slipped into a turn, and those still waiting when the host died.
    """

    def __init__(self) -> None:
        self.waiting: list[Event] = []
        self.taken: list[Event] = []
        self.sent: list[Event] = []  # to start a turn, whose first line the host may not have written yet

    def operate(self, operation: str, message: Event) -> None:
        if operation == "enqueue":
            self.waiting = [*self.waiting[-99:], message]
        elif operation == "popAll":  # back into the editor
            self.waiting.clear()
        elif self.waiting:
            named = next((index for index, event in enumerate(self.waiting) if event.text == message.text), 0)
            event = self.waiting.pop(named)
            if operation == "remove":
                self.taken = [*self.taken[-99:], event]
            else:
                self.sent = [*self.sent[-99:], event]

    def recorded(self, text: str, *, mid_turn: bool) -> None:
        if not mid_turn and not self.sent:  # the host started a turn with it, and did not record that it left the queue
            self.waiting = [event for event in self.waiting if event.text != text]
        if not text.startswith(CONTINUED_SUMMARY):
            self.sent = []
        for events in (self.taken, self.waiting):
            for index, event in enumerate(events):
                if event.text and event.text in text:
                    events[index] = event._replace(text="")

    def delivered(self) -> list[Event]:
        taken, self.taken, self.sent = self.taken, [], []
        return [event for one in taken for event in _message(one._replace(text=typed(one.text)))]

    def rest(self) -> list[Event]:
        self.taken += self.sent + self.waiting
        return self.delivered()


def _slug(path: str) -> str:
    return "".join(character for character in path.lower() if character.isascii() and character.isalnum())[:100]


def conversations(folder: str, wanted: find.Wanted) -> Iterator[Location]:
    # A project's name is its path with the punctuation lost, so it only narrows the search: a/b and a-b share one.
    slugs = (_slug(os.path.abspath(folder)), _slug(os.path.realpath(folder)))
    for project in find.files(HOST.home.path(), "projects", "*"):
        for path in find.files(project, "*.jsonl") if _slug(os.path.basename(project)).startswith(slugs) else ():
            record = next((record for record in find.first_records(path) if "cwd" in record), {})
            if not record.get("isSidechain") and wanted(first(record, "cwd")):
                yield from find.located(path, find.stem(path), "claude")


def with_id(id: str) -> Iterable[Location]:
    for path in find.files(HOST.home.path(), "projects", "*", f"{id}.jsonl"):
        yield from find.located(path, id, "claude")
