"""Choosing one reading, or refusing to."""

import shlex

from waypost.errors import InputError
from waypost.importing.plans.marks import without_box
from waypost.importing.plans.outline import DEEPEST_HEADING, Node
from waypost.importing.plans.readings import Reading, readings_under
from waypost.importing.plans.unheaded import release_steps, rule_sections
from waypost.importing.plans.words import fold

_SHAPES = 'a numbered list, bullets, checkboxes or "Step 1" headings'
_SHOWN = 8


class NoStepsError(InputError):
    """No reading of the document gives any steps."""


def choose_reading(root: Node, section: str | None) -> Reading:
    """The likeliest reading of the document, or of the section that the user named."""
    scope = root if section is None else _find_section(root, section)
    readings = readings_under(scope)
    if section is None and all(reading.weak for reading in readings) and release_steps(root):
        readings = readings_under(scope)
    if not readings and section is None and (held := [node for node in rule_sections(root) if node.items()]):
        raise NoStepsError(
            f'no steps were found, only rules under "{_name(held[-1])}". Put a "Steps:" line above the steps.'
        )
    if not readings:
        where = "" if section is None else f' under "{_name(scope)}"'
        raise NoStepsError(
            f"no steps were found{where}. Write them as {_SHAPES}, or name theirs with --section HEADING."
        )
    top = max(reading.score for reading in readings)
    best, *others = sorted((r for r in readings if r.score == top), key=lambda reading: -len(reading.nodes))
    home = _home(best)
    # Only readings in separate sections can be told apart by --section; otherwise the longer one stands.
    rivals = [other for other in others if _are_separate(home, _home(other))]
    if rivals:
        raise _ambiguous(root, sorted([best, *rivals][:_SHOWN], key=lambda reading: reading.nodes[0].start))
    return best


def describe(reading: Reading) -> str:
    """Where the steps are and what they look like, for people."""
    home = _home(reading)
    return f'the {reading.what} under "{_name(home)}"' if home.kind == "section" else f"the {reading.what} in the file"


def _home(reading: Reading) -> Node:
    """The smallest section that holds the whole reading."""
    around_last = set(reading.nodes[-1].lineage())
    return next(
        node for node in reading.nodes[0].ancestors() if node in around_last and node.kind in ("section", "root")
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


def _flag(root: Node, section: Node) -> str:
    name = _name(section).lstrip("-")
    unique = _matches(root, name) == [section]
    return f"--section {shlex.quote(name if unique else f'{name}@{section.start + 1}')}"


def _ambiguous(root: Node, readings: list[Reading]) -> InputError:
    described = " or ".join(f"{describe(reading)} ({len(reading.nodes)})" for reading in readings)
    flags = " or ".join(_flag(root, _home(reading)) for reading in readings)
    return InputError(f"the steps could equally be {described}. Choose with {flags}.")
