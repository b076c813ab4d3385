"""Text that a person copied out of a chat: whether it is text at all, and of which kind."""

import re

from waypost.conversation.readers.source import DAMAGED, Source
from waypost.conversation.readers.speakers import COPILOT, turns
from waypost.errors import InputError

_HEAD = 2_000_000


def text_format(source: Source) -> str:
    text = source.head(_HEAD)
    _check(source, text)
    labelled = turns(text.split("\n"))
    exported = re.search(r"^[⏺●] ", text, re.MULTILINE)
    marked = re.search(r"^(?:[>❯][ \xa0]\S|\s+⎿)", text, re.MULTILINE)
    banner = re.search(r"^[╭ ▐✻│].*Claude Code(?: v\d|!)", text[:2000], re.MULTILINE)
    # A chat may quote an export, and an export a chat. Whichever starts first is the frame.
    signs = [found.start() for found in (banner, exported, marked) if found]
    if len(signs) >= 2 and (not labelled or text.count("\n", 0, min(signs)) < labelled[0].line):
        return "claude-code-export"
    if not labelled:
        return "plain-text"
    return "vscode-copilot-copy-all" if any(turn.name == COPILOT for turn in labelled) else "chat-text"


def _check(source: Source, text: str) -> None:
    if not text.strip():
        raise InputError(f"{source.name} is empty. Give a transcript, or run `waypost rescue --list`.")
    start = text.rstrip("\0")[:8000]
    controls = len(re.findall(r"[\0-\x06\x0e-\x19\x1c-\x1f]", start))
    # Zero bytes at the start are taken for UTF-16 or UTF-32, and a wrong guess shows as damage.
    guessed = source.encoding.endswith(("-be", "-le")) and DAMAGED in text[:-1]
    if not start or controls > len(start) / 100 or guessed or start.startswith("%PDF-"):
        raise InputError(
            f"{source.name} is binary, not a transcript. Give a host's transcript, or a chat as text "
            "(with --encoding utf-16-le if it was saved so)."
        )
    # A little damage among good text is damage. Where it is the rule, the encoding is wrong.
    lines = text.removesuffix(DAMAGED).split("\n")
    bad = [line for line in lines if DAMAGED in line]
    good = sum(not line.isascii() for line in lines if DAMAGED not in line)
    if len(bad) > good or not text.strip(DAMAGED + " \n"):
        raise source.undecodable()


def lines_of(source: Source) -> tuple[list[str], list[int]]:
    """The lines, and the numbers of those that did not decode. What can be read of such a line is kept."""
    lines = source.whole().rstrip("\0").split("\n")
    damaged = [number for number, line in enumerate(lines, 1) if DAMAGED in line]
    for number in damaged:
        lines[number - 1] = lines[number - 1].replace(DAMAGED, "\ufffd")
    return lines, damaged
