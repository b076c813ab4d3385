"""Plans that can be read in more than one way, and what `start` says of them."""

import re
import shlex

import pytest

from waypost.importing.plans.read import read_plan


@pytest.mark.parametrize(
    ("text", "titles"),
    [
        ("## 1. Intro\n### 1.1 Why\n## 2. Work\n### 2.1 Phase 1: Dig\n### 2.2 Phase 2: Sow\n## 3. End\n", "Dig Sow"),
        ("### 1. Dig\n### 2. Sow\n### 2b. Rake\n### 3. Reap\n", "Dig Sow Rake Reap"),
        ("1. Dig\n2. Sow\n2b. Rake\n3. Reap\n", "Dig Sow Rake Reap"),
        ("- [x] 1. Dig\n\n  **Acceptance Criteria**:\n  - [ ] Deep\n\n- [ ] 2. Sow\n", "Dig Sow"),
        (
            "- [ ] Phase 1: A\n- [ ] Phase 2: B\n## Details\n### Phase 1: A\n- [ ] Dig\n### Phase 2: B\n- [ ] Sow\n",
            "Dig Sow",
        ),
        ("## Done\n- Dig\n## Next\n- Sow\n## Later\n- Reap\n", "Dig Sow Reap"),
        ("### 完成標準\n- [ ] a\n- [ ] b\n### 步驟\n1. Dig\n2. Sow\n", "Dig Sow"),
    ],
    ids=["chapters", "2b heading", "2b item", "criteria", "parent", "board", "traditional criteria"],
)
def test_only_the_work_is_read_as_steps(text, titles):
    assert [step.title for step in read_plan(text.encode(), name="plan.md").steps] == titles.split()


def test_a_heading_that_each_phase_repeats_is_read_in_all_of_them():
    phase = "## Phase {}\n### Objectives\n1. A crop\n### Implementation Tasks\n1. {}\n2. Water\n"
    plan = read_plan((phase.format("1: A", "Dig") + phase.format("2: B", "Sow")).encode(), name="plan.md")
    assert [step.title for step in plan.steps] in (["Dig", "Water", "Sow", "Water"], ["A", "B"])


def test_a_label_after_a_box_outranks_the_list_s_number():
    steps = read_plan(b"1. [ ] 1.2 Dig\n2. [ ] 1.3 Sow\n", name="plan.md").steps
    assert [(step.id, step.title) for step in steps] == [("1.2", "Dig"), ("1.3", "Sow")]


@pytest.mark.slow
def test_the_command_that_start_offers_gives_the_rival_reading_though_a_step_is_ticked(project, waypost):
    (project / "plan.md").write_text("# G\n## Shed\n- [x] Paint\n- [ ] Lock\n## The beds\n1. Dig\n2. Sow\n3. Reap\n")
    offer = re.search(r'has 3 steps: .*"The beds".*`waypost (.*)`', waypost("start", "plan.md").stdout)
    rows = waypost.json(*shlex.split(offer[1]))["mapping"]
    assert [row["title"] for row in rows if row["change"] != "removed"] == ["Dig", "Sow", "Reap"]
    assert not waypost.json("status")["findings"]
