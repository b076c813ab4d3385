"""`waypost start`: says what it understood, so that a misread is seen at once."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Any

from waypost.api.inspector import Inspector
from waypost.api.project import Project
from waypost.commands import patterns
from waypost.commands.call import Caller, Reply, position_data
from waypost.errors import InputError
from waypost.importing import sources
from waypost.importing.plans.plan import Plan
from waypost.importing.sources import PipelineSource, PlanSource, RecordsSource, Source, titled
from waypost.importing.start import spec_of, statuses
from waypost.model import CommandFormatter, Counts, TaskSpec, Unit, shell_word
from waypost.rehydrate.brief import reply, rules_warning
from waypost.text import bullet, count, one_line

_MOST_LEFT_OUT = 8
_MOST_LISTED = 1000


def start(
    caller: Caller,
    plan: str | None = None,
    records: str | None = None,
    goal: str | None = None,
    rule: list[str] | None = None,
    name: str | None = None,
    review: bool = False,
    section: str | None = None,
    id_field: str | None = None,
    step: list[str] | None = None,
    *,
    dry_run: bool = False,
    format: str | None = None,
    encoding: str | None = None,
) -> Reply:
    """Make a task from the path of a plan, from a goal and its steps, or from a records file with a goal."""
    project = Project.find()
    if plan is None and records is None and goal and not step:
        step = [goal]
    if (plan is None and not step) == (records is None):
        raise InputError(
            "Name a plan (waypost start PLAN) or records (waypost start --records FILE --goal GOAL), but not both."
            " With neither, give a goal: waypost start --goal GOAL --step STEP ..."
        )
    if records is not None and section:
        raise InputError("--section is for plans, and records have no sections. Leave it out.")
    if records is None and (id_field or format):
        meant = f"waypost start --records {plan or 'FILE'}"
        raise InputError(f"--id-field and --format are for records. Did you mean `{meant}`?")
    source: Source
    if records is not None:
        source = RecordsSource(project.root, records, id_field, encoding, format)
    elif step:
        source = sources.given_steps(step, plan, encoding)
    else:
        source = sources.read(project.root, plan or "", section, encoding)
    spec = spec_of(source, goal, rule or ())
    if dry_run:
        return _dry_run(source, spec)
    task = project.hold(caller.conversation, project.start(name or caller.task_name, source, spec, review=review))
    inspector, position = Inspector(task), task.status()
    total = (inspector.details().phases[0].counts or Counts()).total
    ends = [unit for unit, _ in inspector.units((0, total - 1), source.phases[0].name)]
    understood = _understood(source, spec, total, ends, position.commands)
    warning = " ".join(filter(None, [rules_warning(position), *patterns.warnings_of_task(caller, task)]))
    doubts = source.warnings() if isinstance(source, PipelineSource) else []
    text = "\n".join(filter(None, [f"Started task {task.name}.", *understood, warning])) + "\n\n" + reply(position)
    return Reply(
        text,
        position_data(position)
        | {"reading": source.reading, "warning": " ".join(filter(None, [*doubts, warning])) or None},
        position=position,
    )


def _dry_run(source: Source, spec: TaskSpec) -> Reply:
    stream, initial = iter(source.units), statuses(source)
    plan = source.plan if isinstance(source, PlanSource) else None
    listed = [titled(unit) for unit in islice(stream, None if plan else _MOST_LISTED)]
    total, last = len(listed), listed[-1:]
    for unit in stream:
        total, last = total + 1, [unit]
    rows = [{"id": unit.id, "title": unit.title, "status": initial.get(unit.id, "open")} for unit in listed]
    decisions = plan.decisions if plan else ()
    lines = ["Dry run: no task was made.", *_understood(source, spec, total, [*listed[:1], *map(titled, last)])]
    lines += [f"Goal: {one_line(spec.goal, 1000)}"]
    for heading, texts in (
        ("Rules", spec.rules),
        ("Success criteria", spec.criteria),
        ("Decisions", [text for text, _ in decisions]),
    ):
        lines += [f"{heading}:", *map(bullet, texts)] if texts else []
    if plan:
        lines += ["Steps:", *(f"  {row['id']:<6} {row['status']:<8}{one_line(row['title'])}" for row in rows)]
    data: dict[str, Any] = {**spec._asdict(), "units": rows, "total": total, "reading": source.reading}
    data["phases"] = [phase.name for phase in source.phases]
    return Reply("\n".join(lines) + "\n", data | {"decisions": [{"text": text, "why": why} for text, why in decisions]})


def _understood(
    source: Source, spec: TaskSpec, total: int, ends: list[Unit], commands: CommandFormatter | None = None
) -> Iterator[str]:
    plan = source.plan if isinstance(source, PlanSource) else None
    by_status = Counter(statuses(source).values())
    stated = "".join(f", {number} already {status}" for status, number in by_status.items())
    if source.info.get("own_steps") and not (plan and plan.background):
        return  # the caller has just typed all of it
    yield f"Read {count(total, source.phases[0].kind)}{stated}: {one_line(source.reading, 600)}."
    for which, unit in zip(("first:", "last: "), ends, strict=False):
        yield f"  {which} {unit.id}  {one_line(unit.title)}"
    if any(phase.verify for phase in source.phases):
        yield "Some phases have a verify command. Ask the user to run `waypost trust`, which allows them."
    if isinstance(source, PipelineSource):
        yield from (f"Warning: {text}" for text in source.warnings())
    if plan:
        if spec.rules or plan.decisions or spec.criteria:
            yield f"Rules: {len(spec.rules)}. Decisions: {len(plan.decisions)}. Success criteria: {len(spec.criteria)}."
        yield from () if source.info.get("own_steps") else _doubts(plan, commands)
        if checked := sum(bool(step.verify) for step in plan.steps):
            yield f"Steps with a verify command: {checked}. Ask the user to run `waypost trust`, which allows them."


def _doubts(plan: Plan, commands: CommandFormatter | None) -> Iterator[str]:
    """Name what may have been misread, each with the call that corrects it. A dry run has no `commands`."""

    def reread(section: str) -> str:
        option = f"--section {section}"
        return f"run `{commands('replan', options='--safe ' + option)}`" if commands else f"start it with `{option}`"

    for rival in plan.rivals:
        yield (
            f"Another reading has {count(rival.steps, 'step')}: {one_line(rival.reading)},"
            f' first "{one_line(rival.first, 100)}". If those are the steps, {reread(shell_word(rival.section))}.'
        )
    if plan.left_out:
        yield "Left out, though they look like steps:"
        for one in plan.left_out[:_MOST_LEFT_OUT]:
            yield f"  line {one.line}{f', after step {one.after}' if one.after else ''}: {one_line(one.title, 100)}"
        if len(plan.left_out) > _MOST_LEFT_OUT:
            yield f"  and {len(plan.left_out) - _MOST_LEFT_OUT} more"
        add = commands("add", options='"<title>" --after ID') if commands else ""
        yield f"If one is a step, run `{add}`." if add else "To choose the steps yourself, give each with `--step`."
    if not plan.rivals and not plan.left_out:
        yield f"Wrong steps? To read another part of the plan, {reread('HEADING')}."
