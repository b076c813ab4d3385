import datetime

import pytest
from records.reading import opened, refusal

from waypost.errors import InputError
from waypost.importing.records.read import from_values
from waypost.importing.records.record import Record


@pytest.mark.parametrize(
    ("text", "name", "field", "expected"),
    [
        ("id\nx\n\ny\n", "a.csv", None, ["1", "2"]),
        ("ID ,b\n007,x\n 7 ,y\n", "a.csv", "id", ["007", "7"]),
        ("id,ID\na,b\n", "a.csv", "ID", ["b"]),
        ('{"id": 0}\n{"id": 1.5}\n', "a.jsonl", "id", ["0", "1.5"]),
    ],
)
def test_ids_count_from_one_or_come_from_the_field(text, name, field, expected):
    assert [record.id for record in opened(text, name, id_field=field)] == expected


@pytest.mark.parametrize(
    ("record", "words"),
    [
        ('{"id": "1"}', 'the id "1" is already used by line 1'),
        ('{"key": 2}', 'no field "id" among: key'),
        ('{"Id": 2, "ID": 3}', "could be any of Id, ID"),
        ('{"id": " "}', "empty"),
        ('{"id": null}', "empty"),
        ('{"id": true}', "neither text nor a number"),
        (r'{"id": "a\nb"}', "line break"),
        (f'{{"id": "{"x" * 201}"}}', "longer than 200"),
        ("2", "has no fields"),
    ],
)
def test_an_unusable_id_is_refused_at_its_line(record, words):
    message = refusal(f'{{"id": 1}}\n\n{record}\n', "a.jsonl", id_field="id")
    assert message.startswith("a.jsonl, line 3: ")
    assert words in message


def test_values_are_copied_as_they_arrive():
    def reusing():
        value = {"pair": (1, 2)}
        for value["id"] in "ab":
            yield value

    expected = [Record(id, {"pair": [1, 2], "id": id}) for id in "ab"]
    assert list(from_values(reusing(), id_field="id")) == expected


@pytest.mark.parametrize("value", [b"x", {1}, {1: 2}, [datetime.date.min], float("nan"), "\ud800"], ids=ascii)
def test_a_value_that_is_not_json_is_refused_by_position(value):
    with pytest.raises(InputError, match="record 2: "):
        list(from_values(["fine", value]))


def test_a_value_that_contains_itself_is_refused():
    loop = []
    loop.append(loop)
    with pytest.raises(InputError, match="nested"):
        list(from_values([loop]))


@pytest.mark.parametrize(("values", "words"), [([], "no records"), ("abc", "single str"), ({"a": 1}, "single dict")])
def test_values_must_be_a_series_of_records(values, words):
    with pytest.raises(InputError, match=words):
        list(from_values(values))
