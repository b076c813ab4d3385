"""Builds the prompts that workers and reviewers read on their standard input."""

import json
from collections.abc import Sequence

from waypost.model import Outcome, Position, Unit
from waypost.rehydrate.position import done_command
from waypost.rehydrate.sections import about
from waypost.system.jsonl import encode
from waypost.text import bullet, clip, quoted, section

_MOST_DIFF = 60_000


def ending(position: Position, units: Sequence[Unit], *, reviewed: bool) -> str:
    """Tell a worker how to submit its work. This stands in the brief in place of the usual command."""
    unit, kind = units[0], position.kind
    fitting = "" if unit.schema is None else " that fits the schema"
    if len(units) > 1:
        return (
            f"You have {len(units)} {kind}s to do, all listed at the end. Do each, and then stop. Answer with nothing"
            f' but a JSON array, with one {{"id": ..., "output": ...}} for each, whose output is its result{fitting}.'
            f" Or record each as you finish it, with: {done_command(position, unit._replace(id='ID'))}"
        )
    if unit.schema is not None:
        how = f"Answer with nothing but its result, as JSON{fitting}. "
    elif unit.has_evidence or (reviewed and kind == "step"):
        how = "Answer with what you did. The work itself will be checked, not your account of it. "
    elif kind == "record":
        how = "Answer with nothing but its result. "
    else:
        how = f"It counts only if you then run: {done_command(position, unit)}\n"
    stuck = position.commands("block", unit.id, '--reason "<why>"')
    return f"Do only this {kind}, and then stop. {how}If it cannot be done, run: {stuck}"


def work(brief: str, position: Position, units: Sequence[Unit], notes: dict[str, str]) -> str:
    """Build a worker's prompt: the brief, then in full whatever the brief cut short. `notes` are by unit id."""
    unit, parts = units[0], [brief.rstrip()]
    rules = [bullet(rule) for rule in position.rules]
    for heading, lines in (("All the rules", rules), ("The instructions in full", quoted(position.instructions))):
        if not all(line in brief for line in lines):
            parts.append(section(heading, lines))
    if unit.schema is not None and (schema := json.dumps(unit.schema, ensure_ascii=False)) not in brief:
        parts.append(section("The JSON Schema in full", [schema]))
    listed = [_whole(one) | ({"reopened": notes[one.id]} if notes.get(one.id) else {}) for one in units]
    noun = f"{position.kind}s" if len(units) > 1 else position.kind
    return _with_units(parts, f"Your {noun} in full, as JSON", listed)


def review(position: Position, unit: Unit, outcome: Outcome, diff: str, decisions: Sequence[str]) -> str:
    """Build a reviewer's prompt from the work that was submitted."""
    submitted = [outcome.reason, outcome.summary, "" if outcome.output is None else _json(outcome.output)]
    parts = [
        f"# Review of {position.kind} {unit.id} in task {position.task}\n"
        "Another agent has handed in the work below. Judge it: change nothing, and do not work on the task yourself.\n"
        "The last line of your answer must be `APPROVE`, or `REJECT: <what has to change>`.",
        section("Goal of the task", quoted(position.goal)),
        section("Rules that the work must keep", map(bullet, position.rules)),
        section("Decisions that the work must keep to", map(bullet, decisions)),
        section("Instructions", quoted(position.instructions)),
        section(f"The {position.kind}", [*map(bullet, [unit.title, *about(unit, position.plan)]), *quoted(unit.text)]),
        section("What was handed in: the agent's own account", quoted("\n".join(filter(None, submitted)))),
        section("Files changed", map(bullet, outcome.changed)),
        section("The changes", quoted(clip(diff, _MOST_DIFF))),
    ]
    listed = [_whole(unit) | {"summary": outcome.summary, "output": outcome.output}]
    return _with_units(parts, f"The {position.kind} and its result in full, as JSON", listed)


def _whole(unit: Unit) -> dict[str, object]:
    return {"id": unit.id, "title": unit.title, "data": unit.data, "text": unit.text, "key": unit.key}


def _with_units(parts: list[str], heading: str, listed: list[dict[str, object]]) -> str:
    """Join the parts, and end with the units as one line of JSON that a script can parse alone."""
    return "\n\n".join(filter(None, [*parts, f"## {heading}\n{_json(listed)}"])) + "\n"


def _json(value: object) -> str:
    return encode(value).decode().rstrip("\n")
