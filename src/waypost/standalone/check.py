"""Checks and repairs files that an agent keeps by hand, by one rule: the last index is the cursor minus one."""

import os
from collections.abc import Iterator
from itertools import islice, pairwise
from typing import NamedTuple

from waypost.errors import InputError
from waypost.model import Finding, FindingKind, shell_word
from waypost.recognize.storage import MOST_OF_A_KIND, bad_lines
from waypost.standalone.files import OutputFile, ProgressFile

_CURSOR = ("cursor-ahead", "cursor-behind", "progress-lost")

_CLOCK_SLACK_SECONDS = 2  # the coarsest file systems keep times to two seconds


class StandaloneFiles(NamedTuple):
    """A progress file and an output file, with the names of the fields that hold the cursor and the index."""

    progress: str
    output: str
    cursor_field: str = "cursor"
    index_field: str = "index"
    first_index: int = 0

    def check(self, *, repair: bool = False, rewind: bool = False) -> tuple[int, list[Finding]]:
        """Return the cursor that the output supports, and the findings. Only `rewind` repairs a gap."""
        if not os.path.exists(self.progress) and not os.path.exists(self.output):
            raise InputError(f"Neither {self.progress} nor {self.output} exists. Check the paths.")
        progress, output = ProgressFile(self.progress, self.cursor_field), OutputFile(self.output, self.index_field)
        found = _findings(progress, output, self.first_index, self._repair_command())
        if repair and any(rewind or finding.kind != "gap" for finding in found):
            gap = next(_gaps(output, self.first_index), None) if rewind else None
            output.repair(gap.start if gap else None)
            output = OutputFile(self.output, self.index_field)
            if gap:  # what is said of the cursor must be what was done to it
                moves = [f for f in _findings(progress, output, self.first_index, "") if f.kind in _CURSOR]
                found = [finding for finding in found if finding.kind not in _CURSOR] + moves
            progress.repair(_expected_cursor(output, self.first_index), output.timestamp)
            found = [finding._replace(repaired=rewind or finding.kind != "gap") for finding in found]
        return _expected_cursor(output, self.first_index), found

    def _repair_command(self) -> str:
        given = [(name, value) for name, value in self._asdict().items() if value != self._field_defaults.get(name)]
        options = (f"--{name.replace('_', '-')} {shell_word(str(value))}" for name, value in given)
        return f"waypost check {' '.join(options)} --repair"


def _expected_cursor(output: OutputFile, first: int) -> int:
    """Return one past the highest index, which is not the last if a later line filled a gap."""
    return max(output.indexes, default=first - 1) + 1


def _gaps(output: OutputFile, first: int) -> Iterator[range]:
    present = sorted({first - 1, *(index for index in output.indexes if index >= first)})
    return (range(before + 1, after) for before, after in pairwise(present) if after - before > 1)


def _findings(progress: ProgressFile, output: OutputFile, first: int, repair: str) -> list[Finding]:
    """Compare the two files. `repair` is the command that repairs them."""
    found = [
        *bad_lines(output.path, output.bad_lines, "The bytes were moved to a .damaged file beside it."),
        *_cursor(progress, output, _expected_cursor(output, first)),
        *_batched(progress, output),
    ]
    missing = [_gap(output, gap, first, repair) for gap in islice(_gaps(output, first), MOST_OF_A_KIND)]
    return [finding._replace(command=repair) for finding in found] + missing


def _cursor(progress: ProgressFile, output: OutputFile, cursor: int) -> Iterator[Finding]:
    empty = "has no lines" if os.path.exists(output.path) else "is missing"
    ends = f"ends at index {cursor - 1}" if output.indexes else empty
    truth = f"{output.path} {ends}, so the cursor should be {cursor}."
    if progress.cursor is None:
        message = f"{progress.path} is missing or cannot be read; {truth}"
        yield Finding("progress-lost", message, repair=f"It was written again, with cursor {cursor}.")
    elif progress.cursor != cursor:
        ahead = progress.cursor > cursor
        kind: FindingKind = "cursor-ahead" if ahead else "cursor-behind"
        moved = "rolled back" if ahead else "moved forward"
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


def _gap(output: OutputFile, gap: range, first: int, repair: str) -> Finding:
    lost = f"index {gap[0]}" if len(gap) == 1 else f"indexes {gap[0]} to {gap[-1]}"
    counting = f" If your indexes start at {gap.stop}, add --first-index {gap.stop}." if gap.start == first else ""
    message = (
        f"{output.path} has index {gap.stop}, but no line for {lost}.{counting} Redo what is missing and append its"
        " lines; or rewind, which moves every later line aside."
    )
    return Finding(
        "gap", message, f"{repair} --rewind", repair="The later lines were moved to a .damaged file beside it."
    )
