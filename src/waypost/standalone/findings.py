"""The published cursor rule, for files that an agent keeps by hand: the last index is the cursor minus one."""

import os
from collections.abc import Iterator
from itertools import islice, pairwise

from waypost.model import Finding
from waypost.recognize.storage import MOST_OF_A_KIND, flawed
from waypost.standalone.files import OutputFile, ProgressFile

_CLOCK_SLACK_SECONDS = 2  # the coarsest file systems keep times to two seconds


def due(output: OutputFile, first: int) -> int:
    """The cursor that the output supports. A line that fills a gap may come last, so it follows the highest index."""
    return max(output.indexes, default=first - 1) + 1


def gaps(output: OutputFile, first: int) -> Iterator[range]:
    present = sorted({first - 1, *(index for index in output.indexes if index >= first)})
    return (range(before + 1, after) for before, after in pairwise(present) if after - before > 1)


def findings(progress: ProgressFile, output: OutputFile, first: int, repair: str) -> list[Finding]:
    """`repair` is the command that repairs these two files."""
    found = [
        *flawed(output.path, output.flaws, "The bytes were moved to a .damaged file beside it."),
        *_cursor(progress, output, due(output, first)),
        *_batched(progress, output),
    ]
    holes = [_gap(output, hole, first, repair) for hole in islice(gaps(output, first), MOST_OF_A_KIND)]
    return [finding._replace(command=repair) for finding in found] + holes


def _cursor(progress: ProgressFile, output: OutputFile, cursor: int) -> Iterator[Finding]:
    empty = "has no lines" if os.path.exists(output.path) else "is missing"
    ends = f"ends at index {cursor - 1}" if output.indexes else empty
    truth = f"{output.path} {ends}, so the cursor should be {cursor}."
    if progress.cursor is None:
        message = f"{progress.path} is missing or cannot be read; {truth}"
        yield Finding("progress-lost", message, repair=f"It was written again, with cursor {cursor}.")
    elif progress.cursor != cursor:
        kind, moved = (
            ("cursor-ahead", "rolled back") if progress.cursor > cursor else ("cursor-behind", "moved forward")
        )
        repair = f"The cursor was {moved} from {progress.cursor} to {cursor}. Continue at index {cursor}."
        yield Finding(kind, f"{progress.path} says cursor {progress.cursor}, but {truth}", repair=repair)


def _batched(progress: ProgressFile, output: OutputFile) -> Iterator[Finding]:
    if progress.cursor is None or not output.indexes:
        return
    if progress.timestamp and output.timestamp:
        early = progress.timestamp.seconds < output.timestamp.seconds
        when = f"is stamped {progress.timestamp.written}, before the last output line's {output.timestamp.written}"
    else:
        lead = os.path.getmtime(output.path) - os.path.getmtime(progress.path)
        early, when = lead > _CLOCK_SLACK_SECONDS, f"was last written {lead:,.0f} seconds before {output.path}"
    if early:
        message = f"{progress.path} {when}. After every unit, write its output line and then the cursor."
        yield Finding("batched", message, repair="The progress file was brought up to date.")


def _gap(output: OutputFile, hole: range, first: int, repair: str) -> Finding:
    lost = f"index {hole[0]}" if len(hole) == 1 else f"indexes {hole[0]} to {hole[-1]}"
    counting = f" If your indexes start at {hole.stop}, add --first-index {hole.stop}." * (hole.start == first)
    message = (
        f"{output.path} has index {hole.stop}, but no line for {lost}.{counting} Redo what is missing and append its"
        " lines; or rewind, which moves every later line aside."
    )
    return Finding(
        "gap", message, f"{repair} --rewind", repair="The later lines were moved to a .damaged file beside it."
    )
