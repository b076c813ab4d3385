"""`waypost run`."""

import os
import shlex
import time
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from datetime import datetime, timedelta

from waypost.api.inspector import Inspector
from waypost.api.worker import attempts_path
from waypost.cli import caller
from waypost.cli.commands import Run
from waypost.cli.loop import seconds
from waypost.cli.progress import Progress, say, spent
from waypost.cli.reply import Reply, position_data
from waypost.errors import InputError
from waypost.model import Position
from waypost.rehydrate.position import finding_line
from waypost.rehydrate.sections import outcome_line
from waypost.runner import agents, coordinator
from waypost.runner.job import Executor, LocalExecutor
from waypost.runner.options import MAX_WAIT_SECONDS, Agent, Options
from waypost.runner.tally import RunState
from waypost.system import trust
from waypost.task import Task
from waypost.text import bullet, count, one_line

_MOST_JOBS = 512


def run_command(parser: ArgumentParser) -> Run:
    parser.add_argument(
        "command", nargs="*", help="after --: the command for each unit or, with --agent, more flags for it"
    )
    parser.add_argument("--agent", choices=agents.NAMES, help="run this host, headless")
    parser.add_argument("--review", metavar="COMMAND", help="a second agent, or a host's name, that approves each unit")
    parser.add_argument(
        "--jobs", type=_positive, default=1, metavar="N", help="how many processes at once (%(default)s)"
    )
    parser.add_argument("--timeout", type=seconds, metavar="SECONDS", help="how long each process may take")
    parser.add_argument("--limit", type=_positive, metavar="N", help="stop after this many units")
    parser.add_argument("--until", type=_next_time, metavar="HH:MM", help="start nothing after this local time")
    explained = "how long to wait out one outage (%(default)g)"
    parser.add_argument("--max-wait", type=seconds, default=MAX_WAIT_SECONDS, metavar="SECONDS", help=explained)
    parser.add_argument("--dask", metavar="ADDRESS", help="run the processes for records on this Dask cluster")
    return _run


def _run(args: Namespace) -> Reply:
    if not args.command and not args.agent:
        raise InputError(f"Say what to run: `waypost run -- COMMAND`, or `waypost run --agent {agents.NAMES[0]}`.")
    if args.jobs > _MOST_JOBS:
        raise InputError(f"--jobs {args.jobs} is over the limit of {_MOST_JOBS}. Give fewer.")
    agent = Agent(agents.command(args.agent, args.command), args.agent) if args.agent else Agent(tuple(args.command))
    reviewer = None if args.review is None else _reviewer(args.review)
    options = Options(agent, reviewer, args.jobs, args.timeout, args.limit, args.until, args.max_wait)
    task, began = caller.task(args), time.monotonic()
    _warn(Inspector(task))
    cluster = _cluster(args.dask) if args.dask else None
    progress, local = Progress(), LocalExecutor()
    try:
        tally = coordinator.run(task, local, cluster, options, progress.show)
    finally:
        progress.close()
    return _outcome(task, task.status(), tally, time.monotonic() - began)


def _warn(inspector: Inspector) -> None:
    """Say now what the user would otherwise learn only in the morning."""
    task = inspector.details()
    if task.position.state == "complete":
        return
    checks, commands = inspector.verify_commands(), task.position.commands
    if inspector.has_plan_edits():
        say(f"This run leaves out edits that have not been accepted. Take them in with `{commands('replan')}`.")
    if any(trust.time_limit(task.project, check) is None for check in checks):
        say(f"This run will stop at a check that has not been approved. Allow it with `{commands('trust')}`.")


def _outcome(task: Task, here: Position, tally: RunState, elapsed: float) -> Reply:
    if tally.obstacle:  # only a call that writes tries to open a phase, so the status lacks it
        here = here._replace(findings=(tally.obstacle, *here.findings))
    counts, complete = here.counts, here.state == "complete"
    fine = complete or (tally.limited and not (tally.cause or tally.obstacle or tally.blocked or counts.blocked))
    lines = [f"Finished {count(tally.finished, 'unit')} in {elapsed:,.0f} s, with {spent(tally)}."]
    if complete:
        lines.append(f"Task {here.task} is complete.")
    else:
        why = "The limit was reached." if tally.limited and not tally.cause else one_line(tally.cause, 800)
        left = f"{counts.open:,} open, {counts.blocked:,} blocked, {counts.review:,} in review"
        lines.append(f"Task {here.task} is not complete. Phase {here.phase} has {left}. {why}".rstrip())
    lines += [bullet(outcome_line(here.kind, *pair)) for pair in here.blocked_or_skipped]
    lines += [bullet(finding_line(finding)) for finding in here.findings]
    if tally.failures or tally.cause:
        lines.append(f"Every attempt's output is in {attempts_path(task)}.")
    if counts.blocked:
        lines.append(
            f"To try the blocked ones again, run `{here.commands('reopen --blocked')}`, then the same command."
        )
    elif here.awaited:
        lines.append(
            f"Decide on what is in review with `{here.commands('show', here.awaited.id)}`, then run the same command."
        )
    elif tally.obstacle:
        lines.append("Mend the input, or reopen the work that wrote it. Then run the same command.")
    elif not complete:
        lines.append("To carry on, run the same command.")
    figures = {name: getattr(tally, name) for name in ("finished", "failures", "blocked", "tokens", "cost", "limited")}
    return Reply(
        "\n".join(lines) + "\n", position_data(here) | {"run": figures, "message": tally.cause}, 0 if fine else 3
    )


def _reviewer(text: str) -> Agent:
    if text in agents.NAMES:
        return Agent(agents.command(text, ()), text)
    try:
        words = shlex.split(text.replace("\\", "\\\\") if os.name == "nt" else text)
    except ValueError as error:
        raise InputError(f"--review cannot be split into words: {error}. Check its quotes.") from None
    if not words:
        raise InputError("--review is empty. Give the reviewer's command, or a host's name.")
    return Agent(tuple(words))


def _cluster(address: str) -> Executor:
    from waypost.runner.cluster import DaskExecutor

    return DaskExecutor(address)


def _positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise ArgumentTypeError(f"{text} is not a whole number above 0")
    return int(text)


def _next_time(text: str) -> float:
    try:
        clock = datetime.strptime(text, "%H:%M").time()
    except ValueError:
        raise ArgumentTypeError(f"{text} is not a time such as 06:30") from None
    now = datetime.now()
    today = datetime.combine(now.date(), clock)
    # Within its own minute it has just come, and is not a whole day away.
    return (today if today + timedelta(minutes=1) > now else today + timedelta(days=1)).timestamp()
