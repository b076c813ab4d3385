"""Each command's arguments on the command line. They reach its function in commands/ as keywords of the same names."""

import json
from argparse import ArgumentParser, ArgumentTypeError, HelpFormatter, Namespace
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib import import_module
from typing import Any, NoReturn

from waypost import commands
from waypost.commands.call import Caller, Reply, environment_defaults, without_repeats
from waypost.errors import InputError
from waypost.model import LEASE_SECONDS, MAX_OUTPUT_BYTES
from waypost.rehydrate.budget import DEFAULT, RESCUE

Run = Callable[[Namespace], Reply]

# These are about hosts, not tasks. Each has a NAME_command in cli/, which adds arguments and returns a Run.
_HOST_COMMANDS = {"install": "install", "uninstall": "install", "doctor": "install", "mcp": "mcp", "hook": "hook"}


class Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See `{self.prog} --help`.")


def build(name: str) -> tuple[Parser, Run]:
    """Make one command's parser, and the function that runs it on what was parsed."""
    parser = Parser(
        f"waypost {name}",
        description=commands.COMMANDS[name].summary,
        allow_abbrev=False,  # an abbreviation that worked once would have to work for ever
        formatter_class=partial(HelpFormatter, width=100),  # asking the terminal costs 5 ms of imports
    )
    run: Run = partial(_call, name)
    if name in _HOST_COMMANDS:
        run = getattr(import_module(f"waypost.cli.{_HOST_COMMANDS[name]}"), f"{name}_command")(parser)
    elif describe := globals().get(f"{name}_arguments"):
        describe(parser)
    parser.add_argument("--task", metavar="NAME", help="which task, if there are several (or set WAYPOST_TASK)")
    parser.add_argument("--json", action="store_true", help="answer in JSON")
    return parser, run


def _call(name: str, args: Namespace) -> Reply:
    given = vars(args)
    caller = Caller.from_environment(given.pop("task"), wants_json=given.pop("json"))
    if name == "done":
        given["output"] = _output(given["output"], given.pop("output_file"))
    elif name == "recall":
        given["words"] = " ".join(given["words"])
    answer = commands.function(name)(caller, **given)
    return answer if commands.COMMANDS[name].effect == "reads" else without_repeats(caller, answer)


def resume_arguments(parser: ArgumentParser) -> None:
    explained = "the most it may take (%(default)s)"
    parser.add_argument("--budget", type=int, default=DEFAULT, metavar="BYTES", help=explained)
    parser.add_argument("--dry-run", action="store_true", help="show what the agent would be told, and record nothing")
    _add_worker(parser)


def next_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("id", nargs="?", help="work on this unit now, even out of turn")
    _add_worker(parser, lease=True)


def done_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("id", help="the unit's id, or A..B to catch up on several")
    parser.add_argument("--summary", default="", metavar="TEXT", help="what was done, in a line")
    output = parser.add_mutually_exclusive_group()
    output.add_argument("--output", metavar="JSON", help="the result")
    explained = "a file that holds the result as JSON; - is standard input"
    output.add_argument("--output-file", metavar="FILE", help=explained)
    parser.add_argument("--early", metavar="REASON", help="why it is being done out of order")
    _add_worker(parser, lease=True)
    _add_phase(parser)


def note_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("text", help="what is done, what is left, and any job that is running")
    parser.add_argument("--keep", action="store_true", help="it is a fact that outlasts this unit")
    _add_worker(parser)


def decide_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("text", help="what was settled")
    parser.add_argument("--why", default="", metavar="TEXT", help="the reason")
    parser.add_argument("--replaces", default="", metavar="ID", help="the decision that no longer holds")
    _add_worker(parser)


def rule_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("text", help="the order, word for word")
    parser.add_argument("--deny", action="append", metavar="COMMAND", help='deny a command, such as "git push"')
    parser.add_argument("--protect", action="append", metavar="GLOB", help='deny changes to files, such as "vendor/**"')
    _add_worker(parser)


def recall_arguments(parser: ArgumentParser) -> None:
    from waypost.recall.search import DEFAULT_LIMIT

    parser.add_argument("words", nargs="+", metavar="WORDS", help="what to look for, in any language")
    explained = "a transcript, an id from `rescue --list`, or - (default: this conversation)"
    parser.add_argument("--from", dest="source", metavar="FILE", help=explained)
    parser.add_argument("--limit", type=int, default=DEFAULT_LIMIT, metavar="N", help="most passages (%(default)s)")
    parser.add_argument("--encoding", metavar="E", help="the transcript's, if it is not UTF-8")


def rescue_arguments(parser: ArgumentParser) -> None:
    explained = "a transcript, pasted text, an id from --list, or - for standard input (default: this folder's latest)"
    parser.add_argument("file", nargs="?", help=explained)
    how = parser.add_mutually_exclusive_group()
    how.add_argument("--list", dest="list_all", action="store_true", help="show this folder's latest conversations")
    how.add_argument("--save", metavar="NAME", help="also make a task of it")
    how.add_argument("--full", action="store_true", help="write the whole conversation as Markdown")
    parser.add_argument("--budget", type=int, default=RESCUE, metavar="BYTES", help="the brief's most (%(default)s)")
    parser.add_argument("--encoding", metavar="NAME", help="such as cp932 or cp1252 (default: UTF-8 or UTF-16)")


def start_arguments(parser: ArgumentParser) -> None:
    from waypost.importing.records.read import FORMATS

    parser.add_argument("plan", nargs="?", help="a Markdown or JSON plan, or a TOML pipeline; - is standard input")
    parser.add_argument("--records", metavar="FILE", help="in place of a plan: CSV, TSV, JSONL, JSON or lines of text")
    parser.add_argument("--name", help="the task's name (default: from the file's)")
    parser.add_argument("--goal", metavar="TEXT", help="the goal; it replaces the plan's, and records need one")
    explained = "a step; may be repeated. With a plan too, the plan is only background"
    parser.add_argument("--step", action="append", default=[], metavar="TEXT", help=explained)
    parser.add_argument("--rule", action="append", default=[], metavar="TEXT", help="a standing order; may be repeated")
    parser.add_argument("--review", action="store_true", help="every finished unit waits for `waypost approve`")
    parser.add_argument("--dry-run", action="store_true", help="show what was understood, and make nothing")
    parser.add_argument("--section", metavar="HEADING", help="take the plan's steps from under this heading")
    explained = "take the records' ids from this field (default: 1, 2, 3...)"
    parser.add_argument("--id-field", metavar="FIELD", help=explained)
    parser.add_argument("--format", choices=FORMATS, help="the records' format (default: told from the file)")
    parser.add_argument("--encoding", metavar="NAME", help="such as cp932 or cp1252 (default: UTF-8 or UTF-16)")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("text", help="the step; its first line is its title")
    parser.add_argument("--after", metavar="ID", help="the step that it follows (default: the last)")
    _add_worker(parser)


def skip_arguments(parser: ArgumentParser) -> None:
    _add_unit(parser, "why it will not be done; an id needs one", required=False)
    parser.add_argument("--blocked", action="store_true", help="in place of an id: every blocked unit")
    _add_worker(parser)


def block_arguments(parser: ArgumentParser) -> None:
    _add_unit(parser, "what it waits for", required=True)
    _add_worker(parser)


def reopen_arguments(parser: ArgumentParser) -> None:
    _add_unit(parser, "what to do differently; it goes into the brief", required=False, id="the unit's id, or A..B")
    which = parser.add_mutually_exclusive_group()
    for name, units in {
        "blocked": "every blocked unit",
        "outdated": "every result made under an earlier prompt or schema",
        "invalid": "every result that does not fit the schema",
        "all": "every unit of the phase",
    }.items():
        which.add_argument(
            f"--{name}", dest="which", action="store_const", const=name, help=f"in place of an id: {units}"
        )


def readback_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("id", help="the id of the unit that you believe is next")
    parser.add_argument("text", help="what you understood")
    _add_worker(parser)


def status_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--all", action="store_true", help="list every task, with its state and goal")


def show_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("id", nargs="?", help="a unit's id (default: show the task itself)")
    parser.add_argument("--rules", action="store_true", help="only the rules in force")
    parser.add_argument("--decisions", action="store_true", help="only the decisions in force")
    _add_phase(parser)


def log_arguments(parser: ArgumentParser) -> None:
    from waypost.api.inspector import EVENT_KINDS
    from waypost.commands.log import DEFAULT_LIMIT

    extent = parser.add_mutually_exclusive_group()
    extent.add_argument("--limit", type=_positive, default=DEFAULT_LIMIT, metavar="N", help="the last N (%(default)s)")
    extent.add_argument("--all", action="store_true", help="everything")
    explained = f"only these, with commas between: {', '.join(EVENT_KINDS)}"
    parser.add_argument("--only", type=_kinds, default=(), metavar="KINDS", help=explained)


def export_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--phase", metavar="NAME", help="which phase (default: the last that has opened)")
    parser.add_argument("--format", choices=("jsonl", "csv"), help="default: by the extension of --out, else jsonl")
    parser.add_argument("--out", metavar="FILE", help="write this file (default: standard output)")
    parser.add_argument("--raw", action="store_true", help="CSV with the values as they are, not for a spreadsheet")


def report_arguments(parser: ArgumentParser) -> None:
    explained = "write this file, or - for standard output (default: waypost-report-TASK.html)"
    parser.add_argument("--out", metavar="FILE", help=explained)


def check_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--repair", action="store_true", help="also make the repairs; damaged bytes are moved aside")
    parser.add_argument("--verify", action="store_true", help="also check finished work: schemas, and trusted commands")
    hand = parser.add_argument_group("files that an agent keeps by hand, with no task")
    hand.add_argument("--progress", metavar="FILE", help="the JSON file that holds the cursor")
    hand.add_argument("--output", metavar="FILE", help="the JSONL file of results")
    hand.add_argument("--cursor-field", default="cursor", metavar="NAME", help="in the progress file (%(default)s)")
    hand.add_argument("--index-field", default="index", metavar="NAME", help="in each output line (%(default)s)")
    hand.add_argument("--first-index", default=0, type=int, metavar="N", help="the first unit's index (%(default)s)")
    hand.add_argument("--rewind", action="store_true", help="with --repair: go back to the first gap")


def approve_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("id", help="the unit's id")
    _add_phase(parser)


def replan_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("plan", nargs="?", help="the plan or records (default: the file that the task was made from)")
    parser.add_argument("--section", metavar="HEADING", help="take the plan's steps from under this heading")
    explained = "the task's step ID is the plan's step LABEL; ID= says that it is none of them"
    parser.add_argument("--same", action="append", default=[], metavar="ID=LABEL", help=explained)
    parser.add_argument("--dry-run", action="store_true", help="show the mapping, and change nothing")
    explained = "for agents: refuse an edit that takes away a rule, a criterion, evidence or finished work"
    parser.add_argument("--safe", action="store_true", help=explained)
    parser.add_argument("--said", default="", metavar="WORDS", help="the user's own words that allow such an edit")


def retire_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("id", help="the id of a rule or decision, as `waypost show` lists it")
    parser.add_argument(
        "--said", default="", metavar="WORDS", help="for agents: the clause in which the user withdrew it"
    )


def run_arguments(parser: ArgumentParser) -> None:
    from waypost.runner import agents
    from waypost.runner.options import MAX_WAIT_SECONDS

    explained = "after --: the command for each unit or, with --agent, more flags for it"
    parser.add_argument("command", nargs="*", help=explained)
    parser.add_argument("--agent", choices=agents.NAMES, help="run this host, headless")
    parser.add_argument("--review", metavar="COMMAND", help="a second agent, or a host's name, that approves each unit")
    parser.add_argument("--review-args", metavar="FLAGS", help="flags for the host that --review names, in quotes")
    explained = "how many processes at once (%(default)s)"
    parser.add_argument("--jobs", type=_positive, default=1, metavar="N", help=explained)
    parser.add_argument("--timeout", type=_seconds, metavar="SECONDS", help="how long each process may take")
    parser.add_argument("--limit", type=_positive, metavar="N", help="stop after this many units")
    parser.add_argument("--until", type=_next_time, metavar="HH:MM", help="start nothing after this local time")
    explained = "start nothing once the task's runs have cost this much"
    parser.add_argument("--max-cost", type=_dollars, metavar="DOLLARS", help=explained)
    explained = "start nothing once the task's runs have used this many"
    parser.add_argument("--max-tokens", type=_positive, metavar="N", help=explained)
    parser.add_argument("--phase", metavar="NAME", help="stop at the end of this phase")
    explained = "how long to wait out one outage (%(default)g)"
    parser.add_argument("--max-wait", type=_seconds, default=MAX_WAIT_SECONDS, metavar="SECONDS", help=explained)
    parser.add_argument("--isolate", action="store_true", help="give each unit a git worktree, and land it as a commit")
    explained = "link this ignored folder or file, such as .venv, into each worktree"
    parser.add_argument("--share", action="append", default=[], metavar="PATH", help=explained)
    parser.add_argument("--dask", metavar="ADDRESS", help="run the processes for records on this Dask cluster")


def trust_arguments(parser: ArgumentParser) -> None:
    from waypost.system import trust

    explained = "how long each command may run (%(default)g)"
    parser.add_argument("--timeout", type=_seconds, default=trust.DEFAULT_SECONDS, metavar="SECONDS", help=explained)
    parser.add_argument("--dry-run", action="store_true", help="list the commands, and approve nothing")


def _add_worker(parser: ArgumentParser, *, lease: bool = False) -> None:
    explained = "who you are, where several share the task"
    parser.add_argument("--worker", default=environment_defaults()["worker"], metavar="NAME", help=explained)
    if lease:
        explained = "how long the worker keeps the unit it is handed (%(default)g)"
        parser.add_argument("--lease", type=_seconds, default=LEASE_SECONDS, metavar="SECONDS", help=explained)


def _add_phase(parser: ArgumentParser) -> None:
    explained = "in a pipeline, the unit's phase (default: the current one)"
    parser.add_argument("--phase", default=environment_defaults()["phase"], metavar="NAME", help=explained)


def _add_unit(parser: ArgumentParser, reason: str, *, required: bool, id: str = "the unit's id") -> None:
    parser.add_argument("id", nargs=None if required else "?", help=id)
    _add_phase(parser)
    parser.add_argument("--reason", required=required, default="", metavar="TEXT", help=reason)


def _amount(unit: str, text: str) -> float:
    with suppress(ValueError):
        if 0 < (value := float(text.removeprefix("$") if unit == "dollars" else text)) < 1e9:
            return value
    raise ArgumentTypeError(f"{text} is not a positive number of {unit}")


_dollars, _seconds = partial(_amount, "dollars"), partial(_amount, "seconds")


def _kinds(text: str) -> list[str]:
    from waypost.api.inspector import EVENT_KINDS

    kinds = text.split(",")
    if unknown := [kind for kind in kinds if kind not in EVENT_KINDS]:
        raise ArgumentTypeError(f"{unknown[0]!r} is not one of {', '.join(EVENT_KINDS)}")
    return kinds


def _positive(text: str) -> int:
    if not text.isdecimal() or len(text) > 18 or not int(text):
        raise ArgumentTypeError(f"{text} is not a whole number above 0")
    return int(text)


def _next_time(text: str) -> float:
    from datetime import datetime, timedelta

    try:
        clock = datetime.strptime(text, "%H:%M").time()
    except ValueError:
        raise ArgumentTypeError(f"{text} is not a time such as 06:30") from None
    now = datetime.now()
    today = datetime.combine(now.date(), clock)
    # Within its own minute it has just come, and is not a whole day away.
    return (today if today + timedelta(minutes=1) > now else today + timedelta(days=1)).timestamp()


def _output(given: str | bytes | None, path: str | None) -> Any:
    """Parse the JSON of --output or --output-file."""
    if path:
        from waypost.importing.sources import opened

        with opened(path) as file:
            given = file.read(4 * MAX_OUTPUT_BYTES + 1)  # indentation and UTF-16 make a file larger than its line
        if len(given) > 4 * MAX_OUTPUT_BYTES:
            raise InputError(f"{path} is over the limit of {MAX_OUTPUT_BYTES:,} bytes. Record its path instead.")
    try:
        return None if given is None else json.loads(given)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"The output is not JSON ({error}), and nothing was recorded. Fix it, or give plain text with --summary."
        ) from None
