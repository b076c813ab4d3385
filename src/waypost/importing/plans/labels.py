"""Takes a step's first line apart into box, label, tags, title and status, and makes ids from the labels."""

import re
import unicodedata
from collections import Counter
from typing import Literal, NamedTuple

from waypost.importing.plans.boxes import without_box
from waypost.importing.plans.plan import StatedStatus, Step
from waypost.importing.plans.vocabulary import split_box, split_leading, split_trailing, status_of

LabelKind = Literal["", "task", "group", "code", "word", "number"]  # "word" is an unknown word before a number
_NAMED_KINDS: tuple[LabelKind, ...] = ("task", "group", "code", "word")

_TASK = (
    "step|task|story|user story|ticket|item|action|étape|etape|tâche|paso|tarea|passo|tarefa|schritt|aufgabe|stap|krok"
    "|zadanie|adım|bước|langkah|шаг|задача|крок|завдання|ステップ|タスク|手順|作業|步骤|步驟|任务|任務|步|작업|스텝"
)
_GROUP = (
    "phase|stage|milestone|part|chunk|sprint|wave|week|day|epic|batch|iteration|fase|etapa|faza|etap|этап|етап|фаза"
    "|フェーズ|フェイズ|段階|マイルストーン|阶段|階段|里程碑|部分|단계"
)
_SPELLED = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_HAN = "一二三四五六七八九"
_DIGITS = r"\d{1,6}+(?:[.．-]\d{1,4}+){0,5}+(?:[a-zA-Z](?![a-zA-Z]))?"
_HAN_NUMBER = rf"[{_HAN}十]{{1,3}}"
_NAMED = rf"(?-i:[IVX]{{1,5}}|[A-Z](?:\.?\d{{1,3}}){{0,3}})|{'|'.join(_SPELLED)}"
_SEPARATOR = r"\s*+(?:[:：、)）|]|[.．](?!\d)|[—–-]+(?=\s)|[—–]+|$)"
_END = rf"(?:{_SEPARATOR}|\s|(?=[(（【]))"
_KEYWORD = rf"(?:(?P<task>{_TASK})|(?P<group>{_GROUP}))"
_LABELS = [
    re.compile(pattern, re.I)
    for pattern in (
        rf"{_KEYWORD}\s?[#№]?(?P<n>{_DIGITS}|{_HAN_NUMBER}|[①-⑳]|(?<=\s)(?:{_NAMED})){_END}",
        rf"第?\s?(?P<n>\d{{1,4}}|{_HAN_NUMBER})\s?(?=[^\x00-\x7f]){_KEYWORD}{_END}",
        rf"(?-i:\[?(?P<code>T-?\d{{1,6}}(?:\.\d{{1,4}})*[a-z]?|[A-Z]{{1,8}}-?0\d{{1,5}}[a-z]?)\]?){_END}",
        rf"(?-i:\[?(?P<code>(?!P\d\b)[A-Z]{{1,8}}-?\d{{1,6}}(?:\.\d{{1,4}})*[a-z]?))(?:\](?!\()|{_SEPARATOR})",
        rf"(?P<n>\d{{1,3}}(?:[.．]\d{{1,3}}){{1,5}}+[a-z]?){_END}",
        rf"[(（#]?(?P<n>\d{{1,3}}[a-z]?|{_HAN_NUMBER})(?!:\d|–\d|$){_SEPARATOR}",
        r"(?P<n>[①-⑳]|\d(?=\ufe0f?\u20e3))\ufe0f?\u20e3?",
    )
]
_HEADING_LABELS = [
    re.compile(rf"(?P<word>[^\W\d_]{{2,20}})\s?#?(?P<n>{_DIGITS}|(?<=\s)[A-Z]){_SEPARATOR}"),
    re.compile(r"(?P<n>[A-Z]|[IVX]{2,4})[.)]\s"),
    re.compile(r"(?P<n>\d{1,2})\s"),
]
_DECORATION = re.compile(r"[\s\u2190-\u21ff\u2300-\u23ff\u25a0-\u2bff\ufe0f\u200d\U0001f000-\U0001faff【]*")
_TAG = re.compile(r"\[(P|US\d+|P\d)\](?!\()\s*|\(\d{4}-\d\d-\d\d[^()]{0,20}\)\s*")
_CODE_OR_BOLD = re.compile(r"(`[^`]*`)|(?<![/*])\*\*(?![/*])|<!--[^<>]*-->")
# What may follow a strike: a remark on it, or new words that come after an arrow or begin as the old ones did.
_REMARK = re.compile(r"\s*(?:$|[.,(（\[—–]|- |(?:no longer|not|(?:re)?moved|out of scope|superseded)\b)", re.I)
_REPLACED = re.compile(r"~~(\w*+)[^~]*+~~\s*(?:→|[-=]>|(?=\w)\1\b(?<=\w))")

_LONGEST_ID = 48
_NO_BOX: tuple[StatedStatus, bool] = ("", False)


class TitleLine(NamedTuple):
    """The parts of a heading's or an item's first line."""

    title: str = ""
    label: str = ""
    kind: LabelKind = ""
    word: str = ""  # the word in the label, such as "phase"
    status: StatedStatus = ""
    checkable: bool = False  # it opens with a checkbox or a status in brackets
    box: bool = False
    parallel: bool = False
    struck: bool = False  # it is struck out, and nothing says whether that means done or dropped


def parse_title_line(text: str, *, heading: bool = False, labelled: bool = True) -> TitleLine:
    """Take a line apart. Headings may carry labels that would be ordinary words in a sentence."""
    ticked, box, text = split_box(text) or (*_NO_BOX, text)
    text = " ".join(_CODE_OR_BOLD.sub(lambda found: found[1] or "", text).split())
    checkable = bool(ticked)
    leading, rest = split_leading(text)
    checkable |= bool(leading) and text[0] in "[【☐☑☒□"
    trailing, rest = split_trailing(rest)
    is_marked = rest.startswith("~~") and "~~" in rest[2:] and not _REPLACED.match(rest)
    struck, rest = _split_strike(rest)
    early_tags, rest = _split_tags(rest)
    head = _split_label(rest, heading) if labelled else TitleLine(rest)
    if is_marked and labelled and not head.label:  # the label may be inside the strike
        head = _split_label(rest.replace("~~", ""), heading)
        head = head if head.label else TitleLine(rest)
    inner, inner_box, rest = (None if ticked else split_box(head.title)) or (*_NO_BOX, head.title)
    late, rest = split_leading(rest)
    struck, rest = (True, rest) if struck else _split_strike(rest)
    tags, rest = _split_tags(rest)
    return head._replace(
        title=rest.removesuffix(" [P]").strip() or without_box(text),
        status=_status(ticked or inner, leading or late or trailing, struck or is_marked),
        checkable=checkable or bool(inner),
        box=box or inner_box,
        parallel="P" in (*early_tags, *tags) or rest.endswith(" [P]"),
        struck=struck and not (ticked or inner or leading or late or trailing),
    )


def _split_strike(text: str) -> tuple[bool, str]:
    """Whether the text is struck out, and its words. If more words follow, they may replace those, so all stays."""
    words, closed, after = text[2:].partition("~~")
    if not (text.startswith("~~") and closed):
        return False, text
    if not (_REMARK.match(after) or status_of(after.lstrip(" ->"))):
        return False, text
    return True, words + after.replace("~~", "")


def _status(box: StatedStatus, mark: StatedStatus, struck: bool) -> StatedStatus:
    if box == "open" and mark in ("blocked", "skipped"):
        return mark
    if box == "open" and struck:
        return "skipped"
    return box or mark or ("done" if struck else "")


def _split_tags(text: str) -> tuple[list[str], str]:
    tags, position = [], 0
    while tag := _TAG.match(text, position):
        tags.append(tag[1])
        position = tag.end()
    return tags, text[position:]


def _split_label(text: str, heading: bool) -> TitleLine:
    decoration = _DECORATION.match(text)
    bare = text[decoration.end() :] if decoration else text
    if text.startswith("【"):
        bare = bare.replace("】", " ", 1)
    for pattern in _LABELS + (_HEADING_LABELS if heading else []):
        if found := pattern.match(bare):
            parts = {key: value for key, value in found.groupdict().items() if value}
            kind: LabelKind = next((key for key in _NAMED_KINDS if key in parts), "number")
            word = re.sub(r"[^A-Z].*", "", parts["code"]) if kind == "code" else parts.get(kind, "")
            return TitleLine(
                bare[found.end() :].strip(), parts.get("code") or _ascii(parts["n"]), kind, word.casefold()
            )
    return TitleLine(text)


def _ascii(number: str) -> str:
    if number.lower() in _SPELLED:
        return str(_SPELLED.index(number.lower()) + 1)
    if number[0] in f"{_HAN}十":
        tens, ten, units = number.rpartition("十")
        value = {digit: index for index, digit in enumerate(_HAN, 1)}
        return str((value.get(tens, 1) * 10 if ten else 0) + value.get(units, 0))
    return "".join(str(unicodedata.decimal(char, char)) for char in unicodedata.normalize("NFKC", number))


def with_ids(steps: list[Step]) -> tuple[Step, ...]:
    """Give each step its label as its id, or else its position. A repeated id gets a suffix: "6.3-2"."""
    labels = [_safe(step.label) for step in steps]
    if labels.count("1") > 1:
        # Numbering that starts again says nothing about a step's place in the whole.
        labels = ["" if label.isdigit() else label for label in labels]
    reserved, taken = set(labels), set[str]()
    repeats = Counter[str]()
    result = []
    for position, (step, label) in enumerate(zip(steps, labels, strict=True), 1):
        name = base = label or (f"s{position}" if str(position) in reserved else str(position))
        while name in taken or (name != label and name in reserved):
            repeats[base] += 1
            name = f"{base}-{repeats[base] + 1}"
        taken.add(name)
        result.append(step._replace(id=name))
    return tuple(result)


def _safe(label: str) -> str:
    plain = re.sub(r"[^A-Za-z0-9_.]+", "-", unicodedata.normalize("NFKC", label)[:_LONGEST_ID])
    return re.sub(r"\.{2,}", ".", plain).strip("-.")
