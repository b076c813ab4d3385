"""`status` and `log` in a terminal. Every string goes in as Text, so that rich never reads it as markup."""

from collections.abc import Iterable, Iterator
from itertools import islice

from rich.console import Console, RenderableType
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from waypost.cli import standing
from waypost.cli.events import Told
from waypost.cli.standing import Standing, Summary
from waypost.model import Position
from waypost.text import one_line

_MARKS = {"done": "✓", "skipped": "-", "blocked": "!", "review": "?", "next": "▶", "open": "·"}
_STYLES = {
    **dict.fromkeys(("done", "complete"), "green"),
    **dict.fromkeys(("blocked", "refusal", "damaged"), "red"),
    **dict.fromkeys(("review", "waiting", "finding"), "yellow"),
    **dict.fromkeys(("skipped", "shelved"), "dim"),
    **dict.fromkeys(("rule", "decision"), "magenta"),
    **dict.fromkeys(("next", "ready", "resume"), "bold cyan"),
}
_PAGE = 200


def draw_status(here: Standing) -> str:
    position = here.position
    parts: list[RenderableType] = [Text.assemble((position.task, "bold"), "  ", _styled(here.state))]
    parts += [Text(one_line(position.goal, 600)), Text(), _bar(position), Text(), _units(here), Text()]
    parts += [Text(standing.finding(found), "yellow") for found in position.findings]
    return _drawn(*parts, *(Text(line, "dim") for line in standing.outlook(here)))


def draw_tasks(tasks: list[Summary]) -> str:
    table = Table("Task", "State", "Finished", "Goal", box=None, pad_edge=False)
    for name, state, finished, goal in (task.cells for task in tasks):
        table.add_row(Text(name, "bold"), _styled(state), Text(finished), Text(goal))
    return _drawn(table)


def draw_log(heading: str, events: Iterable[Told]) -> Iterator[str]:
    yield _drawn(Text(heading, "dim"))
    stream = iter(events)
    while page := list(islice(stream, _PAGE)):
        table = Table.grid(padding=(0, 2))
        for width in (19, 8, None, None):
            table.add_column(min_width=width, no_wrap=bool(width), overflow="fold")
        for told in page:
            table.add_row(Text(told.at, "dim"), _styled(told.kind), Text(told.unit, "bold"), Text(told.text))
        yield _drawn(table)


def _bar(position: Position) -> Table:
    counts = position.counts
    bar = ProgressBar(max(counts.total, 1), counts.done + counts.skipped, width=30, complete_style="green")
    table = Table.grid(padding=(0, 2))
    table.add_row(bar, Text(standing.tally(position)))
    return table


def _units(here: Standing) -> Table:
    table = Table.grid(padding=(0, 1))
    if here.before:
        table.add_row(Text(), Text(), Text(f"{here.before:,} earlier", "dim"))
    for row in here.rows:
        style = _STYLES.get(row.status, "")
        title = Text(row.title, style if row.status == "next" else "")
        title.append(f"  {row.status}" * (row.status in ("skipped", "blocked", "review")), style)
        table.add_row(Text(_MARKS[row.status], style), Text(row.id, style), title)
    if here.after:
        table.add_row(Text(), Text(), Text(f"{here.after:,} more", "dim"))
    return table


def _styled(word: str) -> Text:
    return Text(word, _STYLES.get(word, ""))


def _drawn(*parts: RenderableType) -> str:
    console = Console()
    with console.capture() as captured:
        for part in parts:
            console.print(part)
    return captured.get()
