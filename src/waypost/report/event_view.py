"""Puts one event of a task's history into words."""

import json
from typing import Any, NamedTuple

from waypost.denials.patterns import Patterns
from waypost.model import Event
from waypost.text import clip, one_line, plain, size

_MOST_OUTPUT = 400


class EventRow(NamedTuple):
    at: str
    kind: str
    unit: str
    text: str  # may have several lines


def describe(event: Event, *, whole: bool = False) -> EventRow:
    """Put an event into words. Only its output is ever cut, and not with `whole`."""
    kind = event["status"] if event["event"] == "output" else event["event"]
    parts = [_words(event), _output(event.get("output"), whole), labelled("worker", event.get("worker"))]
    text = "; ".join(filter(None, parts)) + (f"\n{event['evidence']}" if event.get("evidence") else "")
    at = one_line(str(event.get("at", ""))[:19].replace("T", " "))
    return EventRow(at, one_line(kind, 20), one_line(str(event.get("unit") or ""), 60), plain(text).rstrip())


def line(row: EventRow) -> str:
    """Format a row. Its later lines are prefixed, so that no text can pass for an event."""
    words = "  ".join(filter(None, [row.unit, row.text.replace("\n", "\n  | ")]))
    return f"{row.at}  {row.kind:<8}  {words}".rstrip()


def _words(event: Event) -> str:
    def field(name: str) -> str:
        return str(event.get(name) or "")

    match event["event"]:
        case "output" | "early":
            parts = [field("summary"), labelled("reason", field("reason"))]
        case "start" | "replan":
            parts = _restated(event)
        case "rule" | "decision" | "retire":
            parts = [
                f"[{field('id')}] {field('text')}",
                str(Patterns.of(event)),
                labelled("why", field("why")),
                labelled("said", field("said")),
            ]
        case "refusal" | "finding":
            message = f"{field('kind')}: {field('message')}".removesuffix(".")
            parts = [message, labelled("summary", field("summary")), labelled("repaired", field("repair"))]
        case "resume":
            kinds = event.get("findings")
            parts = [labelled("findings", ", ".join(map(str, kinds)) if isinstance(kinds, list) else "")]
        case "readback":
            parts = [field("text"), "" if event.get("right") else "this was not the next unit"]
        case "failure":
            return f"attempt {event.get('attempts')}: {field('message')}"
        case "stale":
            return f"phases: {event.get('phases')}"
        case "append":
            first, total = event.get("first"), event.get("total")
            return f"records: {first} before, {total} now" if total != first else "records may be added from here on"
        case "phase":
            parts = [f"{field('phase')} opened"]
        case _:
            parts = [field("text")]
    return "; ".join(filter(None, parts))


def _restated(event: Event) -> list[str]:
    match event:
        case {"event": "replan", "added": [[id, title, _], *rest]}:
            return [f"added step {id}: {title}", f"and {len(rest)} more" if rest else ""]
    dropped = event.get("dropped")
    return [
        labelled("goal", one_line(str(event.get("goal") or ""))),
        labelled("dropped", ", ".join(map(str, dropped)) if isinstance(dropped, list) else ""),
        labelled("said", event.get("said")),
    ]


def _output(value: Any, whole: bool) -> str:
    text = "" if value is None else json.dumps(value, ensure_ascii=False)
    if not whole and size(text) > _MOST_OUTPUT:
        text = f"{clip(text, _MOST_OUTPUT)} (--json has it whole)"
    return labelled("output", text)


def labelled(label: str, text: object) -> str:
    return f"{label}: {text}" if text else ""
