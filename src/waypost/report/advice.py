"""Says what the user can do next, with the commands for it."""

from collections.abc import Iterator

from waypost.model import Position
from waypost.report.work import Work
from waypost.text import count, one_line

Step = tuple[str, ...]  # words and commands in turn, beginning with words


def advise(position: Position, work: Work, unapproved: list[str], *, is_pipeline: bool) -> Iterator[Step]:
    """The steps in the order in which to take them. There are none if a plan is complete."""
    commands, counts = position.commands, position.counts
    if any(finding.remains for finding in position.findings):
        yield "Clear the findings below. ", commands("check"), " gives the command for each."
    if any(finding.stops for finding in position.findings):
        return
    if position.state == "complete":
        if last := next((phase for phase in reversed(work.phases) if phase.kind == "record"), None):
            yield "Get the results: ", f"{last.export} --out results.csv"
        return
    if position.shelved:
        yield "Take the task up again: ", f"waypost resume --task {position.task}"
        return
    if unapproved:
        yield (
            f"Read the {count(len(unapproved), 'command')} that you have not approved, with ",
            commands("trust", options="--dry-run"),
            ". To allow that: ",
            commands("trust"),
        )
    if counts.blocked:
        units = count(counts.blocked, f"blocked {position.kind}")
        yield f"Mend what stops the {units}, then try again: ", commands("reopen", options="--blocked")
    if counts.review:
        phase = next(phase for phase in work.phases if phase.name == position.phase)
        first = phase.first_in_review
        units = count(counts.review, position.kind)
        yield f"Decide on the {units} in review, beginning with {one_line(first)}: ", commands("show", first)
    if is_pipeline or position.kind == "record":
        yield "Carry on: ", commands("run", options="--agent HOST"), ", or have an agent run ", commands("resume")
    else:
        yield "To carry on, have an agent run ", commands("resume")
