"""Runs one command. Every failure is handled once, here."""

import os
import sys
from itertools import pairwise

from waypost._version import __version__
from waypost.cli.arguments import build
from waypost.commands import COMMANDS, GROUPS
from waypost.commands.call import Reply, emit, of_brief
from waypost.errors import InputError, Refused, WaypostError


def execute(words: list[str]) -> int:
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            # Agents read through pipes, whose code page on Windows cannot hold most text.
            stream.reconfigure(encoding="utf-8", errors="replace", newline="\n")
    options = words[: words.index("--")] if "--" in words else words
    try:
        reply = _run(words)
        emit(reply, as_json="--json" in options)
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains again as it exits
        return 0
    return reply.code


def _run(words: list[str]) -> Reply:
    try:
        return _dispatch(words)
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


def _dispatch(words: list[str]) -> Reply:
    at = _place_of_command(words)
    if "--version" in words[:at]:
        return Reply(f"waypost {__version__}\n", {"version": __version__})
    if at is None or words[at] == "help":
        return Reply(overview(), {"help": overview()}, 0 if {"-h", "--help", "help"} & set(words) else 2)
    if words[at] not in COMMANDS:
        from difflib import get_close_matches

        guess = "".join(f" Did you mean `{name}`?" for name in get_close_matches(words[at], COMMANDS, 1))
        raise InputError(f"There is no command {words[at]!r}.{guess} See `waypost --help`.")
    parser, run = build(words[at])
    return run(parser.parse_args(words[:at] + words[at + 1 :]))


def _place_of_command(words: list[str]) -> int | None:
    """Find the command's name. Options may come before it, and of those only --task takes a value."""
    for at, (previous, word) in enumerate(pairwise(["", *words])):
        if not word.startswith("-") and previous != "--task":
            return at
    return None


def overview() -> str:
    lines = [
        "usage: waypost COMMAND [--task NAME] [--json]",
        "",
        "Gives an AI agent that has lost its context a short brief, so that it can carry on.",
        "A task is one job, and a unit is one of its steps or records.",
    ]
    for heading, group in GROUPS.items():
        lines += ["", f"{heading}:", *(f"  {name:<10}{command.summary}" for name, command in group.items())]
    codes = "Exit codes: 0 fine; 1 waypost or the disk failed; 2 bad usage or input; 3 refused, or findings remain."
    return "\n".join([*lines, "", codes, "For more: waypost COMMAND --help, waypost --version", ""])
