"""Markdown as people type it, turned into CommonMark line for line, so that line numbers stay true."""

import re
import textwrap
import unicodedata

from waypost.errors import InputError
from waypost.importing.plans.hurried import mend_lists
from waypost.importing.plans.limits import MAX_COLUMNS, MAX_LINE_CHARS, MAX_LINES, MAX_OUTER_LINES
from waypost.importing.plans.words import RULE_ROLES, role_of

_FENCE = re.compile(r"\s*+(?:[-*+] |\d{1,9}[.)] )?(`{3,}+|~{3,}+)([^`]*)")
_WRAPPER = re.compile(r"\s*</?(?:details|div|br|p)\b[^<>]*>\s*")
_SUMMARY = re.compile(r"\s*+(?:<details[^<>]*>)?<summary>(?:<\w+>)?([^<>]+)(?:</\w+>)?</summary>\s*")
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_INVISIBLE = "\ufeff\u200b\u200e\u200f"
_BULLET = re.compile(r"[・･•●○◦▪■‣]\s*|[-*+－＊–—]\s+|-(?=\[[ xX]?\]|[^\W\da-z_])|(?=\[[ xX]\]\s|[☐☑☒□])")
_LETTER = re.compile(r"(?:[a-h]\.|\(?[a-zA-Z]\))\s+")
_DASHED_NUMBER = re.compile(r"(\d{1,2})(?: [-–—]|:) +(?=\D)")
_SYMBOL_LABEL = re.compile(r"[■●◆◇▼▶★]\s*+([^:：]{1,30})[:：]?")
_ALERT = re.compile(r">\s*+\[!(important|warning|caution)\]\s*", re.I)
_NUMBER = re.compile(
    r"(\d{1,4})(?:[.)]\s+|[．.](?=[^\d\sa-z.,)])|[．、）)](?!\d)\s*)|[(（](\d{1,4})[)）]\s*|([①-⑳])\s*"
)
_OUTER = {"headings": r"#{1,6} ", "unindented bullets": r"[-*+] ", "unindented numbered items": r"\d{1,9}[.)] "}
_HEADING = re.compile(r"([#＃]{1,6})(?:\s+|(?=[^\x00-\x7f＃])|(?<=##)(?=\w))")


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
    skipped = _front_matter(lines)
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
    mend_lists(result, prose)
    return result[: len(lines)]


def _front_matter(lines: list[str]) -> int:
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
