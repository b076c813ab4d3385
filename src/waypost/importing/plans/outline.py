"""A Markdown plan as a tree of sections, lists, paragraphs and tables."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial

from waypost.importing.plans.fields import split_field, split_inline
from waypost.importing.plans.labels import Head, parse_head
from waypost.importing.plans.marks import without_box
from waypost.importing.plans.words import is_alternative, role_of

DEEPEST_HEADING = 6  # a section of a deeper level opens with a line that only acts as a heading, such as "Rules:"

_SECOND_LABEL = re.compile(r"\d\**(?:[:：]| [—–-] )|[A-Z]-?\d{3}")


@dataclass(eq=False)
class Node:
    """One block. A section is a heading, or a line that acts as one, with everything under it."""

    kind: str  # root, section, list, item, paragraph, code, table or row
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

    def walk(self, *kinds: str) -> Iterator["Node"]:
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

    def of_kind(self, kind: str) -> list["Node"]:
        """The children of one kind."""
        return [child for child in self.children if child.kind == kind]

    def items(self) -> list["Node"]:
        """The items of the lists directly under this node."""
        return [item for block in self.of_kind("list") for item in block.children]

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
    def head(self) -> Head:
        """The title line, taken apart."""
        # In "3. Phase 2 clean-up" the label is 3, and the rest is the title.
        labelled = not self.number or bool(_SECOND_LABEL.search(without_box(self.first_line)[:24]))
        parse = partial(parse_head, heading=self.kind == "section", labelled=labelled)
        head = parse(self.first_line)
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
    def role(self) -> str:
        """What the node's own words say that it holds: see `words`."""
        return self._stated_role if not self.is_title or self._stated_role in ("steps", "progress", "work") else ""

    @cached_property
    def _stated_role(self) -> str:
        if self.kind in ("item", "paragraph"):
            name, _ = split_field(self.text)
            return "" if self.number or self.head.checkable else role_of(name, exact=self.kind == "item")
        if self.kind != "section" or self.head.kind in ("task", "group", "code"):
            return ""
        return role_of(self.head.title, exact=bool(self.head.label))


def holders_of(nodes: list[Node]) -> set[Node]:
    """These nodes, and all that hold any of them."""
    return {up for node in nodes for up in node.lineage()}


def _wraps(line: str, following: str) -> bool:
    if line.endswith(("\\", "**", ":", "：", ".", "。")):
        return False
    return len(line) >= 60 or following.lstrip()[:1].islower()
