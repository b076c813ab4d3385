"""What Claude Code's /export writes: the terminal's screen, wrapped to its width."""

import re
from collections.abc import Iterator
from itertools import pairwise
from unicodedata import east_asian_width

from waypost.conversation.events import Event, Todo
from waypost.conversation.readers import tools
from waypost.conversation.readers.pasted import lines_of, user_turn, with_damage
from waypost.conversation.readers.source import Source

_PROMPTS = ("> ", "❯ ", ">\xa0", "❯\xa0")
_BULLETS = ("⏺ ", "● ")
_FRAMES = ("══", "✻ ", "╭─", "────", "∴ ", "※ ")
_CALL = r"(Web Search|[A-Z][A-Za-z]+|[\w.:-]+ - [\w -]+ \(MCP\))\("
_REFUSED = ("User rejected", "No (tell Claude")


def events(source: Source) -> Iterator[Event]:
    lines, damaged = lines_of(source)
    return with_damage(_events(lines), damaged)


def _events(lines: list[str]) -> Iterator[Event]:
    blocks = [(start + 1, lines[start:stop]) for start, stop in pairwise([*_starts(lines), len(lines)])]
    width = _screen_width([block for _, block in blocks])
    compacted = False
    for position, block in blocks:
        said, output = _parts(block)
        if block[0].startswith(_PROMPTS):
            for event in user_turn(position, [_unwrap(said, width)]):
                compacted = event.kind == "summary"
                yield event
        elif block[0].startswith(_BULLETS) and not block[0].startswith("Compact summary", 2):
            compacted = False
            yield from _assistant(position, said, output, width)
        if output.startswith("Interrupted") or "\nInterrupted ·" in output:
            yield Event("end", position, "interrupted", ok=False)
        # One /compact draws both a banner and, under the command, a notice.
        banner = not block[0].startswith(_PROMPTS + _BULLETS) and "Conversation compacted" in block[0]
        if not compacted and (banner or (block[0][2:].startswith("/compact") and output.startswith("Compacted"))):
            compacted = True
            yield Event("compaction", position)


def _starts(lines: list[str]) -> Iterator[int]:
    in_prompt = False
    for index, line in enumerate(lines):
        if line.startswith(_PROMPTS):
            # Older versions do not indent a prompt, so a line that was pasted into one can look like the next.
            if not in_prompt or not (lines[index - 1].strip() or re.match(r"> \S+@\d", line)):
                in_prompt = True
                yield index
        elif line.startswith(_BULLETS + _FRAMES):
            in_prompt = False
            yield index
        elif line.startswith("  ⎿"):
            in_prompt = False


def _parts(block: list[str]) -> tuple[list[str], str]:
    """What was said, and the output that hangs under it."""
    hook = next((index for index, line in enumerate(block) if line.lstrip().startswith("⎿")), len(block))
    return block[:hook], "\n".join(line.strip().removeprefix("⎿").strip() for line in block[hook:]).strip()


def _assistant(position: int, said: list[str], output: str, width: int) -> Iterator[Event]:
    title = said[0][2:].strip()
    called = re.match(_CALL, title)
    text = _unwrap(said, width, 6 if called else 2)
    if called and (output or text.endswith(")")):
        name, target = called[1], text[called.end() :].removesuffix(")")
        given = {"command": target} if name == "Bash" else {"file_path": target, "description": target}
        yield tools.call(position, "", str(position), name, given)
        if output.startswith(_REFUSED):
            yield from tools.refused(position, "", str(position))
        elif output and not output.startswith(("Running…", "Waiting…")):
            running = output.startswith("Running in the background")
            ok = None if running or output.startswith("Interrupted") else not output.startswith("Error")
            yield Event("result", position, output, id=str(position), ok=ok, running=running)
    elif title.startswith("Update Todos"):
        boxes = re.findall(r"([☐☒])([^☐☒]+)", output)
        items = tuple(Todo(" ".join(words.split()), "done" if box == "☒" else "open") for box, words in boxes)
        yield Event("todos", position, items=items)
    elif title.startswith("User approved Claude's plan"):
        yield Event("plan", position, output)
    elif title.startswith("User answered Claude's question"):
        for pair in re.split(r"(?m)^· ", output):
            question, _, answer = " ".join(pair.split()).partition(" → ")
            yield from tools.exchange(position, "", question, answer)
    elif text:
        yield Event("reply", position, text)


def _columns(text: str) -> int:
    return len(text) if text.isascii() else sum(1 + _is_wide(character) for character in text)


def _is_wide(character: str) -> bool:
    return east_asian_width(character) in "WF"


def _screen_width(blocks: list[list[str]]) -> int:
    spoken = (_parts(block)[0] for block in blocks if block[0].startswith(_PROMPTS + _BULLETS))
    widths = sorted(_columns(line.rstrip()) for lines in spoken for line in lines)
    # Not the very widest, since tables and links overflow.
    return max([60, *widths[: len(widths) - len(widths) // 50]])


def _unwrap(lines: list[str], width: int, indent: int = 2) -> str:
    """Join the lines that the screen broke: those that had no room left for the next word."""
    margin = " " * indent
    pieces = [lines[0][2:].rstrip()]
    for above, line in pairwise(lines):
        words = line.removeprefix(margin).rstrip()
        joint = _joint(above, words, width)
        pieces += [joint, words.lstrip() if joint == " " else words]
    return "".join(pieces).strip()


def _joint(above: str, below: str, width: int) -> str:
    upper, lower = above.rstrip(), below.lstrip()
    if not upper.strip() or not lower or re.match(r"[-*•] |\d+[.)] |[│├└┌]", lower):
        return "\n"
    # Prompts and calls are drawn a few columns narrower than replies.
    room = width - 6 - _columns(upper)
    if _columns(lower.partition(" ")[0]) < room:
        return "\n"
    broken = room <= 0 and len(upper.rpartition(" ")[2] + lower.partition(" ")[0]) > width / 2
    if _is_wide(upper[-1]) and _is_wide(lower[0]):
        return ""
    if above != upper or below != lower:
        return " "
    return "" if broken or _is_wide(upper[-1]) or _is_wide(lower[0]) else " "
