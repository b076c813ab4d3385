"""`waypost show`: everything that a brief may leave out, in full."""

from argparse import ArgumentParser, Namespace

from waypost.cli import caller, show_task, show_unit
from waypost.cli.commands import Run
from waypost.cli.loop import add_phase
from waypost.cli.reply import Reply
from waypost.errors import InputError


def show_command(parser: ArgumentParser) -> Run:
    parser.add_argument("id", nargs="?", help="a unit's id (default: show the task itself)")
    parser.add_argument("--rules", action="store_true", help="only the rules in force")
    parser.add_argument("--decisions", action="store_true", help="only the decisions in force")
    add_phase(parser)
    return _run


def _run(args: Namespace) -> Reply:
    only = [part for part in ("rules", "decisions") if getattr(args, part)]
    if args.id is None:
        return show_task.show(caller.folder(args), only)
    if only:
        raise InputError(f"--{only[0]} is about the whole task. Leave out either it or the id.")
    return show_unit.show(caller.folder(args), args.id, args.phase)
