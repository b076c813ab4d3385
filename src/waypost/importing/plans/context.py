"""Collects the goal, rules, success criteria and decisions around the steps."""

import re
import textwrap
from collections.abc import Iterator
from itertools import pairwise, starmap

from waypost.importing.plans.boxes import without_box
from waypost.importing.plans.fields import field_kind, split_field
from waypost.importing.plans.normalize import ends_early
from waypost.importing.plans.outline import DEEPEST_HEADING, Node, with_ancestors
from waypost.importing.plans.plan import Plan
from waypost.importing.plans.vocabulary import RULE_ROLES, fold, opens_with_directive, role_of

_ROLES = (*RULE_ROLES, "goal", "criteria", "checks", "decisions")
_BECAUSE = re.compile(r"\s(?:because|[—–]|--)\s|[(（\s](?:rationale|reason|why|理由|原因)[:：]", re.I)

_SENTENCE_END = re.compile(r"[.!]\s+|[。！]")
_LONGEST_REMARK = 300
_DIRECTIVE_ROLES = ("", "aside")  # "Note: never ..." is an aside by its label
_PLACES = (*_DIRECTIVE_ROLES, "summary")


class Context:
    """Collects what a document says outside its steps."""

    def __init__(self, root: Node, steps: list[Node], lines: list[str]) -> None:
        self._root, self._lines, self._steps = root, lines, set(steps)
        self._holders = with_ancestors(steps)
        self._in_order = steps
        self.taken: set[int] = set()  # the lines that `plan` has used
        self._parts = [*self._find(root), *_closing_rules(steps)]

    def plan(self, goal: str = "") -> Plan:
        """A plan that lacks only its steps and background. A `goal` that is given outranks the document's."""
        return Plan(
            steps=(),
            goal=goal or self._goal(),
            rules=self._entries_of(*RULE_ROLES, *_DIRECTIVE_ROLES),
            criteria=self._entries_of("criteria") or self._entries_of("checks"),
            decisions=tuple(pair for part in self._parts if part.role == "decisions" for pair in self._decisions(part)),
        )

    def _find(self, node: Node) -> Iterator[Node]:
        for child in node.children:
            if child in self._steps:
                continue
            if child.role in RULE_ROLES or _is_directive(child, self._in_order):
                yield child
                if child.role in RULE_ROLES or child not in self._holders:
                    continue
            elif child.role in _ROLES and not _phase_of(child):
                yield child
            yield from self._find(child)

    def _goal(self) -> str:
        for part in self._parts:
            if part.role == "goal" and (entries := list(self._entries(part))):
                return "\n".join(entries)
        first = next((node for node in self._root.of_kind("section") if node.level <= DEEPEST_HEADING), None)
        if first and first.level > 1 and first.head.kind == "number":
            first = None
        if first and (first.is_title or (first.level == 1 and not first.role and not first.head.label)):
            name, value = split_field(first.head.title)
            if re.fullmatch(r"[\w.-]+\.md", first.head.title):  # only the file's name
                return ""
            return value if value and role_of(name, exact=True) == "goal" else first.head.title
        opening = next(iter(self._root.children), None)
        if (
            opening is None
            or opening in self._steps
            or opening.role
            or opens_with_directive(opening.text)
            or (opening.level and opening.head.label)
        ):
            return ""
        self.taken.update(opening.own_lines[: opening.title_lines])
        return without_box(opening.first_line).rstrip(":：")

    def _entries_of(self, *roles: str) -> tuple[str, ...]:
        return tuple(
            dict.fromkeys(entry for part in self._parts if part.role in roles for entry in self._entries(part))
        )

    def _entries(self, part: Node) -> Iterator[str]:
        name, value = split_field(part.text)
        if value.endswith("**") and value.count("**") == 1:
            value = value.removesuffix("**")
        entries = _statements(value, part.role) if name and value and part.kind != "section" else []
        if part.kind == "section" and name and value and role_of(name) and part.role in ("goal", *RULE_ROLES):
            entries.append(value)
        if entries or part.role in _DIRECTIVE_ROLES:
            self.taken.update(part.own_lines)
        if part.role in _DIRECTIVE_ROLES:
            entries = [_unwrap(without_box(part.text)) if part in self._holders else self._item(part)]
        else:
            entries += [entry for block in self._blocks_of(part) for entry in self._flatten(block, part.role)]
        # Under "Never", "push to main" would read as an order to do it.
        prefix = f"{name or part.head.title}: " if part.role == "bans" else ""
        if phase := _phase_of(part):
            prefix = f"{phase.head.word.capitalize()} {phase.head.label}: {prefix}"
        return (prefix + entry for entry in entries if entry)

    def _blocks_of(self, part: Node) -> list[Node]:
        """A part's children or, for "Rules: these apply", the list that follows it."""
        if part.kind != "paragraph" or not part.parent:
            return part.children
        following = part.parent.children[part.index + 1 : part.index + 2]
        return [block for block in following if block.kind == "list" and block not in self._holders]

    def _flatten(self, node: Node, role: str) -> Iterator[str]:
        if node in self._steps or (role not in RULE_ROLES and node.role not in ("", role) and node.kind != "item"):
            return
        self.taken.update(node.own_lines if node.children else range(node.start, node.end))
        if node.kind == "item":
            yield self._item(node)
        elif node.kind == "row":
            yield " | ".join(without_box(cell) for cell in node.cells if without_box(cell))
        elif node.kind == "paragraph":
            yield from _statements(node.text, role)
        elif node.kind == "code":
            yield node.text.strip()
        else:
            entries = [entry for child in node.children for entry in self._flatten(child, role)]
            name = _unwrap(without_box(node.text)).strip("*:：") if node not in self._holders else ""
            if role == "goal":
                yield from [f"{name}:" if name else "", *entries]
            elif entries:
                yield from (f"{name}: {entry}" if name else entry for entry in entries)
            else:
                yield name

    def _item(self, item: Node) -> str:
        self.taken.update(range(item.start, item.end))
        below = self._lines[item.children[0].start : item.end] if item.children else []
        nested = textwrap.indent(textwrap.dedent("\n".join(map(without_box, below))), "  ")
        return f"{_unwrap(without_box(item.text))}\n{nested}".strip()

    def _decisions(self, part: Node) -> Iterator[tuple[str, str]]:
        if part.kind != "section" and (value := split_field(part.text)[1]):
            if not any(up.role == "decisions" for up in part.ancestors()):
                self.taken.update(part.own_lines)
                yield _decision(part, value)
            return
        for block in self._blocks_of(part):
            if block.kind in ("table", "list", "paragraph"):
                self.taken.update(range(block.start, block.end))
            if block.kind == "table":
                yield from _decision_rows(block)
            elif block.kind == "list":
                yield from (
                    _decision(item, item.text) for item in block.children if item.text and item not in self._steps
                )
            elif block.kind == "section" and block.role != "decisions":
                yield (
                    block.head.title,
                    " ".join(entry for child in block.children for entry in self._flatten(child, "")),
                )
            elif block.kind == "paragraph" and not field_kind(split_field(block.text)[0]):
                yield _decision(block, block.text)


def _phase_of(node: Node) -> Node | None:
    return next((up for up in node.lineage() if up.level and up.head.kind == "group" and not up.is_title), None)


def _unwrap(text: str) -> str:
    return " ".join(line.strip() for line in text.split("\n")).strip()


def _statements(text: str, role: str) -> list[str]:
    """A paragraph as one entry or, where rules were typed one to a line, as several."""
    lines = [line.strip() for line in text.split("\n")]
    return lines if role == "rules" and all(starmap(ends_early, pairwise(lines))) else [_unwrap(text)]


def _decision(node: Node, text: str) -> tuple[str, str]:
    text = _unwrap(without_box(text))
    name, value = split_field(text)
    what = value if role_of(name, exact=True) == "decisions" else text
    details = [block.text for child in node.children for block in child.walk("paragraph", "item")]
    if node.kind == "paragraph" and node.parent:
        details = [block.text for block in node.parent.children[node.index + 1 : node.index + 2]]
    for name, value in map(split_field, details):
        if field_kind(name) == "why":
            return what, _unwrap(re.split(r"\n\s*Date\b", value)[0])
    if because := _BECAUSE.search(what):
        return what[: because.start()].rstrip(" ,"), what[because.end() :].strip()
    return what, "" if node.kind == "paragraph" else "; ".join(_unwrap(without_box(detail)) for detail in details)


def _decision_rows(table: Node) -> Iterator[tuple[str, str]]:
    why = next((i for i, name in enumerate(table.cells) if field_kind(name) == "why"), None)
    skipped = {why} | {i for i, name in enumerate(table.cells) if fold(name) in ("", "id", "date")}
    for row in table.children:
        if what := ": ".join(cell for i, cell in enumerate(map(without_box, row.cells)) if cell and i not in skipped):
            yield what, "" if why is None else row.cells[why]


def _holds_directive(text: str) -> bool:
    sentences = _SENTENCE_END.split(text) if len(text) <= _LONGEST_REMARK else []
    return any(map(opens_with_directive, [text, *sentences[1:]]))


def _is_directive(node: Node, steps: list[Node]) -> bool:
    """Is this a paragraph or bullet such as "Never push to main" that is about the whole plan, not about one step?"""
    is_prose = node.kind in ("paragraph", "item") or node.level > DEEPEST_HEADING
    if not is_prose or node.role not in _DIRECTIVE_ROLES or node.head.checkable:
        return False
    if not _holds_directive(node.text) or node.option:
        return False
    above = [up for up in node.ancestors() if up.kind != "list" and not up.is_title]
    if not steps:
        return all(map(_is_general, above))
    if steps[0].start <= node.start < steps[-1].end:
        return False
    around_steps = set(steps[-1].lineage())
    if node.kind == "item" and node.start >= steps[-1].end and (not above or above[0] in around_steps):
        return False  # a detail of the last step
    return all(up in around_steps or _is_general(up) for up in above)


def _is_general(node: Node) -> bool:
    return node.kind != "item" and node.role in _PLACES and (bool(node.role) or not node.head.label)


def _closing_rules(steps: list[Node]) -> list[Node]:
    """Find rules under the last step's heading. They are the plan's, unless other steps have rules of their own."""
    if not steps:
        return []
    *earlier, last = ([block for block in step.children if block.role == "rules"] for step in steps)
    labels = [block for block in last if not 0 < block.level <= DEEPEST_HEADING]
    return labels if steps[-1].kind == "section" and earlier and not any(earlier) else []
