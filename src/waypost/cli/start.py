"""`waypost start`: says what it understood, so that a misread is seen at once."""

from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Any

from waypost.api.inspector import Inspector
from waypost.api.project import Project
from waypost.cli import caller
from waypost.cli.commands import Run
from waypost.cli.reply import Reply, position_data
from waypost.errors import InputError
from waypost.importing import sources, start
from waypost.importing.records.read import FORMATS
from waypost.importing.sources import PlanSource, RecordsSource, Source, titled
from waypost.model import Counts, TaskSpec, Unit
from waypost.rehydrate.brief import reply, rules_warning
from waypost.text import bullet, count, one_line

_MOST_LISTED = 1000


def start_command(parser: ArgumentParser) -> Run:
    parser.add_argument("plan", nargs="?", help="a Markdown or JSON plan, or a TOML pipeline; - is standard input")
    parser.add_argument("--records", metavar="FILE", help="in place of a plan: CSV, TSV, JSONL, JSON or lines of text")
    parser.add_argument("--name", help="the task's name (default: from the file's)")
    parser.add_argument("--goal", metavar="TEXT", help="the goal; it replaces the plan's, and records need one")
    parser.add_argument("--rule", action="append", default=[], metavar="TEXT", help="a standing order; may be repeated")
    parser.add_argument("--review", action="store_true", help="every finished unit waits for `waypost approve`")
    parser.add_argument("--dry-run", action="store_true", help="show what was understood, and make nothing")
    parser.add_argument("--section", metavar="HEADING", help="take the plan's steps from under this heading")
    parser.add_argument(
        "--id-field", metavar="FIELD", help="take the records' ids from this field (default: 1, 2, 3...)"
    )
    parser.add_argument("--format", choices=FORMATS, help="the records' format (default: told from the file)")
    parser.add_argument("--encoding", metavar="NAME", help="such as cp932 or cp1252 (default: UTF-8 or UTF-16)")
    return _run


def _run(args: Namespace) -> Reply:
    project = Project.find()
    source = _source(project, args)
    spec = start.spec_of(source, args.goal, args.rule)
    if args.dry_run:
        return _dry_run(source, spec)
    task = project.hold(caller.conversation(), project.start(args.name or args.task, source, spec, review=args.review))
    inspector, position = Inspector(task), task.status()
    total = (inspector.details().phases[0].counts or Counts()).total
    ends = [unit for unit, _ in inspector.units((0, total - 1), source.phases[0].name)]
    understood = _understood(source, spec, total, ends)
    warning = rules_warning(position)
    text = "\n".join(filter(None, [f"Started task {task.name}.", *understood, warning])) + "\n\n" + reply(position)
    return Reply(text, position_data(position) | {"reading": source.reading, "warning": warning or None})


def _source(project: Project, args: Namespace) -> Source:
    if (args.plan is None) == (args.records is None):
        raise InputError(
            "Name a plan (waypost start PLAN) or records (waypost start --records FILE --goal GOAL), but not both."
        )
    if args.records is not None and args.section:
        raise InputError("--section is for plans, and records have no sections. Leave it out.")
    if args.records is not None:
        return RecordsSource(project.root, args.records, args.id_field, args.encoding, args.format)
    if args.id_field or args.format:
        raise InputError(
            f"--id-field and --format are for records. Did you mean `waypost start --records {args.plan}`?"
        )
    return sources.read(project.root, args.plan, args.section, args.encoding)


def _dry_run(source: Source, spec: TaskSpec) -> Reply:
    stream, statuses = iter(source.units), start.statuses(source)
    plan = source.plan if isinstance(source, PlanSource) else None
    listed = [titled(unit) for unit in islice(stream, None if plan else _MOST_LISTED)]
    total, last = len(listed), listed[-1:]
    for unit in stream:
        total, last = total + 1, [unit]
    rows = [{"id": unit.id, "title": unit.title, "status": statuses.get(unit.id, "open")} for unit in listed]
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


def _understood(source: Source, spec: TaskSpec, total: int, ends: list[Unit]) -> Iterator[str]:
    plan = source.plan if isinstance(source, PlanSource) else None
    tally = Counter(start.statuses(source).values())
    stated = "".join(f", {number} already {status}" for status, number in tally.items())
    yield f"Read {count(total, source.phases[0].kind)}{stated}: {one_line(source.reading, 600)}."
    for which, unit in zip(("first:", "last: "), ends, strict=False):
        yield f"  {which} {unit.id}  {one_line(unit.title)}"
    if any(phase.verify for phase in source.phases):
        yield "Some phases have a verify command. Ask the user to run `waypost trust`, which allows them."
    if plan:
        yield f"Rules: {len(spec.rules)}. Decisions: {len(plan.decisions)}. Success criteria: {len(spec.criteria)}."
        yield "Wrong steps? `waypost start PLAN --section HEADING --dry-run` reads another part of the plan."
        if checked := sum(bool(step.verify) for step in plan.steps):
            yield f"Steps with a verify command: {checked}. Ask the user to run `waypost trust`, which allows them."
