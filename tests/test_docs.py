"""Runs the examples of the README and docs/, each page in a scratch folder of its own.

A `console` block holds commands, each followed by lines that its output must have in that order. "..." stands for any
text, and a last line "[exit N]" gives the exit code. A `python` block is run. A block marked `file=NAME` is saved.
"""

import re
import runpy
import subprocess
import sys

import pytest
from support import REPOSITORY

PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").glob("*.md"))]


def examples(page):
    blocks = re.findall(r"(?ms)^(`{3,})(.*?)\n(.*?)^\1$", page.read_text(encoding="utf-8"))
    return [(info, body) for _, info, body in blocks if info in ("console", "python") or "file=" in info]


def play(script):
    for command, expected in re.findall(r"(?ms)^\$ ((?:[^\n]*\\\n)*[^\n]*)\n(.*?)(?=^\$ |\Z)", script):
        lines = [line.strip() for line in expected.splitlines() if line.strip()]
        code = int(lines.pop()[6:-1]) if lines and re.fullmatch(r"\[exit \d+\]", lines[-1]) else 0
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        ran = subprocess.run(["bash", "-c", command], encoding="utf-8", timeout=120, **pipes)
        assert ran.returncode == code, f"$ {command}\n{ran.stdout}"
        rest = ran.stdout
        for piece in (piece.strip() for line in lines for piece in line.split("...")):
            assert piece in rest, f"$ {command}\nexpected: {piece}\n{ran.stdout}"
            rest = rest[rest.index(piece) + len(piece) :]


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_the_examples_do_what_the_page_says(page, project):
    for info, body in examples(page):
        if "file=" in info:
            path = project / info.split("file=")[1].split()[0]
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(body, encoding="utf-8")
        elif info == "console":
            play(body)
        else:
            ran = subprocess.run([sys.executable, "-c", body], capture_output=True, encoding="utf-8", timeout=120)
            assert ran.returncode == 0, f"{body}\n{ran.stderr}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?ms)^(`{3,}).*?^\1$|`[^`\n]*`", "", page.read_text(encoding="utf-8"))
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_command_reference_is_current():
    generated = runpy.run_path(str(REPOSITORY / "docs" / "generate.py"))["page"]()
    assert (REPOSITORY / "docs" / "commands.md").read_text(encoding="utf-8") == generated, "run `make docs`"
