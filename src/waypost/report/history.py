"""Sorts a task's events, in one pass, into the lists and the curve that the page shows."""

from array import array
from bisect import bisect_right
from collections.abc import Iterable
from operator import attrgetter
from typing import Any

from waypost.api.inspector import TaskDetails
from waypost.model import FINISHED, CommandFormatter, Event, statement_id
from waypost.report import clock
from waypost.report.event_view import labelled
from waypost.report.listing import Listing, Row, printed, words

RULE_LIMIT = 4000

_LIST_OF_STATUS = {"skipped": "skipped", "blocked": "blocked", "open": "reopened"}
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
_CAUSES = {
    "compacted": "The conversation was compacted.",
    "cleared": "The conversation was cleared.",
    "restarted": "The host was restarted.",
}
_LANES = {
    "loss": "resume,finding",
    "finding": "finding",
    "refusal": "refusal",
    "recovery": "resume,refusal,done,skipped,review",
}
_UNKNOWN = float("-inf")  # a line whose time cannot be read counts from the start


class History:
    """All that has happened in a task, as the report shows it."""

    def __init__(self, events: Iterable[Event], task: TaskDetails) -> None:
        commands = task.position.commands
        self.lists = {name: Listing(commands("log", "", f"--all --only {only}")) for name, only in _SHOWN_BY.items()}
        self.incidents, self.curve = Incidents(commands), Curve()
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
        if event["event"] == "output" and "stands" in event:  # a damaged journal entry may have any name
            self._line(event, at)
        else:
            self._entry(event, _row(event, at))

    def _line(self, line: Event, at: float | None) -> None:
        self.curve.add(line, at)
        status = line["status"]
        if status in _LIST_OF_STATUS:
            self.lists[_LIST_OF_STATUS[status]].add(_row(line, at)._replace(text=_reason(line)))
        if self.incidents.unrecovered and status in ("done", "skipped", "review"):
            self.incidents.recovery(status, _row(line, at))

    def _entry(self, event: Event, row: Row) -> None:
        match event["event"]:
            case "resume" if event.get("loss") is not False:
                self.incidents.resume(event, row)
            case "finding":
                self.incidents.finding(event, row)
            case "refusal":
                self.incidents.refusal(event, row)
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


class Incidents:
    """Each loss, finding, refusal and recovery, numbered in order. A flood of one kind pushes out no other kind."""

    def __init__(self, commands: CommandFormatter) -> None:
        self.listings = {lane: Listing(commands("log", "", f"--all --only {only}")) for lane, only in _LANES.items()}
        self.times = {lane: array("d") for lane in _LANES}
        self.total = 0
        self.unrecovered: Row | None = None  # the first loss or refusal since work was last recorded

    @property
    def rows(self) -> list[Row]:
        return sorted((row for listing in self.listings.values() for row in listing.rows), key=attrgetter("number"))

    def resume(self, event: Event, row: Row) -> None:
        found = event.get("findings")
        kinds = list(map(str, found)) if isinstance(found, list) else []
        cause = next((kind for kind in kinds if kind in _CAUSES), "")
        text = f"{_CAUSES[cause]} The brief was given." if cause else "The brief was asked for. No cause was reported."
        others = words(", ".join(kind for kind in kinds if kind != cause))
        self._add_unrecovered(
            "loss", row._replace(tag=cause or "resumed", text=text, detail=labelled("Also found", others))
        )

    def finding(self, event: Event, row: Row) -> None:
        row = _with_message(event, row)._replace(detail=labelled("Repair", words(event.get("repair"))))
        if row.tag in _CAUSES:
            self._add_unrecovered("loss", row)
        else:
            self._add("finding", row)

    def refusal(self, event: Event, row: Row) -> None:
        summary, evidence = printed(event.get("summary")), printed(event.get("evidence"))
        detail = "\n".join(filter(None, [labelled("The agent said", summary), labelled("Evidence", evidence)]))
        self._add_unrecovered("refusal", _with_message(event, row)._replace(detail=detail))

    def recovery(self, status: str, row: Row) -> None:
        if first := self.unrecovered:
            delay = "" if row.at is None or first.at is None else clock.duration(max(0, row.at - first.at)) + " "
            text = f"Work was recorded again, {delay}after {first.lane} {first.number}."
            self._add("recovery", row._replace(tag=status, text=text))
            self.unrecovered = None

    def _add_unrecovered(self, lane: str, row: Row) -> None:
        added = self._add(lane, row)
        self.unrecovered = self.unrecovered or added

    def _add(self, lane: str, row: Row) -> Row:
        self.total += 1
        row = row._replace(lane=lane, number=self.total)
        self.listings[lane].add(row)
        if row.at is not None:
            self.times[lane].append(row.at)
        return row


def _with_message(event: Event, row: Row) -> Row:
    return row._replace(tag=words(event.get("kind"), 40), text=printed(event.get("message")))


class Curve:
    """How many units were finished at each moment. It ends at the task's own count.

    A line adds to it only if it stands or a later rev took it back: not a duplicate, an orphan or a removed step's.
    """

    def __init__(self) -> None:
        self.ups, self.downs = array("d"), array("d")
        self._former: dict[tuple[str, str], tuple[int, float]] = {}

    def add(self, line: Event, at: float | None) -> None:
        key, moment = (line["phase"], line["unit"]), _UNKNOWN if at is None else at
        if key in self._former and self._former[key][0] < line["rev"]:
            since = self._former.pop(key)[1]
            self.ups.append(since)
            self.downs.append(max(since, moment))
        if line["status"] in FINISHED and line["stands"]:
            self.ups.append(moment)
        elif line["status"] in FINISHED:
            self._former[key] = line["rev"], moment

    def close(self) -> None:
        self.ups, self.downs = array("d", sorted(self.ups)), array("d", sorted(self.downs))

    def height(self, at: float) -> int:
        """Count the units that were finished at this time. Call `close` first."""
        return bisect_right(self.ups, at) - bisect_right(self.downs, at)
