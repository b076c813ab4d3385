"""VS Code's chat, as "Chat: Export Chat..." writes it and as the editor keeps it."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from waypost.conversation import find
from waypost.conversation.events import Event, Location
from waypost.conversation.readers import tools
from waypost.conversation.readers.chat import COMPACTED, path_of
from waypost.conversation.readers.document import messages
from waypost.conversation.readers.pasted import is_button
from waypost.conversation.readers.source import Source
from waypost.conversation.readers.typed import typed
from waypost.hosts.vscode import HOST
from waypost.shapes import Json, array, between, first, joined, moment, obj, objects, parsed, string, succeeded

_EDITORS = ("createFile", "replaceString", "multiReplaceString", "insertEdit", "applyPatch", "editFile_internal")
_COMPLETE, _CANCELLED = 1, 2  # a response's modelState
_FIRST_STATE, _SET, _SPLICE, _DELETE = range(4)  # the kind of a line in the log
_MOST_REQUESTS = 100_000
_DENIED, _SKIPPED = 0, 5  # a tool call's isConfirmed


def events(source: Source) -> Iterator[Event]:
    return conversation(messages(source.whole())[1])


def conversation(requests: Iterable[Json | None]) -> Iterator[Event]:
    known: set[int] = set()
    counted = 0
    for position, request in enumerate(requests, 1):
        if request is None:
            yield Event("unreadable", position)
            continue
        here = Event("prompt", position, at=moment(request.get("timestamp")))
        words = typed(joined(request.get("message")))
        if words and not (request.get("confirmation") or request.get("isSystemInitiated") or is_button(words)):
            yield here._replace(text=words)
        for event in _response(here, objects(request.get("response"))):
            counted += event.kind == "compaction"
            yield event
        # A compaction leaves a notice in the response, a summary in the result, or both.
        for summary in _summaries(obj(obj(request.get("result")).get("metadata"))):
            if hash(summary) not in known:
                known.add(hash(summary))
                if counted < len(known):
                    counted += 1
                    yield here._replace(kind="compaction")
                yield here._replace(kind="summary", text=summary)
        if (how := _ending(request)) is not None:
            yield here._replace(kind="end", text=how, ok=not how)


def _summaries(metadata: Json) -> Iterator[str]:
    rounds = (first(one, "summary") for one in objects(metadata.get("toolCallRounds")))
    listed = (first(one, "text") for one in (*objects(metadata.get("summaries")), obj(metadata.get("summary"))))
    return filter(None, (*rounds, *listed))


def _ending(request: Json) -> str | None:
    """How the turn was cut short; "" if it finished; None if the transcript does not say."""
    result, state = request.get("result"), obj(request.get("modelState")).get("value")
    if request.get("isCanceled") or state == _CANCELLED:
        return "interrupted"
    if error := obj(obj(result).get("errorDetails")):
        return f"failed: {first(error, 'message')}"
    if obj(obj(result).get("metadata")).get("maxToolCallsExceeded"):
        return "stopped at the limit on tool calls"
    return "" if state == _COMPLETE or (state is None and isinstance(result, dict)) else None


def _response(here: Event, parts: list[Json]) -> Iterator[Event]:
    words: list[str] = []
    edited: tuple[str, ...] = ()
    for index, part in enumerate([*parts, {"kind": "end"}]):
        kind = part.get("kind")
        if kind in (None, "markdownContent", "inlineReference"):
            words.append(_words(part))
            continue
        found = list(_part(here._replace(id=f"{here.position}.{index}"), part))
        if kind == "textEditGroup" and found and found[0].paths == edited:
            continue  # the tool's own call named this file
        if found or kind == "end":
            # Each edit is drawn inside a code fence of its own, which is left empty here.
            if text := _unfenced("".join(words)):
                yield here._replace(kind="reply", text=text)
            words, edited = [], found[0].paths if found else ()
        yield from found


def _unfenced(text: str) -> str:
    lines = text.strip().split("\n")
    while lines and not lines[0].strip("` "):
        del lines[0]
    while lines and not lines[-1].strip("` ") and (not lines[-1] or sum(one.startswith("```") for one in lines) % 2):
        del lines[-1]
    return "\n".join(lines).strip()


def _words(part: Json) -> str:
    if reference := obj(part.get("inlineReference")):
        path = first(reference, "path") or first(obj(reference.get("uri")), "path")
        return first(part, "name") or first(reference, "name") or path.rpartition("/")[2]
    return first(part, "value") or _markdown(part.get("content"))


def _markdown(value: object) -> str:
    return string(value) or first(obj(value), "value")


def _part(here: Event, part: Json) -> Iterator[Event]:
    kind = string(part.get("kind"))
    if kind.startswith("toolInvocation") and not (part.get("subAgentInvocationId") or part.get("fromSubAgent")):
        yield from _tool(here._replace(kind="call", id=first(part, "toolCallId") or here.id), part)
    elif kind in ("textEditGroup", "notebookEditGroup") and (path := first(obj(part.get("uri")), "fsPath", "path")):
        yield here._replace(kind="call", text=path, name="edit", action="edit", paths=(path,))
        yield here._replace(kind="result", ok=True)
    elif kind.startswith("progress") and _markdown(part.get("content")).startswith(COMPACTED):
        yield here._replace(kind="compaction", id="")


def _tool(call: Event, part: Json) -> Iterator[Event]:
    name, detail = first(part, "toolId").removeprefix("copilot_"), obj(part.get("toolSpecificData"))
    text = _markdown(part.get("invocationMessage"))
    path = path_of(between(text, "](", ")"))
    ok = None
    if detail.get("kind") == "terminal":
        command = first(obj(detail.get("commandLine")), "userEdited", "original") or first(detail, "command")
        call = call._replace(action="shell", text=command)
        ok = succeeded(obj(detail.get("terminalCommandState")).get("exitCode"))
    elif name in _EDITORS:
        if not path:
            return  # the edits that follow name the file
        call = call._replace(action="edit", text=path, paths=(path,))
    else:
        call = call._replace(action="agent" if name == "runSubagent" else "other", text=path or text[:200])
    yield call._replace(name=name)
    if detail.get("kind") == "todoList":
        yield from tools.todos(call.position, call.at, detail)
    confirmed = part.get("isConfirmed")
    refused = confirmed is False or obj(confirmed).get("type") in (_DENIED, _SKIPPED)
    if refused or obj(part.get("resultDetails")).get("isError"):
        ok = False
    if part.get("isComplete") is not False:
        output = first(obj(detail.get("terminalCommandOutput")), "text")
        running = ok is None and detail.get("isBackground") is True
        yield Event("result", call.position, output, call.at, call.id, ok=ok, running=running, refused=refused)


def log_events(source: Source) -> Iterator[Event]:
    """Read a chat as newer versions keep it: the first state, then a line for each change to it."""
    state: Json = {"requests": []}
    damaged = 0
    for line in filter(str.strip, source.whole().split("\n")):
        change = obj(parsed(line))
        damaged += not change
        if change.get("kind") == _FIRST_STATE:
            state = obj(change.get("v"))
        else:
            with suppress(LookupError, TypeError):  # it changes something that a damaged line would have made
                _apply(state, change)
    return conversation([*objects(state.get("requests")), *[None] * damaged])


def _apply(target: Any, change: Json) -> None:
    path = array(change.get("k"))
    if len(path) > 2 and path[0] == "requests" and len(target["requests"]) <= path[1] < _MOST_REQUESTS:
        # The line that added it was damaged. Without a stand-in, later changes would go to the wrong requests.
        target["requests"] += [{} for _ in range(len(target["requests"]), path[1] + 1)]
    for step in path[:-1]:
        target = target[step]
    if change["kind"] == _SET:
        target[path[-1]] = change.get("v")
    elif change["kind"] == _SPLICE:
        old = array(target.get(path[-1]) if isinstance(target, dict) else target[path[-1]])
        old[change.get("i", len(old)) :] = array(change.get("v"))
        target[path[-1]] = old
    elif change["kind"] == _DELETE:
        del target[path[-1]]


def _workspaces(*pattern: str) -> list[str]:
    homes = (os.path.join(HOST.home.path(), name, "User", "workspaceStorage") for name in ("Code", "Code - Insiders"))
    return [path for home in homes for path in find.files(home, "*", *pattern)]


def _folders(workspace: Json) -> Iterator[str]:
    """A window's folder, or those that its .code-workspace file lists."""
    yield path_of(first(workspace, "folder"))
    if file := path_of(first(workspace, "workspace")):
        from waypost.install.files import Unusable
        from waypost.install.jsonc import Document

        try:
            roots = objects(Document(find.head_text(file)).get(("folders",)))
        except Unusable:
            return
        for root in roots:
            path = first(root, "path")
            yield os.path.join(os.path.dirname(file), path) if path else path_of(first(root, "uri"))


def conversations(folder: str, wanted: find.Wanted) -> Iterator[Location]:
    for workspace in _workspaces("workspace.json"):
        if any(map(wanted, _folders(obj(parsed(find.head(workspace)))))):
            for path in find.files(os.path.dirname(workspace), "chatSessions", "*.json*"):
                # The editor saves a chat as soon as its panel opens.
                if b'"requestId"' in find.head(path):
                    yield from find.located(path, find.stem(path), "vscode")


def with_id(id: str) -> Iterable[Location]:
    return [found for path in _workspaces("chatSessions", f"{id}.json*") for found in find.located(path, id, "vscode")]
