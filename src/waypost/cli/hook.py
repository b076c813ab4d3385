"""`waypost hook`. `main` runs it without a parser, which is here for its help."""

from argparse import ArgumentParser

from waypost.cli.arguments import Run
from waypost.commands.call import Reply
from waypost.hosts import registry


def hook_command(parser: ArgumentParser) -> Run:
    parser.add_argument("host", help=f"one of {', '.join(registry.having('install'))}")
    parser.add_argument("event", help="the host's name for the event; its payload is on standard input")
    parser.add_argument("--user", action="store_true", help="the hook is installed for the user, not the project")
    return lambda args: Reply("", {})
