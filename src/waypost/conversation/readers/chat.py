"""Reads a pasted chat that has speaker labels."""

import re
from collections.abc import Iterator

from waypost.conversation.events import Event
from waypost.conversation.readers import specstory
from waypost.conversation.readers.pasted import lines_of, paragraphs, tidy, user_turn, with_damage
from waypost.conversation.readers.source import Source
from waypost.conversation.readers.speakers import fences, turns
from waypost.shapes import between

# What editors draw into a chat, and so what a copy of one holds.
COMPACTED = ("Summarized conversation history", "Compacted conversation")
_SHELL = ("Ran terminal command: ", "ターミナル コマンドを実行しました: ")
_EDITS = ("Created [](", "Edited [](", "Updated [](", "Deleted [](", "Generated patch", "Replacing ")
_LOOKS = ("Read [](", "Searched text for ", "Searched for ", "Searched codebase ", "Checked [](", "Checked background ")
_EDITORS = ("Replace String in File", "Multi-Replace String in Files", "Apply Patch", "Edit File")


def events(source: Source) -> Iterator[Event]:
    lines, damaged = lines_of(source)
    return with_damage(specstory.events(lines) if specstory.is_specstory(lines) else _events(lines), damaged)


def _events(lines: list[str]) -> Iterator[Event]:
    found = turns(lines)
    yield from paragraphs(lines[: found[0].line] if found else lines)
    for turn, stop in zip(found, [*(turn.line for turn in found[1:]), len(lines)], strict=False):
        body = [turn.rest, *lines[turn.line + 1 : stop]]
        yield from (user_turn if turn.is_user else _answer)(turn.line + 1, body)


def _answer(start: int, lines: list[str]) -> Iterator[Event]:
    fenced, _ = fences(lines)
    words: list[str] = []
    position = start
    for number, line in enumerate(lines, start):
        before, found, after = (line, [], "") if fenced[number - start] else _split(number, line)
        if words or before.strip():
            position = position if words else number
            words.append(before)
        if found:
            yield from _reply(position, words)
            yield from found
            words, position = [after] if after.strip() else [], number
    yield from _reply(position, words)


def _reply(position: int, lines: list[str]) -> Iterator[Event]:
    text = tidy([line for line in lines if line.rstrip() not in ("Made changes.", "[object Object]")])
    # An empty fence is left where an edit was drawn. The pattern takes whole blocks, so as not to join two real ones.
    text = re.sub(r"(?ms)^(`{3,})[^\n]*\n(.*?)^\1 *$", lambda block: block[0] if block[2].strip() else "", text)
    if text.strip():
        yield Event("reply", position, text.strip())


def _split(number: int, line: str) -> tuple[str, list[Event], str]:
    """The words before, the events in, and the words after a line. A notice may be run into its neighbours."""
    before, notice, after = line.partition(COMPACTED[0])
    quoted = before.endswith(("*", '"', "`", "'", "「", "**: ")) or after.startswith(tuple(' .,:"`*'))
    if (notice and not (quoted and (before.strip() or after.strip()))) or line.strip() in COMPACTED:
        return (before, [Event("compaction", number)], after) if notice else ("", [Event("compaction", number)], "")
    if call := _call(Event("call", number, id=str(number)), line):
        return "", [call, Event("result", number, id=call.id)], ""
    return line, [], ""


def _call(call: Event, line: str) -> Event | None:
    if line.startswith(_SHELL):
        return call._replace(name="terminal", action="shell", text=line.partition(": ")[2].strip())
    path = path_of(between(line, "[](", ")")) if "[](" in line else ""
    if line.startswith(_EDITS) and path:
        return call._replace(name=line.partition(" ")[0], action="edit", text=path, paths=(path,))
    if line.startswith(_LOOKS) and (path or "`" in line or line.startswith("Checked")):
        return call._replace(name=line.partition(" ")[0], text=path or line[:200])
    if line.startswith('Using "') and line.rstrip().endswith('"'):
        name = between(line, '"', '"')
        return call._replace(name=name, action="edit" if name in _EDITORS else "other")
    return None


def path_of(uri: str) -> str:
    from urllib.parse import unquote  # slow to import

    path = unquote(uri.partition("://")[2].partition("#")[0])
    path = path[max(path.find("/"), 0) :]
    return path[1:] if path[2:3] == ":" else path
