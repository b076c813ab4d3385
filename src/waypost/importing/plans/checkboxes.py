"""Which checkboxes are steps."""

from collections.abc import Iterator
from itertools import pairwise

from waypost.importing.plans.fields import field_kind, split_field, split_inline
from waypost.importing.plans.outline import DEEPEST_HEADING, Node
from waypost.importing.plans.words import STEP_ROLES

NEVER_STEPS = ("excluded", "criteria", "rules", "bans", "decisions")


def boxes_under(node: Node) -> list[Node]:
    """The innermost checkboxes that are work, not criteria or rules."""
    return without_parents(list(_leaves(node)))


def without_parents(items: list[Node]) -> list[Node]:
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
    return section.role not in NEVER_STEPS


def _list_leaves(block: Node) -> Iterator[Node]:
    items = [item for item in block.children if item.role not in (*NEVER_STEPS, "checks") and item.head.title]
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
    names = (split_field(node.text)[0] for node in (*below, *item.of_kind("paragraph")) if not node.head.checkable)
    if split_inline(item.first_line)[1] or any(field_kind(name) in ("writes", "verify") for name in names):
        return True
    return item.head.kind in ("task", "code") and not any(child.head.label for child in below)
