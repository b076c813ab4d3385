"""Finds what the chosen reading may have got wrong: another list of steps, or single steps that it left out."""

from collections.abc import Iterator

from waypost.errors import InputError
from waypost.importing.plans.candidates import Candidate, find_candidates
from waypost.importing.plans.choose import choose_candidate, describe, enclosing_section, section_argument
from waypost.importing.plans.outline import DEEPEST_HEADING, Node, with_ancestors
from waypost.importing.plans.plan import LeftOut, Rival, Step
from waypost.importing.plans.vocabulary import fold

_TRIED = 4  # each costs another reading of its section


def find_doubts(
    root: Node, chosen: Candidate, steps: tuple[Step, ...], taken: set[int]
) -> tuple[tuple[Rival, ...], tuple[LeftOut, ...]]:
    """Find the best other reading, if it is a likely one, and what looks like a step and is in neither reading."""
    holders, titles = with_ancestors(chosen.nodes), {fold(step.title) for step in steps}

    def is_new(node: Node) -> bool:
        return node not in holders and node.start not in taken and fold(node.head.title) not in titles

    candidates = sorted(find_candidates(root), key=lambda candidate: -candidate.score)
    likely = [one for one in candidates if one.rivals(chosen) and 2 * sum(map(is_new, one.nodes)) > len(one.nodes) > 1]
    rivals, offered = [], set[Node]()
    for candidate in likely[:_TRIED]:
        if section := _section_for(root, candidate):
            first = candidate.nodes[0]
            rivals.append(Rival(describe(candidate), len(candidate.nodes), _title(first), section))
            offered = set(candidate.nodes)
            break
    tracked = [node for one in candidates if one.what == "checkboxes" for node in one.nodes]
    groups = {(node.head.word, node.head.label) for node in holders if node.head.word}
    left_out = []
    for node in sorted({*tracked, *_odd_headings(root, chosen)}, key=lambda node: node.start):
        named_elsewhere = (node.head.word, node.head.label) in groups
        if is_new(node) and offered.isdisjoint(node.lineage()) and not named_elsewhere and node.head.status != "done":
            after = next((step.id for step in reversed(steps) if step.line <= node.start), "")
            left_out.append(LeftOut(_title(node), node.start + 1, after))
    return tuple(rivals), tuple(left_out)


def _section_for(root: Node, candidate: Candidate) -> str:
    """The value of --section that gives exactly this reading. Empty where there is none."""
    home = enclosing_section(candidate)
    if home.kind != "section":
        return ""
    section = section_argument(root, home)
    try:
        return section if choose_candidate(root, section).nodes == candidate.nodes else ""
    except InputError:
        return ""


def _odd_headings(root: Node, chosen: Candidate) -> Iterator[Node]:
    """Headings that are labelled as steps, or that stand between two steps as their equal."""
    first, last = chosen.nodes[0].start, chosen.nodes[-1].start
    places = {(node.parent, node.level) for node in chosen.nodes if node.kind == "section"}
    for node in root.walk("section"):
        if node.level <= DEEPEST_HEADING and not node.role and not node.option and not node.is_title:
            beside = (node.parent, node.level) in places and (first < node.start < last or bool(node.head.label))
            if beside or (node.head.kind in ("task", "group") and not any(up.role for up in node.ancestors())):
                yield node


def _title(node: Node) -> str:
    return node.head.title or " | ".join(node.cells)
