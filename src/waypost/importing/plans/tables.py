"""Reads tables whose rows are steps."""

import re
from typing import NamedTuple

from waypost.importing.plans.fields import command_in, field_kind, paths_in
from waypost.importing.plans.labels import parse_title_line
from waypost.importing.plans.outline import Node
from waypost.importing.plans.plan import StatedStatus, Step
from waypost.importing.plans.vocabulary import fold, is_bare_status, role_of, split_box, status_of

_ID = re.compile(r"|id|no|nr|n|num|number|task id|番号|编号|序号|번호")
_TITLE = re.compile(
    r"(?:task|step|phase|milestone|action|item|story|title|work)(?: name)?|tâche|tarea|tarefa|aufgabe|задача"
    r"|タスク名?|作業(?:内容)?|任务(?:名称)?|작업"
)
_DESCRIPTION = re.compile(r"name|description|what|summary|内容|描述|说明|項目")
_LABEL = re.compile(r"[A-Za-z]{0,8}[-#]?\d[\w.-]{0,12}")


class Columns(NamedTuple):
    """Which column holds what."""

    title: int
    label: int | None
    status: int | None
    names_work: bool  # a header such as "Task" says that the rows are work


def columns_of(table: Node) -> Columns | None:
    """The meaning of a table's columns, or None where no column could be a title."""
    names = [fold(cell) for cell in table.cells]
    values = [[row.cells[i].strip("*` ") for row in table.children] for i in range(len(names))]
    status = _status_column(names, values)
    others = [i for i in range(len(names)) if i != status and any(values[i])]
    numbered = [i for i in others[:2] if all(_LABEL.fullmatch(value) for value in values[i] if value)]
    label = next((i for i in numbered if _ID.fullmatch(names[i]) or _TITLE.fullmatch(names[i])), None)
    free = [i for i in others if i != label and not field_kind(names[i])]
    named = [i for pattern in (_TITLE, _DESCRIPTION) for i in free if pattern.fullmatch(names[i])]
    if not free:
        return None
    names_work = any(_TITLE.fullmatch(name) or role_of(name, exact=True) == "steps" for name in names)
    return Columns((named or [i for i in free if i not in numbered] or free)[0], label, status, names_work)


def _status_column(names: list[str], values: list[list[str]]) -> int | None:
    for index, name in enumerate(names):
        if field_kind(name) == "status" or name == "done":
            return index
    # Several columns of ticks compare things; they do not track work.
    marked = [i for i, column in enumerate(values) if column and all(map(is_bare_status, column))]
    return marked[0] if len(marked) == 1 else None


def row_step(row: Node, columns: Columns) -> tuple[Step, StatedStatus]:
    """Read a row as a step without id or group, and the status that it states."""
    assert row.parent
    cell = row.cells[columns.title]
    lead = re.fullmatch(r"(\*\*[^*]+\*\*)\s*[—–:：-]\s+(.+)", cell)
    head = parse_title_line(lead[1] if lead else cell)
    state = "" if columns.status is None else row.cells[columns.status]
    box = split_box(state.removeprefix("- "))
    shown = {columns.title, columns.label, columns.status if box or is_bare_status(state) else None}
    others = [pair for i, pair in enumerate(zip(row.parent.cells, row.cells, strict=True)) if i not in shown]
    fields = {field_kind(name): value for name, value in others}
    status = status_of(state) or head.status
    if not status and columns.status is not None:
        status = "done" if fold(state) in ("yes", "x") else "open"
    step = Step(
        id="",
        title=head.title,
        text="\n".join([*([lead[2]] if lead else []), *(f"{name}: {value}" for name, value in others if value)]),
        label=head.label if columns.label is None else row.cells[columns.label].strip("*`# "),
        line=row.start + 1,
        box=head.box or bool(box and box[1]),
        parallel=head.parallel or "[P]" in row.cells,
        writes=tuple(paths_in(fields.get("writes", ""))),
        verify=command_in(fields.get("verify", "")),
    )
    return step, status
