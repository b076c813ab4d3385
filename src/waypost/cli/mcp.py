"""`waypost mcp`."""

from argparse import ArgumentParser, Namespace

from waypost.cli.commands import Run
from waypost.cli.reply import Reply
from waypost.errors import InputError, missing_extra


def mcp_command(parser: ArgumentParser) -> Run:
    return _run


def _run(args: Namespace) -> Reply:
    try:
        from waypost.cli.mcp_server import serve
    except ModuleNotFoundError:
        raise InputError(missing_extra("mcp")) from None
    serve(args.task)
    return Reply("", {}, stream=())
