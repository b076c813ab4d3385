"""Everything that can be recalled, as one stream of who said what and where."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any, Literal, NamedTuple

from waypost import model
from waypost.api.inspector import Inspector, TaskDetails
from waypost.conversation.events import Event
from waypost.conversation.saved_messages import Saved
from waypost.model import Outcome, statement_id

Status = Literal["", "retired", "refused", "superseded"]  # why a passage no longer holds


class Passage(NamedTuple):
    text: str
    speaker: str
    source: Literal["transcript", "journal", "outputs"]
    position: int
    unit: str = "entry"  # what `position` counts
    at: str = ""
    about: str = ""  # the tool's name, the rule's id, or the phase and unit
    status: Status = ""
    line: tuple[str, str, int] | None = None  # an output's phase, id and rev


SPEAKERS = {
    "prompt": "user",
    "reply": "assistant",
    "call": "tool call",
    "result": "tool result",
    "summary": "summary, written by a model",
    "plan": "approved plan",
    "todos": "to-do list",
    "unlabelled": "unknown speaker",
}
_OWN_COMMAND = (
    r"""(?m)(?:^|[;&|(]|-m |\buvx |\brun |-l?c ["']?|-Command ["']?) {0,8}(?:\w{1,60}=\S{0,200} ){0,8}"""
    r"""["']?(?:[^\s;&|(]{0,200}[/\\])?waypost(?:\.exe)?["']? +[a-z-]"""
)


def of_conversation(events: Iterable[Event], position_noun: str) -> Iterator[Passage]:
    for event in _without_own_calls(events):
        text = "\n".join(f"[{item.status}] {item.text}" for item in event.items) or event.text
        if event.kind in SPEAKERS and text:
            yield Passage(text, SPEAKERS[event.kind], "transcript", event.position, position_noun, event.at, event.name)


def of_saved(conversations: Iterable[Saved]) -> Iterator[Passage]:
    for saved in conversations:
        for one in saved.messages:
            yield Passage(
                one.text, SPEAKERS["prompt"], "transcript", one.number, "message", one.at, "saved with the task"
            )


def _without_own_calls(events: Iterable[Event]) -> Iterator[Event]:
    """Leave out calls of waypost, or each search would find itself and the results of the one before."""
    own: set[str] = set()
    for event in events:
        if event.kind == "call" and _is_own(event):
            own.add(event.id)
        elif event.kind == "call":
            own.discard(event.id)  # a host may use an id again
        if event.kind not in ("call", "result") or event.id not in own:
            yield event


def _is_own(call: Event) -> bool:
    runs_it = call.action != "edit" and "waypost" in call.text and re.search(_OWN_COMMAND, call.text)
    return bool(runs_it) or "waypost" in call.name.lower()


def of_task(inspector: Inspector) -> Iterator[Passage]:
    task = inspector.details()
    for number, entry in enumerate(inspector.journal(), 1):
        for speaker, text, about, status in _statements(entry, task):
            yield Passage(text, speaker, "journal", number, at=str(entry.get("at", "")), about=about, status=status)
    for phase, outcomes in inspector.output_lines().items():
        for number, outcome in enumerate(outcomes, 1):
            if text := _joined(outcome.summary, outcome.output, outcome.reason):
                yield _output(text, number, phase, outcome)


def _output(text: str, number: int, phase: str, outcome: Outcome) -> Passage:
    about = f"phase {phase}, unit {outcome.id}, {outcome.status}"
    return Passage(text, "output", "outputs", number, at=outcome.at, about=about, line=(phase, outcome.id, outcome.rev))


def flag_superseded(passage: Passage, inspector: Inspector) -> Passage:
    """Mark an output that is no longer its unit's last word. It is done only for those shown, as it needs the lock."""
    if not passage.line:
        return passage
    phase, id, rev = passage.line
    now = inspector.unit_states([(phase, id)]).get((phase, id))
    return passage if now and now.rev == rev else passage._replace(status="superseded")


Statement = tuple[str, str, str, Status]  # speaker, text, about, status


def _statements(entry: model.Event, task: TaskDetails) -> Iterator[Statement]:
    unit = f"unit {entry['unit']}" if entry.get("unit") else ""
    match entry:
        case {"event": "start" | "replan"}:
            yield from _spec(entry, task)
        case {"event": "rule", "text": str(text)}:
            yield _rule(text, task)
        case {"event": "decision", "text": str(text)}:
            yield _decision(text, str(entry.get("why", "")), task)
        case {"event": "note" | "readback" as event, "text": str(text)}:
            yield event, text, unit, "refused" if entry.get("right") is False else ""
        case {"event": "early", "reason": str(text)}:
            yield "reason for going out of order", text, unit, ""
        case {"event": "refusal" | "finding"}:
            yield "output", _joined(entry.get("summary"), entry.get("output")), unit, "refused"
            yield "finding", _joined(entry.get("message"), entry.get("evidence")), unit, ""


def _spec(entry: model.Event, task: TaskDetails) -> Iterator[Statement]:
    match entry:
        case {"goal": str(goal), "criteria": [*criteria], "rules": [*rules]}:
            yield "goal", goal, "", "" if goal == task.spec.goal else "superseded"
            for text in map(str, criteria):
                yield "success criterion", text, "", "" if text in task.spec.criteria else "superseded"
            yield from (_rule(str(text), task) for text in rules)
    for pair in entry["decisions"] if isinstance(entry.get("decisions"), list) else ():
        match pair:
            case [str(text), str(why)]:
                yield _decision(text, why, task)


def _rule(text: str, task: TaskDetails) -> Statement:
    id = statement_id("rule", text)
    return "rule", text, id, "" if id in task.rules else "retired"


def _decision(text: str, why: str, task: TaskDetails) -> Statement:
    id = statement_id("decision", text)
    return "decision", _joined(text, why and f"Why: {why}"), id, "" if id in task.decisions else "retired"


def _joined(*values: Any) -> str:
    given = (value for value in values if value not in (None, ""))
    return "\n".join(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False) for value in given)
