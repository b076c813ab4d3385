"""The prose that a plan keeps beside its steps."""

from waypost.importing.plans.plan import MAX_BACKGROUND_BYTES
from waypost.importing.plans.read import read_background, read_plan

PLAN = """\
# Garden
## Context
The soil is *clay*,
and stays so.
<!-- a comment -->

Don't worry about the lawn.

Never cut the oak.
## Steps
1. Dig
   - deep
2. Sow
## Out of scope
- The pond
"""


def test_the_prose_is_kept_word_for_word_with_limits_first():
    plan = read_plan(PLAN.encode(), name="plan.md")
    assert plan.rules == ("Never cut the oak.",)
    assert plan.background == (
        "## Out of scope\n\n- The pond\n\n## Context\n\nThe soil is *clay*,\nand stays so.\n\n"
        "Don't worry about the lawn."
    )


def test_with_steps_given_elsewhere_the_plan_s_own_are_background():
    plan = read_background(PLAN.encode(), name="plan.md")
    assert (plan.steps, plan.goal, plan.rules) == ((), "Garden", ("Never cut the oak.",))
    assert "1. Dig\n   - deep\n2. Sow" in plan.background


def test_a_paragraph_that_does_not_fit_is_left_out_whole():
    text = f"# G\n## Context\n{'x' * MAX_BACKGROUND_BYTES}\n\nShort.\n## Steps\n1. Dig\n"
    assert read_plan(text.encode(), name="plan.md").background == "## Context\n\nShort."


def test_a_plan_of_prose_alone_can_be_the_background_of_given_steps(project, waypost):
    (project / "plan.md").write_text("# Garden\n\nThe soil is clay.\n")
    waypost("start", "plan.md", "--step", "Dig")
    assert "The soil is clay." in waypost("resume").stdout
