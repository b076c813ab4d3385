"""How large a plan may be."""

from waypost.errors import InputError

MAX_PLAN_BYTES = 2 * 1024 * 1024
MAX_LINES = 20_000
MAX_LINE_CHARS = 20_000
MAX_NESTING = 20
MAX_HEADING_RUNS = 200  # each run is weighed against every checkbox
MAX_COLUMNS = 100
MAX_KEYS = 5_000
MAX_STEPS = 5_000
MAX_OUTER_LINES = 2 * MAX_STEPS  # of one kind; counted before parsing, so that a data dump is refused at once


def check_step_count(count: int) -> None:
    """Refuse a plan with too many steps."""
    if count > MAX_STEPS:
        raise InputError(
            f"it has {count:,} steps and the limit is {MAX_STEPS:,}. Split it, or import the items with --records."
        )


def too_deep() -> InputError:
    """The refusal of a plan that nests too deeply."""
    return InputError(f"it is nested more than {MAX_NESTING} levels deep. Flatten it.")
