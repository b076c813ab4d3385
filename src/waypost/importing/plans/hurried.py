"""Lists and labels that only a person would recognise as such, rewritten line for line as Markdown."""

import re
import textwrap
from itertools import groupby, takewhile

from waypost.importing.plans.labels import parse_head
from waypost.importing.plans.words import STEP_ROLES, role_of

_SHORT_LINE = 50  # in bytes, which allows for wide characters
_MARKED = re.compile(r"[✅✔✓⬜⏳🔄🚧❌🔲⛔🚫⏭]")
_INDENTED_ITEM = re.compile(r"(?: {4}| {0,3}\t)\s*+(?:[-*+]|\d{1,9}[.)])\s")
_DASHED_LABEL = re.compile(r"(\w{1,20}) [-–—] ")
_ITEM = re.compile(r"\s*+(?:[-*+]|\d{1,9}[.)])\s")


def mend_lists(lines: list[str], prose: list[int]) -> None:
    """Rewrite the lists and labels among the lines at these indexes, which are those outside code and comments."""
    outside = set(prose)
    for index in prose:
        if index and _INDENTED_ITEM.match(lines[index]) and _is_label(lines[index - 1]):
            run = takewhile(lambda i: i in outside and not lines[i][:1].strip(), range(index, len(lines)))
            end = index + len(list(run))
            lines[index:end] = textwrap.dedent("\n".join(lines[index:end])).split("\n")
        elif (label := _DASHED_LABEL.match(lines[index])) and role_of(label[1], exact=True) in ("goal", "rules"):
            lines[index] = f"{label[1]}: {lines[index][label.end() :]}"
        elif _opens_rules(lines, index):
            lines[index] += ":"
    # Two or more lines in a row that open with a status symbol are a list.
    marked = [i for i in prose if _MARKED.match(lines[i]) and parse_head(lines[i][:200]).kind not in ("task", "group")]
    for _, pairs in groupby(enumerate(marked), lambda pair: pair[1] - pair[0]):
        neighbours = [index for _, index in pairs]
        if len(neighbours) > 1:
            for index in neighbours:
                lines[index] = f"- {lines[index]}"


def _opens_rules(lines: list[str], index: int) -> bool:
    """Is the line only the word "Rules", with plain lines below it?"""
    above, below = lines[index - 1] if index else "", "".join(lines[index + 1 : index + 2])
    alone = lines[index].isalpha() and above[:1] in ("", "#") and below[:1].isalpha()
    return alone and role_of(lines[index], exact=True) == "rules"


def with_bare_steps(lines: list[str]) -> list[str]:
    """The same lines, with a bullet before each of the short lines directly under "Steps:"."""
    result, start = list(lines), 0
    for index, line in enumerate(lines):
        if index >= start and _is_label(line) and role_of(line, exact=True) in STEP_ROLES:
            start = index + 1 + (lines[index + 1 : index + 2] == [""])
            run = list(
                takewhile(lambda i: lines[i] and not _is_label(lines[i].partition(":")[0]), range(start, len(lines)))
            )
            if (
                len(run) > 1
                and all(lines[i].lstrip()[:1].isalnum() for i in run)
                and all(ends_early(lines[i], lines[i + 1]) for i in run[:-1])
            ):
                result[start : start + len(run)] = [f"- {lines[i].strip()}" for i in run]
            start += len(run)
    return result


def ends_early(line: str, following: str) -> bool:
    """Was the line ended on purpose, rather than wrapped in the middle of a sentence?"""
    if line.endswith((",", ":", "、", "，", "：")) or (line[:1].isupper() and following[:1].islower()):
        return False
    return len(line.encode()) < _SHORT_LINE


def _is_label(line: str) -> bool:
    """Is the line a heading, or only the name of a part of the plan?"""
    if not line[:1].strip() or _ITEM.match(line):
        return False
    return line.startswith("#") or (line.count(" ") < 4 and bool(role_of(line, exact=True)))
