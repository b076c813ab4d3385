"""The goal, rules, success criteria and decisions."""

import pytest

from waypost.importing.plans.read import read_plan


def read(before):
    return read_plan(f"{before}\n## Steps\n1. Dig\n2. Sow\n".encode(), name="plan.md")


@pytest.mark.parametrize(
    "text",
    [
        "# Garden\nGoal: Grow beans",
        "# Garden\n**Goal:** Grow beans\n**Tools:** a spade",
        "# Garden\n- **Objective**: Grow beans",
        "# Garden\n## 🎯 Goal\nGrow\nbeans",
        "# 庭\n目的：Grow beans",
        "# Goal\nGrow beans",
        "# Goal: Grow beans",
        "# Grow beans\n## Non-goals\n- Peas",
        "Grow beans",
    ],
)
def test_the_goal_comes_from_its_label_or_the_title(text):
    assert read(text).goal == "Grow beans"


@pytest.mark.parametrize(
    "text",
    [
        "## Rules\n- No **salt**\n- Shut `gate`",
        "# Rules\n1. No **salt**\n2. Shut `gate`",
        "## Hard constraints (read first)\nNo **salt**\n\n- [ ] Shut `gate`",
        "## 注意事項\n・No **salt**\n・Shut `gate`",
        "规则：\n- No **salt**\n- Shut `gate`",
        "Goal: beans\nRules:\n- No **salt**\n* Shut `gate`",
        "**Rules**\n\nNo **salt**\n\nShut `gate`",
        "Rule: No **salt**\nRule: Shut `gate`",
        "## Rules\n- No **salt**\n## 制約\n- Shut `gate`",
        "- Rules:\n  - No **salt**\n  - Shut `gate`",
    ],
)
def test_rules_are_kept_word_for_word(text):
    assert read(text).rules == ("No **salt**", "Shut `gate`")


def test_nothing_under_rules_is_dropped():
    text = (
        "## Rules\n- Keep out of:\n  - the pond\n\n> No fires\n\n### At night\n- Whisper\n\n|Who|May|\n|-|-|\n|Al|dig|"
    )
    assert read(text).rules == ("Keep out of:\n  - the pond", "No fires", "At night: Whisper", "At night: Al | dig")


def test_a_prohibition_keeps_the_heading_that_makes_it_one():
    assert read("## Do not\n- burn leaves").rules == ("Do not: burn leaves",)


def test_a_phase_keeps_its_goal_to_itself_and_is_named_in_its_rules():
    plan = read_plan(b"# Beans\n## Phase 1: A\nGoal: soil\nRule: no salt\n- [ ] a\n## Phase 2: B\n- [ ] b\n", name="p")
    assert (plan.goal, plan.rules) == ("Beans", ("Phase 1: no salt",))


def test_a_step_about_rules_is_not_a_rule():
    plan = read_plan(b"# Lint\n## 1. Add lint rules\n- strict\n## 2. Run it\n", name="p")
    assert (len(plan.steps), plan.rules) == (2, ())


def test_success_criteria_are_read_apart_from_the_steps():
    assert read("## Definition of done\n- [x] Green\n- [ ] Tall").criteria == ("Green", "Tall")


@pytest.mark.parametrize(
    "text",
    [
        "## Decision log\n- Decision: Beans\n  Rationale: they climb\n  Date: today",
        "## Decisions\n- Beans, because they climb",
        "## Decisions made\n|Decision|Why|\n|-|-|\n|Beans|they climb|\n| | |",
        "## Key decisions\n### Beans\nthey climb",
        "Decision: Beans\nWhy: they climb",
    ],
)
def test_decisions_are_read_with_their_reasons(text):
    assert read(text).decisions == (("Beans", "they climb"),)


def test_a_wrapped_sentence_may_end_with_the_name_of_a_phase():
    goal = "Grow beans and peas in all of the beds that were dug and fed in\nPhase 2. Water them."
    assert read(f"## Goal\n{goal}").goal == goal.replace("\n", " ")


def test_a_title_that_is_only_the_files_name_is_no_goal():
    assert read("# PLAN.md").goal == ""
