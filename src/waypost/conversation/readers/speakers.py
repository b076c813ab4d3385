"""Where each turn starts in a chat with speaker labels."""

import re
from collections import Counter
from typing import NamedTuple

COPILOT = "github copilot"
_USERS = frozenset(
    """user human you me ユーザー ユーザ あなた 私 自分 用户 用戶 使用者 사용자 usuario utilisateur
    benutzer""".split()
)
_AGENTS = frozenset(
    """assistant ai chatgpt gpt claude gemini copilot codex cursor grok deepseek bot アシスタント 助手 어시스턴트
    asistente assistent""".split()
) | {COPILOT, "claude code", "ai assistant", "aiアシスタント"}
# These also head ordinary lines ("Model: gpt-5"), so they are speakers only in a chat that has no better.
_MAYBE_USERS = frozenset(("prompt", "question", "q", "質問"))
_MAYBE_AGENTS = frozenset(("model", "agent", "response", "answer", "a", "回答"))
# These head a part of a message so often that they are never taken for a login.
_HEADINGS = frozenset("summary note notes explanation example error warning output result solution tip".split())

_NAME = r"(?:[^\w\s*>`\"'#|<\[(+-]{1,3} ?)?(?P<name>\w[\w .-]{0,38}?)(?: said)?(?: ?[(（][^()\n]{1,60}[)）])?"
_TIME = r"(?:\[[\d :/.TZAPM-]{4,30}\] )?"
_STYLES = (
    rf"#{{1,6}} +[*_]{{0,3}}{_NAME}[*_]{{0,3}} ?(?:[:：][*_]{{0,3}}|$)",
    rf"{_TIME}(?:_?\*\*|__){_NAME}(?:[:：](?:\*\*_?|__)|(?:\*\*_?|__)(?: ?[:：]| *$))",
    rf"[\[【]{_NAME}[\]】][:：]?(?!\()",
    rf"{_TIME}{_NAME}(?: ?：|:(?!//))",
)
_BARE = len(_STYLES) - 1  # "name:" with no markup, which ordinary lines have too


class Turn(NamedTuple):
    line: int  # from 0
    name: str
    style: int
    rest: str  # of the line, after the label
    is_user: bool = False


def turns(lines: list[str]) -> list[Turn]:
    """Find the turns, or none if this is not a chat. A label in another style than the chat's is only text."""
    labels = _labels(lines)
    first_style = next((label.style for label in labels if label.name in _AGENTS), None)
    if answers := [label for label in labels if (label.name, label.style) == (COPILOT, first_style)]:
        return _with_login(labels, answers)
    styles = dict.fromkeys(label.style for label in labels if label.name in _USERS or label.name in _AGENTS)
    tried = [
        _speakers([label for label in labels if label.style == style]) for style in (*styles, *range(len(_STYLES)))
    ]
    for found in (*tried, _speakers(labels)):
        if len({turn.is_user for turn in found}) == 2:
            return found
    # One side alone is a chat only if it opens the text, as when the chat died before its first answer.
    opening = next((index for index, line in enumerate(lines) if line.strip()), 0)
    return next(
        (found for found in tried if found and found[0].line == opening and found[0].name in _USERS | _AGENTS), []
    )


def _speakers(labels: list[Turn]) -> list[Turn]:
    names = {label.name for label in labels}
    agents = names & _AGENTS or names & _MAYBE_AGENTS
    users = _commonest(labels, _USERS) or names & _MAYBE_USERS
    return [
        label._replace(is_user=label.name in users) for label in labels if label.name in users or label.name in agents
    ]


def _commonest(labels: list[Turn], names: frozenset[str]) -> set[str]:
    return {name for name, _ in Counter(label.name for label in labels if label.name in names).most_common(1)}


def _with_login(labels: list[Turn], answers: list[Turn]) -> list[Turn]:
    """The user goes by their login: the one label that comes before every answer. No turns if that is in doubt."""
    votes: Counter[tuple[str, int]] = Counter()
    since: dict[tuple[str, int], None] = {}
    for label in labels:
        if (label.name, label.style) == (COPILOT, answers[0].style):
            votes.update(since.keys())
            since = {}
        elif " " not in label.name and label.name not in _HEADINGS and (label.rest or label.style != _BARE):
            since[label.name, label.style] = None
    votes = votes or Counter(key for key in since if key[0] in _USERS)
    if not votes:
        return answers if answers[0].line == 0 else []
    # A paste may begin inside an answer. A heading there stands alone on its line, where the chat's labels may not.
    alike = {(label.name, label.style) for label in labels if bool(label.rest) == bool(answers[0].rest)}
    login = max(votes, key=lambda key: (votes[key], key[0] in _USERS, key in alike))
    asked = [label._replace(is_user=True) for label in labels if (label.name, label.style) == login]
    # A label that first comes after an answer may be a heading in it, such as "**Summary:**".
    is_clear = login[1] == _BARE and votes[login] >= len(answers) - 1 and list(votes.values()).count(votes[login]) == 1
    return sorted(asked + answers) if asked[0].line < answers[0].line or login[0] in _USERS or is_clear else []


def _labels(lines: list[str]) -> list[Turn]:
    styles = [re.compile(style) for style in _STYLES]
    fenced, balanced = fences(lines)
    # Copy All leaves fences open, and then one cannot tell inside from outside. Its labels follow an empty line.
    loose = not balanced and any(line.startswith("GitHub Copilot: ") for line in lines)
    found = []
    for index, line in enumerate(lines):
        if not line or line[0] in " \t>" or (fenced[index] and not (loose and not lines[index - 1])):
            continue
        start = line[:200].replace("\xa0", " ")  # a web page's copy has spaces that do not break
        for number, style in enumerate(styles):
            if label := style.match(start):
                found.append(Turn(index, label["name"].strip().lower(), number, line[label.end() :].strip()))
                break
    return found


def fences(lines: list[str]) -> tuple[bytearray, bool]:
    """Which lines are inside a code fence, and whether every fence was closed. One that never is hides nothing."""
    pattern = re.compile(r"(?:[^`~]{1,40}[:：]\**)?\s*(`{3,}|~{3,})([^`]*)$")
    inside, opened, fence, balanced = bytearray(len(lines)), 0, "", True
    for index, line in enumerate(lines):
        if ("```" not in line and "~~~" not in line) or not (found := pattern.match(line)):
            continue
        if not fence:
            opened, fence = index, found[1]
        elif found[1].startswith(fence) and not found[2].strip():
            inside[opened + 1 : index + 1] = b"\1" * (index - opened)
            fence = ""
        elif found[1] == fence:
            opened, balanced = index, False
    return inside, balanced and not fence
