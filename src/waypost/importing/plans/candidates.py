"""Finds and scores each way in which a document could be read as a list of steps."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from waypost.errors import InputError
from waypost.importing.plans.boxes import without_box
from waypost.importing.plans.fields import field_kind, split_field, split_inline
from waypost.importing.plans.outline import DEEPEST_HEADING, Node, with_ancestors
from waypost.importing.plans.plan import MAX_HEADING_RUNS
from waypost.importing.plans.steps import columns_of
from waypost.importing.plans.vocabulary import STEP_ROLES, fold, is_column, role_of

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

_NEVER_STEPS = ("excluded", "criteria", "rules", "bans", "decisions")


class Candidate(NamedTuple):
    """One possible list of steps. A score of zero or less rules it out."""

    what: str
    nodes: list[Node]
    score: int

    @property
    def weak(self) -> bool:
        """Is it less likely than a plain numbered list?"""
        return self.score < _NUMBERED - 1

    def rivals(self, chosen: "Candidate") -> bool:
        """Is it worth naming beside the chosen one? A plain numbered list is, only where that is little better."""
        return self.score > _NUMBERED_HEADINGS or (not self.weak and chosen.score <= _BOXES + _BONUS["next"])


def find_candidates(scope: Node) -> list[Candidate]:
    """List every possible list of steps in a document, or in one section."""
    sections = list(_sections(scope))
    tracked = [*_box_candidates(scope), *_table_candidates(sections, scope)]
    found = [*tracked, *_heading_candidates(sections, scope, tracked), *_list_candidates(sections, scope)]
    return [candidate for candidate in found if candidate.nodes and candidate.score > 0]


def _sections(node: Node) -> Iterator[Node]:
    yield node
    for child in node.of_kind("section"):
        if child.role not in (*_NEVER_STEPS, "checks") or (child.head.label and child.role == "checks"):
            yield from _sections(child)


def _bonus(node: Node, scope: Node) -> int:
    """Score the blocks under `node` by the nearest heading with a known role."""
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


def _box_candidates(scope: Node) -> Iterator[Candidate]:
    for boxes in _by_alternative(_without_overview(_boxes_under(scope))):
        bonus = _best_bonus(boxes, scope)
        # A checklist beside numbered steps is as often their review as the work itself.
        if all(any("checklist" in fold(up.text) for up in box.lineage() if up.level) for box in boxes):
            bonus = min(bonus, 0)
        yield Candidate("checkboxes", boxes, _BOXES + bonus)


def _phase_name(node: Node) -> tuple[str, str] | None:
    return (node.head.word, node.head.label) if node.head.kind == "group" else None


def _without_overview(boxes: list[Node]) -> list[Node]:
    """Drop the box "Phase 2" where a heading "Phase 2" holds boxes of its own."""
    detailed = {_phase_name(up) for box in boxes for up in box.ancestors() if _phase_name(up) != _phase_name(box)}
    return [box for box in boxes if not _phase_name(box) or _phase_name(box) not in detailed]


def _table_candidates(sections: list[Node], scope: Node) -> Iterator[Candidate]:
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
        yield Candidate("table rows", rows, score + min(_best_bonus(rows, scope), most))


def _heading_candidates(sections: list[Node], scope: Node, tracked: list[Candidate]) -> Iterator[Candidate]:
    families = defaultdict(list)
    for section in sections[1:]:
        head = section.head
        if head.label and not (section.is_title and (section.of_kind("section") or section.of_kind("list"))):
            local = head.kind == "number" and re.fullmatch(r"\d+[a-z]?", head.label)
            families[head.kind, head.word, section.level, section.parent if local else None].append(section)
    merged = [_without_strays(family) for family in _continued(list(families.values()))]
    named = {node for family in merged if len(family) > 1 for node in family if node.head.kind in ("task", "group")}
    if len(merged) > MAX_HEADING_RUNS:
        raise InputError(f"it has over {MAX_HEADING_RUNS} separate runs of numbered headings. Pass --section HEADING.")
    for family in merged:
        if not any(up in named for up in family[0].ancestors()):
            for part in _by_alternative(_without_repeats(family)):
                yield _heading_candidate(part, scope, tracked)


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
    """Whether a heading only repeats `detail`, as under Overview and Steps but not under Backend and Frontend."""
    if detail.children and not node.children:
        return True
    parents = filter(None, (node.parent, detail.parent))
    return any(parent.role == "summary" or role_of(parent.head.title, exact=True) for parent in parents)


def _heading_candidate(family: list[Node], scope: Node, tracked: list[Candidate]) -> Candidate:
    head, bonus = family[0].head, _best_bonus(family, scope)
    if head.kind in ("task", "group"):
        score = _NAMED_HEADINGS + min(bonus, bonus // 6) + (family[0].level <= DEEPEST_HEADING)
    else:
        score = (_NUMBERED_HEADINGS if head.kind == "number" else _OTHER_HEADINGS) + bonus
    chapters = sum(node.role not in ("", "checks") for node in family)
    if 3 * chapters > len(family) or family[0].option is family[0]:
        return Candidate("numbered headings", family, _BULLETS - 1)
    if len(family) == 1:
        score = min(score, _NUMBERED + 2 if head.kind == "task" else _NUMBERED - 1)
    what = f'"{head.word.capitalize()} N" headings' if head.word else "numbered headings"
    if head.kind in ("task", "code"):
        # The boxes inside a task are its details, however few the tasks.
        inside = [candidate.score + 1 for candidate in tracked if len(family) > 1 and _covers(family, candidate.nodes)]
        return Candidate(what, family, max([score, *inside]))
    return _tasks_within(Candidate(what, family, score), tracked)


def _covers(family: list[Node], nodes: list[Node]) -> bool:
    members = set(family)
    return bool(nodes) and all(not members.isdisjoint(node.lineage()) for node in nodes)


def _tasks_within(groups: Candidate, tracked: list[Candidate]) -> Candidate:
    """Take the tasks or checkboxes for the steps, if most phases hold some. A phase with none stays a step."""
    tasks = [task for group in groups.nodes for task in _tasks_in(group)]
    inner = [candidate for candidate in tracked if candidate.score >= _STATUS_TABLE]
    # "1.1" headings that hold checkboxes are only smaller groups.
    mere_groups = sum(task.head.kind == "number" and bool(_boxes_under(task)) for task in tasks)
    inner.insert(len(inner) if 2 * mere_groups > len(tasks) else 0, Candidate("task headings", tasks, 0))
    for candidate in inner:
        holders = with_ancestors(candidate.nodes)
        empty = [group for group in groups.nodes if group not in holders]
        if 2 * len(empty) <= len(groups.nodes):
            listed = set(filter(None, map(_phase_name, candidate.nodes)))
            kept = [group for group in empty if not group.role and groups.score >= _NUMBERED]
            kept = [group for group in kept if _phase_name(group) not in listed]
            nodes = sorted([*candidate.nodes, *kept], key=lambda node: node.start)
            return Candidate(candidate.what, nodes, max(groups.score, candidate.score) + 1)
    return groups


def _tasks_in(group: Node) -> list[Node]:
    tasks = []
    for child in group.of_kind("section"):
        dotted = child.level <= DEEPEST_HEADING and child.head.label.startswith(f"{group.head.label}.")
        named = child.head.kind in ("task", "code") and (child.level <= DEEPEST_HEADING or group.head.kind == "group")
        tasks += [child] if named or dotted else _tasks_in(child)
    return tasks


def _list_candidates(sections: list[Node], scope: Node) -> Iterator[Candidate]:
    runs = []
    for section in sections:
        bonus = _bonus(section, scope)
        numbered, bullets = _items(section, numbered=True), _items(section, numbered=False)
        runs += [numbered] if numbered else []
        # Bullets that carry labels or marks are tracked like numbered items.
        marked = 2 * sum(bool(item.head.label or item.head.status) for item in bullets) > len(bullets)
        yield Candidate("bullets", _without_parents(bullets), (_NUMBERED - 1 if marked else _BULLETS) + bonus)
        if section.role in (*STEP_ROLES, "work") or (section is scope and scope.kind == "section"):
            yield _divided(section, bonus)
    labels = {label for section in sections if (label := _opening_label(section))}
    for run in _under_repeated_headings(_continued(runs)):
        # A list such as "1. P0 and P1, 2. P2" only puts the headings in order.
        is_index = all(_opening_label(item) in labels for item in run)
        yield Candidate("numbered items", run, _BULLETS if is_index else _NUMBERED + _best_bonus(run, scope))
    yield _kanban(sections)


def _opening_label(node: Node) -> str:
    found = re.match(r"[^\W\d]+ ?\d+", fold(node.first_line[:40]))
    return found[0] if found else ""


def _under_repeated_headings(runs: list[list[Node]]) -> list[list[Node]]:
    """Join the lists under a heading such as "Tasks" that each phase repeats."""
    joined: dict[object, list[Node]] = defaultdict(list)
    for run in runs:
        home = next(up for up in run[0].ancestors() if up.kind in ("section", "root"))
        phase = home.parent
        repeats = home.role in STEP_ROLES and phase and phase.head.label and not home.option
        joined[(fold(home.text), phase.head.word, phase.level) if phase and repeats else run[0]] += run
    return list(joined.values())


def _items(section: Node, *, numbered: bool) -> list[Node]:
    items = []
    for item in section.items():
        name, value = split_field(item.text)
        if item.role in STEP_ROLES and not value:
            items += _items(item, numbered=numbered)
        elif bool(item.number) == numbered and item.head.title:
            is_field = item.role in (*_NEVER_STEPS, "goal") or field_kind(name)
            items += [item] if numbered or not is_field else []
    return items


def _divided(section: Node, bonus: int) -> Candidate:
    """Read a section of steps that has subheadings: either they group lists of steps, or they are the steps."""
    parts = [part for part in section.of_kind("section") if part.role not in (*_NEVER_STEPS, "goal", "summary")]
    parts = [part for part in parts if part.role != "aside" or not (section.is_title or part.level > DEEPEST_HEADING)]
    if len(parts) < 2 or any(part.head.label for part in parts):
        return Candidate("", [], 0)
    if section.is_title and (section.role == "work" or any(part.role in (*STEP_ROLES, "work") for part in parts)):
        return Candidate("", [], 0)
    for numbered, what, score in ((True, "numbered items", _NUMBERED), (False, "bullets", _BULLETS + 10)):
        lists = [_items(part, numbered=numbered) for part in parts]
        only_lists = section.role != "work" and all(len(part.children) == 1 for part in parts)
        if all(lists) and (numbered or only_lists or section.is_title):
            items = [*_items(section, numbered=numbered), *(item for items in lists for item in items)]
            return Candidate(what, items, score + bonus + 1)
    return Candidate("headings", [part for part in parts if part.level <= DEEPEST_HEADING], _SUBHEADINGS + bonus)


def _kanban(sections: list[Node]) -> Candidate:
    """Join the lists under "To do", "Doing" and "Done" into one."""
    columns = [section for section in sections if is_column(without_box(section.text)) and section.items()]
    items = [item for column in columns for item in column.items() if item.head.title]
    return Candidate("list items", items, _NUMBERED + _BONUS["steps"] + 1 if len(columns) > 1 else 0)


def _boxes_under(node: Node) -> list[Node]:
    """The innermost checkboxes that are work, not criteria or rules."""
    return _without_parents(list(_leaves(node)))


def _without_parents(items: list[Node]) -> list[Node]:
    """Drop "3" where "3.1" follows it: some plans show nesting by number alone."""
    parents = {one for one, other in pairwise(items) if other.head.label.startswith(f"{one.head.label}.")}
    return [item for item in items if item not in parents]


def _leaves(node: Node) -> Iterator[Node]:
    for child in node.children:
        if child.kind == "list":
            yield from _list_leaves(child)
        elif child.kind == "section" and _may_hold_work(child):
            yield from _leaves(child)


def _may_hold_work(section: Node) -> bool:
    if section.role == "checks":
        in_steps = section.level <= DEEPEST_HEADING and section.parent is not None and section.parent.role in STEP_ROLES
        return bool(section.head.label) or in_steps
    return section.role not in _NEVER_STEPS


def _list_leaves(block: Node) -> Iterator[Node]:
    items = [item for item in block.children if item.role not in (*_NEVER_STEPS, "checks") and item.head.title]
    inner = {item: [] if _is_whole(item) else list(_leaves(item)) for item in items}
    numbered = bool(block.children[0].number)
    if numbered and not any(item.head.checkable for item in items) and 2 * sum(map(bool, inner.values())) <= len(items):
        return
    for item in items:
        if inner[item]:
            yield from inner[item]
        elif numbered or item.head.checkable:
            yield item


def _is_whole(item: Node) -> bool:
    """Are the boxes under this item its details, rather than steps of their own?"""
    below = item.items()
    first_boxes = next((child.start for child in below if child.head.checkable), item.end)
    labels = [block.role for block in item.of_kind("paragraph") if block.start < first_boxes]
    if item.head.checkable and any(role in (*_NEVER_STEPS, "checks") for role in labels):
        return True
    names = (split_field(node.text)[0] for node in (*below, *item.of_kind("paragraph")) if not node.head.checkable)
    if split_inline(item.first_line)[1] or any(field_kind(name) in ("writes", "verify") for name in names):
        return True
    return item.head.kind in ("task", "code") and not any(child.head.label for child in below)
