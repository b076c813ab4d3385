import csv

import pytest
from records.reading import data, opened, refusal

PEOPLE = [{"id": "007", "name": "Ada"}, {"id": "008", "name": "Bob"}]


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r", "\r\r\n"])
@pytest.mark.parametrize(
    "text",
    [
        "id,name\n007,Ada\n008,Bob",
        '"id","name"\n"007","Ada"\n"008","Bob"\n',
        "sep=,\nid,name\n007,Ada\n008,Bob\n",
        "\n,\nid,name\n007,Ada\n\n,\n008,Bob\n,\n",
        "Staff\nid,name\n007,Ada\n008,Bob\n",
        "Staff,\nid,name\n007,Ada\n008,Bob\n",
        "Staff\nMay\nDraft\nPrivate\n\nid,name\n007,Ada\n008,Bob\n",
        "Staff,,,\n,,,\nid,name,,\n007,Ada,,\n008,Bob,,\n",
        "id,name\n007,Ada,\n008,Bob,\n",
        " id , name\n007,Ada\n008,Bob\n",
    ],
)
def test_every_way_of_saving_a_sheet_gives_the_same_records(text, separator, ending):
    assert data(text.replace(",", separator).replace("\n", ending), "a.csv") == PEOPLE


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("name;price\nTea;1,5\nJam;2,25\n", {"name": "Tea", "price": "1,5"}),
        ("name;price, net\nTea;1,5\n", {"name": "Tea", "price, net": "1,5"}),
        ("Prices, May\nname;price\nTea;1,5\nJam;2,5\n", {"name": "Tea", "price": "1,5"}),
        ("id,tags\n1,a|b|c\n2,d|e|f\n", {"id": "1", "tags": "a|b|c"}),
        ('id;text\n1;"a,b\r\nc,""d"""\n', {"id": "1", "text": 'a,b\r\nc,"d"'}),
        ("a,a,,a (2)\nw,x,y,z\n", {"a": "w", "a (3)": "x", "column 3": "y", "a (2)": "z"}),
        (",name\n0,Ada\n1,Bob\n", {"column 1": "0", "name": "Ada"}),
        ("land,2023,2024\nPeru,1,2\nChad,3,4\n", {"land": "Peru", "2023": "1", "2024": "2"}),
        ("Made,2024-01-02,\n\nid,a,b\n1,x,y\n", {"id": "1", "a": "x", "b": "y"}),
        ("To do,,\nname,a,b\nAda,,\nBob,,\n", {"name": "Ada", "a": "", "b": ""}),
        ("name\nAda\nSmith, Jo\nBob\n", {"name": "Ada"}),
        ('name\n"Smith, Jo"\n"Doe, Al"\n', {"name": "Smith, Jo"}),
        ("price\n1,5\n2\n3,5\n", {"price": "1,5"}),
        ("sep=;\nname\nSmith, Jo\nDoe, Al\n", {"name": "Smith, Jo"}),
    ],
)
def test_cells_stay_as_typed_under_the_right_names(text, first):
    assert data(text, "a.csv")[0] == first


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("a,b\n1,2\n3,4,5\n", 3, "3 cells"),
        ("a,b\n1,2,3\n4,5,6\n", 2, "3 cells"),
        ("a,b\nu,v,w\nx,y,z\n", 2, "3 cells"),
        ("a,b,c\n1,x,\n2,y,\n3,Doe, Al,\n", 4, "4 cells"),
        ('a,b\n1,"x\ny"\n2\n', 4, "1 cell,"),
        ("name;price\nTea;1,5\nJam;2,5;x\nPie;3,5\n", 3, "3 cells"),
        ('a,b\n1,"open\n2,x\n', 2, "never closed"),
        ("1,Ada\n2,Bob\n", 1, "looks like data"),
        ("ada@example.org\nbob@example.org\n", 1, "--format lines"),
        ("a,b;c\nx,y;z\n", 1, "sep=;"),
        ("name\nSmith, Jo\nDoe, Al\n", 2, "single column"),
        ("tags\nx\na|b\nc|d\n", 3, "single column"),
        ("name,\nAda,x\nBob,y\n", 1, "or line 2"),
        ("Staff\n\nname\nAda\nBob\n", 1, "or line 3"),
        ("Who,,Pay\nfirst,last,net\nAda,King,5\n", 1, "or line 2"),
        ("To do,,\nMay,,\nname,a,b\nAda,,\nBob,,\nCy,,\n", 1, "or line 3"),
    ],
)
def test_a_malformed_or_ambiguous_table_is_refused_at_its_line(text, line, words):
    message = refusal(text, "a.csv")
    assert message.startswith(f"a.csv, line {line}: ")
    assert words in message


def test_the_reading_names_separator_and_header():
    assert opened("Staff\n\nid;name\n1;Ada\n", "a.csv").reading == 'CSV separated by ";", header on line 3: id, name'


@pytest.mark.parametrize("text", ["Ada,London\nBob,Paris\n", "Ada\nBob\nCy\n"])
def test_a_header_that_could_be_a_record_is_pointed_out_with_a_way_out(text):
    reading = opened(text, "a.csv").reading
    assert "line 1 is NOT a record" in reading
    assert "add a row of column names above it" in reading


def test_long_cells_do_not_push_the_header_warning_out_of_what_start_prints(waypost, project):
    (project / "a.csv").write_text("".join(",".join([word * 60] * 12) + "\n" for word in "あいう"), encoding="utf-8")
    assert "`waypost replan`" in waypost("start", "--records", "a.csv", "--goal", "g").stdout


def test_replan_recovers_a_record_that_was_taken_for_the_header(waypost, project):
    (project / "a.csv").write_text("Ada,London\nBob,Paris\n")
    waypost("start", "--records", "a.csv", "--goal", "g")
    (project / "a.csv").write_text("name,city\nAda,London\nBob,Paris\n")
    waypost("replan")
    reply = waypost.json("next")
    assert (reply["unit"]["data"], reply["counts"]["total"]) == ({"name": "Ada", "city": "London"}, 2)


def test_rows_of_units_and_totals_are_kept_and_pointed_out():
    records = opened("name,mass\n,kg\nTea,1\nTotal,1\n", "a.csv")
    assert len(list(records)) == 3
    assert "line 2 is kept" in records.reading
    assert "line 4 is kept" in records.reading


def test_a_late_value_in_an_unnamed_column_is_not_lost():
    rows = data("a,b,\n" + "1,2,\n" * 300 + "1,2,late\n", "a.csv")
    assert rows[-2:] == [{"a": "1", "b": "2"}, {"a": "1", "b": "2", "column 3": "late"}]


def test_long_cells_are_read_without_changing_the_csv_modules_limit():
    limit = csv.field_size_limit()
    record = next(iter(opened(f"a,b\n1,{'x' * (limit + 1)}\n", "a.csv")))
    assert len(record.data["b"]) == limit + 1
    assert csv.field_size_limit() == limit
