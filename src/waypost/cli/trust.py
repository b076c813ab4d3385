"""`waypost trust`: the user approves a task's verify commands, exactly as they stand, for this folder."""

from argparse import ArgumentParser, Namespace

from waypost.api.inspector import Inspector
from waypost.api.project import Project
from waypost.cli import caller
from waypost.cli.commands import Run
from waypost.cli.loop import seconds
from waypost.cli.reply import Reply
from waypost.system import trust


def trust_command(parser: ArgumentParser) -> Run:
    explained = "how long each command may run (%(default)g)"
    parser.add_argument("--timeout", type=seconds, default=trust.DEFAULT_SECONDS, metavar="SECONDS", help=explained)
    parser.add_argument("--dry-run", action="store_true", help="list the commands, and approve nothing")
    return _run


def _run(args: Namespace) -> Reply:
    task, root = caller.task(args), Project.find().root
    commands = Inspector(task).verify_commands()
    if not args.dry_run:
        for command in commands:
            trust.approve(root, command, args.timeout)
    verb = "Would allow" if args.dry_run else "Allowed"
    lines = [f"{verb} these to run in {root}, for up to {args.timeout:g} seconds each:"]
    # Anything that a terminal would act on is spelt out, so that what is read is what is approved.
    lines += ["  " + "".join(c if c.isprintable() else ascii(c)[1:-1] for c in command) for command in commands]
    text = "\n".join(lines) if commands else f"Task {task.name} has no verify commands, so there is nothing to allow."
    return Reply(text + "\n", {"task": task.name, "commands": commands, "trusted": not args.dry_run})
