"""Parses a Markdown plan into a tree of sections, lists, paragraphs and tables."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import pairwise
from typing import Literal

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.token import Token

from waypost.errors import InputError
from waypost.importing.plans.boxes import without_box
from waypost.importing.plans.fields import field_kind, split_field, split_inline
from waypost.importing.plans.labels import TitleLine, parse_title_line
from waypost.importing.plans.plan import MAX_NESTING, too_deep
from waypost.importing.plans.vocabulary import (
    RULE_ROLES,
    Role,
    is_alternative,
    opens_with_directive,
    role_of,
)

NodeKind = Literal["root", "section", "list", "item", "paragraph", "code", "table", "row"]

DEEPEST_HEADING = 6  # a section of a deeper level opens with a line that only acts as a heading, such as "Rules:"

_SECOND_LABEL = re.compile(r"\d\**(?:[:：]| [—–-] )|[A-Z]-?\d{3}|^\d{1,3}[a-z][.)] ")
_BOXED_NUMBER = re.compile(r"\[.\] +\**\d+\.\d")

_KINDS: dict[str, NodeKind] = {
    "heading_open": "section",
    "bullet_list_open": "list",
    "ordered_list_open": "list",
    "list_item_open": "item",
    "paragraph_open": "paragraph",
    "fence": "code",
    "code_block": "code",
    "table_open": "table",
    "tr_open": "row",
}
_CONTAINERS = ("list", "item", "table")
_CLOSERS = ("bullet_list_close", "ordered_list_close", "list_item_close", "table_close")
_MID_SENTENCE = re.compile(r".{50,} (?:from|in|of|to|by|for|with|and|or|after|before|until|see)")
_BOLD_LINE = re.compile(r"[^\w*]{0,4}\*\*[^*]+\*\*[^\w*]{0,4}(?:\([^()]*\))?|【[^】]+】")
_HAN_ITEM = re.compile(r"[一二三四五六七八九十]{1,3}[、．.]|[(（][一二三四五六七八九十]{1,3}[)）]")
# Lines that act as headings rank below the real levels.
_GROUP_LINE, _STEP_LINE, _BOLD, _LEAD_IN = range(DEEPEST_HEADING + 1, DEEPEST_HEADING + 5)


@dataclass(eq=False)
class Node:
    """One block. A section is a heading, or a line that acts as one, with everything under it."""

    kind: NodeKind
    start: int  # 0-based, its first line
    end: int  # one past its last line
    text: str = ""  # a heading's words, an item's first paragraph, a block's content
    level: int = 0  # of a section
    number: str = ""  # of an item in a numbered list
    cells: list[str] = field(default_factory=list)  # of a row, or of a table's header
    children: list["Node"] = field(default_factory=list)
    parent: "Node | None" = field(default=None, repr=False)
    index: int = 0  # among its parent's children
    is_title: bool = False

    def add(self, child: "Node") -> "Node":
        """Make `child` the last child, and return it."""
        child.parent, child.index = self, len(self.children)
        self.children.append(child)
        return child

    def walk(self, *kinds: NodeKind) -> Iterator["Node"]:
        """The nodes of these kinds, from this one down, in document order."""
        pending = [self]
        while pending:
            node = pending.pop()
            if node.kind in kinds:
                yield node
            pending.extend(reversed(node.children))

    def lineage(self) -> Iterator["Node"]:
        """This node, then its ancestors."""
        node: Node | None = self
        while node:
            yield node
            node = node.parent

    def ancestors(self) -> Iterator["Node"]:
        """Nearest first."""
        return self.parent.lineage() if self.parent else iter(())

    def of_kind(self, kind: NodeKind) -> list["Node"]:
        """The children of one kind."""
        return [child for child in self.children if child.kind == kind]

    def items(self) -> list["Node"]:
        """The items of the lists directly under this node."""
        return [item for block in self.of_kind("list") for item in block.children]

    @property
    def own_lines(self) -> range:
        """The lines of `text`, without those of the children."""
        return range(self.start, self.start + self.text.count("\n") + 1)

    @cached_property
    def title_lines(self) -> int:
        """How many lines of `text` are one wrapped title, rather than a title and its description."""
        lines = self.text.split("\n")
        count = 1
        while count < len(lines) and _wraps(lines[count - 1], lines[count]):
            count += 1
        return count

    @cached_property
    def first_line(self) -> str:
        """The title line, unwrapped."""
        return " ".join(line.strip() for line in self.text.split("\n")[: self.title_lines])

    @cached_property
    def head(self) -> TitleLine:
        """The title line, taken apart."""
        # In "3. Phase 2 clean-up" the label is 3, and the rest is the title.
        labelled = not self.number or bool(_SECOND_LABEL.search(without_box(self.first_line)[:24]))
        labelled |= bool(_BOXED_NUMBER.match(self.first_line))
        parse = partial(parse_title_line, heading=self.kind == "section", labelled=labelled)
        head = parse(self.first_line)
        if self.kind == "section" and head.kind == "number" and _SECOND_LABEL.search(head.title[:24]):
            # In "3.1 Phase 1: Catalogue", 3.1 only numbers the document's chapters.
            inner = parse(head.title)
            head = inner._replace(status=head.status) if inner.kind in ("task", "group") else head
        before, fields = split_inline(self.first_line)
        if any("`" in value or " " not in value.replace(", ", "") for _, value in fields):
            shorter = parse(before)
            head = shorter if shorter.title and head.title.startswith(shorter.title) else head
        return head if head.label or not self.number else head._replace(label=self.number, kind="number")

    @cached_property
    def option(self) -> "Node | None":
        """The heading such as "Option B" that this node is, or stands under."""
        if self.level and not self.is_title and is_alternative(without_box(self.text)):
            return self
        return self.parent.option if self.parent else None

    @property
    def role(self) -> Role:
        """What the node's own words say that it holds: see `vocabulary`."""
        return self._stated_role if not self.is_title or self._stated_role in ("steps", "progress", "work") else ""

    @cached_property
    def _stated_role(self) -> Role:
        if self.kind in ("item", "paragraph"):
            name, _ = split_field(self.text)
            return "" if self.number or self.head.checkable else role_of(name, exact=self.kind == "item")
        if self.kind != "section" or self.head.kind in ("task", "group", "code"):
            return ""
        return role_of(self.head.title, exact=bool(self.head.label))


def with_ancestors(nodes: list[Node]) -> set[Node]:
    """These nodes, and all that hold any of them."""
    return {up for node in nodes for up in node.lineage()}


def _wraps(line: str, following: str) -> bool:
    if line.endswith(("\\", "**", ":", "：", ".", "。")):
        return False
    return len(line) >= 60 or following.lstrip()[:1].islower()


def parse_outline(lines: list[str]) -> Node:
    """The outline of CommonMark lines."""
    root = Node("root", 0, len(lines))
    _nest(_blocks(_tokens(lines)), root)
    sections = [node for node in root.walk("section") if node.level <= DEEPEST_HEADING]
    if sections and all(other.level > sections[0].level for other in sections[1:]):
        first, role = sections[0], _named(sections[0])
        first.is_title = role not in ("goal", "rules") if first.level == 1 else not (role or first.head.kind == "task")
    return root


def _tokens(lines: list[str]) -> list[Token]:
    # A list level is two token levels. The parser drops what lies past maxNesting, so that is set beyond our limit.
    deepest = 2 * MAX_NESTING
    parser = MarkdownIt("commonmark", {"html": False, "maxNesting": deepest + 4})
    parser.enable("table").disable(["inline", "text_join", "reference"])
    parser.block.ruler.before("paragraph", "field", _interrupts, {"alt": ["paragraph"]})
    tokens = parser.parse("\n".join(lines))
    if any(token.level > deepest + 1 for token in tokens):
        raise too_deep()
    # The parser stops filling in missing cells at some point, and reads the remaining rows as a paragraph.
    end = -1
    for token in tokens:
        if token.map and token.type == "table_open":
            end = token.map[1]
        elif token.map and token.type == "paragraph_open" and token.map[0] == end and lines[end].lstrip()[:1] == "|":
            raise InputError(f"the table around line {end + 1} lacks too many cells. Fill in its rows.")
    return tokens


def _interrupts(state: StateBlock, line: int, _end: int, silent: bool) -> bool:
    """End a paragraph before a line such as "Rules:" or "Step 2:", which people type with no blank line above."""
    if not silent:
        return False
    above, text = (state.src[state.bMarks[i] + state.tShift[i] : state.eMarks[i]].strip() for i in (line - 1, line))
    if _BOLD_LINE.fullmatch(text) or (state.blkIndent == 0 and _BOLD_LINE.fullmatch(above) and role_of(above)):
        return True
    if opens_with_directive(text) and state.blkIndent == 0 and role_of(split_field(above)[0], exact=True) == "goal":
        return bool(split_field(above)[1])
    if text[:1].islower() and not re.match(r"(?:goal|rules?|steps?|writes|verify|status)\b[ \d]*[:：]", text):
        return False
    if _MID_SENTENCE.fullmatch(above) and not _step_level(above) and _step_level(text) == _GROUP_LINE:
        return "." not in text[:12]  # a wrapped sentence may end in "Phase 2."
    name, _ = split_field(text)
    known = name and (text.startswith("**") or field_kind(name) or role_of(name, exact=True))
    return bool(known or _step_level(text) or re.match(r"\d{1,4}[.)] ", text))


def _blocks(tokens: list[Token]) -> list[Node]:
    stack = [Node("root", 0, 0)]
    node = stack[0]
    for token in tokens:
        if token.type in _CLOSERS:
            _finish(stack.pop())
        elif token.type == "inline" and node.kind == "row":
            node.cells.append(token.content)
        elif token.type == "inline":
            node.text = token.content
        elif token.type in _KINDS and token.map:
            node = stack[-1].add(Node(_KINDS[token.type], token.map[0], token.map[1], token.content))
            node.level = int(token.tag[1]) if node.kind == "section" else 0
            node.number = token.info if node.kind == "item" else ""
            if node.kind in _CONTAINERS:
                stack.append(node)
    return stack[0].children


def _finish(node: Node) -> None:
    if node.kind == "table":
        node.cells = node.children.pop(0).cells
    elif node.kind == "item" and node.children and node.children[0].kind in ("paragraph", "section"):
        node.text = node.children.pop(0).text
    elif node.kind == "list" and node.children[0].number:
        # Markdown lets every item be "1.", and shows them counted up.
        lazy = all(one.number == other.number for one, other in pairwise(node.children))
        first = int(node.children[0].number)
        for offset, item in enumerate(node.children):
            item.number = str(first + offset if lazy else int(item.number))
    for index, child in enumerate(node.children):
        child.index = index


def _nest(blocks: list[Node], root: Node) -> None:
    stack = [root]
    for whole, following in zip(blocks, [*blocks[1:], None], strict=False):
        if whole.kind == "paragraph" and not _is_entry(whole, stack[-1]) and (level := _acting_level(whole, following)):
            whole.kind, whole.level = "section", level
        for block in _split_at_boxes(whole) if stack[-1].level == _LEAD_IN else [whole]:
            while len(stack) > 1 and _ends(stack[-1], block):
                stack.pop().end = block.start
            stack[-1].add(block)
            if block.kind == "section":
                block.end = root.end
                stack.append(block)


def _is_entry(block: Node, section: Node) -> bool:
    """Whether a line such as "一、" opens a rule and not a chapter, as it does directly under "规则："."""
    if section.level != _LEAD_IN or section.role not in (*RULE_ROLES, "criteria", "decisions"):
        return False
    if section.children and block.text.startswith(("一、", "（一）", "(一)")):
        return False
    return all(_HAN_ITEM.match(node.text) for node in (*section.children[-1:], block))


def _split_at_boxes(block: Node) -> list[Node]:
    """Split the bullets under "Rules:" from the checkboxes after them, which Markdown takes for one list."""
    items = block.children if block.kind == "list" else []
    first = next((item for item in items if item.head.checkable), None)
    if not first or not first.index or first.number:
        return [block]
    boxes = Node("list", first.start, block.end)
    block.children, block.end = items[: first.index], first.start
    for item in items[first.index :]:
        boxes.add(item)
    return [block, boxes]


def _ends(section: Node, block: Node) -> bool:
    """Does the block lie outside the section that is open?"""
    # "Rules:" after the last "Step 3: ..." line belongs to the plan, but under a real heading to that heading.
    if _GROUP_LINE <= section.level < _LEAD_IN and block.role in ("rules", "decisions") and block.kind != "list":
        return True
    if block.kind == "section":
        if _named(section) in ("goal", "rules") and _named(block) == "steps":
            return True
        waiting = section.level == block.level == _LEAD_IN and not section.children and _named(section) == "rules"
        return block.level <= section.level and not (waiting and not block.role)
    if section.level != _LEAD_IN or not section.children:
        return False
    number = block.children[0].number if block.kind == "list" else ""
    if number not in ("", "1"):
        return False
    if _named(section) == "rules":
        return bool(block.role or number or (block.kind == "list" and block.children[0].head.checkable))
    first = section.children[0]
    return not (first.kind == "list" and first.children[0].number and block.kind != "paragraph")


def _named(section: Node) -> Role:
    """The role of a section that has no other words in its heading."""
    return role_of(without_box(section.text), exact=True)


def _acting_level(block: Node, following: Node | None) -> int:
    """The rank of a paragraph that acts as a heading, or 0."""
    if level := _step_level(block.text.partition("\n")[0]):
        return level
    name, value = split_field(block.text)
    if "\n" in block.text or field_kind(name) or following is None:
        return 0
    if name and not value and (following.kind in ("list", "table") or role_of(name)):
        return _LEAD_IN
    bullets = following.kind == "list" and not (following.children[0].number or following.children[0].head.checkable)
    if value and role_of(name) in RULE_ROLES and not bullets:
        return 0
    if _BOLD_LINE.fullmatch(block.text) and not block.text.rstrip("*").endswith((".", "。", "!")):
        return _BOLD if not role_of(block.text) else _LEAD_IN
    return _LEAD_IN if following.kind == "list" and role_of(block.text, exact=True) else 0


def _step_level(line: str) -> int:
    head = parse_title_line(line[:200])
    if head.kind in ("task", "group"):
        # "Step 2 needs the network" is a sentence about a step.
        label = line[: line.find(head.title[:8])]
        if line.startswith(("**", "【")) or re.match(r"[^:：.—–、-]{1,24}[:：.—–、-]", label):
            return _GROUP_LINE if head.kind == "group" else _STEP_LINE
        # In Chinese, Japanese and Korean a space is enough to set a label off.
        return _STEP_LINE if head.word[:1] >= "\u3000" and re.match(r"\S+\s", line) else 0
    if _HAN_ITEM.match(line):
        return _STEP_LINE if line[0] in "(（" else _GROUP_LINE
    return _STEP_LINE if head.label and line.startswith("**") else 0
