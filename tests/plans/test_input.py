"""Encodings, limits, and what holds for any input."""

import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from waypost.errors import InputError
from waypost.importing.plans.boxes import blanked
from waypost.importing.plans.plan import (
    MAX_HEADING_RUNS,
    MAX_KEYS,
    MAX_LINE_CHARS,
    MAX_LINES,
    MAX_NESTING,
    MAX_PLAN_BYTES,
    MAX_STEPS,
)
from waypost.importing.plans.read import read_plan

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=300)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32"])
def test_a_plan_in_unicode_needs_no_encoding_flag(encoding):
    assert read_plan("1. 掘る\n".encode(encoding), name="p").steps[0].title == "掘る"


def test_a_plan_in_a_legacy_encoding_needs_the_encoding_flag():
    data = "1. 掘る\n".encode("cp932")
    with pytest.raises(InputError, match="--encoding"):
        read_plan(data, name="p")
    assert read_plan(data, name="p", encoding="cp932").steps[0].title == "掘る"


@pytest.mark.parametrize("encoding", ["klingon", "hex", "a\0"])
def test_an_unknown_encoding_is_named(encoding):
    with pytest.raises(InputError, match="not a text encoding"):
        read_plan(b"1. a", name="p", encoding=encoding)


def nested(depth):
    return "".join(f"{'  ' * level}- [ ] level {level}\n" for level in range(depth)).encode()


REFUSED = {
    "over the limit": b"a" * (MAX_PLAN_BYTES + 1),
    "lines": b"\n" * (MAX_LINES + 1),
    "line 2 is longer": b"\n" + b"a" * (MAX_LINE_CHARS + 1),
    "steps and the limit": b"- a\n" * (MAX_STEPS + 1),
    "unindented bullets": b"- [ ] a\n" * (2 * MAX_STEPS + 1),
    "nested": nested(MAX_NESTING + 1),
    "levels deep": b"[" * 100_000,
    "runs of numbered headings": b"## A\n### 1. a\n" * (MAX_HEADING_RUNS + 1),
    "not valid JSON": b'// note\n{"steps": ["a"]}',
    "keys": json.dumps(dict.fromkeys(range(MAX_KEYS + 1))).encode(),
    "binary": b"PK\x03\x04\x14\x00",
    "line 2 is never closed": b"1. a\n```\n2. b\n",
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_plan_that_is_binary_or_over_a_limit_is_refused(message):
    with pytest.raises(InputError, match=message):
        read_plan(REFUSED[message], name="p")


def test_the_deepest_allowed_item_is_read():
    assert read_plan(nested(MAX_NESTING), name="p").steps[0].title == f"level {MAX_NESTING - 1}"


OPENERS = ["", "# ", "## ", "### ", "- ", "  - ", "1. ", "2. ", "- [ ] ", "  - [ ] ", "> ", "・", "１．", "## [ ] "]
WORDS = [
    *("", "Dig", "Steps", "Rules:", "Goal: x", "Decisions", "Decision: x", "Done", "Progress", "Never", "**Bold**"),
    *("Step 1: a", "Task 2: b", "Phase 1: c", "Phase 2", "1.1 d", "T001 [P] e", "第十步：f", "Option A", "✅", "²."),
    *("Verify:", "Verify: `x`", "Writes: a, b", "Status: done", "```", "---", "<!--", "-->"),
    "\n| Task | Status |\n|-|-|\n| a | [ ] |",
]
line = st.tuples(st.sampled_from(OPENERS), st.sampled_from(WORDS)).map("".join)
documents = st.lists(line, max_size=14).map("\n".join)
keys = st.sampled_from(["steps", "tasks", "title", "id", "status", "verify", "writes", "rules", "decisions", "goal"])
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=4),
)


def attempt(data, section=None):
    try:
        return read_plan(data, name="p", section=section)
    except InputError:
        return None


@seeded
@given(
    st.binary() | (documents | st.text() | values.map(json.dumps)).map(str.encode), st.none() | st.sampled_from(WORDS)
)
def test_any_input_gives_a_sound_plan_or_an_input_error(data, section):
    if plan := attempt(data, section):
        ids = [step.id for step in plan.steps]
        assert len(set(ids)) == len(ids) > 0
        assert all(re.fullmatch(r"\w[\w.-]*", name, re.ASCII) and ".." not in name for name in ids)
        assert all(step.title and "\n" not in step.title for step in plan.steps)


@seeded
@given(documents)
def test_ticking_boxes_changes_only_status(text):
    def shape(text):
        plan = attempt(text.encode())
        if not plan:
            return None
        # A step's text and the background are quoted with their ticks, and only open boxes are named as left out.
        steps = [step._replace(status="", text=blanked(step.text)) for step in plan.steps]
        return plan._replace(steps=steps, background=blanked(plan.background), left_out=(), rivals=len(plan.rivals))

    assert shape(text.replace("[ ]", "[x]")) == shape(text)
    assert shape(text.replace("[ ]", "[x]", 1)) == shape(text)
