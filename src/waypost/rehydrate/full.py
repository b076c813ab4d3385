"""A whole conversation as Markdown, with its secrets masked and its tool calls folded.

What others wrote is only ever inside a block quote, a fence or a code span, so it cannot change the page around it.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from waypost.conversation.events import Event, Todo
from waypost.masking import masked
from waypost.text import count, one_line

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_MOST_IN_A_FOLD = 200
_TAIL_LINES = 6
_LONGEST_PARSED = 50_000  # longer text is a pasted log, and slow to parse
_TIME = r"[\d-]{10}T[\d:]{5}"
_HEADINGS = {
    "prompt": "User",
    "reply": "Assistant",
    "call": "Assistant",
    "todos": "Assistant",
    "plan": "Plan, approved by the user",
    "summary": "Summary, written by a model",
    "unlabelled": "Text with no known speaker",
    "continuation": "The conversation began before this transcript does",
    "compaction": "The conversation was compacted here",
    "truncation": "Messages were dropped here, with no summary",
}


def markdown(events: Iterable[Event], host: str) -> Iterator[str]:
    """The page, a block at a time."""
    yield f"# Conversation{f' in {_span(host)}' if host else ''}\n"
    yield from (f"\n{block}\n" for block in _blocks(events) if block)


def _blocks(events: Iterable[Event]) -> Iterator[str]:
    fold, heading, unreadable = _Fold(), "", 0
    for event in events:
        unreadable += event.kind == "unreadable"
        body = _body(event)
        is_shown = bool(body) or event.kind in ("continuation", "compaction", "truncation")
        if is_shown or (event.kind == "call" and fold.is_full):
            yield fold.close()
        title = _HEADINGS.get(event.kind) if is_shown or event.kind == "call" else None
        if title and (title != heading or event.kind == "prompt"):
            heading = title
            yield f"## {title}" + (f" ({event.at[:10]} {event.at[11:16]})" if re.match(_TIME, event.at) else "")
        if event.kind in ("call", "result"):
            fold.add(event)
        yield body
    yield fold.close(last=True)
    yield f"*{count(unreadable, 'line')} of the transcript could not be read.*" if unreadable else ""


def _body(event: Event) -> str:
    match event.kind:
        case "prompt" | "unlabelled":
            return _contained(masked(event.text))
        case "reply" | "summary" | "plan":
            text = masked(event.text)
            return _contained(_with_bold_headings(text), text)
        case "todos" if event.items:
            return "\n".join(["To-do list:", "", *map(_todo, event.items)])
        case "end" if event.ok is False:
            return f"*The turn did not finish.* {_span(event.text)}".rstrip()
        case "place" if event.text or event.name:
            parts = (
                f"*{what}:* {_span(text)}" for what, text in (("Folder", event.text), ("Branch", event.name)) if text
            )
            return " ".join(parts)
    return ""


def _todo(item: Todo) -> str:
    note = {"active": " (in progress)", "skipped": " (skipped)"}.get(item.status, "")
    text = re.sub(r"[\\`*_<\[\]&~]", r"\\\g<0>", one_line(masked(item.text), 2000))
    return f"- [{'x' if item.status == 'done' else ' '}] {text}{note}"


@dataclass
class _Call:
    id: str
    line: str
    state: str = ""
    tail: str = ""
    answered: bool = False


class _Fold:
    """A run of tool calls, held back until it ends because its first line counts them."""

    def __init__(self) -> None:
        self._calls: list[_Call] = []

    @property
    def is_full(self) -> bool:
        return len(self._calls) >= _MOST_IN_A_FOLD

    def add(self, event: Event) -> None:
        if event.kind == "call":
            target = event.text or ", ".join(event.paths)
            self._calls.append(_Call(event.id, f"{_span(event.name or 'tool')} {_span(target)}".rstrip()))
            return
        call = next((call for call in reversed(self._calls) if call.id == event.id), None)
        if not call and event.ok is False:
            self._calls.append(call := _Call(event.id, "An earlier call"))
        if call:
            call.answered = True
            call.state = "failed" if event.ok is False else "left running" if event.running else ""
            call.tail = _tail(event.text) if event.ok is False else ""

    def close(self, *, last: bool = False) -> str:
        calls, self._calls = self._calls, []
        if not calls:
            return ""
        failed = sum(call.state == "failed" for call in calls)
        lines = [
            "<details>",
            f"<summary>{count(len(calls), 'tool call')}{f', {failed} failed' if failed else ''}</summary>",
            "",
        ]
        for call in calls:
            state = "no result recorded" if last and not call.answered else call.state  # earlier, one may yet come
            lines.append(f"- {call.line} **{state}**" if state else f"- {call.line}")
            lines += (f"  {line}" for line in _fence(call.tail).split("\n") if call.tail)
        return "\n".join([*lines, "", "</details>"])


def _tail(text: str) -> str:
    lines = masked(text).strip().rsplit("\n", _TAIL_LINES)[-_TAIL_LINES:]
    return "\n".join(filter(None, map(one_line, lines)))


def _ticks(text: str, least: int) -> str:
    return "`" * max(least, 1 + max(map(len, re.findall("`+", text)), default=0))


def _span(text: str) -> str:
    line = one_line(masked(text))
    ticks, pad = _ticks(line, 1), " " if "`" in line else ""
    return f"{ticks}{pad}{line}{pad}{ticks}" if line else ""


def _fence(text: str) -> str:
    ticks = _ticks(text, 3)
    return f"{ticks}text\n{text}\n{ticks}"


def _contained(text: str, verbatim: str = "") -> str:
    """A block quote, where the text's Markdown is harmless. Otherwise a fence, with every character as it was."""
    if not text.strip():
        return ""
    quote = "\n".join(f"> {line}" if line else ">" for line in text.strip("\n").split("\n"))
    # A table splits a code span at "|", so text can be harmless in one dialect and HTML in the other.
    dialects = (False, True) if "|" in text else (False,)
    parsers = map(_parser, dialects)
    if len(text) <= _LONGEST_PARSED and all(parser and _is_harmless(quote, parser) for parser in parsers):
        return quote
    return _fence((verbatim or text).strip("\n"))


def _is_harmless(quote: str, parser: "MarkdownIt") -> bool:
    """Whether it has no HTML, heading (a false speaker), image (a call to a server) or hidden link definition."""
    found: dict[str, object] = {}
    tokens = [token for block in parser.parse(quote, found) for token in [block, *(block.children or ())]]
    active = any(token.type in ("html_block", "html_inline", "heading_open", "image") for token in tokens)
    too_deep = any(token.level > 15 for token in tokens)  # the parser stops looking at 20, and a renderer may not
    return not (active or too_deep or found.get("references"))


def _with_bold_headings(text: str) -> str:
    """Turn headings into bold lines. Models write many, and a fence around each such reply would spoil the page."""
    if "#" not in text or len(text) > _LONGEST_PARSED or not (parser := _parser(False)):
        return text
    lines = text.split("\n")
    for token in parser.parse(text):
        if token.type == "heading_open" and token.map and lines[token.map[0]].startswith("#"):
            title = lines[token.map[0]].lstrip("#").replace("**", "").strip()
            lines[token.map[0]] = f"**{title}**" + ("\n" if any(lines[token.map[1] : token.map[1] + 1]) else "")
    return "\n".join(lines)


@cache
def _parser(tables: bool) -> "MarkdownIt | None":
    """Make a Markdown parser. A plugin may have none, and then every message is fenced, which is always safe."""
    try:
        from markdown_it import MarkdownIt
    except ImportError:
        return None
    return MarkdownIt("commonmark").enable(["table"] if tables else [])
