"""Describes where a task stands. It gives no orders, since its reader may not be working on the task."""

from typing import TYPE_CHECKING, Literal, NamedTuple

from waypost.api.inspector import Inspector, PhaseSummary
from waypost.errors import WaypostError
from waypost.model import Counts, Finding, Position, Status
from waypost.rehydrate.position import edit_first, place
from waypost.task import Task
from waypost.text import count, one_line, one_line_ends

if TYPE_CHECKING:
    from waypost.report.run_view import RunView

_BEFORE, _SHOWN = 3, 9


class Row(NamedTuple):
    id: str
    status: Status | Literal["next", "running"]
    title: str


class StatusView(NamedTuple):
    position: Position
    rows: list[Row]  # the units around the cursor
    before: int  # how many units come before the rows
    after: int
    phases: list[PhaseSummary]
    run: "RunView | None"  # None if the task has had no run on this machine
    remarks: list[str]  # on results that are outdated or left out

    @property
    def state(self) -> str:
        return shown_state(self.position)


class Summary(NamedTuple):
    task: str
    state: Literal["ready", "waiting", "complete", "damaged"]
    shelved: bool
    counts: Counts
    goal: str

    @property
    def cells(self) -> tuple[str, str, str, str]:
        finished = f"{self.counts.done + self.counts.skipped:,}/{self.counts.total:,}"
        return self.task, "shelved" if self.shelved else self.state, finished, one_line(self.goal)


def shown_state(position: Position) -> str:
    """The state to show the user. A task whose plan has gained a step is not complete to them."""
    if position.shelved:
        return "shelved"
    return "waiting" if position.state == "complete" and edit_first(position) else position.state


def read(task: Task) -> StatusView:
    position = task.status()
    subject, total = position.unit or position.awaited, position.counts.total
    first = max(0, min((subject.index if subject else position.cursor) - _BEFORE, total - _SHOWN))
    overview, run = Inspector(task).overview(range(first, first + _SHOWN), position.phase), None
    if overview.has_runs:
        from waypost.report.run_view import RunView  # a live chat need not wait for these imports

        run = RunView(task, position)
    running = {one.id for one in run.runs.in_hand if not one.in_review} if run else ()
    rows = []
    for unit, status in overview.units:
        row = Row(one_line(unit.name, 60), "next" if unit == position.unit else status, one_line(unit.title))
        rows.append(row._replace(status="running") if status == "open" and unit.id in running else row)
    return StatusView(position, rows, first, total - first - len(rows), overview.phases, run, overview.remarks)


def summary(task: Task) -> Summary:
    """Sum a task up. One that cannot be read is reported as damaged, so that it does not hide the others."""
    try:
        position = task.status()
    except WaypostError as error:
        return Summary(task.name, "damaged", False, Counts(), str(error))
    damaged = any(finding.stops for finding in position.findings)
    return Summary(
        task.name, "damaged" if damaged else position.state, position.shelved, position.counts, position.goal
    )


def counts_line(position: Position) -> str:
    return _counts(position.counts, position.kind) + (
        "" if position.phase == "main" else f" in phase {one_line(position.phase)}"
    )


def phase_rows(view: StatusView) -> list[tuple[str, str, str, str]]:
    """For each phase of a pipeline: whether it is the current one, its name, its counts and its cost."""
    position, rows = view.position, []
    for phase, opened, counts, _ in view.phases if len(view.phases) > 1 else ():
        said = _counts(counts, phase.kind) if counts else "cannot be read" if opened else "not opened yet"
        if phase.name in position.stale:
            said += ", to be read again"
        mark = "now" if phase.name == position.phase and position.state != "complete" else ""
        rows.append((mark, phase.name, said, view.run.spent_on(phase.name) if view.run else ""))
    return rows


def run_lines(view: StatusView) -> list[str]:
    return [*view.run.lines(), *view.run.cost_lines()] if view.run else []


def _counts(counts: Counts, kind: str) -> str:
    others = (("skipped", counts.skipped), ("blocked", counts.blocked), ("in review", counts.review))
    parts = [f"{counts.done:,} of {count(counts.total, kind)} done", *(f"{n:,} {w}" for w, n in others if n)]
    return ", ".join(parts)


def finding(found: Finding) -> str:
    return f"{found.kind}: {one_line(found.message, 900)}"


def closing_lines(view: StatusView) -> list[str]:
    position, commands = view.position, view.position.commands
    lines = [f"`{commands('check')}` says more about the findings."] if position.findings else []
    lines += view.remarks
    if position.state == "complete" and (edit := edit_first(position)):
        return [*lines, f"No step is left, but the task is not up to date. Run `{edit.command}`"]
    if position.state == "complete":
        return [*lines, "The task is complete."]
    if view.run and view.run.runs.alive:
        return [*lines, "A run is working on the task."]
    resume = f"waypost resume --task {position.task}" if position.shelved else commands("resume")
    return [*lines, _where(position), f"If you are asked to continue it, `{resume}` does so."]


def _where(position: Position) -> str:
    if position.unit:
        return f"The task is at {position.kind} {one_line(place(position, position.unit))}."
    if not (unit := position.awaited) or not position.outcome:
        if any(found.stops for found in position.findings):
            return "The task's files are damaged."
        if not position.counts.open or position.phase in position.stale:
            return f"A phase has yet to read its input. `{position.commands('next')}` opens it, or says why it cannot."
        return "Workers hold every unit that can be done now."
    name = f"{position.kind.capitalize()} {one_line(place(position, unit))}"
    if position.outcome.status == "review":
        return f"{name} waits for approval: `{position.commands('show', unit.id)}` shows the work."
    return f"{name} is blocked: {one_line_ends(position.outcome.reason, 400)}"
