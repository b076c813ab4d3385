"""The table of commands, from which the command line, MCP, the frameworks and the hosts' allow-lists are made.

Command NAME is the function NAME in NAME.py. It takes a Caller and returns a Reply. As a tool, it is described by its
docstring and has its parameters, except the keyword-only ones, which are for the command line alone.
"""

from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    from waypost.commands.call import Reply

# How far agents are given a command. Each level includes those before it, and "shell" is the hosts' allow-lists.
Access = Literal["none", "shell", "mcp", "frameworks"]
_LEVELS: tuple[Access, ...] = ("none", "shell", "mcp", "frameworks")


class Command(NamedTuple):
    summary: str
    access: Access = "none"  # so that a new command is not allowed until someone decides that it should be
    effect: Literal["reads", "idempotent", "appends"] = "idempotent"  # for MCP's hints
    agents_option: str = ""  # without this first, the command is the user's call


GROUPS = {
    "What a live chat needs": {
        "resume": Command("Lost your place? Get the brief: goal, rules and the next step.", "frameworks", "appends"),
        "rescue": Command("Get a brief from a lost conversation. It needs no task.", "shell"),
        "recall": Command("Find exact passages in what was said or recorded earlier.", "mcp", "reads"),
        "start": Command("Make a task from a plan, from a goal and steps, or from records.", "mcp"),
        "done": Command("Check a unit, record it as done, and get the next.", "frameworks"),
        "replan": Command(
            "Take in an edited plan, keeping finished work. An agent adds --safe.", "frameworks", agents_option="--safe"
        ),
        "note": Command("Say how far the unit in hand has got.", "frameworks", "appends"),
        "decide": Command("Record a decision and its reason.", "frameworks"),
        "rule": Command("Record a standing order, which every brief repeats.", "frameworks"),
        "retire": Command(
            "Withdraw a rule or decision. An agent quotes the user with --said.", "frameworks", agents_option="--said"
        ),
    },
    "Steering a task": {
        "next": Command("Get the unit to work on.", "frameworks"),
        "add": Command("Add a step that was found on the way.", "frameworks"),
        "skip": Command("Record that a unit will not be done.", "frameworks"),
        "block": Command("Record that a unit waits for someone else.", "frameworks"),
        "reopen": Command("Unblock a unit, send it back from review, or have it done again.", "mcp"),
        "readback": Command("State which unit is next and what you understood.", "shell"),
        "shelve": Command("Set a task aside until it is resumed.", "shell"),
    },
    "Looking, with no change": {
        "status": Command("Show where a task stands.", "mcp", "reads"),
        "show": Command("Show one unit in full, or the goal, rules and decisions.", "mcp", "reads"),
        "log": Command("Show what has happened, in order.", "shell", "reads"),
        "export": Command("Write a phase's results beside their inputs, as JSONL or CSV."),
        "report": Command("Write one HTML page from which the user can audit the run."),
        "check": Command("Read everything and report what disagrees.", "shell"),
    },
    "Setting up a host": {
        "install": Command("Set hosts up to recover by themselves. It is the user's call."),
        "uninstall": Command("Take out what install put in."),
        "doctor": Command("Find out why hooks are not working, and fire a test event."),
        "mcp": Command("Serve the agent's commands as MCP tools, on standard input and output."),
        "hook": Command("Answer a host's hook. The host runs this, and it always exits 0."),
    },
    "The user's calls": {
        "approve": Command("Accept a unit that is in review."),
        "run": Command("Work through the task with a fresh agent process for each unit."),
        "trust": Command("Allow the task's verify commands to run in this folder."),
    },
}
COMMANDS = {name: command for group in GROUPS.values() for name, command in group.items()}


def for_agents(way: Access) -> tuple[str, ...]:
    """Name the commands that agents are given in this way."""
    return tuple(name for name, command in COMMANDS.items() if command.access in _LEVELS[_LEVELS.index(way) :])


def allowed_in_a_shell() -> list[tuple[str, ...]]:
    """Give the words, after "waypost", with which each command on the hosts' allow-lists begins."""
    return [(name, *COMMANDS[name].agents_option.split()) for name in for_agents("shell")]


def function(name: str) -> Callable[..., "Reply"]:
    """Import one command's function, and no other's."""
    found: Callable[..., Reply] = getattr(import_module(f"{__name__}.{name}"), name)
    return found
