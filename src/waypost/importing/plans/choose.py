"""Chooses the best candidate list of steps, or refuses where two are equally likely."""

import shlex

from waypost.errors import InputError
from waypost.importing.plans.boxes import without_box
from waypost.importing.plans.candidates import Candidate, find_candidates
from waypost.importing.plans.outline import DEEPEST_HEADING, Node
from waypost.importing.plans.vocabulary import fold

_SHAPES = 'a numbered list, bullets, checkboxes or "Step 1" headings'
_SHOWN = 8


class NoStepsError(InputError):
    """No candidate of the document gives any steps."""


def choose_candidate(root: Node, section: str | None) -> Candidate:
    """Choose the likeliest list of steps in the document, or in the section that the user named."""
    scope = root if section is None else _find_section(root, section)
    candidates = find_candidates(scope)
    if section is None and all(candidate.weak for candidate in candidates) and _split_off_implicit_steps(root):
        candidates = find_candidates(scope)
    if not candidates and section is None and (held := [node for node in _rule_sections(root) if node.items()]):
        raise NoStepsError(
            f'no steps were found, only rules under "{_name(held[-1])}". Put a "Steps:" line above the steps.'
        )
    if not candidates:
        where = "" if section is None else f' under "{_name(scope)}"'
        raise NoStepsError(
            f"no steps were found{where}. Write them as {_SHAPES}, or name theirs with --section HEADING."
        )
    top = max(candidate.score for candidate in candidates)
    best, *others = sorted((r for r in candidates if r.score == top), key=lambda candidate: -len(candidate.nodes))
    home = enclosing_section(best)
    # Only candidates in separate sections can be told apart by --section; otherwise the longer one stands.
    rivals = [other for other in others if _are_separate(home, enclosing_section(other))]
    if rivals:
        raise _ambiguous(root, sorted([best, *rivals][:_SHOWN], key=lambda candidate: candidate.nodes[0].start))
    return best


def describe(candidate: Candidate) -> str:
    """Tell the user where the steps are and what they look like."""
    home = enclosing_section(candidate)
    return (
        f'the {candidate.what} under "{_name(home)}"' if home.kind == "section" else f"the {candidate.what} in the file"
    )


def enclosing_section(candidate: Candidate) -> Node:
    """The smallest section that holds the whole candidate."""
    around_last = set(candidate.nodes[-1].lineage())
    return next(
        node for node in candidate.nodes[0].ancestors() if node in around_last and node.kind in ("section", "root")
    )


def _are_separate(one: Node, other: Node) -> bool:
    return one not in other.lineage() and other not in one.lineage()


def _name(section: Node) -> str:
    if section.head.label:
        return without_box(section.first_line).replace("**", "")
    return section.head.title.rstrip(":：")


def _matches(root: Node, wanted: str) -> list[Node]:
    sections = list(root.walk("section"))
    name, _, line = wanted.rpartition("@")
    if at_line := [node for node in sections if str(node.start + 1) == line and fold(_name(node)) == fold(name)]:
        return at_line
    key = fold(wanted)
    exact = [node for node in sections if key in (fold(_name(node)), fold(node.first_line), fold(node.head.title))]
    labelled = [node for node in sections if key == fold(f"{node.head.word} {node.head.label}")]
    return (exact or labelled or [node for node in sections if key in fold(node.first_line)]) if key else []


def _find_section(root: Node, wanted: str) -> Node:
    found = _matches(root, wanted)
    if len(found) == 1:
        return found[0]
    if found:
        flags = " or ".join(_flag(root, node) for node in found[:_SHOWN])
        raise InputError(f"{len(found)} headings match {wanted!r}. Choose one with {flags}.")
    names = [f'"{_name(node)}"' for node in root.walk("section") if node.level <= DEEPEST_HEADING]
    if not names:
        raise InputError(f"it has no heading {wanted!r}, nor any other. Leave out --section.")
    listed = ", ".join(names[: 3 * _SHOWN]) + (", ..." if len(names) > 3 * _SHOWN else "")
    raise InputError(f"it has no heading {wanted!r}. Its headings are {listed}. Pass one as --section HEADING.")


def section_argument(root: Node, section: Node) -> str:
    """The value of --section that names this section and no other."""
    name = _name(section).lstrip("-")
    unique = _matches(root, name) == [section]
    return name if unique else f"{name}@{section.start + 1}"


def _flag(root: Node, section: Node) -> str:
    return f"--section {shlex.quote(section_argument(root, section))}"


def _ambiguous(root: Node, candidates: list[Candidate]) -> InputError:
    described = " or ".join(f"{describe(candidate)} ({len(candidate.nodes)})" for candidate in candidates)
    flags = " or ".join(_flag(root, enclosing_section(candidate)) for candidate in candidates)
    every = _section_with_all(root, candidates)
    together = f"give {_flag(root, every)}" if every else "give each with --step"
    return InputError(f"the steps could equally be {described}. (If all are steps, {together}.) Choose with {flags}.")


def _section_with_all(root: Node, candidates: list[Candidate]) -> Node | None:
    """The section that, if it is named, is read as one list of all these steps."""
    nodes = [node for candidate in candidates for node in candidate.nodes]
    around = enclosing_section(Candidate("", nodes, 0))
    found = sorted(find_candidates(around), key=lambda one: one.score) if around.kind == "section" else []
    is_best = found and all(other.score < found[-1].score for other in found[:-1])
    return around if is_best and set(nodes) <= set(found[-1].nodes) else None


def _rule_sections(root: Node) -> list[Node]:
    """The sections of rules that hold anything."""
    return [node for node in root.walk("section") if node.role in ("rules", "bans") and node.children]


def _split_off_implicit_steps(root: Node) -> bool:
    """Move steps that have no heading out of the rules above them. Return whether anything moved."""
    released: dict[Node, list[Node]] = {}
    for section in _rule_sections(root):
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
