import json

import pytest
from records.reading import data, opened, refusal


@pytest.mark.parametrize("name", ["a.json", "a.jsonl", "stdin"])
@pytest.mark.parametrize("text", ['[\n{"a": 1},\n{"a": 2}\n]\n', '{"a": 1}\r\n\r\n{"a": 2}'])
def test_content_tells_an_array_from_jsonl(text, name):
    assert data(text, name) == [{"a": 1}, {"a": 2}]


def test_an_object_may_wrap_the_array_of_records():
    records = opened('{"count": 1, "rows": [{"a": 1}], "next": null}', "a.json")
    assert [record.data for record in records] == [{"a": 1}]
    assert records.reading == 'the JSON array under "rows", other keys left out'


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('{"a": [{}], "b": [{}]}', 'both "a" and "b"'),
        ('{"name": "Ada", "tags": ["x"]}', "--format jsonl"),
        ('{"name": "Ada"}', "not an array"),
        ("[1,\n2\n3]", "line 3: not valid JSON"),
        ('[\n{"a":\n1,}]', "line 3: not valid JSON"),
        ("[1,\n2", "the end of the file"),
        ("[\n1]\n[2]", "line 3: more text"),
        ("[]", "no records"),
    ],
)
def test_anything_but_one_whole_array_is_refused(text, words):
    assert words in refusal(text, "a.json")


@pytest.mark.parametrize(("template", "name"), [("[1,\n%s]", "a.json"), ("1\n%s\n", "a.jsonl")])
@pytest.mark.parametrize(
    ("value", "words"),
    [
        ("NaN", "not a JSON number"),
        ("-Infinity", "not a JSON number"),
        ("1e999", "would be changed"),
        ("1e-999", "would be changed"),
        ("1e99999999999999999999", "would be changed"),
        ("0.12345678901234567890123", "would be changed"),
        pytest.param("9" * 5000, "too many digits", id="digits"),
        ('{"a": 1, "a": 2}', '"a" appears twice'),
        (r'"\ud83d"', "lone surrogate"),
        pytest.param("[" * 101 + "]" * 101, "nested", id="deep"),
        pytest.param("[" * 100_000, "nested", id="bottomless"),
        ("{'a': 1}", "not valid JSON"),
    ],
)
def test_a_value_that_cannot_be_kept_as_it_is_is_refused(template, name, value, words):
    message = refusal(template % value, name)
    assert "line 2: " in message
    assert words in message


def test_numbers_that_keep_their_value_are_accepted():
    text = "[1.50, 1E3, 0.10000000000000001, 123456789012345678901234567890, 0.0e5]"
    assert data(text, "a.json") == [1.5, 1000.0, 0.1, 123456789012345678901234567890, 0.0]


def test_two_values_on_a_line_are_refused():
    assert "line 2: not valid JSON" in refusal("{}\n{} {}\n", "a.jsonl")


def test_an_item_may_straddle_the_read_buffer_anywhere():
    items = [-1.25e-30, {"key": [True, None, 'é😀"']}, 12345678901234567890, "a string of some length or other"]
    text = json.dumps(items)
    for shift in range(len(text)):
        assert data("[" + " " * (64 * 1024 - shift) + text[1:], "a.json") == items


def test_line_numbers_hold_across_buffers():
    assert "line 50002: " in refusal("[\n" + "1234,\n" * 50_000 + "oops]", "a.json")
