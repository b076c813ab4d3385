"""Plans whose tools give them a fixed structure."""

import json

import pytest

from waypost.api.project import Project
from waypost.errors import InputError
from waypost.importing.plans.boxes import PlanText
from waypost.importing.plans.read import read_plan
from waypost.importing.sources import PlanSource
from waypost.importing.start import spec_of

GSD = """\
<objective>
Water the beds.
</objective>

<tasks>
<task type="auto">
  <name>Task 1: Lay the hose</name>
  <action>Check that a < b && c.
  1. Unroll it
  </action>
</task>

<task type="checkpoint:human-verify">
  <what-built>The tap</what-built>
</task>
</tasks>

<success_criteria>
- [ ] The soil is wet
- [ ] Nothing leaks
- [ ] The tap shuts
</success_criteria>
"""
CURSOR = """\
---
name: Beds: all of them
overview: Water the beds.
todos:
  - id: tap
    content: "Open the tap: slowly"
    status: in_progress
    dependencies:
      - hose
  - id: hose
    content: Lay the hose
    status: completed
  - id: can
    content: Fill the can
    status: cancelled
---

## Steps
### 1. Hose
### 2. Tap
"""
BACKLOG = """\
---
id: task-3
title: Water the beds.
status: To Do
---

## Description
They are dry.

## Acceptance Criteria
- [ ] #1 The soil is wet

## Implementation Plan
<!-- SECTION:PLAN:BEGIN -->
1. Lay the hose
2. Open the tap
<!-- SECTION:PLAN:END -->
"""


def read(text, **options):
    return read_plan(text.encode(), name="plan.md", **options)


def outline(plan):
    return [(step.id, step.title, step.status) for step in plan.steps]


@pytest.mark.parametrize("save", [str, lambda text: "\ufeff" + text.replace("\n", " \r\n")])
@pytest.mark.parametrize(
    ("text", "steps"),
    [
        (GSD, [("1", "Lay the hose", "open"), ("2", "The tap", "open")]),
        (
            CURSOR,
            [
                ("hose", "Lay the hose", "done"),
                ("tap", "Open the tap: slowly", "open"),
                ("can", "Fill the can", "skipped"),
            ],
        ),
        (BACKLOG, [("1", "Lay the hose", "open"), ("2", "Open the tap", "open")]),
        (BACKLOG.replace("To Do", "Done"), [("1", "Lay the hose", "done"), ("2", "Open the tap", "done")]),
        (
            BACKLOG.partition("## Impl")[0]
            + "## Implementation Plan\n<!-- SECTION:PLAN:BEGIN -->\n1. Dig bed 2. 2. Sow.\n<!-- SECTION:PLAN:END -->\n",
            [("1", "Dig bed 2.", "open"), ("2", "Sow.", "open")],
        ),
        (BACKLOG.partition("## Impl")[0], [("1", "Water the beds.", "open")]),
    ],
    ids=["gsd", "cursor", "backlog", "backlog done", "backlog on one line", "backlog without a list"],
)
def test_a_dialect_gives_its_steps_and_goal(text, steps, save):
    plan = read(save(text))
    assert (outline(plan), plan.goal) == (steps, "Water the beds.")


def test_gsd_keeps_a_task_s_text_and_the_criteria():
    plan = read(GSD)
    assert "a < b && c" in plan.steps[0].text
    assert "checkpoint:human-verify" in plan.steps[1].text
    assert len(plan.criteria) == 3


def test_a_task_element_in_a_code_block_is_an_example():
    assert outline(read(f"1. Write the parser\n\n```xml\n{GSD}```\n")) == [("1", "Write the parser", "open")]


def test_a_section_overrides_the_dialect():
    assert [step.title for step in read(CURSOR, section="Steps").steps] == ["Hose", "Tap"]


def test_todos_that_are_not_yaml_are_refused_with_their_line():
    with pytest.raises(InputError, match="not valid YAML at line 6"):
        read(CURSOR.replace('"', ""))


@pytest.mark.parametrize(("needs", "ids"), [([], ["2", "1", "3"]), ([1], ["1", "2", "3"])], ids=["later", "cycle"])
def test_a_json_task_comes_after_those_that_it_depends_on(needs, ids):
    tasks = [{"id": id, "title": f"t{id}", "dependencies": on} for id, on in ((1, [2]), (2, needs), (3, [9]))]
    assert [step.id for step in read(json.dumps({"tasks": tasks})).steps] == ids


def test_a_json_task_comes_after_the_task_of_a_subtask_that_it_depends_on():
    tasks = [{"id": 1, "title": "Use it", "dependencies": ["2.1"]}, {"id": 2, "title": "Make it"}]
    assert [step.id for step in read(json.dumps({"tasks": tasks})).steps] == ["2", "1"]


@pytest.mark.slow
def test_a_task_from_before_the_dialects_keeps_its_steps_through_an_edit(project, waypost, start_as_released):
    start_as_released(CURSOR, CURSOR.partition("\n---\n")[2])
    (project / "plan.md").write_text(CURSOR + "### 3. Can\n")
    rows = waypost.json("replan", "--safe")["mapping"]
    assert [(row["title"], row["status"]) for row in rows] == [("Hose", "done"), ("Tap", "open"), ("Can", "open")]


@pytest.mark.parametrize("flags", [(), ("--safe",)])
@pytest.mark.slow
def test_a_task_keeps_an_older_reading_of_its_unchanged_plan(waypost, start_as_released, flags):
    start_as_released("## Done\n- [x] Dig\n## Next\n- [ ] Sow\n", "1. Hose\n2. Tap\n")
    assert not waypost.json("status")["findings"]
    rows = waypost.json("replan", *flags)["mapping"]
    assert [(row["title"], row["status"]) for row in rows] == [("Hose", "done"), ("Tap", "open")]


@pytest.fixture
def start_as_released(project, waypost):
    def start(text, as_read):
        """Start a task as the first release would have, had it read `text` as it does `as_read`, and do a step."""
        (project / "plan.md").write_text(text)
        saved = PlanText(text.encode(), None)
        source = PlanSource(read(as_read), info={"path": "plan.md", "section": None, "fingerprint": saved.fingerprint})
        Project.find().start(None, source, spec_of(source, "Water the beds.", ()))
        waypost("done", "1")

    return start
