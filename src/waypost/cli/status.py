"""`waypost status`."""

from argparse import ArgumentParser, Namespace

from waypost.api.project import Project
from waypost.cli import caller, standing, terminal
from waypost.cli.commands import Run
from waypost.cli.reply import Reply, position_data
from waypost.cli.standing import Standing
from waypost.text import one_line


def status_command(parser: ArgumentParser) -> Run:
    parser.add_argument("--all", action="store_true", help="list every task, with its state and goal")
    return lambda args: _every_task(args) if args.all else _one_task(args)


def _one_task(args: Namespace) -> Reply:
    here = standing.read(caller.task(args))
    data = position_data(here.position) | {"shelved": here.shelved}
    if terminal.is_colourful() and not args.json:
        from waypost.cli.drawing import draw_status

        return Reply(draw_status(here), data)
    return Reply(_plain(here), data)


def _every_task(args: Namespace) -> Reply:
    project = Project.find()
    tasks = [standing.summary(project.task(name)) for name in project.task_names()]
    data = {"tasks": [task._asdict() | {"counts": task.counts._asdict()} for task in tasks]}
    if not tasks:
        return Reply("There is no task here. `waypost start PLAN` begins one.\n", data)
    if terminal.is_colourful() and not args.json:
        from waypost.cli.drawing import draw_tasks

        return Reply(draw_tasks(tasks), data)
    return Reply("".join(line + "\n" for line in _columns([task.cells for task in tasks])), data)


def _plain(here: Standing) -> str:
    position = here.position
    lines = [f"Task {position.task} ({here.state}): {standing.tally(position)}."]
    lines += [f"Goal: {one_line(position.goal, 600)}", ""]
    lines += [f"  ({here.before:,} earlier)"] * bool(here.before)
    lines += ["  " + line for line in _columns([(row.status, row.id, row.title) for row in here.rows])]
    lines += [f"  ({here.after:,} more)"] * bool(here.after)
    lines += ["", "Findings:", *(f"- {standing.finding(f)}" for f in position.findings)] * bool(position.findings)
    return "\n".join([*lines, "", *standing.outlook(here), ""])


def _columns(rows: list[tuple[str, ...]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
