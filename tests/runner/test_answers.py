import pytest

from waypost.model import Unit
from waypost.runner.answers import Unreadable, by_id, single, verdict


@pytest.mark.parametrize(
    "text",
    [
        '{"a": 1}',
        'Here:\r\n```JSON\r\n{"a": 1}\r\n```\r\nDone.',
        'I looked.\n{\n  "a": 1\n}\n',
        '```python\nx = 1\n```\nSo:\n```json\n{"a": 1}\n```',
    ],
)
def test_json_in_an_answer_is_found_fenced_or_not(text):
    assert single(text) == {"a": 1}


@pytest.mark.parametrize("text", ["", "All done!", '[\n{"a": 1}', "1 2", "```\n1\n```\n```\n2\n```", "[" * 100_000])
def test_an_answer_without_one_json_value_is_unreadable(text):
    with pytest.raises(Unreadable):
        single(text)


@pytest.mark.parametrize("text", ['[{"id": 2, "output": "b"}]', '{"id": "2", "output": "b"}', '{"2": "b"}'])
def test_a_batchs_results_are_matched_by_id(text):
    assert by_id(text, [Unit("1"), Unit("2")]) == {"2": "b"}


@pytest.mark.parametrize(
    "text", ['["a", "b"]', '[{"id": 9, "output": 1}]', '[{"id": 1, "output": 1}, {"id": 1, "output": 2}]']
)
def test_a_batch_answer_without_clear_ids_is_unreadable(text):
    with pytest.raises(Unreadable):
        by_id(text, [Unit("1"), Unit("2")])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Fine.\n**APPROVE**\n", (True, "")),
        ('{"verdict": "approve"}', (True, "")),
        ('Fine.\n```json\n{"approved": true}\n```', (True, "")),
        ("REJECT: no tests\nat all", (False, "no tests\nat all")),
        ('{"approved": false, "reason": "thin"}', (False, "thin")),
        ('It gave\n```json\n{"approved": true}\n```\nREJECT: wrong', (False, "wrong")),
        ('It gave\n```json\n{"approved": true}\n```\nI am not sure.', None),
        ("", None),
        ("I cannot approve", None),
        ("APPROVE: if the tests pass", None),
        ("APPROVE\nWait, no.", None),
        ("REJECT\nAPPROVE", None),
    ],
)
def test_a_review_counts_only_with_an_unambiguous_verdict(text, expected):
    assert verdict(text) == expected
