"""A plan and its steps as the readers return them, and how large a plan may be."""

from typing import Literal, NamedTuple

from waypost.errors import InputError

Status = Literal["open", "done", "skipped", "blocked"]
StatedStatus = Status | Literal[""]  # empty where the text states none

MAX_PLAN_BYTES = 2 * 1024 * 1024
MAX_BACKGROUND_BYTES = 16_000
MAX_LINES = 20_000
MAX_LINE_CHARS = 20_000
MAX_NESTING = 20
MAX_HEADING_RUNS = 200  # each run is weighed against every checkbox
MAX_COLUMNS = 100
MAX_KEYS = 5_000
MAX_STEPS = 5_000
MAX_OUTER_LINES = 2 * MAX_STEPS  # of one kind; counted before parsing, so that a data dump is refused at once


class Step(NamedTuple):
    """One step, as the plan states it."""

    id: str  # the label where that is unique, else a short id that is safe to type in a shell
    title: str  # one line, without its label, box or tags
    text: str = ""  # the rest of what the plan says about the step, as written
    label: str = ""  # the plan's own label ("T010", "3.1"), if any
    status: Status = "open"
    group: str = ""  # the heading or parent item that it stands under
    line: int = 0  # 1-based; 0 in JSON and front matter
    box: bool = False  # that line holds the step's own checkbox
    parallel: bool = False  # marked [P]
    writes: tuple[str, ...] = ()
    verify: str = ""  # a shell command
    struck: bool = False  # it counts as done only because it is struck out


class Rival(NamedTuple):
    """Another likely reading of a plan."""

    reading: str  # as `Plan.reading`
    steps: int
    first: str  # the first step's title
    section: str  # the value of --section that gives this reading


class LeftOut(NamedTuple):
    """Something that looks like an open step, and was not read as one."""

    title: str
    line: int
    after: str  # the id of the step above it, if any


class Plan(NamedTuple):
    """A plan, as waypost understood it."""

    steps: tuple[Step, ...]
    goal: str = ""
    rules: tuple[str, ...] = ()
    criteria: tuple[str, ...] = ()
    decisions: tuple[tuple[str, str], ...] = ()  # what, why
    reading: str = ""  # where the steps were found, for people: 'the checkboxes under "Tasks"'
    rivals: tuple[Rival, ...] = ()
    left_out: tuple[LeftOut, ...] = ()
    background: str = ""  # the lines that nothing above holds, as written; one blank line separates paragraphs


def check_step_count(count: int) -> None:
    """Refuse a plan with too many steps."""
    if count > MAX_STEPS:
        raise InputError(
            f"it has {count:,} steps and the limit is {MAX_STEPS:,}. Split it, or import the items with --records."
        )


def too_deep() -> InputError:
    """The refusal of a plan that nests too deeply."""
    return InputError(f"it is nested more than {MAX_NESTING} levels deep. Flatten it.")
