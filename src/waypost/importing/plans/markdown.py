"""Reading a Markdown plan: outline it, choose a reading, then collect the steps and what surrounds them."""

from waypost.importing.plans.choose import NoStepsError, choose_reading, describe
from waypost.importing.plans.context import Context
from waypost.importing.plans.hurried import with_bare_steps
from waypost.importing.plans.ids import with_ids
from waypost.importing.plans.limits import check_step_count
from waypost.importing.plans.parse import parse_outline
from waypost.importing.plans.plan import Plan
from waypost.importing.plans.source import split_lines, to_commonmark
from waypost.importing.plans.steps import build_steps


def read_markdown(text: str, section: str | None) -> Plan:
    """The plan in a Markdown document."""
    lines = split_lines(text)
    source = to_commonmark(lines)
    root = parse_outline(source)
    try:
        reading = choose_reading(root, section)
    except NoStepsError:
        if (bulleted := with_bare_steps(source)) == source:
            raise
        root = parse_outline(bulleted)
        reading = choose_reading(root, section)
    check_step_count(len(reading.nodes))
    plan = Context(root, reading.nodes, lines).plan()
    return plan._replace(steps=with_ids(build_steps(reading.nodes, lines)), reading=describe(reading))
