import csv
import io
import json
import os
import subprocess
import sys

import pytest
from support import contents

from waypost import Task


@pytest.fixture
def task(project, waypost):
    (project / "people.csv").write_text("id,name\n007,山田 太郎\n008,Ann\n009,Bob\n010,Cy\n", encoding="utf-8")
    waypost("start", "--records", "people.csv", "--goal", "Greet each person.", "--id-field", "id")
    task = Task.open()
    task.done("007", summary="Greeted.", output={"name": "山田さん", "score": 3})
    task.skip("008", reason="Has left.")
    task.block("009", reason="No address.")
    return task


@pytest.fixture
def output(project, task):
    return project / ".waypost/tasks/people/phases/main/output.jsonl"


@pytest.fixture
def as_table(project, waypost):
    def export(records):
        if records:
            Task.start(records, goal="Look at each.")
        waypost("export", "--out", "out.csv")
        return list(csv.DictReader(io.StringIO((project / "out.csv").read_bytes().decode("utf-8-sig"), newline="")))

    return export


def rows(ran):
    return [json.loads(line) for line in ran.stdout.splitlines()]


def test_every_unit_is_beside_its_result_and_nothing_changes(project, task, waypost):
    before = contents(project)
    found = rows(waypost("export"))
    assert found[0] == {
        "id": "007",
        "status": "done",
        "input": {"id": "007", "name": "山田 太郎"},
        "output": {"name": "山田さん", "score": 3},
        "summary": "Greeted.",
        "reason": "",
    }
    others = [(row["status"], row["reason"]) for row in found[1:]]
    assert others == [("skipped", "Has left."), ("blocked", "No address."), ("open", "")]
    assert contents(project) == before


def test_the_highest_rev_wins_whatever_the_order_of_lines(task, output, waypost):
    task.reopen("007", reason="Too formal.")
    task.done("007", output="やあ")
    output.write_bytes(b"".join(reversed(output.read_bytes().splitlines(keepends=True))))
    assert [row["output"] for row in rows(waypost("export"))] == ["やあ", None, None, None]


def test_the_input_of_a_step_is_what_the_plan_says(started, waypost):
    assert rows(waypost("export"))[0]["input"] == {"title": "Write the grammar", "text": ""}


def test_export_with_json_writes_one_object(task, waypost):
    answer = waypost.json("export")
    assert (answer["task"], answer["phase"], answer["units"]) == ("people", "main", rows(waypost("export")))
    assert waypost.json("export", "--out", "out.csv")["count"] == 4
    assert "--out" in waypost.json("export", "--format", "csv", code=2)["error"]


def test_a_line_separator_in_text_does_not_split_a_line(waypost):
    Task.start(["a\u2028b"], goal="Look.")
    assert [row["input"] for row in rows(waypost("export"))] == ["a\u2028b"]


def test_the_default_phase_is_the_last_opened(project, waypost):
    phases = "".join(f'[[phase]]\nname = "{name}"\nprompt = "Do it."\n' for name in ("one", "two", "three"))
    (project / "job.toml").write_text(f'goal = "Go."\n{phases}', encoding="utf-8")
    waypost("start", "job.toml")
    waypost("done", "one")
    assert [row["id"] for row in rows(waypost("export"))] == ["two"]
    assert [row["status"] for row in rows(waypost("export", "--phase", "one"))] == ["done"]
    assert "has not opened" in waypost("export", "--phase", "three", code=2).stderr
    assert "one, two" in waypost("export", "--phase", "four", code=2).stderr


@pytest.mark.parametrize("each", ["rows.jsonl", "*.jsonl"])
def test_a_pipelines_files_are_not_overwritten(project, waypost, each):
    (project / "rows.jsonl").write_text('{"a": 1}\n', encoding="utf-8")
    phase = f'[[phase]]\nname = "one"\nprompt = "Do it."\neach = "{each}"\n'
    (project / "job.toml").write_text(f'goal = "Go."\n{phase}', encoding="utf-8")
    waypost("start", "job.toml")
    for name in ("rows.jsonl", "job.toml"):
        assert "task's input" in waypost("export", "--format", "jsonl", "--out", name, code=2).stderr


@pytest.mark.parametrize(
    "out",
    ["people.csv", "./same.csv", ".waypost/tasks/people/journal.jsonl", "out.xlsx", "nowhere/out.csv", "."],
)
def test_export_refuses_a_bad_destination(project, task, waypost, out):
    os.link(project / "people.csv", project / "same.csv")
    before = contents(project)
    waypost("export", "--out", out, code=2)
    assert contents(project) == before


def test_lost_lines_are_reported_beside_what_is_left(output, waypost):
    output.write_bytes(output.read_bytes().splitlines(keepends=True)[0])
    ran = waypost("export", code=3)
    assert [row["status"] for row in rows(ran)] == ["done", "open", "open", "open"]
    assert "waypost check --repair" in ran.stderr


def test_neither_side_of_a_conflict_is_given_as_the_result(output, waypost):
    lines = output.read_bytes()
    output.write_bytes(lines + lines.splitlines(keepends=True)[0].replace(b"Greeted", b"Ignored"))
    first = rows(waypost("export", code=3))[0]
    assert (first["status"], first["output"]) == ("open", None)


def test_damaged_units_give_no_export(project, output, waypost):
    output.with_name("units.jsonl").write_bytes(b"")
    assert "units.jsonl" in waypost("export", "--out", "out.csv", code=1).stderr
    assert not (project / "out.csv").exists()


def test_work_goes_on_while_a_slow_reader_gets_one_moments_state(waypost):
    Task.start(["x" * 10_000] * 200, goal="Look.")
    with subprocess.Popen([sys.executable, "-m", "waypost", "export"], stdout=subprocess.PIPE) as export:
        export.stdout.readline()
        waypost("skip", "200", "--reason", "Not needed.")
        assert export.poll() is None
        assert [json.loads(line)["status"] for line in export.stdout] == ["open"] * 199


def test_csv_has_a_bom_crlf_and_a_column_for_each_field(project, task, waypost):
    waypost("export", "--out", "OUT.CSV")
    raw = (project / "OUT.CSV").read_bytes()
    assert raw.decode().split("\r\n")[:2] == [
        '\ufeff"id","status","input.id","input.name","output.name","output.score","summary","reason"',
        '"\'007","done","\'007","山田 太郎","山田さん",3,"Greeted.",""',
    ]
    assert subprocess.check_output([sys.executable, "-m", "waypost", "export", "--format", "csv"]) == raw


def test_text_that_a_spreadsheet_would_change_is_marked(as_table):
    formulas = ["=1+1", "+1", "-a", "@SUM(A1)", "\tx", "\rx", " =1", "＝1+1", "'quoted"]
    numbers = ["007", "1,5", "1.10", "123456789012", "1e5", "5%", "$5", "(5)", "１２", "TRUE", "#N/A"]
    dates = ["1-2", "3/4", "12:30", "2 PM", "MARCH1", "1 Jan 2020", "2020-01-02T03:04:05Z", "2020年1月2日"]
    texts = formulas + numbers + dates
    assert [row["input"] for row in as_table(texts)] == ["'" + text for text in texts]


def test_csv_leaves_text_alone_that_a_spreadsheet_would_not_change(as_table):
    texts = ["42", "May", "3 apples", "a=b", 'say "hi", then\nleave', "日本語", "#hashtag day", "v1.2", "A1"]
    assert [row["input"] for row in as_table(texts)] == texts


def test_numbers_stay_numbers_unless_excel_would_round_them(as_table):
    (row,) = as_table([{"a": -5, "b": 1.5, "c": 1234567890123456789, "d": True, "e": None, "f": [1, "é"]}])
    assert [row[f"input.{name}"] for name in "abcdef"] == ["-5", "1.5", "'1234567890123456789", "true", "", '[1, "é"]']


def test_no_heading_is_a_formula_and_late_fields_get_columns(as_table):
    table = as_table([{"=1+1": "a"}, {"status": "b"}, "c"])
    assert list(table[0]) == ["id", "status", "input.=1+1", "input.status", "input", "output", "summary", "reason"]
    assert [row["input.status"] for row in table] == ["", "b", ""]


@pytest.mark.parametrize("text", ["=" * 70_000, "a" + "😀" * 20_000], ids=["formulas", "emoji"])
def test_a_long_value_goes_on_in_further_columns(as_table, text):
    long, short = as_table([{"text": text, "after": "x"}, {"text": "short", "after": "y"}])
    parts = [cell for heading, cell in long.items() if heading.endswith(".text")]
    assert "".join(part.removeprefix("'") for part in parts) == text
    assert all(len(part.encode("utf-16-le")) <= 2 * 32_767 and not part.startswith("=") for part in parts)
    assert (short["input (part 2).text"], short["input.after"]) == ("", "y")


def test_more_columns_than_excel_has_are_refused(waypost):
    Task.start([{str(number): 1 for number in range(17_000)}], goal="Look.")
    ran = waypost("export", "--format", "csv", code=2)
    assert (ran.stdout, "--format jsonl" in ran.stderr) == ("", True)


def test_raw_csv_has_the_values_as_they_are(waypost):
    values = {"price": "23.90", "day": "2026-01-10", "sum": "=A1", "quoted": "'x", "long": "y" * 40_000}
    Task.start([values], goal="Sort").done(1, output=10**20)
    (row,) = csv.DictReader(waypost("export", "--format", "csv", "--raw").stdout.splitlines())
    inputs = {f"input.{name}": value for name, value in values.items()}
    assert row == {"id": "1", "status": "done", **inputs, "output": str(10**20), "summary": "", "reason": ""}
