"""Says what the user can do next, with the commands for it."""

from collections.abc import Iterator

from waypost.api.runs import Runs
from waypost.model import Position
from waypost.report.listing import words
from waypost.report.work import Work
from waypost.text import count, one_line

Step = tuple[str, ...]  # words and commands in turn, beginning with words

_OPENINGS = {"limited": "Carry on, raising the limit if need be", "halted": "Once the halt's cause is mended, carry on"}


def advise(position: Position, work: Work, runs: Runs, *, needs_trust: bool) -> Iterator[Step]:
    """The steps in the order in which to take them. There are none if a plan is complete."""
    commands = position.commands
    if any(finding.remains for finding in position.findings):
        yield "Clear the findings below. ", commands("check"), " gives the command for each."
    if any(finding.stops for finding in position.findings):
        return
    if position.state == "complete":
        if last := next((phase for phase in reversed(work.phases) if phase.kind == "record"), None):
            yield "Get the results: ", f"{last.export} --out results.csv"
    elif position.shelved:
        yield "Take the task up again: ", f"waypost resume --task {position.task}"
    else:
        if needs_trust:
            read, allow = commands("trust", options="--dry-run"), commands("trust")
            yield "Read the commands that need your approval with ", read, ", then allow them: ", allow
        yield from _decisions(position, work, runs)
        yield _carry_on(position, work, runs)


def _decisions(position: Position, work: Work, runs: Runs) -> Iterator[Step]:
    commands, counts, kind = position.commands, position.counts, position.kind
    if counts.blocked:
        units = f"blocked {kind}" if counts.blocked == 1 else count(counts.blocked, f"blocked {kind}")
        reopen, skip = commands("reopen", options="--blocked"), commands("skip", options="--blocked")
        yield f"Mend what stops the {units}, then try again with ", reopen, ", or go on without: ", skip
    first = next(phase.first_in_review for phase in work.phases if phase.name == position.phase)
    if first and not any(one.in_review for one in runs.in_hand):
        others = f", and the {counts.review - 1:,} more in review" if counts.review > 1 else ""
        yield f"Approve {kind} {one_line(first)} or send it back{others}: ", commands("show", first)


def _carry_on(position: Position, work: Work, runs: Runs) -> Step:
    commands = position.commands
    if runs.alive:
        return "Let the run work. To see where it is now: ", commands("status")
    if last := runs.last:
        opening = _OPENINGS.get(last.status, "Carry on")
        if last.command:
            return f"{opening}. The last run was: ", words(last.command, 8000)
        return f"{opening}: give the last ", "waypost run", " command again."
    if len(work.phases) > 1 or position.kind == "record":
        run = commands("run", options="" if work.has_own_agents else "--agent HOST")
        return "Carry on with ", run, ", or have an agent run ", commands("resume")
    return "To carry on, have an agent run ", commands("resume")
