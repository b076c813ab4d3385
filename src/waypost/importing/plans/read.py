"""Reads a plan from a file's bytes. `_guess_markdown` lists the stages by which a Markdown plan is understood."""

import io
import re

from waypost.errors import InputError
from waypost.importing.plans.choose import NoStepsError, choose_candidate, describe
from waypost.importing.plans.context import Context
from waypost.importing.plans.json_plan import read_json
from waypost.importing.plans.labels import with_ids
from waypost.importing.plans.normalize import split_lines, to_commonmark, with_bare_steps
from waypost.importing.plans.outline import parse_outline
from waypost.importing.plans.plan import MAX_PLAN_BYTES, Plan, check_step_count
from waypost.importing.plans.steps import build_steps
from waypost.system.encoding import open_text

# Markdown may open with a bracket too: a checkbox, a link, a template tag.
_JSON = re.compile(
    r"""\s*+(?://.*+\s*+)*+(?:\{\s*+(?:["'}/\w]|\Z)|\[\s*+(?:[{"]|\[\s*+[\[{"\]]|[-\d\s,.]*+\]?\s*+\Z))"""
)
_BINARY = re.compile(r"[\x00-\x06\x0e-\x19\ud800-\udfff]")


def read_plan(data: bytes, *, name: str, section: str | None = None, encoding: str | None = None) -> Plan:
    """Read a Markdown or JSON plan, or raise `InputError`.

    `name` is used only in messages. `section` is the heading, or in JSON the key, that holds the steps.
    """
    failure = f"Cannot read the plan {name}"
    text = _decode(data, failure, encoding)
    try:
        bare = _unfenced(text)
        return read_json(bare, section) if _JSON.match(bare) else _guess_markdown(text, section)
    except InputError as error:
        raise InputError(f"{failure}: {error}") from None


def _guess_markdown(text: str, section: str | None) -> Plan:
    """Guess the plan in a Markdown document. All the guessing is in these stages, each of which has one module."""
    # 1. normalize: rewrite loosely typed lists and labels as CommonMark, line for line.
    lines = split_lines(text)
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
    plan = Context(root, chosen.nodes, lines).plan()
    # 6. steps: give each step its text, status, fields and id.
    return plan._replace(steps=with_ids(build_steps(chosen.nodes, lines)), reading=describe(chosen))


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
