"""What is read from each step."""

import subprocess

import pytest

from waypost.importing.plans.plan import Step
from waypost.importing.plans.read import read_plan


def steps(text):
    return read_plan(text.encode(), name="plan.md").steps


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_step_has_its_label_text_group_and_line(newline):
    text = "# G\u2028\n## Soil\n- [x] T007 [P] [US1] Dig **deep**\n  - with a spade\n".replace("\n", newline)
    assert steps(text) == (Step("T007", "Dig deep", "- with a spade", "T007", "done", "Soil", 3, True, True),)


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        ("3. a\n4. b\n", ["3", "4"]),
        ("1. a\n1. b\n1. c\n", ["1", "2", "3"]),
        ("- a\n- b\n", ["1", "2"]),
        ("1. Phase 2 clean-up\n2. 3.11 upgrade\n", ["1", "2"]),
        ("- [ ] 2.1 a\n- [ ] 2.1 b\n", ["2.1", "2.1-2"]),
        ("- [ ] a\n- [ ] 1. b\n", ["s1", "1"]),
        ("## 第九步：a\n## 第十二步：b\n", ["9", "12"]),
        ("## Steps\n### A\n1. a\n2. b\n### B\n1. c\n", ["1", "2", "3"]),
        ("- [ ] S3 bucket\n- [ ] 404 page\n", ["1", "2"]),
    ],
)
def test_step_ids_come_from_labels_and_are_unique(text, ids):
    assert [step.id for step in steps(text)] == ids


@pytest.mark.parametrize(
    ("text", "status", "box"),
    [
        ("- [X] Dig", "done", True),
        ("- [~] Dig", "open", False),
        ("- [-] Dig", "open", False),
        ("- [ ]* Dig", "open", True),
        ("- [ ] Dig (blocked: frost)", "blocked", True),
        ("- [ ] ~~Dig~~", "skipped", True),
        ("- [in_progress] Dig", "open", False),
        ("- [completed] Dig", "done", False),
        ("1. Dig ✅", "done", False),
        ("1. Dig（完了）", "done", False),
        ("## Step 1: Dig\n**Status:** skipped", "skipped", False),
        ("## Step 1: Dig\nStatus: not done", "open", False),
        ("## [x] Step 1: Dig", "done", True),
        ("## Task 1: Dig\n- [x] a\n## Task 2: Sow\n", "done", False),
        ("## Task 1: Dig\n- [x] a\n- [ ] b\n## Task 2: Sow\n", "open", False),
        ("|Task|Status|\n|-|-|\n|Dig|✅ skipped|", "skipped", False),
        ("|Task|Status|\n|-|-|\n| Dig | [x] |", "done", True),
        ("## Progress\n- [x] Phase 1: Dig\n- [ ] Phase 2: Sow\n", "done", True),
        ("|Phase|Status|\n|-|-|\n|1. Dig|done|\n## Phase 1: Dig\n## Phase 2: Sow\n", "done", False),
    ],
)
def test_a_steps_status_comes_from_its_box_word_or_symbol(text, status, box):
    step = steps(text)[0]
    assert (step.title, step.status, step.box) == ("Dig", status, box)


@pytest.mark.parametrize(
    "title", ["Find blocked drains", "Mark it done", "Verify: the gate shuts", "Match src/**/*.py", "Edit __init__.py"]
)
def test_ordinary_words_stay_in_the_title(title):
    step = steps(f"1. {title}")[0]
    assert (step.title, step.status, step.verify) == (title, "open", "")


def test_a_wrapped_title_is_one_line():
    step = steps("1. Dig the bed\n   by the wall.\n   Use a spade.\n")[0]
    assert (step.title, step.text) == ("Dig the bed by the wall.", "Use a spade.")


def test_unindented_details_belong_to_the_step_above():
    first, last = steps("1. Dig\n- deep\n\nMind the pipe.\n\n2. Sow\n\nThat is all.\n")
    assert (first.text, last.text) == ("- deep\nMind the pipe.", "")


@pytest.mark.parametrize(
    "text",
    [
        "1. Dig\n   - Writes: `a.py`, `b c.py`\n   - Verify: `make ok`\n",
        "1. Dig\n   **WRITES**： a.py、`b c.py`\n   **verify：** `make ok`.\n",
        "1. Dig\nWrites: a.py (new), `b c.py`\nVerify: `make ok`\n",
        "1. Dig. Writes: `a.py` and `b c.py`. Verify: `make ok`\n",
        "- [ ] Dig (writes: `a.py`, `b c.py`; verify: `make ok`)\n",
        "## Step 1: Dig\nWrites:\n- a.py\n- `b c.py`\n\nVerify:\n```sh\n$ make ok\n```\n",
        "|Task|Writes|Verify|\n|-|-|-|\n|Dig|a.py, `b c.py`|`make ok`|\n",
        '[{"title": "Dig", "writes": ["a.py", "b c.py"], "verify": "make ok"}]',
    ],
)
def test_writes_and_verify_fields_are_read_from_a_step(text):
    (step,) = steps(text)
    assert (step.title.rstrip("."), step.writes, step.verify) == ("Dig", ("a.py", "b c.py"), "make ok")


@pytest.mark.parametrize(
    "line", ["Verify: `make serve` shows the page", "Verify: make ok", "Do not verify: `make ok`", "Writes: nothing"]
)
def test_prose_in_a_writes_or_verify_field_stays_text(line):
    (step,) = steps(f"1. Dig\n   - {line}\n")
    assert (step.verify, step.writes, step.text) == ("", (), f"- {line}")


def test_several_verify_commands_are_joined():
    assert (
        steps("1. Dig\n   - Verify: `a`\n   - Verify:\n     ```\n     b\n     c\n     ```\n")[0].verify == "a && b && c"
    )


@pytest.mark.parametrize("block", ["true # fine\nfalse", "false\nfalse || true", "for i in 1; do\nfalse\ndone\ntrue"])
def test_joining_verify_commands_never_hides_a_failure(block):
    command = steps(f"## Step 1: Dig\nVerify:\n```\n{block}\n```\n")[0].verify
    assert subprocess.run(["sh", "-c", command], check=False).returncode == 1


@pytest.mark.parametrize("mark", [" ", "x"])
def test_a_checkbox_that_says_verify_is_a_step_ticked_or_not(mark):
    found = steps(f"- [ ] Soil\n  - [ ] Dig\n  - [{mark}] Verify: it drains\n")
    assert [step.title for step in found] == ["Dig", "Verify: it drains"]


@pytest.mark.parametrize(
    ("text", "found"),
    [
        (
            "## API\n### Step 1: Test\na\n### Step 2: Build\nb\n## UI\n### Step 1: Test\nc\n### Step 2: Build\nd\n",
            "abcd",
        ),
        ("## API tasks\nStep 1: Model\nA\n\nStep 2: Test\n## UI tasks\nStep 1: Form\nC\n\nStep 2: Test\nD\n", "A-CD"),
        ("## Step 1: Migrate\na\n## Step 1: Migrate\nb\n## Step 2: Ship\nc\n", "abc"),
    ],
)
def test_steps_with_the_same_heading_are_all_kept(text, found):
    assert "".join(step.text or "-" for step in steps(f"# G\n{text}")) == found


@pytest.mark.parametrize(
    "overview",
    [
        "## Overview\n### Step 1: Dig\nx\n### Step 2: Sow\ny\n",
        "## Steps\n### Step 1: Dig\nx\n### Step 2: Sow\ny\n",
        "## At a glance\n### Step 1: Dig\n### Step 2: Sow\n",
    ],
)
def test_an_overview_does_not_double_the_steps(overview):
    found = steps(f"# G\n{overview}## In full\n### Step 1: Dig\na\nb\n### Step 2: Sow\nc\nd\n")
    assert [step.text for step in found] == ["a\nb", "c\nd"]


def test_a_row_with_no_status_takes_its_headings():
    table = "| Task | Owner |\n|-|-|\n| {} | x |\n"
    found = steps(f"# G\n## Done\n{table.format('Dig')}## To do\n{table.format('Sow')}")
    assert [step.status for step in found] == ["done", "open"]


@pytest.mark.parametrize(
    ("stated", "status"),
    [
        ("Done when CI is green", "open"),
        ("Done, except the tests", "open"),
        ("Complete (50%)", "open"),
        ("Fixed in part", "open"),
        ("Complete (100%)", "done"),
        ("Done (85% coverage)", "done"),
    ],
)
def test_done_with_a_reservation_is_open(stated, status):
    assert steps(f"| Task | Status |\n|-|-|\n| Dig | {stated} |\n")[0].status == status


def test_the_output_shown_in_a_verify_block_is_never_run():
    [step] = steps("1. Dig\n   Verify:\n   ```\n   $ echo \"it's\"\n   it's\n   $ echo dug\n   ```\n")
    assert subprocess.run(step.verify, shell=True, capture_output=True, text=True).stdout == "it's\ndug\n"


@pytest.mark.parametrize(
    ("text", "title", "status"),
    [
        ("## Step 1: ~~npm~~ pnpm install", "~~npm~~ pnpm install", "open"),
        ("## Step 1: ~~Redis~~ -> SQLite", "~~Redis~~ -> SQLite", "open"),
        ("1. ~~Redis~~ → SQLite", "~~Redis~~ → SQLite", "open"),
        ("1. ~~Add lint~~ → done in PR 14", "Add lint → done in PR 14", "done"),
        ("- [ ] ~~Use Redis~~ Use SQLite", "~~Use Redis~~ Use SQLite", "open"),
        ("## ~~Step 1: Add lint~~ in PR 14", "Add lint in PR 14", "done"),
        ("- [ ] ~~Drop the table~~ DO NOT", "~~Drop the table~~ DO NOT", "skipped"),
        ("1. Remove the flag (no longer needed)", "Remove the flag (no longer needed)", "open"),
        ("1. Set the timeout (fixed per host)", "Set the timeout (fixed per host)", "open"),
    ],
)
def test_words_after_a_strike_or_in_brackets_are_not_guessed_at(text, title, status):
    (step,) = read_plan(f"# Plan\n\n{text}\n".encode(), name="plan.md").steps
    assert (step.title, step.status) == (title, status)


def test_a_long_step_that_ends_in_a_preposition_does_not_swallow_the_next():
    text = "Phase 1. Choose the variety of bean that the first bed will start with\nPhase 2. Sow\nPhase 3. Water\n"
    assert len(read_plan(text.encode(), name="plan.md").steps) == 3
