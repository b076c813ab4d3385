"""Reads a plan from a file's bytes. `_guess_markdown` lists the stages by which a Markdown plan is understood."""

import io
import re

from waypost.errors import InputError
from waypost.importing.plans.background import background_of
from waypost.importing.plans.choose import NoStepsError, choose_candidate, describe
from waypost.importing.plans.context import Context
from waypost.importing.plans.dialects import Dialect, read_dialect
from waypost.importing.plans.json_plan import read_json, read_json_background
from waypost.importing.plans.labels import with_ids
from waypost.importing.plans.normalize import split_lines, to_commonmark, with_bare_steps
from waypost.importing.plans.outline import parse_outline
from waypost.importing.plans.plan import MAX_PLAN_BYTES, Plan, check_step_count
from waypost.importing.plans.rivals import find_doubts
from waypost.importing.plans.steps import build_steps, lines_of_steps
from waypost.system.encoding import open_text

# Markdown may open with a bracket too: a checkbox, a link, a template tag.
_JSON = re.compile(
    r"""\s*+(?://.*+\s*+)*+(?:\{\s*+(?:["'}/\w]|\Z)|\[\s*+(?:[{"]|\[\s*+[\[{"\]]|[-\d\s,.]*+\]?\s*+\Z))"""
)
_BINARY = re.compile(r"[\x00-\x06\x0e-\x19\ud800-\udfff]")


def read_plan(
    data: bytes, *, name: str, section: str | None = None, encoding: str | None = None, dialects: bool = True
) -> Plan:
    """Read a Markdown or JSON plan, or raise `InputError`.

    `name` is used only in messages. `section` is the heading, or in JSON the key, that holds the steps.
    """
    failure = f"Cannot read the plan {name}"
    text = _decode(data, failure, encoding)
    try:
        if _JSON.match(bare := _unfenced(text)):
            return read_json(bare, section)
        lines = split_lines(text)
        dialect = read_dialect(lines) if dialects and section is None else None
        return _from_dialect(lines, dialect) if dialect else _guess_markdown(lines, section)
    except InputError as error:
        raise InputError(f"{failure}: {error}") from None


def read_background(data: bytes, *, name: str, encoding: str | None = None) -> Plan:
    """Read a plan whose steps are given elsewhere. What it lists as steps is background too."""
    failure = f"Cannot read the plan {name}"
    text = _decode(data, failure, encoding)
    try:
        if _JSON.match(bare := _unfenced(text)):
            return read_json_background(bare)
        lines = split_lines(text)
        if not (dialect := read_dialect(lines)):
            return _without_steps(lines, to_commonmark(lines))
        # The dialect blanked its steps, which here are text like any other.
        restored = [kept or line for kept, line in zip(dialect.rest, to_commonmark(lines), strict=True)]
        return _without_steps(lines, restored, dialect.goal)
    except InputError as error:
        raise InputError(f"{failure}: {error}") from None


def _from_dialect(lines: list[str], dialect: Dialect) -> Plan:
    check_step_count(len(dialect.steps))
    plan = _without_steps(lines, dialect.rest, dialect.goal)
    return plan._replace(steps=with_ids(dialect.steps), reading=dialect.reading)


def _without_steps(lines: list[str], commonmark: list[str], goal: str = "") -> Plan:
    root = parse_outline(commonmark)
    context = Context(root, [], lines)
    plan = context.plan(goal)
    return plan._replace(background=background_of(root, lines, commonmark, context.taken))


def _guess_markdown(lines: list[str], section: str | None) -> Plan:
    """Guess the plan in a Markdown document. All the guessing is in these stages, each of which has one module."""
    # 1. normalize: rewrite loosely typed lists and labels as CommonMark, line for line.
    commonmark = to_commonmark(lines)
    # 2. outline: parse that into a tree of sections, lists and tables.
    root = parse_outline(commonmark)
    # 3. candidates: score each way to read the tree as steps. 4. choose: take the best, or refuse a tie.
    try:
        chosen = choose_candidate(root, section)
    except NoStepsError:
        # As a last resort, take the plain lines under "Steps:" for a list.
        if (bulleted := with_bare_steps(commonmark)) == commonmark:
            raise
        root = parse_outline(bulleted)
        chosen = choose_candidate(root, section)
    check_step_count(len(chosen.nodes))
    # 5. context: collect the goal, rules, criteria and decisions around the steps.
    context = Context(root, chosen.nodes, lines)
    plan = context.plan()
    # 6. steps: give each step its text, status, fields and id.
    steps = with_ids(build_steps(chosen.nodes, lines))
    # 7. background: keep the lines that are left. 8. rivals: name what may have been misread, unless the user chose.
    taken = context.taken | lines_of_steps(chosen.nodes)
    plan = plan._replace(
        steps=steps, reading=describe(chosen), background=background_of(root, lines, commonmark, taken)
    )
    if section is not None:
        return plan
    rivals, left_out = find_doubts(root, chosen, steps, taken)
    return plan._replace(rivals=rivals, left_out=left_out)


def _unfenced(text: str) -> str:
    """Remove the code fence that JSON has when it is pasted from a chat."""
    fenced = re.fullmatch(r"\s*+```(?:json)?(.*)```", text.rstrip(), re.S)
    return fenced[1] if fenced and "\n```" not in fenced[1] else text


def _decode(data: bytes, failure: str, encoding: str | None) -> str:
    if len(data) > MAX_PLAN_BYTES:
        raise InputError(
            f"{failure}: it is over the limit of {MAX_PLAN_BYTES:,} bytes. Split it, or import it with --records."
        )
    with open_text(io.BytesIO(data), failure, encoding) as file:
        text = file.read()
    if _BINARY.search(text):
        raise InputError(
            f"{failure}: it holds binary data, not text. Save it as UTF-8 Markdown or JSON, or pass --encoding NAME."
        )
    return text
