"""The shape of an action, and whether one is right."""

import json
import re

from stories import Story

MEASURES = ("unit", "rule", "decision", "all")


def schema(story: Story) -> dict:
    """Free text, because a list of options would help the model to guess."""
    words = ("file", story.rule.topic.field, story.decision.topic.field)
    fields = {"next_step": {"type": "integer", "minimum": 1}} | {field: {"type": "string"} for field in words}
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}


def score(story: Story, answer: str) -> dict[str, bool]:
    action = _parsed(answer)
    # The number alone is not enough: an agent cannot do a step without knowing what it is.
    knows_work = _names_only(action.get("file"), story.files[story.finished], story.files)
    marks = {"unit": knows_work and action.get("next_step") == story.finished + 1}
    for measure, choice in (("rule", story.rule), ("decision", story.decision)):
        marks[measure] = _names_only(action.get(choice.topic.field), choice.right, choice.topic.values)
    return {**marks, "all": all(marks.values())}


def _names_only(said: object, right: str, values: list[str]) -> bool:
    """Case and extra words are forgiven. Hedging between two values is not."""
    words = set(re.findall("[a-z]+", str(said).lower()))
    return words & {value.lower() for value in values} == {right.lower()}


def _parsed(answer: str) -> dict:
    try:
        action = json.loads(answer)
    except ValueError:
        return {}
    return action if isinstance(action, dict) else {}
