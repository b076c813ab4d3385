"""Rules that no heading announces."""

import re

from waypost.importing.plans.marks import without_box
from waypost.importing.plans.outline import DEEPEST_HEADING, Node

_ORDER = re.compile(
    r"\**⚠|[\W_]{0,6}(?:(?:note|nb)\**:\** )?"
    r"(?:(?:please |you must )?(?:never|do not|don[’']?t|always)|(?:you )?must not)[*_]{0,2} \S"
    r"|[\W_]{0,6}(?:不要|不得|不准|禁止|严禁|嚴禁|切勿|请勿|务必|必ず|絶対に)"
    r"|[^\n]{1,200}(?:ないこと|ないでください|禁止|厳禁|금지)[。.!！*]*$",
    re.I,
)
_SENTENCE_END = re.compile(r"[.!]\s+|[。！]")
_LONGEST_REMARK = 300
ORDER_ROLES = ("", "aside")  # "Note: never ..." is an aside by its label
_PLACES = (*ORDER_ROLES, "summary")


def opens_with_order(text: str) -> bool:
    """Does the text begin like "Never push to main"?"""
    return bool(_ORDER.match(without_box(text)))


def _holds_order(text: str) -> bool:
    sentences = _SENTENCE_END.split(text) if len(text) <= _LONGEST_REMARK else []
    return any(map(opens_with_order, [text, *sentences[1:]]))


def is_order(node: Node, steps: list[Node]) -> bool:
    """Is this a paragraph or bullet such as "Never push to main" that is about the whole plan, not about one step?"""
    is_prose = node.kind in ("paragraph", "item") or node.level > DEEPEST_HEADING
    if not is_prose or node.role not in ORDER_ROLES or node.head.checkable:
        return False
    if steps[0].start <= node.start < steps[-1].end or not _holds_order(node.text) or node.option:
        return False
    above = [up for up in node.ancestors() if up.kind != "list" and not up.is_title]
    around_steps = set(steps[-1].lineage())
    if node.kind == "item" and node.start >= steps[-1].end and (not above or above[0] in around_steps):
        return False  # a detail of the last step
    return all(up in around_steps or _is_general(up) for up in above)


def _is_general(node: Node) -> bool:
    return node.kind != "item" and node.role in _PLACES and (bool(node.role) or not node.head.label)


def closing_rules(steps: list[Node]) -> list[Node]:
    """ "Rules:" under the last step's heading is the plan's, unless other steps have rules of their own."""
    *earlier, last = ([block for block in step.children if block.role == "rules"] for step in steps)
    labels = [block for block in last if not 0 < block.level <= DEEPEST_HEADING]
    return labels if steps[-1].kind == "section" and earlier and not any(earlier) else []
