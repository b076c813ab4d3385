"""`waypost replan`: prints which step became which."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace

from waypost.cli import caller
from waypost.cli.commands import Run
from waypost.cli.reply import Reply, position_data
from waypost.importing.mapping import Row
from waypost.rehydrate.brief import reply, rules_warning
from waypost.text import bullet, one_line


def replan_command(parser: ArgumentParser) -> Run:
    parser.add_argument("plan", nargs="?", help="the plan or records (default: the file that the task was made from)")
    parser.add_argument("--section", metavar="HEADING", help="take the plan's steps from under this heading")
    explained = "the task's step ID is the plan's step LABEL; ID= says that it is none of them"
    parser.add_argument("--same", action="append", default=[], type=_pair, metavar="ID=LABEL", help=explained)
    parser.add_argument("--dry-run", action="store_true", help="show the mapping, and change nothing")
    return _run


def _run(args: Namespace) -> Reply:
    task = caller.task(args)
    rows, changes = task.replan(args.plan, section=args.section, same=dict(args.same), dry_run=args.dry_run)
    position = task.status()
    lines = ["Dry run: nothing was changed." if args.dry_run else f"Replanned task {task.name}."]
    lines += [*map(_line, rows), *map(bullet, changes)]
    drops_finished_work = any(row.change == "removed" and row.status == "done" for row in rows)
    if drops_finished_work and any(row.change == "added" for row in rows):
        how = "add --same ID=LABEL" if args.dry_run else "record it with `waypost done ID`"
        lines.append(f"A reworded step counts as new. If an added step is finished work under new words, {how}.")
    if not args.dry_run:
        lines += [*filter(None, [rules_warning(position)]), "", reply(position).rstrip()]
    return Reply(
        "\n".join(lines) + "\n",
        position_data(position) | {"mapping": [row._asdict() for row in rows], "changes": changes},
    )


def _line(row: Row) -> str:
    label = f" (now {row.label} in the plan)" if row.label not in ("", row.id) else ""
    return f"  {row.change:<8}{row.status:<8}{row.id}{label}  {one_line(row.title, 100)}".rstrip()


def _pair(text: str) -> tuple[str, str]:
    id, sign, label = text.partition("=")
    if not sign:
        raise ArgumentTypeError(f"{text!r} should look like 3=4")
    return id, label
