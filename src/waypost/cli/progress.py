"""A run's progress, on standard error: a bar on a terminal, and plain lines elsewhere."""

import sys
import time
from contextlib import suppress
from typing import Any

from waypost.cli import terminal
from waypost.runner.tally import RunState
from waypost.text import count, one_line

_PLAIN_EVERY_SECONDS = 30


class Progress:
    def __init__(self) -> None:
        self._began = self._printed = time.monotonic()
        self._bar: Any = _bar() if terminal.is_colourful(sys.stderr) else None

    def show(self, tally: RunState) -> None:
        while tally.messages:
            say(one_line(tally.messages.popleft(), 400))
        if not (here := tally.position):
            return
        finished, total = here.counts.done + here.counts.skipped, here.counts.total
        if self._bar:
            self._bar.update(0, description=here.phase, completed=finished, total=total, figures=self._figures(tally))
        elif time.monotonic() - self._printed > _PLAIN_EVERY_SECONDS:
            self._printed = time.monotonic()
            say(f"{here.phase}: {finished:,} of {total:,}, {self._figures(tally)}")

    def close(self) -> None:
        if self._bar:
            self._bar.stop()

    def _figures(self, tally: RunState) -> str:
        if not (tally.finished and tally.position):
            return spent(tally)
        rate = tally.finished / (time.monotonic() - self._began)
        left = round(tally.position.counts.open / rate)
        return f"{60 * rate:,.1f}/min, {left // 3600}:{left // 60 % 60:02}:{left % 60:02} left, {spent(tally)}"


def spent(tally: RunState) -> str:
    figures = [count(tally.failures, "failed attempt")]
    if tally.tokens:
        figures.append(count(tally.tokens, "token"))
    if tally.cost:
        figures.append(f"${tally.cost:,.2f}")
    return ", ".join(figures)


def say(line: str) -> None:
    with suppress(OSError):  # a night's work must not end because whoever was reading has gone
        print(line, file=sys.stderr)


def _bar() -> Any:
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

    name, figures = (TextColumn(text, markup=False) for text in ("{task.description}", "{task.fields[figures]}"))
    bar = Progress(name, BarColumn(20), MofNCompleteColumn(), figures, console=Console(stderr=True))
    bar.add_task("", total=None, figures="")
    bar.start()
    return bar
