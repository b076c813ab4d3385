"""Sorts a task's events, in one pass, into the lists and the curve that the page shows."""

from collections.abc import Iterable
from typing import Any

from waypost.api.inspector import TaskDetails
from waypost.model import Event, statement_id
from waypost.report import clock
from waypost.report.curve import Curve
from waypost.report.listing import Listing, Row, printed, words
from waypost.report.marks import Marks

RULE_LIMIT = 4000

_DETOURS = {"skipped": "skipped", "blocked": "blocked", "open": "reopened"}
# Only JSON shows the rules and decisions that came with the plan.
_SHOWN_BY = {
    "retired": "start,replan,rule,retire --json",
    "decisions": "start,replan,decision --json",
    "readbacks": "readback",
    "failures": "failure",
    "skipped": "skipped",
    "blocked": "blocked",
    "reopened": "open",
    "early": "early",
}


class Past:
    def __init__(self, events: Iterable[Event], task: TaskDetails) -> None:
        commands = task.position.commands
        self.lists = {name: Listing(commands("log", "", f"--all --only {only}")) for name, only in _SHOWN_BY.items()}
        self.marks, self.curve = Marks(commands), Curve()
        self.start: float | None = None
        self.end: float | None = None
        self._rules_shown, self._decisions = set(task.rules), task.decisions
        for event in events:
            self._take(event)
        self.curve.close()

    def _take(self, event: Event) -> None:
        at = clock.read(event.get("at"))
        if at is not None:
            self.start = at if self.start is None else min(self.start, at)
            self.end = at if self.end is None else max(self.end, at)
        if event["event"] == "output":
            self._line(event, at)
        else:
            self._entry(event, _row(event, at))

    def _line(self, line: Event, at: float | None) -> None:
        self.curve.add(line, at)
        status = line["status"]
        if status in _DETOURS:
            self.lists[_DETOURS[status]].add(_row(line, at)._replace(text=_reason(line)))
        if self.marks.unrecovered and status in ("done", "skipped", "review"):
            self.marks.recovery(status, _row(line, at))

    def _entry(self, event: Event, row: Row) -> None:
        match event["event"]:
            case "resume":
                self.marks.resume(event, row)
            case "finding":
                self.marks.finding(event, row)
            case "refusal":
                self.marks.refusal(event, row)
            case "start" | "replan":
                self._plan(event, row)
            case "rule":
                self._rule(event.get("text"))
            case "decision":
                self._decision(event.get("text"), event.get("why"), row)
            case "early":
                self.lists["early"].add(row._replace(text=_reason(event)))
            case "readback":
                tag = "right unit" if event.get("right") else "wrong unit"
                self.lists["readbacks"].add(row._replace(text=words(event.get("text")), tag=tag))
            case "failure":
                tag = f"attempt {words(event.get('attempts'), 20)}"
                self.lists["failures"].add(row._replace(text=printed(event.get("message")), tag=tag))

    def _plan(self, event: Event, row: Row) -> None:
        for text in _items(event.get("rules")):
            self._rule(text)
        for pair in _items(event.get("decisions")):
            if len(_items(pair)) == 2:
                self._decision(pair[0], pair[1], row)

    def _rule(self, text: object) -> None:
        if isinstance(text, str) and (id := statement_id("rule", text)) not in self._rules_shown:
            self._rules_shown.add(id)
            self.lists["retired"].add(Row(words(text, RULE_LIMIT), tag="retired"))

    def _decision(self, text: object, why: object, row: Row) -> None:
        if isinstance(text, str):
            tag = "" if statement_id("decision", text) in self._decisions else "retired"
            detail = f"Why: {words(why)}" if why else "No reason was given."
            self.lists["decisions"].add(row._replace(text=words(text), detail=detail, tag=tag))


def _row(event: Event, at: float | None) -> Row:
    return Row(at=at, phase=words(event.get("phase"), 255), unit=words(event.get("unit"), 200))


def _reason(event: Event) -> str:
    return printed(event.get("reason")) or "No reason was given."


def _items(value: object) -> list[Any]:
    return value if isinstance(value, list) else []
