"""Steps that follow the rules with no heading of their own, and so seem to be more rules."""

from waypost.importing.plans.outline import Node


def rule_sections(root: Node) -> list[Node]:
    """The sections of rules that hold anything."""
    return [node for node in root.walk("section") if node.role in ("rules", "bans") and node.children]


def release_steps(root: Node) -> bool:
    """Move what follows a clear change of shape out of each section of rules. Says whether anything moved."""
    released: dict[Node, list[Node]] = {}
    for section in rule_sections(root):
        blocks = [part for block in section.children for part in _runs(block)]
        cut = next((i for i in range(1, len(blocks)) if _starts_steps(blocks[i - 1], blocks[i])), 0)
        _adopt(section, blocks[: cut or None])
        if cut:
            section.end, released[section] = blocks[cut].start, blocks[cut:]
    for parent in {section.parent for section in released if section.parent}:
        _adopt(parent, [node for child in parent.children for node in (child, *released.get(child, []))])
    return bool(released)


def _adopt(parent: Node, children: list[Node]) -> None:
    parent.children = []
    for child in children:
        parent.add(child)


def _runs(block: Node) -> list[Node]:
    """A list, cut where its numbers start again or its checkboxes begin."""
    if block.kind != "list":
        return [block]
    runs: list[Node] = []
    for item in block.children:
        if not runs or item.number == "1" or item.head.checkable > runs[-1].children[-1].head.checkable:
            runs.append(Node("list", item.start, item.end))
        runs[-1].add(item)
        runs[-1].end = item.end
    return runs


def _starts_steps(before: Node, block: Node) -> bool:
    if block.kind == "section":
        return block.head.kind in ("task", "group")
    if block.kind != "list" or before.kind != "list":
        return False
    first = block.children[0]
    # Only a horizontal rule leaves lines between two lists.
    return first.head.checkable or first.number == "1" or block.start > before.end
