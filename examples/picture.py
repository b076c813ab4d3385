"""Draws docs/images/recovery.svg from the real replies to the demo's story. Give a path to write somewhere else."""

import os
import shlex
import subprocess
import sys
import tempfile
import textwrap
from collections.abc import Iterator
from html import escape
from pathlib import Path

from demo import PLAN, STORY

TARGET = Path(__file__).resolve().parent.parent / "docs" / "images" / "recovery.svg"
COLUMNS, LINE, MARGIN, WIDTH = 92, 20, 24, 830

# The picture brings its own background, because a page's theme need not be the one that an image is told of.
STYLE = """
text { font: 14px ui-monospace, SFMono-Regular, Menlo, Consolas, "DejaVu Sans Mono", monospace; fill: #d5dbe3 }
.caption { font: 600 15px system-ui, "Segoe UI", Helvetica, Arial, sans-serif; fill: #f5b866 }
.command { font-weight: 700; fill: #fff }
.refused { fill: #ff8f8a }
.next { fill: #6fdd8b }
.heading { fill: #85b8ff }
.more { fill: #9ba6b2 }
"""
LOOKS = {"REFUSED": "refused", "The next step": "next", "#": "heading"}

Line = tuple[str, str]  # a class of the style sheet, and the text


def replies() -> Iterator[str]:
    with tempfile.TemporaryDirectory(prefix="waypost-picture-") as scratch:
        home, project = Path(scratch, "home"), Path(scratch, "project")
        home.mkdir()
        # Made now, so that waypost does not look for one in the folders above.
        (project / ".waypost").mkdir(parents=True)
        (project / "plan.md").write_text(PLAN, encoding="utf-8")
        kept = {name: os.environ[name] for name in ("PATH", "SYSTEMROOT") if name in os.environ}
        environment = kept | dict.fromkeys(("HOME", "USERPROFILE", "LOCALAPPDATA"), str(home))
        for _, command, expected in STORY:
            words = [sys.executable, "-m", "waypost", *shlex.split(command)]
            ran = subprocess.run(words, cwd=project, env=environment, input="", capture_output=True, encoding="utf-8")
            if ran.returncode != expected:
                sys.exit(f"`waypost {command}` gave exit {ran.returncode}, not {expected}.\n{ran.stderr}")
            yield ran.stdout


def scene(caption: str, command: str, blocks: list[str]) -> Iterator[Line]:
    yield from [("caption", caption), ("command", f"$ waypost {command}")]
    for line in "\n".join(blocks).splitlines():
        look = next((look for start, look in LOOKS.items() if line.startswith(start)), "plain")
        yield from ((look, part) for part in textwrap.wrap(line, COLUMNS, break_on_hyphens=False))
    yield "more", "…"


def story() -> list[Line]:
    said = list(replies())
    at = next(at for at, (_, _, code) in enumerate(STORY) if code)
    position, *sections = said[at].split("\n\n")
    remembered = [block for block in sections if block.startswith(("## Rules", "## Your notes", "## Decisions"))]
    lost = "Partway through step 3, the agent loses its context. It believes step 4 is next."
    return [
        *scene(lost, STORY[at][1], [position, *remembered]),
        ("plain", ""),
        *scene(*STORY[at + 1][:2], said[at + 1].splitlines()[:1]),
    ]


def draw(lines: list[Line]) -> str:
    height = 2 * MARGIN + LINE * len(lines)
    texts = (
        f'<text x="{MARGIN}" y="{MARGIN + LINE * row - (10 if look == "caption" else 4)}" class="{look}">'
        f"{escape(text)}</text>\n"
        for row, (look, text) in enumerate(lines, 1)
        if text
    )
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}">\n'
        "<title>An agent skips a step, is refused with the brief, and carries on</title>\n"
        f"<style>{STYLE}</style>\n"
        f'<rect x=".5" y=".5" width="{WIDTH - 1}" height="{height - 1}" rx="8" fill="#171c23" stroke="#4a5461"/>\n'
        f"{''.join(texts)}</svg>\n"
    )


if __name__ == "__main__":
    Path(sys.argv[1] if sys.argv[1:] else TARGET).write_text(draw(story()), encoding="utf-8", newline="\n")
