"""The ways in which a document could be read as a list of steps, each with a score."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from waypost.errors import InputError
from waypost.importing.plans.checkboxes import NEVER_STEPS, boxes_under, without_parents
from waypost.importing.plans.fields import field_kind, split_field
from waypost.importing.plans.limits import MAX_HEADING_RUNS
from waypost.importing.plans.marks import is_bare_status, without_box
from waypost.importing.plans.outline import DEEPEST_HEADING, Node, holders_of
from waypost.importing.plans.tables import columns_of
from waypost.importing.plans.words import STEP_ROLES, fold, role_of

# How likely each shape is to be the steps, before the headings above it are heard.
_NAMED_HEADINGS = 85
_BOXES = 62
_STATUS_TABLE = 60
_OTHER_HEADINGS = 56
_NUMBERED_HEADINGS = 50
_NUMBERED = 40
_TABLE = 32
_SUBHEADINGS = 28
_BULLETS = 20
# What a heading with each role adds to that.
_BONUS = {"progress": 35, "steps": 32, "work": 15, "next": 3, "aside": -30, "summary": -15, "goal": -18, "warning": -18}


class Reading(NamedTuple):
    """One candidate list of steps. A score of zero or less rules it out."""

    what: str
    nodes: list[Node]
    score: int

    @property
    def weak(self) -> bool:
        """Is it less likely than a plain numbered list?"""
        return self.score < _NUMBERED - 1


def readings_under(scope: Node) -> list[Reading]:
    """Every reading of a document, or of one section."""
    sections = list(_sections(scope))
    tracked = [*_box_readings(scope), *_table_readings(sections, scope)]
    found = [*tracked, *_heading_readings(sections, scope, tracked), *_list_readings(sections, scope)]
    return [reading for reading in found if reading.nodes and reading.score > 0]


def _sections(node: Node) -> Iterator[Node]:
    yield node
    for child in node.of_kind("section"):
        if child.role not in (*NEVER_STEPS, "checks") or (child.head.label and child.role == "checks"):
            yield from _sections(child)


def _bonus(node: Node, scope: Node) -> int:
    """What the nearest heading with a known role says about blocks under `node`."""
    for distance, section in enumerate(node.lineage()):
        if section is scope and scope.kind == "section":
            return _BONUS["steps"] if distance == 0 else 0
        if section.is_title or section.kind == "root":
            return (5 if section.role else 4) if distance == 0 else 0
        if section.role in _BONUS:
            bonus = _BONUS[section.role]
            return bonus if distance == 0 or bonus < 0 else bonus // 4
    return 0


def _best_bonus(nodes: list[Node], scope: Node) -> int:
    owners = {next(up for up in node.ancestors() if up.kind in ("section", "root")) for node in nodes}
    return max((_bonus(owner, scope) for owner in owners), default=0)


def _by_alternative(nodes: list[Node]) -> list[list[Node]]:
    """Keep "Option A" apart from "Option B": they are not one sequence."""
    groups = defaultdict(list)
    for node in nodes:
        groups[node.parent and node.parent.option].append(node)
    return list(groups.values()) if len(groups) > 1 and None not in groups else [nodes]


def _box_readings(scope: Node) -> Iterator[Reading]:
    for boxes in _by_alternative(boxes_under(scope)):
        bonus = _best_bonus(boxes, scope)
        # A checklist beside numbered steps is as often their review as the work itself.
        if all(any("checklist" in fold(up.text) for up in box.lineage() if up.level) for box in boxes):
            bonus = min(bonus, 0)
        yield Reading("checkboxes", boxes, _BOXES + bonus)


def _table_readings(sections: list[Node], scope: Node) -> Iterator[Reading]:
    groups: dict[tuple[int, str], list[Node]] = defaultdict(list)
    tracks_work = False
    for section in sections:
        for table in section.of_kind("table"):
            if not (columns := columns_of(table)):
                continue
            rows = [row for row in table.children if row.cells[columns.title]]
            bonus = _bonus(section, scope)
            if columns.status is not None and bonus >= 0 and (columns.names_work or columns.label is not None):
                groups[_STATUS_TABLE, ""] += rows
                tracks_work |= columns.names_work
            elif columns.names_work or columns.status is not None or bonus >= _BONUS["steps"]:
                groups[_TABLE, fold(" ".join(table.cells))] += rows
    for (score, _), rows in groups.items():
        # Tasks under "Steps" outrank a status table of something else, but not one that tracks the tasks.
        most = _STATUS_TABLE - _TABLE + 1 if score == _TABLE and not tracks_work else 20
        yield Reading("table rows", rows, score + min(_best_bonus(rows, scope), most))


def _heading_readings(sections: list[Node], scope: Node, tracked: list[Reading]) -> Iterator[Reading]:
    families = defaultdict(list)
    for section in sections[1:]:
        head = section.head
        if head.label and not (section.is_title and (section.of_kind("section") or section.of_kind("list"))):
            local = head.kind == "number" and head.label.isdigit()
            families[head.kind, head.word, section.level, section.parent if local else None].append(section)
    merged = [_without_strays(family) for family in _continued(list(families.values()))]
    named = {node for family in merged if len(family) > 1 for node in family if node.head.kind in ("task", "group")}
    if len(merged) > MAX_HEADING_RUNS:
        raise InputError(f"it has over {MAX_HEADING_RUNS} separate runs of numbered headings. Pass --section HEADING.")
    for family in merged:
        if not any(up in named for up in family[0].ancestors()):
            for part in _by_alternative(_without_repeats(family)):
                yield _heading_reading(part, scope, tracked)


def _continued(runs: list[list[Node]]) -> list[list[Node]]:
    """Join runs whose numbers carry on from one to the next."""
    joined: list[list[Node]] = []
    for run in runs:
        last, first = joined[-1][-1] if joined else None, run[0]
        alike = last and last.head.label.isdecimal() and last.head.word == first.head.word and last.end <= first.start
        if last and alike and first.head.label == str(int(last.head.label) + 1):
            joined[-1] += run
        else:
            joined.append(list(run))
    return joined


def _without_strays(family: list[Node]) -> list[Node]:
    """Drop a lone "Phase 1 limits" that stands apart from the run of headings that holds the real phase 1."""
    # Steps may start again from 1 in every part, so a lone one there is no stray.
    if family[0].head.kind != "group":
        return family
    siblings = Counter(node.parent for node in family)
    in_runs = {node.head.label for node in family if siblings[node.parent] > 1}
    return [node for node in family if siblings[node.parent] > 1 or node.head.label not in in_runs]


def _without_repeats(family: list[Node]) -> list[Node]:
    """Of a heading that appears in an overview and again in detail, keep the detail."""
    alike = defaultdict(list)
    for node in family:
        alike[node.head.label, node.head.title].append(node)
    # An overview holds nothing but repeats.
    not_overviews = {nodes[0].parent for nodes in alike.values() if len(nodes) == 1}
    repeats: set[Node] = set()
    for nodes in alike.values():
        *shorter, detail = sorted(nodes, key=lambda node: node.end - node.start)
        if detail.head.kind in ("group", "code"):  # "Phase 2" and "T004" name one thing wherever they stand
            repeats.update(shorter)
        else:
            repeats.update(node for node in shorter if node.parent not in not_overviews and _restates(node, detail))
    return [node for node in family if node not in repeats]


def _restates(node: Node, detail: Node) -> bool:
    """ "Step 1: Test" under Backend and under Frontend is two steps. Under Overview and under Steps it is one."""
    if detail.children and not node.children:
        return True
    parents = filter(None, (node.parent, detail.parent))
    return any(parent.role == "summary" or role_of(parent.head.title, exact=True) for parent in parents)


def _heading_reading(family: list[Node], scope: Node, tracked: list[Reading]) -> Reading:
    head, bonus = family[0].head, _best_bonus(family, scope)
    if head.kind in ("task", "group"):
        score = _NAMED_HEADINGS + min(bonus, bonus // 6) + (family[0].level <= DEEPEST_HEADING)
    else:
        score = (_NUMBERED_HEADINGS if head.kind == "number" else _OTHER_HEADINGS) + bonus
    chapters = sum(node.role not in ("", "checks") for node in family)
    if 3 * chapters > len(family) or family[0].option is family[0]:
        return Reading("numbered headings", family, _BULLETS - 1)
    if len(family) == 1:
        score = min(score, _NUMBERED + 2 if head.kind == "task" else _NUMBERED - 1)
    what = f'"{head.word.capitalize()} N" headings' if head.word else "numbered headings"
    if head.kind in ("task", "code"):
        # The boxes inside a task are its details, however few the tasks.
        inside = [reading.score + 1 for reading in tracked if len(family) > 1 and _covers(family, reading.nodes)]
        return Reading(what, family, max([score, *inside]))
    return _opened(Reading(what, family, score), tracked)


def _covers(family: list[Node], nodes: list[Node]) -> bool:
    members = set(family)
    return bool(nodes) and all(not members.isdisjoint(node.lineage()) for node in nodes)


def _opened(groups: Reading, tracked: list[Reading]) -> Reading:
    """Where most phases hold tasks or checkboxes, those are the steps. A phase that holds none stays a step."""
    tasks = [task for group in groups.nodes for task in _tasks_in(group)]
    inner = [reading for reading in tracked if reading.score >= _STATUS_TABLE]
    # "1.1" headings that hold checkboxes are only smaller groups.
    mere_groups = sum(task.head.kind == "number" and bool(boxes_under(task)) for task in tasks)
    inner.insert(len(inner) if 2 * mere_groups > len(tasks) else 0, Reading("task headings", tasks, 0))
    for reading in inner:
        holders = holders_of(reading.nodes)
        empty = [group for group in groups.nodes if group not in holders]
        if 2 * len(empty) <= len(groups.nodes):
            kept = [group for group in empty if not group.role and groups.score >= _NUMBERED]
            nodes = sorted([*reading.nodes, *kept], key=lambda node: node.start)
            return Reading(reading.what, nodes, max(groups.score, reading.score) + 1)
    return groups


def _tasks_in(group: Node) -> list[Node]:
    tasks = []
    for child in group.of_kind("section"):
        dotted = child.level <= DEEPEST_HEADING and child.head.label.startswith(f"{group.head.label}.")
        named = child.head.kind in ("task", "code") and (child.level <= DEEPEST_HEADING or group.head.kind == "group")
        tasks += [child] if named or dotted else _tasks_in(child)
    return tasks


def _list_readings(sections: list[Node], scope: Node) -> Iterator[Reading]:
    runs = []
    for section in sections:
        bonus = _bonus(section, scope)
        numbered, bullets = _items(section, numbered=True), _items(section, numbered=False)
        runs += [numbered] if numbered else []
        # Bullets that carry labels or marks are tracked like numbered items.
        marked = 2 * sum(bool(item.head.label or item.head.status) for item in bullets) > len(bullets)
        yield Reading("bullets", without_parents(bullets), (_NUMBERED - 1 if marked else _BULLETS) + bonus)
        if section.role in (*STEP_ROLES, "work") or (section is scope and scope.kind == "section"):
            yield _divided(section, bonus)
    for run in _continued(runs):
        yield Reading("numbered items", run, _NUMBERED + _best_bonus(run, scope))
    yield _kanban(sections)


def _items(section: Node, *, numbered: bool) -> list[Node]:
    items = []
    for item in section.items():
        name, value = split_field(item.text)
        if item.role in STEP_ROLES and not value:
            items += _items(item, numbered=numbered)
        elif bool(item.number) == numbered and item.head.title:
            is_field = item.role in (*NEVER_STEPS, "goal") or field_kind(name)
            items += [item] if numbered or not is_field else []
    return items


def _divided(section: Node, bonus: int) -> Reading:
    """A section of steps that has subheadings: either they group lists of steps, or they are the steps."""
    parts = [part for part in section.of_kind("section") if part.role not in (*NEVER_STEPS, "goal", "summary")]
    parts = [part for part in parts if part.role != "aside" or not (section.is_title or part.level > DEEPEST_HEADING)]
    if len(parts) < 2 or any(part.head.label for part in parts):
        return Reading("", [], 0)
    if section.is_title and (section.role == "work" or any(part.role in (*STEP_ROLES, "work") for part in parts)):
        return Reading("", [], 0)
    for numbered, what, score in ((True, "numbered items", _NUMBERED), (False, "bullets", _BULLETS + 10)):
        lists = [_items(part, numbered=numbered) for part in parts]
        only_lists = section.role != "work" and all(len(part.children) == 1 for part in parts)
        if all(lists) and (numbered or only_lists or section.is_title):
            items = [*_items(section, numbered=numbered), *(item for items in lists for item in items)]
            return Reading(what, items, score + bonus + 1)
    return Reading("headings", [part for part in parts if part.level <= DEEPEST_HEADING], _SUBHEADINGS + bonus)


def _kanban(sections: list[Node]) -> Reading:
    """Lists under "To do", "Doing" and "Done" are one list."""
    columns = [section for section in sections if is_bare_status(without_box(section.text)) and section.items()]
    items = [item for column in columns for item in column.items() if item.head.title]
    return Reading("list items", items, _NUMBERED + _BONUS["steps"] + 1 if len(columns) > 1 else 0)
