"""Lines of the form "Name: value", and the three that a step acts on: Writes, Verify and Status."""

import re
from typing import Literal

from waypost.importing.plans.boxes import without_box
from waypost.importing.plans.vocabulary import fold

FieldKind = Literal["", "writes", "verify", "status", "why"]

_FIELD = re.compile(
    r"(?:\*\*|__|[*_])?([^:：`*\n]{1,40}+)(?:\*\*|\*)?\s?[:：](?!//)(?:\*\*|__|[*_](?=\s|$))?\s*(.*)", re.S
)
_NAMES: dict[FieldKind, str] = {
    "writes": "writes",
    "verify": "verify",
    "status": "status|state|stato|estado|statut|état|статус|стан|状態|状态|狀態|状況|ステータス|상태",
    "why": "rationale|why|reasons?|because|justification|理由|原因|根拠|이유",
}
_INLINE = re.compile(r"`[^`]*`|(?<![^\s(（。、，])(?:\*\*)?(writes|verify)(?:\*\*)?[:：](?:\*\*)?", re.I)
_COMMAND = re.compile(r"`([^`]+)`|``((?:[^`]|`(?!`))+)``")
_PATH = re.compile(r"[^\s`]+")


def split_field(text: str) -> tuple[str, str]:
    """The name and value of "Name: value", in bold or not. The name is "" where the text is no field."""
    found = _FIELD.fullmatch(without_box(text).strip())
    return (found[1].strip("_ "), found[2]) if found else ("", text)


def field_kind(name: str) -> FieldKind:
    """Tell which known field a name means, in any language. Empty for none."""
    folded = fold(name[:40])
    return next((kind for kind, names in _NAMES.items() if re.fullmatch(names, folded)), "")


def split_inline(line: str) -> tuple[str, list[tuple[str, str]]]:
    """The text before any "Writes:" or "Verify:" in a line, and each of those with its value."""
    labels = [found for found in _INLINE.finditer(line) if found[1]]
    if not labels:
        return line, []
    ends = [label.start() for label in labels[1:]] + [len(line)]
    values = [line[label.end() : end].strip().rstrip(" .,;。、—–|(-") for label, end in zip(labels, ends, strict=True)]
    before = line[: labels[0].start()].rstrip()
    if before.endswith(("(", "（")):
        values[-1] = values[-1].rstrip(")）")
    fields = [(label[1].lower(), value) for label, value in zip(labels, values, strict=True)]
    return before.rstrip(" ,;、，—–|(（-"), fields


def command_in(value: str) -> str:
    """The command, if the value is exactly one code span. Prose about a command must never be run."""
    found = _COMMAND.fullmatch(value.strip().rstrip(".。"))
    return (found[1] or found[2]).strip() if found else ""


def paths_in(value: str) -> list[str]:
    """The paths in a list of code spans or bare paths. Prose such as "nothing" holds none."""
    paths = []
    for part in re.findall(r"(?:`[^`]*`|\([^()]*\)|[^,;、，`])+", value):
        without_remark = re.sub(r"\s\([^()]*\)", "", part)
        words = [word for word in without_remark.split() if word != "and"]
        if spans := re.findall(r"`([^`]+)`", without_remark):
            paths += [span.strip() for span in spans]
        elif all(_is_path(word, alone=len(words) == 1) for word in words):
            paths += [word.rstrip(".。") for word in words]
    return [path for path in paths if path]


def _is_path(word: str, *, alone: bool) -> bool:
    if not _PATH.fullmatch(word) or fold(word) in ("", "none", "nothing", "n/a", "tbd", "なし", "无"):
        return False
    return (alone and word.isascii()) or bool(re.search(r"/|\.\w", word))


def join_commands(commands: list[str]) -> str:
    """One command that fails if any of them does."""
    commands = [command for command in commands if command]
    if len(commands) == 1:
        return commands[0]
    return " && ".join(_enclosed(command) for command in commands)


def _enclosed(command: str) -> str:
    # A comment would swallow the commands after it, and ";" or "||" would hide the failure of those before it.
    if "\n" in command or re.search(r"\s#", command):
        return f"(\n{command}\n)"
    unquoted = re.sub(r""""[^"]*"|'[^']*'""", "", command)
    return f"( {command} )" if re.search(r";|\|\||&$", unquoted) else command


def script_in(block: str) -> str:
    """The command for a fenced block: its lines joined, or the block as it is when its lines depend on each other."""
    lines = [line.strip() for line in block.replace("\\\n", " ").split("\n")]
    lines = [line for line in lines if line and not line.startswith("#")]
    if lines and lines[0].startswith("$ "):
        # A copy of a terminal: the other lines are output, and must never be run.
        lines = [line[2:] for line in lines if line.startswith("$ ")]
        block = "\n".join(lines)
    if len(lines) > 1 and any(_continues(line) for line in lines):
        return f"set -e\n{block.strip()}"
    return join_commands(lines)


def _continues(line: str) -> bool:
    unbalanced = line.count('"') % 2 or line.count("'") % 2
    return bool(unbalanced or re.search(r"<<|[|&{(]$|^(?:if|for|while|until|case)\s", line))
