"""Rewrites loosely typed Markdown as CommonMark, line for line, so that line numbers stay true."""

import re
import textwrap
import unicodedata
from itertools import groupby, takewhile

from waypost.errors import InputError
from waypost.importing.plans.labels import parse_title_line
from waypost.importing.plans.plan import MAX_COLUMNS, MAX_LINE_CHARS, MAX_LINES, MAX_OUTER_LINES
from waypost.importing.plans.vocabulary import RULE_ROLES, STEP_ROLES, role_of

_FENCE = re.compile(r"\s*+(?:[-*+] |\d{1,9}[.)] )?(`{3,}+|~{3,}+)([^`]*)")
_WRAPPER = re.compile(r"\s*</?(?:details|div|br|p)\b[^<>]*>\s*")
_SUMMARY = re.compile(r"\s*+(?:<details[^<>]*>)?<summary>(?:<\w+>)?([^<>]+)(?:</\w+>)?</summary>\s*")
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_INVISIBLE = "\ufeff\u200b\u200e\u200f"
_BULLET = re.compile(r"[・･•●○◦▪■‣]\s*|[-*+－＊–—]\s+|-(?=\[[ xX]?\]|[^\W\da-z_])|(?=\[[ xX]\]\s|[☐☑☒□])")
_LETTER = re.compile(r"(?:[a-h]\.|\(?[a-zA-Z]\))\s+")
_DASHED_NUMBER = re.compile(r"(\d{1,2})(?: [-–—]|:) +(?=\D)")
_LETTERED_NUMBER = re.compile(r"(\d{1,3})([a-z])([.)]) ")
_SYMBOL_LABEL = re.compile(r"[■●◆◇▼▶★]\s*+([^:：]{1,30})[:：]?")
_ALERT = re.compile(r">\s*+\[!(important|warning|caution)\]\s*", re.I)
_NUMBER = re.compile(
    r"(\d{1,4})(?:[.)]\s+|[．.](?=[^\d\sa-z.,)])|[．、）)](?!\d)\s*)|[(（](\d{1,4})[)）]\s*|([①-⑳])\s*"
)
_OUTER = {"headings": r"#{1,6} ", "unindented bullets": r"[-*+] ", "unindented numbered items": r"\d{1,9}[.)] "}
_HEADING = re.compile(r"([#＃]{1,6})(?:\s+|(?=[^\x00-\x7f＃])|(?<=##)(?=\w))")

_SHORT_LINE = 50  # in bytes, which allows for wide characters
_MARKED = re.compile(r"[✅✔✓⬜⏳🔄🚧❌🔲⛔🚫⏭]")
_INDENTED_ITEM = re.compile(r"(?: {4}| {0,3}\t)\s*+(?:[-*+]|\d{1,9}[.)])\s")
_DASHED_LABEL = re.compile(r"(\w{1,20}) [-–—] ")
_ITEM = re.compile(r"\s*+(?:[-*+]|\d{1,9}[.)])\s")


def split_lines(text: str) -> list[str]:
    """The plan's lines, once they are known to be within the limits."""
    lines = re.split(r"\r\n|\r|\n", _COLOUR.sub("", text))
    if len(lines) > MAX_LINES + 1:
        raise InputError(f"it has more than {MAX_LINES:,} lines. Split it, or import it with --records.")
    for number, line in enumerate(lines, 1):
        if len(line) > MAX_LINE_CHARS:
            raise InputError(f"line {number} is longer than {MAX_LINE_CHARS:,} characters. Break it up.")
    for kind, marker in _OUTER.items():
        if len(re.findall(f"^{marker}", text, re.M)) > MAX_OUTER_LINES:
            raise InputError(f"it has more than {MAX_OUTER_LINES:,} {kind}. Split it, or import it with --records.")
    return [line.rstrip() for line in lines]


def to_commonmark(lines: list[str]) -> list[str]:
    """The same lines without front matter and comments, and with list markers and fences that a parser knows."""
    skipped = front_matter_length(lines)
    result = _context_in(lines[:skipped]) + textwrap.dedent("\n".join(lines[skipped:])).split("\n")
    last_comment_end = max((i for i, line in enumerate(result) if "-->" in line), default=-1)
    index, nesting, prose = skipped, True, []
    while index < len(result):
        line = result[index]
        if _FENCE.fullmatch(line):
            end = _close_fence(result, index, nesting=True) if nesting else None
            # A search that ran off the end is not repeated for every later fence.
            nesting = end is not None
            index = end or _close_fence(result, index, nesting=False) or _unclosed(result, index)
        elif line.lstrip().startswith("<!--") and index <= last_comment_end:
            index = _blank_comment(result, index)
        else:
            result[index] = _plain_markers(line)
            prose.append(index)
            if line.count("|") > MAX_COLUMNS and len(re.findall(r"-:?\s*+\|\s*+:?(?=-)", line)) >= MAX_COLUMNS:
                raise InputError(f"the table on line {index} has more than {MAX_COLUMNS} columns. Remove some.")
        index += 1
    _normalize_lists(result, prose)
    return result[: len(lines)]


def front_matter_length(lines: list[str]) -> int:
    """Count the lines of the front matter, with both its fences."""
    if len(lines) < 3 or lines[0].strip() not in ("---", "+++"):
        return 0
    end = next((i for i in range(1, len(lines)) if lines[i].rstrip() == lines[0].strip()), -1)
    first = next((line for line in lines[1:end] if line.strip()), "")
    return end + 1 if re.match(r"[a-z][\w-]*\s*[:=]", first) else 0


def _context_in(front: list[str]) -> list[str]:
    """Front matter with only its goal and rules left."""
    result, keeping = [], False
    for line in front[:-1]:
        if key := re.match(r"([\w-]+)\s*[:=]\s*(?:[|>][-+]?$)?(.*)", line):
            keeping = role_of(key[1], exact=True) in ("goal", *RULE_ROLES)
            value = re.sub(r"""^(["'])(.*)\1$""", r"\2", key[2])
            line = f"{key[1]}: {value}".rstrip()
        result.append(line if keeping else "")
    return [*result, "***"] if front else []


def _close_fence(lines: list[str], start: int, *, nesting: bool) -> int | None:
    """Find a fence's last line. Agents put ```sh inside ```md, which CommonMark would close too early."""
    opening = _FENCE.fullmatch(lines[start])
    assert opening
    depth, inner = 1, list[int]()
    for index in range(start + 1, len(lines)):
        fence = _FENCE.fullmatch(lines[index])
        if not fence or not fence[1].startswith(opening[1]):
            continue
        depth += int(nesting) if fence[2].strip() else -1
        if depth == 0:
            for hidden in inner:
                lines[hidden] = lines[hidden].replace(opening[1][0], "'")
            return index
        inner.append(index)
    return None


def _unclosed(lines: list[str], index: int) -> int:
    if any(re.match(r"##+ |\s*+(?:[-*+] \[.\]|\d+[.)]) ", line) for line in lines[index + 1 :]):
        raise InputError(f"the code fence on line {index + 1} is never closed, and may hide steps. Close it.")
    return len(lines)


def _blank_comment(lines: list[str], index: int) -> int:
    while "-->" not in lines[index]:
        lines[index] = ""
        index += 1
    lines[index] = lines[index].partition("-->")[2].strip()
    return index


def _plain_markers(line: str) -> str:
    if _WRAPPER.fullmatch(line):
        return ""
    if summary := _SUMMARY.fullmatch(line):
        return f"**{summary[1].strip()}**"
    line = line.lstrip(_INVISIBLE)
    body = line.lstrip()
    indent = line[: len(line) - len(body)].replace("\u3000", "  ").replace("\xa0", " ")
    if heading := _HEADING.match(body):
        return f"{indent}{'#' * len(heading[1])} {body[heading.end() :]}"
    if re.match(r"(?:[-*+]|[0-9]+[.)])[ \t]", body):
        return indent + body
    if alert := _ALERT.match(body):
        return f"{indent}> {alert[1].capitalize()}: {body[alert.end() :]}".rstrip()
    if (label := _SYMBOL_LABEL.fullmatch(line)) and role_of(label[1], exact=True):
        return f"【{label[1]}】"
    if dashed := _DASHED_NUMBER.match(line):
        return f"{int(dashed[1])}. {line[dashed.end() :]}"
    if bullet := _BULLET.match(body) or _LETTER.match(body):
        return f"{indent}- {body[bullet.end() :]}"
    if number := _NUMBER.match(body):
        digits = unicodedata.normalize("NFKC", number[1] or number[2] or number[3])
        return f"{indent}{int(digits)}. {body[number.end() :]}"
    return indent + body


def _normalize_lists(lines: list[str], prose: list[int]) -> None:
    """Rewrite the lists and labels among the lines at these indexes, which are those outside code and comments."""
    outside = set(prose)
    lettered = {i: found for i in prose if (found := _LETTERED_NUMBER.match(lines[i]))}
    divided = {found[1] for found in lettered.values() if found[2] == "a"}
    for index, found in lettered.items():
        if found[1] not in divided:  # "2b" with no "2a" was inserted after 2, and is no part of it
            lines[index] = f"{found[1]}{found[3]} {lines[index]}"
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
    marked = [
        i for i in prose if _MARKED.match(lines[i]) and parse_title_line(lines[i][:200]).kind not in ("task", "group")
    ]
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
