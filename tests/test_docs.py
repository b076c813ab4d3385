"""Runs the examples of the README and docs/, each page in a scratch folder of its own.

A `console` block holds commands, each followed by lines that its output must have in that order. "..." stands for any
text, and a last line "[exit N]" gives the exit code. A `python` block is run. A block marked `file=NAME` is saved.
"""

import json
import re
import runpy
import subprocess
import sys

import pytest
from chats import Chat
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


def prose(page):
    return re.sub(r"(?ms)^(`{3,}).*?^\1$", "", page.read_text(encoding="utf-8"))


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", re.sub(r"`[^`\n]*`", "", prose(page)))
    for path, anchor in links:
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_links_to_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in prose(PAGES[0])] == []


def test_the_readmes_figures_are_on_the_benchmarks_page():
    def numbers(text):
        return set(re.findall(r"\d+(?:[.,]\d+)*[x%]?", text))

    figures = numbers(prose(PAGES[0]).split("\n## Figures\n")[1].split("\n## ")[0])
    assert figures
    assert figures <= numbers(prose(REPOSITORY / "docs" / "benchmarks.md"))


def test_the_readmes_brief_is_what_the_hook_gives(project):
    chat = Chat(folder="/src/shop")
    chat.person("Port invoices to the new payments API. Keep amounts in cents, never floats.")
    chat.edit("billing/invoices.py").shell("git commit -am 'Port invoices'", "[work 3f2a91c] Port invoices")
    chat.assistant("Invoices are ported and committed.").compact()
    chat.person("Now port refunds in the same way, and don't push until I have reviewed it.")
    chat.edit("billing/refunds.py")
    chat.shell("pytest tests/test_refunds.py", "Exit code 1\nFAILED test_partial_refund", failed=True).compact()
    event = {
        "session_id": chat.id,
        "cwd": str(project),
        "source": "compact",
        "transcript_path": str(chat.save_in_home()),
    }

    hook = ["waypost", "hook", "claude", "SessionStart"]
    ran = subprocess.run(hook, input=json.dumps(event), capture_output=True, encoding="utf-8", check=True)

    (shown,) = re.findall(r"(?ms)^```text\n(.*?)^```$", PAGES[0].read_text(encoding="utf-8"))
    assert json.loads(ran.stdout)["hookSpecificOutput"]["additionalContext"] == shown


def test_the_command_reference_is_current():
    generated = runpy.run_path(str(REPOSITORY / "docs" / "generate.py"))["page"]()
    assert (REPOSITORY / "docs" / "commands.md").read_text(encoding="utf-8") == generated, "run `make docs`"
