"""Shows the progress of a run or a map."""

import sys
import time
from contextlib import suppress
from typing import Any

from waypost.runner.run_state import RunState
from waypost.system.terminal import is_colour_terminal
from waypost.text import count, one_line_ends, spent

_PLAIN_EVERY_SECONDS = 30


class ProgressView:
    """Shows a run's progress on standard error: a bar on a terminal, and plain lines elsewhere."""

    def __init__(self) -> None:
        self._printed = time.monotonic()
        self._bar: Any = _bar() if is_colour_terminal(sys.stderr) else None

    def show(self, state: RunState) -> None:
        state.record()
        while state.messages:
            say(one_line_ends(state.messages.popleft(), 400))
        if not (position := state.position):
            return
        finished, total = position.counts.done + position.counts.skipped, position.counts.total
        figures = self._figures(state)
        if self._bar:
            self._bar.update(0, description=position.phase, completed=finished, total=total, figures=figures)
        elif time.monotonic() - self._printed > _PLAIN_EVERY_SECONDS:
            self._printed = time.monotonic()
            say(f"{position.phase}: {finished:,} of {total:,}, {figures}")

    def close(self) -> None:
        if self._bar:
            self._bar.stop()

    def _figures(self, state: RunState) -> str:
        if not ((rate := state.rate) and state.position):
            return used(state)
        left = round(state.position.counts.open / rate)
        return f"{60 * rate:,.1f}/min, {left // 3600}:{left // 60 % 60:02}:{left % 60:02} left, {used(state)}"


def used(state: RunState) -> str:
    return ", ".join([count(state.failures, "failed attempt"), *spent(state.tokens, state.cost)])


def say(line: str) -> None:
    with suppress(OSError):  # a night's work must not end because whoever was reading has gone
        print(line, file=sys.stderr)


def _bar() -> Any:
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

    name, figures = (TextColumn(text, markup=False) for text in ("{task.description}", "{task.fields[figures]}"))
    columns = name, BarColumn(20), MofNCompleteColumn(), figures
    # rich moves what is printed to above the bar, which would take it out of a file or a pipe.
    bar = Progress(*columns, console=Console(stderr=True), redirect_stdout=sys.stdout.isatty())
    bar.add_task("", total=None, figures="")
    bar.start()
    return bar
