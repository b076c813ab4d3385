import csv
import io
import json

from hypothesis import given, settings
from hypothesis import strategies as st
from records.reading import data, opened

from waypost.errors import InputError
from waypost.importing.records.read import FORMATS, from_values

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)

json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=8,
)
cells = st.text('ab1 ,;\t|"\r\né表', max_size=6)
rows = st.lists(st.tuples(cells, cells, cells).filter(lambda row: "".join(row).strip()), min_size=1, max_size=6)
fragments = st.sampled_from([*',;\t|"\n\n\r []{}:a1.#', "sep=;\n", "id", '"id"', "\\ud800", "\ufeff", "a,b\n", "1,2\n"])


@seeded
@given(st.lists(json_values, min_size=1, max_size=4), st.sampled_from([None, 2]), st.booleans())
def test_json_values_round_trip(values, indent, escape):
    lines = "".join(json.dumps(value, ensure_ascii=escape) + "\n" for value in values)
    assert data(json.dumps(values, indent=indent, ensure_ascii=escape), "a.json") == values
    assert data(lines, "a", format="jsonl") == values
    assert [record.data for record in from_values(values)] == values


@seeded
@given(rows, st.sampled_from(",;\t|"), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]), st.booleans())
def test_a_table_round_trips_whatever_its_cells_hold(rows, separator, encoding, titled):
    names = ["id", "name", "note"]
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([*[["Report", "", ""]] * titled, names, *rows])
    assert data(text.getvalue().encode(encoding), "a.csv") == [dict(zip(names, row, strict=True)) for row in rows]


@settings(seeded, max_examples=1000)
@given(
    st.binary(max_size=30) | st.lists(fragments, max_size=25).map("".join),
    st.sampled_from(["stdin", "a.csv", "a.tsv", "a.txt", "a.json", "a.jsonl"]),
    st.none() | st.sampled_from(FORMATS),
    st.sampled_from([None, "id"]),
)
def test_any_file_gives_storable_records_or_a_one_line_error(content, name, format, id_field):
    try:
        records = list(opened(content, name, format=format, id_field=id_field))
    except InputError as error:
        assert str(error).startswith(name)
        assert len(str(error).splitlines()) == 1
    else:
        assert len({record.id for record in records}) == len(records) > 0
        assert json.loads(json.dumps(records, ensure_ascii=False, allow_nan=False).encode()) == [*map(list, records)]
