"""Which part of a Markdown plan is taken for its steps."""

import re
import shlex

import pytest

from waypost.errors import InputError
from waypost.importing.plans.read import read_plan


def titles(text, section=None):
    return [step.title for step in read_plan(text.encode(), name="plan.md", section=section).steps]


SHAPES = {
    "bare numbers": "1. Dig\n2. Sow\n",
    "bare bullets": "* Dig\n* Sow\n",
    "boxes without bullets": "[ ] Dig\n[x] Sow\n",
    "no space after the number": "1.Dig\n2.Sow\n",
    "indented throughout": "    1. Dig\n    2. Sow\n",
    "step lines": "Goal: a garden\nStep 1: Dig\nStep 2: Sow\n",
    "bold step lines": "**Step 1: Dig**\nDeep.\n\n**Step 2: Sow**\nThinly.\n",
    "bold numbers": "**1. Dig**\n- deep\n\n**2. Sow**\n- thinly\n",
    "step headings": "## Step 1: Dig\n1. Find a spade\n2. Push\n3. Lift\n## Step 2 - Sow\n",
    "roman phases": "## Phase I: Dig\n## Phase II: Sow\n",
    "an unknown language": "# Puutarha\n## Vaihe 1: Dig\n- a\n## Vaihe 2: Sow\n- b\n",
    "japanese steps": "## ステップ１：Dig\n## ステップ２：Sow\n",
    "japanese numbers": "＃＃　手順\n１．Dig\n２．Sow\n",
    "japanese bullets": "【手順】\n・Dig\n・Sow\n【備考】\n・雨天中止\n",
    "circled numbers": "① Dig\n② Sow\n",
    "chinese steps": "## 第一步：Dig\n## 第二步：Sow\n",
    "chinese phases": "## 阶段一 Dig\n## 阶段二 Sow\n",
    "chinese numbers": "1、Dig\n2、Sow\n",
    "plain subheadings": "# G\n## Steps\n### Dig\nDeep.\n### Sow\nThinly.\n## Notes\n- a\n",
    "a to-do list in groups": "# TODO\n## Spring\n- Dig\n## Summer\n- Sow\n",
    "kanban columns": "# G\n## Done\n- Dig\n## To do\n- Sow\n",
    "numbers that carry on": "# G\n## Spring\n1. Dig\n## Summer\n2. Sow\n",
    "boxes in phases": "## Phase 1: A\n- [ ] Dig\n## Phase 2: B\n- [ ] Sow\n",
    "boxes in numbered groups": "## 1. Soil\n- [ ] 1.1 Dig\n## 2. Verification\n- [ ] 2.1 Sow\n",
    "a phase without boxes": "## Phase 1: A\n- [ ] Dig\n## Phase 2: Sow\nThinly.\n",
    "criteria in phases": "## Phase 1: Dig\nDone when:\n- [ ] deep\n## Phase 2: Sow\n### Success criteria\n- [ ] up\n",
    "boxes in tasks": "## Part 1: A\n### Task 1: Dig\n- [ ] a\n- [ ] b\n### Task 2: Sow\n- [ ] c\n",
    "nested boxes": "- [ ] 1. Soil\n  - [ ] 1.1 Dig\n- [ ] 2. Sow\n",
    "nesting by number": "- [ ] 1. Soil\n- [ ] 1.1 Dig\n- [ ] 2. Sow\n",
    "progress first": "## Progress\n- [x] (2030-01-02) Dig\n- [ ] Sow\n## Milestone 1: A\n## Milestone 2: B\n",
    "criteria boxes": "## Approach\n### 1) Dig\n### 2) Sow\n## Acceptance criteria\n- [ ] a\n",
    "numbered chapters": "## 1. Overview\nx\n## 2. Risks\ny\n## 3. Schedule\n1. Dig\n2. Sow\n",
    "a list of files": "## Files to change\n1. a\n2. b\n3. c\n## Garden\n1. Dig\n2. Sow\n",
    "next steps after the steps": "# G\n1. Dig\n2. Sow\n## Next steps\n1. Reap\n",
    "colour codes": "\x1b[32m1. Dig\x1b[0m\n2. Sow\n",
    "json in a fence": '```json\n["Dig", "Sow"]\n```\n',
    "a status table": "| # | Job | Status |\n|-|-|-|\n| 1 | **Dig** — deep | done |\n| 2 | Sow | |\n",
    "a task table": "| Task | Owner |\n|-|-|\n| Dig | Al |\n| Sow | Bo |\n",
    "front matter and comments": "---\ntags:\n- a\n---\n<!--\n- [ ] x\n-->\n- Dig\n- Sow\n",
    "fences in fences": "## Step 1: Dig\n```md\n```sh\nls\n```\n## Step 9: No\n```\n## Step 2: Sow\n",
    "a details block": "<details>\n<summary>Tasks</summary>\n- [ ] Dig\n- [ ] Sow\n</details>\n",
    "rules, then boxes": "Rules:\n- No salt\n\n- [ ] Dig\n- [ ] Sow\n",
    "rules, then numbers": "Rules:\n- No salt\n\n1. Dig\n2. Sow\n",
    "steps inside the goal's section": "## Goal\nA garden.\n\n1. Dig\n2. Sow\n",
    "a lone phase heading elsewhere": "## Design\n### Phase 1 limits\n## Road\n### Phase 1: Dig\n### Phase 2: Sow\n",
}


@pytest.mark.parametrize("shape", SHAPES)
def test_the_likeliest_list_in_a_plan_becomes_its_steps(shape):
    assert titles(SHAPES[shape]) == ["Dig", "Sow"]


@pytest.mark.parametrize("text", ["1. Dig", "- [ ] Dig", "- Dig", "# G\n## Step 1: Dig\n- deep\n", "Step 1: Dig"])
def test_one_step_is_a_plan(text):
    assert titles(text) == ["Dig"]


@pytest.mark.parametrize(
    "text",
    [
        "# G\n## North\n1. Dig\n2. Sow\n## South\n1. Mow\n",
        "# G\n## Steps\n1. Dig\n2. Sow\n## Steps\n1. Mow\n",
        "# G\n## Option A\n- [ ] Dig\n- [ ] Sow\n## Option B\n- [ ] Mow\n",
    ],
)
def test_equal_readings_are_refused_with_a_flag_for_each(text):
    with pytest.raises(InputError, match="equally") as refusal:
        titles(text)
    flags = re.search(r"Choose with (.*)\.$", str(refusal.value))[1].split(" or ")
    assert [titles(text, shlex.split(flag)[1]) for flag in flags] == [["Dig", "Sow"], ["Mow"]]


def test_the_refusal_of_equal_readings_says_how_to_take_them_all():
    lists = "## North\n1. Dig\n2. Sow\n## South\n1. Mow\n"
    with pytest.raises(InputError, match="If all are steps, give --section Garden"):
        titles(f"# Garden\n{lists}")
    assert titles(f"# Garden\n{lists}", "Garden") == ["Dig", "Sow", "Mow"]
    with pytest.raises(InputError, match="If all are steps, give each with --step"):
        titles(lists)


def test_section_overrides_the_likelier_reading():
    text = "## Steps\n1. Dig\n## Acceptance criteria\n- [ ] Green\n"
    assert titles(text, "## acceptance") == ["Green"]


def test_an_unknown_section_lists_the_headings():
    with pytest.raises(InputError, match=r'"Steps".*--section'):
        titles("## Steps\n1. Dig\n", "Chores")


@pytest.mark.parametrize("text", ["", "\n", "# Title\nOnly prose.\n", "## Rules\n- No salt\n", "- [ ]\n"])
def test_no_steps_is_one_clear_error(text):
    with pytest.raises(InputError, match=r"plan\.md: no steps"):
        titles(text)


def test_the_reading_names_the_section_and_the_kind():
    assert read_plan(b"# G\n## Steps\n1. Dig\n", name="p").reading == 'the numbered items under "Steps"'
