"""Gemini CLI's JSON Lines: a log of changes to a list of messages."""

import os
import re
from collections.abc import Collection, Iterable, Iterator
from itertools import takewhile

from waypost.conversation import find
from waypost.conversation.events import Event, Location
from waypost.conversation.readers import tools
from waypost.conversation.readers.document import messages
from waypost.conversation.readers.jsonl import Reader, without
from waypost.conversation.readers.source import Source
from waypost.conversation.readers.typed import typed, typed_in
from waypost.hosts.gemini import HOST
from waypost.shapes import Json, Recent, array, between, first, joined, obj, objects, parsed, string, texts
from waypost.text import sha256

_ACKNOWLEDGED = "Got it. Thanks for the"
_CUT_SHORT = ("[The previous response was interrupted", "Request cancelled")
_ANNOUNCES = (
    r"(?i)(?:(?:now|next|first),? )?(?:I will|I['’]ll|let me) (?:now |first |also )?"
    r"(?:run|read|check|search|list|look|edit|update|create|write|add|fix|install|build|apply|start|execute|modify)\b"
)
_MACHINE = ("System: ", "This is the Gemini CLI. We are setting up", "I ran the following shell command:")


def events(source: Source) -> Iterator[Event]:
    rewritten = source.may_hold("$rewindTo") or source.may_hold('"removeIds"')
    rewrites = _Rewrites(source.lines() if rewritten else ())
    found = _Gemini(rewrites.copies).events(source.lines())
    return without(found, rewrites.undone) if rewrites.undone else found


class _Rewrites:
    """A first pass, for what is recorded only after the messages that it concerns."""

    def __init__(self, lines: Iterable[str]) -> None:
        self.undone: list[range] = []  # the lines that the user rewound
        self.copies: set[str] = set()  # the ids of messages that only repeat earlier ones
        self._starts: Recent[int] = Recent(50_000)
        self._digests: Recent[str] = Recent(50_000)
        self._since_model: list[str] = []  # the messages since the model last spoke
        self._last_words = (0, False)  # where the last words began, and whether they were a final answer
        self._last_prompts = (0, 0)
        unfinished = False
        for position, line in enumerate(lines, 1):
            record = obj(parsed(line))
            # After an error or Esc the host drops the turn itself, and then saves the time. The turn still happened.
            if unfinished and "lastUpdated" in obj(record.get("$set")):
                self.undone.pop()
            unfinished = False
            for message in (record, *objects(obj(record.get("$set")).get("messages"))):
                self._message(position, message)
            if start := self._starts.get(string(record.get("$rewindTo"))):
                self.undone.append(range(start, position + 1))
                answered = self._last_words[1] and self._last_words[0] >= start
                unfinished = not answered and self._last_prompts[0] < start
            elif removed := set(map(string, array(obj(record.get("$patch")).get("removeIds")))):
                self._replaced(removed)

    def _message(self, position: int, message: Json) -> None:
        if not (id := string(message.get("id"))):
            return
        words, kind = _words(message), message.get("type")
        if id not in self._starts:
            self._starts.put(id, position)
            self._since_model = [] if "model" in message or "tokens" in message else [*self._since_model[-999:], id]
            if words and kind == "user":
                self._last_prompts = (self._last_prompts[1], position)
        self._digests.put(id, _digest(words))
        if kind == "gemini" or (words and kind == "user"):
            self._last_words = (self._starts[id], kind == "gemini" and bool(words) and not message.get("toolCalls"))

    def _replaced(self, removed: set[str]) -> None:
        """A new history is written as new messages, and then the old ones are removed."""
        old = {self._digests.get(id) for id in removed}
        for id in takewhile(lambda id: id not in removed, reversed(self._since_model)):
            if self._digests.get(id) in old:
                self.copies.add(id)


class _Gemini(Reader):
    opening = '{"id":'

    def __init__(self, copies: Collection[str] = ()) -> None:
        super().__init__()
        self.copies = copies
        self.subagent = False
        self.working = False  # a turn has begun and not ended
        self.held: tuple[int, Json] | None = None  # the newest message, which may yet be written again
        self.seen: Recent[None] = Recent(50_000)  # ids of messages and calls, and digests of what was said
        self.finished: Event | None = None  # the end of the turn, unless the model goes on
        self.snapshot = self.last_words = ""
        self.length = 0  # of the history
        self.displays = False  # whether this version keeps the typed prompt apart from what hooks add

    def is_noise(self, line: str) -> bool:
        if len(line) < 60:
            return line.startswith('{"$set":{"lastUpdated"')
        # A tool's result is also stored with its call.
        return (
            '"type":"user","content":[{"functionResponse":' in line[:140] and '{"text":' not in line and line[2] != "$"
        )

    def record(self, record: Json) -> Iterable[Event]:
        if "type" not in record:
            return self._change(record)
        held = self.held
        if held and (id := record.get("id")) and id == held[1].get("id"):
            self.held = (held[0], record)
            return ()
        self.held = (self.position, record)
        self.length += 1
        return self._message(*held) if held else ()

    def _change(self, record: Json) -> Iterator[Event]:
        if "$set" in record:
            if history := objects(obj(record["$set"]).get("messages")):
                yield from self._replace(history)
        elif "$patch" in record:
            patch = obj(record["$patch"])
            for update in (patch, *objects(patch.get("updates"))):
                if self.held and update.get("id") == self.held[1].get("id"):
                    self.held[1].update(update)
        elif "$rewindTo" in record:
            yield from self._release()
            yield from self._ended()
            if self.working:
                self.working = False
                yield self.end("interrupted")
        elif record.get("kind") == "subagent":
            self.subagent = True

    def finish(self) -> Iterator[Event]:
        yield from self._release()
        # A call is recorded only once it returns, so words that announce one may be all that a crash has left.
        if not re.match(_ANNOUNCES, self.last_words.rpartition("\n")[2]):
            yield from self._ended()

    def _release(self) -> Iterable[Event]:
        held, self.held = self.held, None
        return self._message(*held) if held else ()

    def _ended(self) -> Iterator[Event]:
        finished, self.finished = self.finished, None
        if finished:
            self.working = False
            yield finished

    def _replace(self, history: list[Json]) -> Iterator[Event]:
        """The whole history again: after a compaction, but also on every resume and when old output is masked."""
        yield from self._release()
        shrank, self.length = len(history) < self.length, len(history)
        for message in history:
            yield from self._workspace(message)
            if snapshot := _snapshot(message):
                # The same snapshot is a new compaction only if it is a new message, in a shorter history.
                if self._is_new(string(message.get("id"))) and shrank:
                    self.snapshot = ""
                yield from self._compacted(self.position, string(message.get("timestamp")), snapshot)
            # What a compaction keeps may be given new ids, so here the words decide what is new.
            elif _digest(_words(message)) not in self.seen:
                yield from self._message(self.position, message)

    def _workspace(self, message: Json) -> Iterator[Event]:
        """The folder is named only in the context that the host opens a chat with."""
        text = joined(message.get("content"))
        if message.get("type") == "user" and text.startswith(("<session_context>", "This is the Gemini CLI.")):
            listed = between(text, "**Workspace Directories:**\n", "\n").removeprefix("- ")
            yield from self.place(listed or between(text, "currently working in the directory: ", "\n"), None)

    def _is_new(self, key: str) -> bool:
        """True only the first time that a key is asked about. An empty key is always new."""
        if key in self.seen:
            return False
        if key:
            self.seen.put(key, None)
        return True

    def _message(self, position: int, message: Json) -> Iterator[Event]:
        at = string(message.get("timestamp"))
        if message.get("content"):
            if self.length <= 2:
                yield from self._workspace(message)
            if snapshot := _snapshot(message):
                yield from self._compacted(position, at, snapshot)
            elif (
                (id := string(message.get("id"))) not in self.copies and (words := _words(message)) and self._is_new(id)
            ):
                self.seen.put(_digest(words), None)
                yield from self._said(Event("reply", position, words, at), message)
        for call in objects(message.get("toolCalls")):
            yield from self._call(position, at, call)

    def _compacted(self, position: int, at: str, snapshot: str) -> Iterator[Event]:
        if snapshot != self.snapshot:
            self.snapshot = snapshot
            yield from self._ended()
            yield Event("compaction", position, at=at)
            yield Event("summary", position, between(snapshot, "<state_snapshot>", "</state_snapshot>"), at)

    def _said(self, event: Event, message: Json) -> Iterator[Event]:
        kind = message.get("type")
        if kind == "gemini" and not event.text.startswith((_ACKNOWLEDGED, *_CUT_SHORT)):
            self.finished, self.last_words = Event("end", event.position, "", event.at, ok=True), event.text.strip()
            yield event
        elif kind == "user" and self._is_from_user(event.text, message):
            yield from self._ended()
            self.working = True
            yield event._replace(kind="prompt")
        elif kind == "error" or (kind != "user" and event.text.startswith(_CUT_SHORT)):
            self.finished, self.working = None, False
            yield event._replace(
                kind="end", text=f"failed: {event.text}" if kind == "error" else "interrupted", ok=False
            )

    def _is_from_user(self, words: str, message: Json) -> bool:
        if "displayContent" in message:
            self.displays = True
        elif self.displays and "<hook_context>" in joined(message.get("content")):
            return False  # a hook added to it, yet nothing was on the screen: this is a stop hook's reason
        return not self.subagent and not words.startswith(_MACHINE)

    def _call(self, position: int, at: str, call: Json) -> Iterator[Event]:
        id, name, given = string(call.get("id")), string(call.get("name")), obj(call.get("args"))
        if self._is_new(id):
            self.finished = None
            yield from tools.call_with_todos(position, at, id, name, given)
        if call.get("status") in ("success", "error", "cancelled") and self._is_new(id and f"{id} result"):
            result = _result(position, at, id, call)
            yield result
            if name == "ask_user":
                question = "\n".join(first(one, "question") for one in objects(given.get("questions")))
                answers = obj(obj(parsed(result.text)).get("answers")).values()
                yield from tools.exchange(position, at, question, joined(list(answers)))
            elif name == "exit_plan_mode" and result.text.startswith("Plan rejected. User feedback:"):
                yield from tools.exchange(position, at, "", between(result.text, "feedback:", "\n\nThe plan is stored"))


def _digest(words: str) -> str:
    return f"said {hash(words)}"


def _snapshot(message: Json) -> str:
    text = joined(message.get("content")).lstrip() if message.get("type") == "user" else ""
    return text if text.startswith(("<state_snapshot>", "<scratchpad>", "```")) and "<state_snapshot>" in text else ""


def _words(message: Json) -> str:
    if message.get("type") != "user":
        return joined(message.get("content")).strip()
    parts = texts(message.get("displayContent") or message.get("content"))
    return typed_in(parts).partition("--- Content from referenced files ---")[0].strip()


def _result(position: int, at: str, id: str, call: Json) -> Event:
    text = ""
    for part in objects(call.get("result")):
        text += first(obj(obj(part.get("functionResponse")).get("response")), "output", "error")
    text = text or first(call, "resultDisplay")
    if text.startswith("<untrusted_context>"):
        text = between(text, "<untrusted_context>", "</untrusted_context>")
    if call["status"] == "cancelled":  # it neither failed nor succeeded
        denied = "User denied" in text[:200] or "User did not allow" in text[:200]
        return Event("result", position, "" if denied else text, at, id, ok=False if denied else None, refused=denied)
    ok = call["status"] == "success"
    if call.get("name") == "run_shell_command":
        if text.startswith(("Command moved to background", "Command is running in background")):
            return Event("result", position, text, at, id, running=True)
        # Newer versions give the code only when it is not 0.
        _, found, code = text[-300:].rpartition("\nExit Code: ")
        ok = ok and (not found or code.startswith("0"))
    return Event("result", position, text, at, id, ok=ok)


def document_events(source: Source) -> Iterator[Event]:
    """Read the older form: one JSON document, with the same messages."""
    return _document_events(source.whole())


def _document_events(text: str) -> Iterator[Event]:
    reader = _Gemini()
    header, found = messages(text)
    reader.subagent = header.get("kind") == "subagent"
    for reader.position, message in enumerate(found, 1):
        if message is None:
            yield from reader.finish()
            yield Event("unreadable", reader.position)
        else:
            yield from reader.record(message)
    yield from reader.finish()


def _chats(project: str, name: str = "*") -> list[str]:
    return find.files(HOST.home.path(), "tmp", project, "chats", f"session-{name}.json*")


def conversations(folder: str, wanted: find.Wanted) -> Iterator[Location]:
    # A chat names its folder only by a digest, so the folders to try come from the host's lists.
    listed = obj(obj(parsed(find.head(os.path.join(HOST.home.path(), "projects.json")))).get("projects"))
    marked = {
        os.path.basename(os.path.dirname(path)): find.head_text(path).strip()
        for path in find.files(HOST.home.path(), "tmp", "*", ".project_root")
    }
    folders = list(filter(wanted, (os.path.abspath(folder), os.path.realpath(folder), *listed, *marked.values())))
    digests = {sha256(path.encode(errors="replace")) for path in folders}
    # Where a chat's first line is damaged, the name of the folder that it is kept in has to do.
    names = (
        digests | {string(listed.get(path)) for path in folders} | {name for name in marked if marked[name] in folders}
    )
    for path in _chats("*"):
        digest, project = find.head_field(path, "projectHash"), os.path.basename(os.path.dirname(os.path.dirname(path)))
        is_wanted = digest in digests if len(digest) == 64 else project in names
        if is_wanted and find.head_field(path, "kind") != "subagent":
            yield from find.located(path, _id(path), "gemini")


def _id(path: str) -> str:
    """The chat's id or, if its first line is damaged, the start of it, which ends the file's name."""
    id = find.head_field(path, "sessionId")
    return id if find.is_id(id) else find.stem(path).rpartition("-")[2]


def with_id(id: str) -> Iterable[Location]:
    paths = [path for path in _chats("*", f"*{id[:8]}") if id.startswith(_id(path))]
    return [found for path in paths for found in find.located(path, id, "gemini")]


def stream_events(source: Source) -> Iterator[Event]:
    """Read what it prints with `-o stream-json`."""
    return _Stream().events(source.lines())


class _Stream(Reader):
    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[Event] = []  # of the reply that is being streamed

    def record(self, record: Json) -> Iterator[Event]:
        kind, text, id = record.get("type"), string(record.get("content")), string(record.get("tool_id"))
        if kind == "message" and record.get("role") == "assistant":
            self.pieces.append(Event("reply", self.position, text, self.at))
            return
        yield from self.finish()
        error, ok = first(obj(record.get("error")), "message"), record.get("status") == "success"
        if kind == "message" and record.get("role") == "user" and (words := typed(text)):
            yield Event("prompt", self.position, words, self.at)
        elif kind == "tool_use":
            name, given = string(record.get("tool_name")), obj(record.get("parameters"))
            yield from tools.call_with_todos(self.position, self.at, id, name, given)
        elif kind == "tool_result":
            # "success" says that the tool ran, whatever a command's exit code was.
            output = first(record, "output") or error
            yield Event("result", self.position, output, self.at, id, ok=None if ok else False)
        elif kind == "result":
            yield self.end("" if ok else f"failed: {error}")

    def finish(self) -> Iterator[Event]:
        pieces, self.pieces = self.pieces, []
        if text := "".join(piece.text for piece in pieces).strip():
            yield pieces[0]._replace(text=text)
