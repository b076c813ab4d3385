"""`waypost show`: everything that a brief may leave out, in full."""

import json
from typing import NamedTuple

from waypost.api.inspector import Inspector, TaskDetails
from waypost.commands import patterns
from waypost.commands.call import Caller, Id, Reply, unit_data
from waypost.errors import InputError
from waypost.model import CommandFormatter, Event, Outcome, Unit
from waypost.rehydrate.sections import about, decision_line
from waypost.report import event_view
from waypost.system import tree
from waypost.text import bullet, clip, one_line, plain, quoted, section, size

_MOST_DIFF = 20_000
_PARTS = {"history": ("output", "History"), "notes": ("note", "Notes"), "refused": ("refusal", "Refused")}


class Changes(NamedTuple):
    files: list[str]
    base: str
    diff: str
    cut: bool


def show(
    caller: Caller, id: Id | None = None, phase: str = "", *, rules: bool = False, decisions: bool = False
) -> Reply:
    """See one unit in full or, with no id, the task's background, rules and decisions."""
    only = [part for part, wanted in (("rules", rules), ("decisions", decisions)) if wanted]
    if id is None:
        task = patterns.task_if_any(caller)
        answer = _task(Inspector(task).details(), only) if task else None
        return patterns.listed(answer, [] if only == ["decisions"] else patterns.in_force(caller, task))
    if only:
        raise InputError(f"--{only[0]} is about the whole task. Leave out either it or the id.")
    return _unit(Inspector(caller.task()), str(id), phase)


def _task(task: TaskDetails, only: list[str]) -> Reply:
    name, phase, earlier = task.position.task, task.phase, task.position.earlier
    decisions = task.decisions.items()
    data = {
        "goal": task.spec.goal,
        "criteria": task.spec.criteria,
        "background": task.background,
        "dropped": task.position.dropped,
        "instructions": phase.instructions,
        "schema": phase.schema,
        "earlier": earlier,
        "rules": [{"id": id, "text": text} for id, text in task.rules.items()],
        "decisions": [{"id": id, "text": text, "why": why} for id, (text, why) in decisions],
    }
    decided = [bullet(f"[{id}] {decision_line(*pair)}") for id, pair in decisions]
    schema = "" if phase.schema is None else json.dumps(phase.schema, ensure_ascii=False)
    texts = {
        "goal": section("Goal", quoted(task.spec.goal)),
        "criteria": section("Success criteria", map(bullet, task.spec.criteria)),
        "background": section("Background, from the plan", quoted(task.background)),
        "dropped": section("Dropped from the plan", map(bullet, task.position.dropped)),
        "instructions": section(f"Instructions for phase {phase.name}", quoted(phase.instructions)),
        "schema": section("JSON Schema of each output", quoted(schema)),
        "earlier": section("Earlier phases", map(bullet, earlier)),
        "rules": section("Rules", [bullet(f"[{id}] {text}") for id, text in task.rules.items()] or ["None."]),
        "decisions": section("Decisions", decided or ["None."]),
    }
    parts = only or list(data)
    text = "\n\n".join(filter(None, [f"# Task {name}", *(texts[part] for part in parts)]))
    return Reply(text + "\n", {"task": name, "phase": phase.name} | {part: data[part] for part in parts})


def _unit(inspector: Inspector, id: str, phase: str) -> Reply:
    """Show one unit whole, with what a reviewer needs to judge it."""
    (unit, kind, status, _), commands, events, outcomes = inspector.unit(id, phase)
    task = inspector.details()
    name, goal, rules = task.position.task, task.spec.goal, list(task.rules.values())
    history = {key: [event for event in events if event["event"] == part] for key, (part, _) in _PARTS.items()}
    changes = _changes(task.project, outcomes)
    parts = [
        f"# {kind.capitalize()} {one_line(unit.name)} of task {name}: {status}",
        *_unit_sections(unit, task.position.plan),
        section("Goal of the task", quoted(goal)),
        section("Rules", map(bullet, rules)),
        *(section(heading, map(_event_line, history[key])) for key, (_, heading) in _PARTS.items()),
        *_changed(changes),
        _verdicts(commands, unit) if status == "review" else "",
    ]
    data = {"task": name, "phase": unit.phase, "status": status, "goal": goal, "rules": rules, **history}
    whole = unit_data(unit) | {"writes": unit.writes, "verify": unit.verify}
    return Reply("\n\n".join(filter(None, parts)) + "\n", data | {"unit": whole, "changes": changes._asdict()})


def _unit_sections(unit: Unit, plan: str) -> list[str]:
    data = "" if unit.data is None else json.dumps(unit.data, ensure_ascii=False)
    return [
        "\n".join(map(bullet, [f"Title: {unit.title}", *about(unit, plan)])),
        section("Text", quoted(unit.text)),
        section("Data", quoted(data)),
    ]


def _event_line(event: Event) -> str:
    return "- " + event_view.line(event_view.describe(event, whole=True)._replace(unit=""))


def _changes(project: str, outcomes: list[Outcome]) -> Changes:
    """Gather the changes of every attempt: a step that was sent back records only what changed after that."""
    attempts = [outcome for outcome in outcomes if outcome.changed]
    files = sorted({path for attempt in attempts for path in attempt.changed})
    base = attempts[0].base if attempts else ""
    diff = tree.diff(project, base, files) if files else ""
    return Changes(files, base, clip(diff, _MOST_DIFF), size(diff) > _MOST_DIFF)


def _changed(changes: Changes) -> list[str]:
    since = f"commit {one_line(changes.base[:12])}" if changes.base else "the start"
    rest = [f"The diff is cut at {_MOST_DIFF:,} bytes. Read the files for the rest."] if changes.cut else []
    return [
        section("Files changed", map(bullet, changes.files)),
        section(f"How those files differ now from {since}", [*quoted(changes.diff), *rest]),
    ]


def _verdicts(commands: CommandFormatter, unit: Unit) -> str:
    lines = [
        "This is for the reviewer. If the work is yours, do not approve it: stop and wait.",
        f"To accept it: {commands('approve', unit.id)}",
        "To send it back: " + commands("reopen", unit.id, '--reason "<what to change>"'),
    ]
    return section("It waits for review", map(plain, lines))
