"""The commands that move through a task's units."""

import json
import os
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from typing import Any

from waypost.api.session import Session
from waypost.cli import caller
from waypost.cli.commands import Run
from waypost.cli.reply import Reply, of_brief, of_position, position_data
from waypost.errors import InputError
from waypost.model import LEASE_SECONDS, MAX_OUTPUT_BYTES, Position
from waypost.rehydrate.budget import DEFAULT
from waypost.task import Task


def resume_command(parser: ArgumentParser) -> Run:
    parser.add_argument(
        "--budget", type=int, default=DEFAULT, metavar="BYTES", help="the most it may take (%(default)s)"
    )
    add_worker(parser)

    def run(args: Namespace) -> Reply:
        brief = Session(caller.held_task(args), args.worker).resume(args.budget, conversation=caller.talk())
        return of_brief(brief, 3 if any(finding.stops for finding in brief.findings) else 0)

    return run


def next_command(parser: ArgumentParser) -> Run:
    add_worker(parser, lease=True)
    return lambda args: of_position(caller.held_task(args).hand_out(args.worker, lease=args.lease))


def done_command(parser: ArgumentParser) -> Run:
    parser.add_argument("id", help="the unit's id, or A..B to catch up on several")
    parser.add_argument("--summary", default="", metavar="TEXT", help="what was done, in a line")
    output = parser.add_mutually_exclusive_group()
    output.add_argument("--output", metavar="JSON", help="the result")
    output.add_argument(
        "--output-file", metavar="FILE", help="a file that holds the result as JSON; - is standard input"
    )
    parser.add_argument("--early", metavar="REASON", help="why it is being done out of order")
    add_worker(parser, lease=True)
    add_phase(parser)

    def run(args: Namespace) -> Reply:
        lease = 0 if caller.given_units() else args.lease
        options = {"summary": args.summary, "worker": args.worker, "early": args.early, "phase": args.phase}
        return _onward(caller.held_task(args).done(args.id, output=_output(args), lease=lease, **options))

    return run


def skip_command(parser: ArgumentParser) -> Run:
    _add_unit(parser, "why it will not be done", required=True)
    add_worker(parser)
    return lambda args: _set_aside(Task.skip, args)


def block_command(parser: ArgumentParser) -> Run:
    _add_unit(parser, "what it waits for", required=True)
    add_worker(parser)
    return lambda args: _set_aside(Task.block, args)


def reopen_command(parser: ArgumentParser) -> Run:
    _add_unit(parser, "what to do differently; it goes into the brief", required=False)
    parser.add_argument("--blocked", action="store_true", help="in place of an id: every blocked unit")

    def run(args: Namespace) -> Reply:
        if args.blocked == (args.id is not None):
            raise InputError("Say what to reopen: `waypost reopen ID`, or `waypost reopen --blocked`.")
        if not args.blocked:
            return of_position(caller.task(args).reopen(args.id, args.reason, phase=args.phase))
        return of_position(Session(caller.task(args)).reopen_blocked(args.reason, args.phase))

    return run


def approve_command(parser: ArgumentParser) -> Run:
    parser.add_argument("id", help="the unit's id")
    add_phase(parser)
    return lambda args: of_position(caller.task(args).approve(args.id, phase=args.phase))


def readback_command(parser: ArgumentParser) -> Run:
    parser.add_argument("id", help="the id of the unit that you believe is next")
    parser.add_argument("text", help="what you understood")
    add_worker(parser)
    return lambda args: of_position(caller.task(args).readback(args.id, args.text, worker=args.worker))


def add_worker(parser: ArgumentParser, *, lease: bool = False) -> None:
    explained = "who you are, where several share the task"
    parser.add_argument("--worker", default=caller.worker(), metavar="NAME", help=explained)
    if lease:
        explained = "how long the worker keeps the unit it is handed (%(default)g)"
        parser.add_argument("--lease", type=seconds, default=LEASE_SECONDS, metavar="SECONDS", help=explained)


def add_phase(parser: ArgumentParser) -> None:
    explained = "in a pipeline, the unit's phase (default: the current one)"
    parser.add_argument("--phase", default=os.environ.get("WAYPOST_PHASE", ""), metavar="NAME", help=explained)


def seconds(text: str) -> float:
    if not 0 < (value := float(text)) < 1e9:
        raise ArgumentTypeError(f"{text} is not a positive number of seconds")
    return value


def _add_unit(parser: ArgumentParser, reason: str, *, required: bool) -> None:
    parser.add_argument("id", nargs=None if required else "?", help="the unit's id")
    add_phase(parser)
    parser.add_argument("--reason", required=required, default="", metavar="TEXT", help=reason)


def _set_aside(how: Callable[..., Position], args: Namespace) -> Reply:
    task = caller.task(args)
    position = how(task, args.id, args.reason, phase=args.phase)
    if args.worker and not caller.given_units():  # as after `done`, a worker gets a unit of its own
        own = task.hand_out(args.worker)
        position = own._replace(
            message=position.message, findings=tuple(dict.fromkeys(position.findings + own.findings))
        )
    return _onward(position)


def _onward(position: Position) -> Reply:
    """The reply to a caller that is through with a unit."""
    if not (given := caller.given_units()):
        return of_position(position)
    # `run` hands out the work, so this process must not be told to take the next unit.
    others = "Go on with the others that you were given, if any are left, and then stop."
    text = f"{position.message} {others if len(given) > 1 else 'Stop now.'}\n"
    return Reply(text, position_data(position) | {"unit": None, "command": None})


def _output(args: Namespace) -> Any:
    given: str | bytes | None = args.output
    if args.output_file:
        from waypost.importing.sources import opened

        with opened(args.output_file) as file:
            given = file.read(4 * MAX_OUTPUT_BYTES + 1)  # indentation and UTF-16 make a file larger than its line
        if len(given) > 4 * MAX_OUTPUT_BYTES:
            raise InputError(
                f"{args.output_file} is over the limit of {MAX_OUTPUT_BYTES:,} bytes. Record its path instead."
            )
    try:
        return None if given is None else json.loads(given)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"The output is not JSON ({error}), and nothing was recorded. Fix it, or give plain text with --summary."
        ) from None
