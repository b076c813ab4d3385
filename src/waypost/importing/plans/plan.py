"""What a plan reader returns."""

from typing import NamedTuple


class Step(NamedTuple):
    """One step, as the plan states it."""

    id: str  # the label where that is unique, else a short id that is safe to type in a shell
    title: str  # one line, without its label, box or tags
    text: str = ""  # the rest of what the plan says about the step, as written
    label: str = ""  # the plan's own label ("T010", "3.1"), if any
    status: str = "open"  # open, done, skipped or blocked
    group: str = ""  # the heading or parent item that it stands under
    line: int = 0  # 1-based; 0 in a JSON plan
    box: bool = False  # that line holds the step's own checkbox
    parallel: bool = False  # marked [P]
    writes: tuple[str, ...] = ()
    verify: str = ""  # a shell command


class Plan(NamedTuple):
    """A plan, as waypost understood it."""

    steps: tuple[Step, ...]
    goal: str = ""
    rules: tuple[str, ...] = ()
    criteria: tuple[str, ...] = ()
    decisions: tuple[tuple[str, str], ...] = ()  # what, why
    reading: str = ""  # where the steps were found, for people: 'the checkboxes under "Tasks"'
