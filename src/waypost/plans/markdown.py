"""Reading a Markdown plan: outline it, choose a reading, then collect the steps and what surrounds them."""

from waypost.plans.choose import choose_reading, describe
from waypost.plans.context import Context
from waypost.plans.ids import with_ids
from waypost.plans.limits import check_step_count
from waypost.plans.parse import parse_outline
from waypost.plans.plan import Plan
from waypost.plans.source import split_lines, to_commonmark
from waypost.plans.steps import build_steps


def read_markdown(text: str, section: str | None) -> Plan:
    """The plan in a Markdown document."""
    lines = split_lines(text)
    root = parse_outline(to_commonmark(lines))
    reading = choose_reading(root, section)
    check_step_count(len(reading.nodes))
    plan = Context(root, reading.nodes, lines).plan()
    return plan._replace(steps=with_ids(build_steps(reading.nodes, lines)), reading=describe(reading))
