"""The list of commands. Only the one that is asked for is imported and has its parser built."""

import argparse
from collections.abc import Callable
from importlib import import_module
from itertools import pairwise
from typing import NoReturn

from waypost._version import __version__
from waypost.cli.reply import Reply
from waypost.errors import InputError

Run = Callable[[argparse.Namespace], Reply]

# heading: {command: (module, what it does)}. The module's NAME_command adds the arguments, and returns a Run.
GROUPS = {
    "What an agent needs": {
        "resume": ("loop", "Lost your place? Get the brief: goal, rules and the next step."),
        "next": ("loop", "Get the unit to work on."),
        "done": ("loop", "Check a unit, record it as done, and get the next."),
        "note": ("memory", "Say how far the unit in hand has got."),
        "decide": ("memory", "Record a decision and its reason."),
        "rule": ("memory", "Record a standing order, which every reply repeats."),
        "recall": ("recall", "Find exact passages in what was said or recorded earlier."),
        "rescue": ("rescue", "Get a brief from a lost conversation. It needs no task."),
    },
    "Steering a task": {
        "start": ("start", "Make a task from a plan or from records."),
        "skip": ("loop", "Record that a unit will not be done."),
        "block": ("loop", "Record that a unit waits for someone else."),
        "reopen": ("loop", "Unblock a unit, send it back from review, or have it done again."),
        "readback": ("loop", "State which unit is next and what you understood."),
        "shelve": ("memory", "Set a task aside until it is resumed."),
    },
    "Looking, with no change": {
        "status": ("status", "Show where a task stands."),
        "show": ("show", "Show one unit in full, or the goal, rules and decisions."),
        "log": ("log", "Show what has happened, in order."),
        "export": ("export", "Write a phase's results beside their inputs, as JSONL or CSV."),
        "report": ("report", "Write one HTML page from which a person can audit the run."),
        "check": ("check", "Read everything and report what disagrees."),
    },
    "Hosts": {
        "install": ("install", "Set hosts up to recover by themselves. It is the user's call."),
        "uninstall": ("install", "Take out what install put in."),
        "doctor": ("install", "Find out why hooks are not working, and fire a test event."),
        "mcp": ("mcp", "Serve the agent's commands as MCP tools, on standard input and output."),
        "hook": ("hook", "Answer a host's hook. The host runs this, and it always exits 0."),
    },
    "The user's calls": {
        "approve": ("loop", "Accept a unit that is in review."),
        "replan": ("replan", "Take in an edited plan or task.md, keeping finished work."),
        "retire": ("memory", "Record that a rule or decision no longer holds."),
        "run": ("run", "Work through the task with a fresh agent process for each unit."),
        "trust": ("trust", "Allow the task's verify commands to run in this folder."),
    },
}
COMMANDS = {name: entry for group in GROUPS.values() for name, entry in group.items()}


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See `{self.prog} --help`.")


def before_dashes(words: list[str]) -> list[str]:
    """The words before a "--", which are the only ones that can be options."""
    return words[: words.index("--")] if "--" in words else words


def run(words: list[str]) -> Reply:
    at = _place_of_command(words)
    if "--version" in words[:at]:
        return Reply(f"waypost {__version__}\n", {"version": __version__})
    if at is None or words[at] == "help":
        return Reply(overview(), {"help": overview()}, 0 if {"-h", "--help", "help"} & set(words) else 2)
    if words[at] not in COMMANDS:
        from difflib import get_close_matches

        guess = "".join(f" Did you mean `{name}`?" for name in get_close_matches(words[at], COMMANDS, 1))
        raise InputError(f"There is no command {words[at]!r}.{guess} See `waypost --help`.")
    parser, act = build(words[at])
    return act(parser.parse_args(words[:at] + words[at + 1 :]))


def _place_of_command(words: list[str]) -> int | None:
    """Options may come before the command, and of those only --task takes a value."""
    for at, (previous, word) in enumerate(pairwise(["", *words])):
        if not word.startswith("-") and previous != "--task":
            return at
    return None


def build(name: str) -> tuple[Parser, Run]:
    module, summary = COMMANDS[name]
    parser = Parser(
        f"waypost {name}",
        description=summary,
        allow_abbrev=False,  # an abbreviation that worked once would have to work for ever
        # A fixed width, because asking the terminal costs 5 ms of imports.
        formatter_class=lambda prog: argparse.HelpFormatter(prog, width=100),
    )
    act: Run = getattr(import_module(f"waypost.cli.{module}"), f"{name}_command")(parser)
    parser.add_argument("--task", metavar="NAME", help="which task, if there are several (or set WAYPOST_TASK)")
    parser.add_argument("--json", action="store_true", help="answer in JSON")
    return parser, act


def overview() -> str:
    lines = ["usage: waypost COMMAND [--task NAME] [--json]", "", "Keeps an agent's place in a long job, in files."]
    for heading, group in GROUPS.items():
        lines += ["", f"{heading}:", *(f"  {name:<10}{summary}" for name, (_, summary) in group.items())]
    codes = "Exit codes: 0 fine; 1 waypost or the disk failed; 2 bad usage or input; 3 refused, or findings remain."
    return "\n".join([*lines, "", codes, "For more: waypost COMMAND --help, waypost --version", ""])
