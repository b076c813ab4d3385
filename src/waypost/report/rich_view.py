"""Draws `status` and `log` in a terminal. Every string goes in as Text, so that rich never reads it as markup."""

from collections.abc import Iterable, Iterator
from itertools import islice

from rich.console import Console, RenderableType
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from waypost.model import Position
from waypost.report import status_view
from waypost.report.event_view import EventRow
from waypost.report.status_view import StatusView, Summary
from waypost.text import one_line

_SYMBOLS = {"done": "✓", "skipped": "-", "blocked": "!", "review": "?", "next": "▶", "running": "●", "open": "·"}
_STYLES = {
    **dict.fromkeys(("done", "complete"), "green"),
    **dict.fromkeys(("blocked", "refusal", "damaged"), "red"),
    **dict.fromkeys(("review", "waiting", "finding"), "yellow"),
    **dict.fromkeys(("skipped", "shelved"), "dim"),
    **dict.fromkeys(("rule", "decision"), "magenta"),
    **dict.fromkeys(("next", "running", "ready", "resume"), "bold cyan"),
}
_PAGE = 200


def draw_status(view: StatusView) -> str:
    position = view.position
    parts: list[RenderableType] = [Text.assemble((position.task, "bold"), "  ", _styled(view.state))]
    parts += [Text(one_line(position.goal, 600)), Text()]
    if phases := status_view.phase_rows(view):
        parts += [_phases(phases), Text()]
    parts += [_bar(position), *map(Text, status_view.run_lines(view)), Text(), _units(view), Text()]
    parts += [Text(status_view.finding(found), "yellow") for found in position.findings]
    return _render(*parts, *(Text(line, "dim") for line in status_view.closing_lines(view)))


def draw_tasks(tasks: list[Summary]) -> str:
    table = Table("Task", "State", "Finished", "Goal", box=None, pad_edge=False)
    for name, state, finished, goal in (task.cells for task in tasks):
        table.add_row(Text(name, "bold"), _styled(state), Text(finished), Text(goal))
    return _render(table)


def draw_log(heading: str, events: Iterable[EventRow]) -> Iterator[str]:
    yield _render(Text(heading, "dim"))
    stream = iter(events)
    while page := list(islice(stream, _PAGE)):
        table = Table.grid(padding=(0, 2))
        for width in (19, 8, None, None):
            table.add_column(min_width=width, no_wrap=bool(width), overflow="fold")
        for row in page:
            table.add_row(Text(row.at, "dim"), _styled(row.kind), Text(row.unit, "bold"), Text(row.text))
        yield _render(table)


def _bar(position: Position) -> Table:
    counts = position.counts
    bar = ProgressBar(max(counts.total, 1), counts.done + counts.skipped, width=30, complete_style="green")
    table = Table.grid(padding=(0, 2))
    table.add_row(bar, Text(status_view.counts_line(position)))
    return table


def _phases(rows: list[tuple[str, str, str, str]]) -> Table:
    table = Table.grid(padding=(0, 2))
    for now, name, counts, cost in rows:
        style = _STYLES["next"] if now else ""
        table.add_row(Text(f"{_SYMBOLS['next'] if now else ' '} {name}", style), Text(counts), Text(cost, "dim"))
    return table


def _units(view: StatusView) -> Table:
    table = Table.grid(padding=(0, 1))
    if view.before:
        table.add_row(Text(), Text(), Text(f"{view.before:,} earlier", "dim"))
    for row in view.rows:
        style = _STYLES.get(row.status, "")
        title = Text(row.title, style if row.status == "next" else "")
        if row.status in ("skipped", "blocked", "review", "running"):
            title.append(f"  {row.status}", style)
        table.add_row(Text(_SYMBOLS[row.status], style), Text(row.id, style), title)
    if view.after:
        table.add_row(Text(), Text(), Text(f"{view.after:,} more", "dim"))
    return table


def _styled(word: str) -> Text:
    return Text(word, _STYLES.get(word, ""))


def _render(*parts: RenderableType) -> str:
    console = Console()
    with console.capture() as captured:
        for part in parts:
            console.print(part)
    return captured.get()
