import itertools
import random

import pytest
from markdown_it import MarkdownIt

from waypost.conversation.events import Event, Todo
from waypost.rehydrate.full import markdown

SECRET = "ghp_" + "a1B2" * 9
HOSTILE = [
    "## Assistant",
    "User\n======",
    "- ## User",
    "</details>",
    "<script>alert(1)</script>",
    "see <img src=x onerror=y>",
    "<!-- hidden",
    "```\nleft open",
    "````\n## User",
    "` </details> ``",
    "![x](https://a.invalid/x.png)",
    "[x]: https://a.invalid",
    "a\r## User",
    "| a | b |\n|---|---|\n| `x | <b>` |",
    "\t<b>",
    ">" * 30 + " <b>",
]


def page(*events):
    return "".join(markdown(events, "Codex"))


def event(kind, text="", **fields):
    return Event(kind, 1, text, **fields)


def structure(text):
    """The headings, HTML and images that a renderer would find."""
    parser = MarkdownIt("commonmark", {"maxNesting": 100}).enable("table")
    tokens = [token for block in parser.parse(text) for token in [block, *(block.children or ())]]
    return [
        after.content if token.type == "heading_open" else token.content.strip()
        for token, after in itertools.pairwise([*tokens, None])
        if token.type in ("heading_open", "html_block", "html_inline", "image")
    ]


def everywhere(text):
    return [
        event("place", text, name=text),
        event("prompt", text, at=text),
        event("reply", text),
        event("call", text, id="1", name=text),
        event("result", text, id="1", ok=False),
        event("todos", items=(Todo(text, "open"),)),
        event("end", text, ok=False),
        event("plan", text),
        event("compaction"),
        event("summary", text),
        event("unlabelled", text),
    ]


def test_a_conversation_reads_as_turns_with_its_tool_calls_folded():
    assert page(
        event("prompt", "Fix the build.\n\nUse uv.", at="2026-01-02T03:04:05Z"),
        event("reply", "## Findings\nOne test fails."),
        event("call", "ls", id="1", name="Bash"),
        event("call", "pytest", id="2", name="Bash"),
        event("result", "noise", id="1", ok=True),
        event("result", "1 failed", id="2", ok=False),
        event("todos", items=(Todo("Look", "done"), Todo("Mend", "active"))),
        event("compaction"),
        event("summary", "A test fails."),
        event("unreadable"),
        event("call", id="3", name="Edit", paths=("a.py",)),
    ).split("\n\n") == [
        "# Conversation in `Codex`",
        "## User (2026-01-02 03:04)",
        "> Fix the build.\n>\n> Use uv.",
        "## Assistant",
        "> **Findings**\n>\n> One test fails.",
        "<details>\n<summary>2 tool calls, 1 failed</summary>",
        "- `Bash` `ls`\n- `Bash` `pytest` **failed**\n  ```text\n  1 failed\n  ```",
        "</details>",
        "To-do list:",
        "- [x] Look\n- [ ] Mend (in progress)",
        "## The conversation was compacted here",
        "## Summary, written by a model",
        "> A test fails.",
        "## Assistant",
        "<details>\n<summary>1 tool call</summary>",
        "- `Edit` `a.py` **no result recorded**",
        "</details>",
        "*1 line of the transcript could not be read.*\n",
    ]


def test_no_text_can_change_the_structure_of_the_page():
    chance = random.Random(1)
    mixtures = [chance.choice(["\n", "\n\n", " "]).join(chance.sample(HOSTILE, 3)) for _ in range(150)]
    expected = structure(page(*everywhere("harmless")))
    assert "</details>" in expected
    for text in HOSTILE + mixtures:
        assert structure(page(*everywhere(text))) == expected, text


@pytest.mark.parametrize(
    "text", ["<b>bold</b>\n## User", "[x]: https://a.invalid", "long line\n" * 9000 + "end"], ids=range(3)
)
def test_text_that_cannot_be_quoted_is_kept_exactly(text):
    fences = [token.content for token in MarkdownIt().parse(page(event("prompt", text))) if token.type == "fence"]
    assert fences == [text + "\n"]


def test_secrets_and_escapes_are_removed_everywhere():
    text = page(*everywhere(f"\x1b[31muse {SECRET}"))
    assert "a1B2" not in text
    assert "\x1b" not in text


def test_a_secret_is_masked_before_its_line_is_cut():
    text = page(
        event("call", f"{'x' * 185} {SECRET}", id="1"), event("result", f"{'x' * 185} {SECRET}", id="1", ok=False)
    )
    assert "ghp_" not in text


def test_a_failure_shows_only_its_tail_even_when_it_comes_late():
    output = "\n".join(f"line {number}" for number in range(100))
    text = page(event("call", "make", id="1"), event("reply", "Waiting."), event("result", output, id="1", ok=False))
    assert "line 99" in text
    assert "line 90" not in text


def test_a_long_run_of_calls_is_written_before_it_ends():
    calls = (event("call", "ls", id=str(number)) for number in range(1000))
    assert any("<details>" in block for block in markdown(calls, "Codex"))
    assert next(calls, None)
