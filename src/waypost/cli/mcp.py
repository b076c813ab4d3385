"""`waypost mcp`."""

from argparse import ArgumentParser, Namespace

from waypost.cli.arguments import Run
from waypost.commands.call import Reply
from waypost.errors import InputError, missing_extra


def mcp_command(parser: ArgumentParser) -> Run:
    return _run


def _run(args: Namespace) -> Reply:
    try:
        from waypost.frameworks.mcp import serve
    except ModuleNotFoundError:
        raise InputError(missing_extra("mcp")) from None
    serve(args.task)
    return Reply("", {}, stream=())
