"""JSON plans."""

import json

import pytest

from waypost.errors import InputError
from waypost.importing.plans.read import read_plan


def read(document, section=None):
    return read_plan(json.dumps(document).encode(), name="plan.json", section=section)


def test_user_stories_become_steps_with_passes_as_their_status():
    stories = [
        {"id": "US-1", "title": "Dig", "description": "Deep.", "acceptanceCriteria": ["soft"], "passes": True},
        {"id": "US-2", "title": "Sow", "passes": False},
    ]
    plan = read({"description": "Beans", "seeds": [{"name": "a"}], "constraints": ["No salt"], "userStories": stories})
    assert (plan.goal, plan.rules) == ("Beans", ("No salt",))
    assert [(step.id, step.status) for step in plan.steps] == [("US-1", "done"), ("US-2", "open")]
    assert plan.steps[0].text == "Deep.\nacceptanceCriteria:\n- soft"


def test_a_subtasks_progress_does_not_change_its_tasks_text():
    def text(status):
        return read({"tasks": [{"title": "Dig", "subtasks": [{"title": "Lift", "status": status}]}]}).steps[0].text

    assert text("done") == text("pending") == "subtasks:\n- title: Lift"


def test_json_status_fields_set_the_steps_status():
    plan = read([{"content": "a", "status": status} for status in ("completed", "in-progress", "cancelled", "blocked")])
    assert [step.status for step in plan.steps] == ["done", "open", "skipped", "blocked"]


def test_two_task_lists_are_refused_until_section_picks_one():
    document = {"north": {"tasks": ["Dig"]}, "south": {"tasks": ["Mow"]}}
    with pytest.raises(InputError, match=r"--section north\.tasks or --section south\.tasks"):
        read(document)
    assert read(document, "south").steps[0].title == "Mow"
    assert read(document, "north.tasks").steps[0].title == "Dig"


def test_phases_group_their_tasks():
    plan = read({"phases": [{"name": "Soil", "tasks": [{"step": 4, "description": "Dig"}]}]})
    assert [(step.id, step.title, step.group) for step in plan.steps] == [("4", "Dig", "Soil")]


def test_unsafe_ids_are_made_safe():
    plan = read([{"id": label, "title": "a"} for label in ("-rf", "1..3", "a b;c", "掘")])
    assert [step.id for step in plan.steps] == ["rf", "1.3", "a-b-c", "4"]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b'{"steps": [\n"a",]}', "not valid JSON at line 2"),
        (b'{"steps": []}', "no steps"),
        (b'{"steps": [{"id": 1}]}', "step 1 has no title"),
        (b'["\\ud800"]', "half of a character"),
        (b'[{"title": "a", "verify": {"run": "x"}}]', '"verify" of step 1'),
    ],
)
def test_an_unusable_json_plan_is_refused_with_its_cause(data, message):
    with pytest.raises(InputError, match=message):
        read_plan(data, name="plan.json")


def test_a_repeated_key_is_refused_since_one_value_would_be_lost():
    with pytest.raises(InputError, match='"rules" appears twice'):
        read_plan(b'{"rules": ["No salt"], "steps": ["Dig"], "rules": ["No lime"]}', name="plan.json")
