"""`waypost log`: what has happened, oldest first."""

import json
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterable, Iterator

from waypost.api.inspector import EVENT_KINDS, Inspector
from waypost.cli import caller, events, terminal
from waypost.cli.commands import Run
from waypost.cli.reply import Reply
from waypost.model import Event

_DEFAULT_LIMIT = 50


def log_command(parser: ArgumentParser) -> Run:
    extent = parser.add_mutually_exclusive_group()
    extent.add_argument("--limit", type=_limit, default=_DEFAULT_LIMIT, metavar="N", help="the last N (%(default)s)")
    extent.add_argument("--all", action="store_true", help="everything")
    explained = f"only these, with commas between: {', '.join(EVENT_KINDS)}"
    parser.add_argument("--only", type=_kinds, default=(), metavar="KINDS", help=explained)
    return _run


def _run(args: Namespace) -> Reply:
    inspector = Inspector(task := caller.task(args))
    found: Iterable[Event]
    if args.all:
        found, more = inspector.events(args.only), False
    else:
        latest = inspector.latest_events(args.limit + 1, args.only)
        found, more = latest[-args.limit :], len(latest) > args.limit
    if args.json:
        return Reply("", {}, stream=_json(task.name, found, more))
    heading = f"Task {task.name}, oldest first. Times are UTC."
    heading += f" These are the last {args.limit:,}: for more, add --limit N or --all." * more
    told = map(events.tell, found)
    if terminal.is_colourful():
        from waypost.cli.drawing import draw_log

        return Reply("", {}, stream=draw_log(heading, told))
    return Reply(heading + "\n", {}, stream=(events.line(one) + "\n" for one in told))


def _json(task: str, found: Iterable[Event], more: bool) -> Iterator[str]:
    """One object, written a piece at a time, because a million entries would not fit in memory."""
    yield f'{{"task": {json.dumps(task)}, "more": {json.dumps(more)}, "entries": ['
    for number, event in enumerate(found):
        yield ", " * bool(number) + json.dumps(event)
    yield "]}\n"


def _limit(text: str) -> int:
    if not (text.isascii() and text.isdigit() and 0 < int(text) < 10**9):
        raise ArgumentTypeError(f"{text!r} is not a positive whole number")
    return int(text)


def _kinds(text: str) -> list[str]:
    kinds = text.split(",")
    if unknown := [kind for kind in kinds if kind not in EVENT_KINDS]:
        raise ArgumentTypeError(f"{unknown[0]!r} is not one of {', '.join(EVENT_KINDS)}")
    return kinds
