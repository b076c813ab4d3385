import sys
from collections.abc import Sequence

from waypost.api.project import Project
from waypost.commands import patterns
from waypost.commands.call import Caller, Reply, position_data
from waypost.report import status_view
from waypost.report.status_view import StatusView
from waypost.system.terminal import is_colour_terminal
from waypost.text import one_line


def status(caller: Caller, *, all: bool = False) -> Reply:
    """See where a task stands, without taking it up."""
    if all:
        return _every_task(caller)
    if not (task := patterns.task_if_any(caller)):
        return patterns.listed(None, patterns.in_force(caller, None))
    return patterns.listed(_one_task(caller, status_view.read(task)), patterns.in_force(caller, task))


def _one_task(caller: Caller, view: StatusView) -> Reply:
    data = position_data(view.position) | {"shelved": view.position.shelved, "phases": _phases(view)}
    data["remarks"] = view.remarks
    data["runs"] = view.run.data() if view.run else None
    if is_colour_terminal(sys.stdout) and not caller.wants_json:
        from waypost.report.rich_view import draw_status

        return Reply(draw_status(view), data)
    return Reply(_plain(view), data)


def _phases(view: StatusView) -> list[dict[str, object]]:
    return [
        {"name": phase.name, "kind": phase.kind, "opened": opened, "counts": counts._asdict() if counts else None}
        for phase, opened, counts, _ in view.phases
    ]


def _every_task(caller: Caller) -> Reply:
    project = Project.find()
    tasks = [status_view.summary(project.task(name)) for name in project.task_names()]
    data = {"tasks": [task._asdict() | {"counts": task.counts._asdict()} for task in tasks]}
    if not tasks:
        return Reply("There is no task here. `waypost start PLAN` begins one.\n", data)
    if is_colour_terminal(sys.stdout) and not caller.wants_json:
        from waypost.report.rich_view import draw_tasks

        return Reply(draw_tasks(tasks), data)
    return Reply("".join(line + "\n" for line in _columns([task.cells for task in tasks])), data)


def _plain(view: StatusView) -> str:
    position = view.position
    lines = [f"Task {position.task} ({view.state}): {status_view.counts_line(position)}."]
    lines += [f"Goal: {one_line(position.goal, 600)}", ""]
    if phases := status_view.phase_rows(view):
        lines += ["Phases:", *("  " + line for line in _columns(phases)), ""]
    if runs := status_view.run_lines(view):
        lines += [*runs, ""]
    if view.before:
        lines.append(f"  ({view.before:,} earlier)")
    lines += ["  " + line for line in _columns([(row.status, row.id, row.title) for row in view.rows])]
    if view.after:
        lines.append(f"  ({view.after:,} more)")
    if position.findings:
        lines += ["", "Findings:", *(f"- {status_view.finding(f)}" for f in position.findings)]
    return "\n".join([*lines, "", *status_view.closing_lines(view), ""])


def _columns(rows: Sequence[tuple[str, ...]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
