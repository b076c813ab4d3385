"""Runs one command. Every failure is handled once, here."""

import os
import sys

from waypost.cli import commands
from waypost.cli.reply import Reply, emit, of_brief
from waypost.errors import Refused, WaypostError


def execute(words: list[str]) -> int:
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            # Agents read through pipes, whose code page on Windows cannot hold most text.
            stream.reconfigure(encoding="utf-8", errors="replace", newline="\n")
    try:
        reply = _run(words)
        emit(reply, as_json="--json" in commands.before_dashes(words))
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains again as it exits
        return 0
    return reply.code


def _run(words: list[str]) -> Reply:
    try:
        return commands.run(words)
    except Refused as refusal:
        return of_brief(refusal.brief, refusal.exit_code)
    except WaypostError as error:
        return _failed(str(error), error.exit_code)
    except BrokenPipeError:
        raise
    except OSError as error:
        return _failed(f"The disk failed: {error}. Fix the cause, then run the same command again.", 1)


def _failed(message: str, code: int) -> Reply:
    from waypost.text import plain

    print(f"waypost: {plain(message)}", file=sys.stderr)
    return Reply("", {"error": message}, code)
