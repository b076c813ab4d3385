"""Makes steps from the chosen headings, list items or table rows."""

import re
import textwrap
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from waypost.importing.plans.boxes import without_box
from waypost.importing.plans.fields import (
    command_in,
    field_kind,
    join_commands,
    paths_in,
    script_in,
    split_field,
    split_inline,
)
from waypost.importing.plans.labels import parse_title_line
from waypost.importing.plans.outline import DEEPEST_HEADING, Node, with_ancestors
from waypost.importing.plans.plan import StatedStatus, Status, Step
from waypost.importing.plans.vocabulary import (
    RULE_ROLES,
    fold,
    is_bare_status,
    role_of,
    split_box,
    status_of,
)

_ID = re.compile(r"|id|no|nr|n|num|number|task id|番号|编号|序号|번호")
_TITLE = re.compile(
    r"(?:task|step|phase|milestone|action|item|story|title|work)(?: name)?|tâche|tarea|tarefa|aufgabe|задача"
    r"|タスク名?|作業(?:内容)?|任务(?:名称)?|작업"
)
_DESCRIPTION = re.compile(r"name|description|what|summary|内容|描述|说明|項目")
_LABEL = re.compile(r"[A-Za-z]{0,8}[-#]?\d[\w.-]{0,12}")


def build_steps(nodes: list[Node], lines: list[str]) -> list[Step]:
    """Make a step, still without an id, from each node."""
    holders = with_ancestors(nodes)
    columns, group_status = cache(columns_of), cache(_stated_status)
    overview = _overview(nodes[0], holders) if nodes[0].kind == "section" else {}
    steps = []
    for node in nodes:
        above = [up for up in node.ancestors() if up.text and not up.is_title]
        if node.kind == "row":
            layout = columns(node.parent)
            assert layout
            step, stated = _row_step(node, layout)
        else:
            step, stated = _step(node, _trailing(node, holders), lines)
        stated = stated or overview.get(fold(step.title), "")
        inherited: Status = next((status for up in above if (status := group_status(up))), "open")
        group = _numbered_parent(node) or next(iter(above), None)
        steps.append(step._replace(status=stated or inherited, group=_group_name(group)))
    return steps


def lines_of_steps(nodes: list[Node]) -> set[int]:
    """The lines that the steps hold, and those of the items that name their groups."""
    holders = with_ancestors(nodes)
    taken = {i for node in nodes for part in (node, *_trailing(node, holders)) for i in range(part.start, part.end)}
    groups = [*filter(None, map(_numbered_parent, nodes)), *(node for node in holders if node.kind == "item")]
    return taken | {group.start for group in groups}


def _overview(first: Node, holders: set[Node]) -> dict[str, StatedStatus]:
    """Status by title, from a table or checklist outside the steps that repeats their headings."""
    root = list(first.lineage())[-1]
    statuses: dict[str, StatedStatus] = {}
    for block in (child for holder in root.walk("root", "section") for child in holder.children):
        if any(up in holders and up.head.label for up in block.lineage()):
            continue
        if block.kind == "table" and (columns := columns_of(block)) and columns.status is not None:
            statuses |= {
                fold(step.title): stated for step, stated in (_row_step(row, columns) for row in block.children)
            }
        elif block.kind == "list":
            statuses |= {fold(item.head.title): item.head.status for item in block.children if item.head.status}
    return statuses


def _group_name(group: Node | None) -> str:
    if group is None:
        return ""
    head = group.head
    label = f"{head.word.capitalize()} {head.label}: " if head.kind in ("group", "task") else ""
    return f"{label}{head.title}".rstrip(":：")


def _numbered_parent(item: Node) -> Node | None:
    """The item "3" for an item "3.1" in the same list."""
    prefix = item.head.label.rpartition(".")[0]
    if item.kind != "item" or not item.parent or not prefix:
        return None
    for index in range(item.index - 1, -1, -1):
        other = item.parent.children[index]
        if not other.head.label.startswith(f"{prefix}."):
            return other if other.head.label == prefix else None
    return None


def _trailing(item: Node, holders: set[Node]) -> list[Node]:
    """The blocks after an item that belong to it although they are not indented under it."""
    block = item.parent
    if item.kind != "item" or not block or not block.parent:
        return []
    found: list[Node] = []
    for index in range(item.index + 1, len(block.children)):
        if (other := block.children[index]) in holders:
            return found
        if not other.role and not other.head.checkable and field_kind(split_field(other.text)[0]) != "status":
            found.append(other)
    after: list[Node] = []
    for index in range(block.index + 1, len(block.parent.children)):
        if (other := block.parent.children[index]) in holders:
            return found + after if other.kind == "list" else found + _attached(item, after)
        if other.role in (*RULE_ROLES, "goal", "decisions") or 0 < other.level <= DEEPEST_HEADING:
            break
        after.append(other)
    return found + _attached(item, after)


def _attached(item: Node, blocks: list[Node]) -> list[Node]:
    """Take the code, fields and sub-bullets after a list's last item. Prose there is about the whole list."""
    count = 0
    for block in blocks:
        name = split_field(block.text)[0]
        is_field = field_kind(name) in ("writes", "verify") or fold(name) in ("run", "expected")
        if not (is_field or block.kind == "code" or (block.kind == "list" and (item.number or count))):
            break
        count += 1
    return blocks[:count]


def _step(node: Node, trailing: list[Node], lines: list[str]) -> tuple[Step, StatedStatus]:
    head = node.head
    blocks = [block for part in (node, *trailing) for block in part.walk("section", "item", "paragraph", "code")]
    fields = list(_fields(blocks))
    step = Step(
        id="",
        title=head.title,
        text=_text(node, trailing, lines),
        label=head.label,
        line=node.start + 1,
        box=head.box and any(box in lines[node.start] for box in ("[ ]", "[x]", "[X]")),
        parallel=head.parallel,
        struck=head.struck,
        writes=tuple(dict.fromkeys(value for kind, value in fields if kind == "writes")),
        verify=join_commands([value for kind, value in fields if kind == "verify"]),
    )
    return step, head.status if head.checkable else _stated_status(node) or _status_of_boxes(blocks)


def _text(node: Node, trailing: list[Node], lines: list[str]) -> str:
    spans = [lines[node.start + node.title_lines : node.end], *(lines[part.start : part.end] for part in trailing)]
    parts = [textwrap.dedent("\n".join(line for line in span if not _is_state(line))) for span in spans]
    # A tail that was cut from the title but is no command is still something that the plan says.
    tail = [f"{kind.capitalize()}: {value}" for kind, value in split_inline(node.first_line)[1] if value]
    tail = [] if split_inline(node.head.title)[1] else tail
    text = "\n".join(filter(None, (part.strip("\n") for part in [*tail, *parts]))).rstrip()
    rest, _, last = text.rpartition("\n")
    return rest.rstrip() if len(last) > 2 and not last.strip("-*_= ") else text


def _is_state(line: str) -> bool:
    name, value = split_field(line.strip().removeprefix("- "))
    return field_kind(name) == "status" and is_bare_status(value)


def _stated_status(node: Node) -> StatedStatus:
    if node.head.status:
        return node.head.status
    for block in (*node.of_kind("paragraph"), *node.items()):
        name, value = split_field(block.text)
        if field_kind(name) == "status":
            return status_of(value)
    return status_of(node.text) if node.level and is_bare_status(node.text) else ""


def _status_of_boxes(blocks: list[Node]) -> StatedStatus:
    boxes = {block.head.status for block in blocks if block.kind == "item" and block.head.checkable}
    return "" if not boxes else "done" if boxes == {"done"} else "open"


def _fields(blocks: list[Node]) -> Iterator[tuple[str, str]]:
    """Each path and each command that the blocks declare."""
    for index, block in enumerate(blocks):
        if block.kind == "code":
            continue
        text = " ".join(line.strip() for line in block.text.split("\n")) if index else block.first_line
        before, fields = split_inline(text)
        # In the body the label must open the line: "do not verify: `x`" declares nothing.
        if index and fold(without_box(before)):
            continue
        following = blocks[index + 1] if index + 1 < len(blocks) else None
        for kind, value in fields:
            values = [value] if value else _listed(block, following)
            if kind == "writes":
                yield from ((kind, path) for value in values for path in paths_in(value))
            elif not value and following and following.kind == "code":
                yield kind, script_in(following.text)
            else:
                yield from ((kind, command_in(value)) for value in values)


def _listed(label: Node, following: Node | None) -> list[str]:
    """The bullets under a label that has no value on its own line."""
    if not following or following.kind != "item" or not following.parent or following.parent is label.parent:
        return []
    if label.kind == "item" and following.parent.parent is not label:
        return []
    return [without_box(item.text) for item in following.parent.children]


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


def _row_step(row: Node, columns: Columns) -> tuple[Step, StatedStatus]:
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
        struck=head.struck and status_of(state) != "done",
        writes=tuple(paths_in(fields.get("writes", ""))),
        verify=command_in(fields.get("verify", "")),
    )
    return step, status
