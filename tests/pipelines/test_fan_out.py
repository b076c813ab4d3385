"""`each = "PHASE[]"`, the filters, and the warnings about a pipeline's file."""

import json
import re
from pathlib import Path

import pytest
from pipelines.making import TASK_DIR, call, finish, start, write
from support import git, read_lines

from waypost import Task
from waypost.errors import InputError

FIND = 'find\neach = "items.txt"'


def found(each, *outputs, more="", first=FIND):
    task = start(first, f'fix\neach = "{each}"\n{more}', items=" ".join(["ant", "bee", "cat"][: len(outputs)]))
    for output in outputs:
        position = task.done((unit := task.next()).id, output=output, phase=unit.phase)
    return task, position


def ids(units):
    return [unit.id for unit in units]


def test_each_item_is_a_record_with_its_parents_input_and_an_empty_list_gives_none():
    task, _ = found("find[]", ["x", "x"], [], [None])
    assert [(unit.id, unit.data) for unit in finish(task, "fix")] == [
        ("1.1", {"input": "ant", "item": "x"}),
        ("1.2", {"input": "ant", "item": "x"}),
        ("3.1", {"input": "cat", "item": None}),
    ]
    assert read_lines(TASK_DIR / "journal.jsonl")[0]["format"] == 2


def test_with_only_empty_lists_the_phase_is_complete_at_once():
    assert found("find[]", [], [])[1].state == "complete"


def test_an_item_keeps_its_id_and_result_when_its_list_is_made_again():
    task, _ = found("find[]", ["x", "y"], ["z"])
    finish(task, "fix")
    task.reopen(1, phase="find")
    task.done(1, output=["new", "y", "newer"], phase="find")
    assert [(unit.id, unit.data["item"]) for unit in finish(task, "fix")] == [("1.3", "new"), ("1.4", "newer")]
    rows = map(json.loads, call("export").splitlines())
    assert [row["output"] for row in rows] == ["fix 1.3", "fix 1.2", "fix 1.4", "fix 2.1"]


def test_a_list_may_be_in_an_optional_field_or_be_printed_as_text():
    task, _ = found("find.bugs[]", {"bugs": [1]}, {}, '{"bugs": [2]}')
    assert ids(finish(task, "fix")) == ["1.1", "3.1"]


def test_a_step_with_a_dot_in_its_name_fans_out_under_the_items_own_ids():
    task, _ = found("v1.0[]", [{"key": "a"}, {"key": "b"}], more='id_field = "key"', first="v1.0")
    assert ids(finish(task, "fix")) == ["a", "b"]


@pytest.mark.parametrize(
    ("each", "output", "more", "told"),
    [
        ("find[]", {"bugs": []}, "", 'write each = "find.bugs[]"'),
        ("find[]", "I found two", "", "`waypost reopen 1 --phase find`"),
        ("find[]", None, "", "is no list"),
        ("find.bug[]", {"bugs": [1]}, "", "the fields bugs"),
        ("find[]", [{"size": 1}], "where = { size = 1 }", "the fields input, item"),
    ],
)
def test_what_cannot_be_fanned_out_stops_the_work_and_names_the_cause(each, output, more, told):
    task, position = found(each, output, more=more)
    assert (position.state, position.findings[0].kind) == ("waiting", "phase-input")
    assert told in position.findings[0].message
    assert task.reopen("1..1", phase="find").counts.open == 1


@pytest.mark.parametrize(
    ("lines", "told"),
    [
        ('each = "fix[]"', "no earlier phase"),
        ('each = "fnid[]"', "no earlier phase"),
        ('each = "find[]"\nwhere = "size == 1"', "no expression"),
        ('each = "find[]"\nexclude = "*.py"', "for a glob"),
    ],
)
def test_a_mistake_in_the_file_is_refused_before_any_work(lines, told):
    with pytest.raises(InputError, match=told):
        start(FIND, f"fix\n{lines}")


@pytest.mark.parametrize(
    ("where", "kept"),
    [
        ('"output.bugs"', ["1"]),
        ("{ output.sure = true }", ["1"]),
        ('{ "output.sure" = [1, false] }', ["2", "3"]),
        ('{ input = ["ant", "cat"], output.sure = false }', ["3"]),
        ('{ input = "dog" }', []),
    ],
)
def test_where_keeps_the_records_that_match_under_their_own_ids(where, kept):
    outputs = {"bugs": [0], "sure": True}, {"bugs": [], "sure": 1}, {"sure": False}
    assert ids(finish(found("find", *outputs, more=f"where = {where}")[0], "fix")) == kept


@pytest.mark.parametrize("where", ['{ "至急.flag" = true, size = 3, team = "ops" }', '"至急.flag"'])
def test_where_reads_a_table_as_a_spreadsheet_saves_it(where):
    Path("rows.csv").write_bytes("\ufeff至急.flag,Size,team\r\nFALSE,3,ops\r\nTRUE,３.0, Ops\r\n,3,ops\r\n".encode())
    assert ids(finish(start(f'a\neach = "rows.csv"\nwhere = {where}'), "a")) == ["2"]


def test_a_changed_filter_is_applied_by_replan_and_keeps_the_results():
    task, _ = found("find", 1, 2, 3, more="where = { output = [1, 2] }")
    finish(task, "fix")
    write(FIND, 'fix\neach = "find"\nwhere = { output = [2, 3] }')
    assert "The next record is 3 (2 of 2)" in call("replan")
    assert ids(finish(task, "fix")) == ["3"]


def files(*paths):
    for path in map(Path, paths):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("x")


@pytest.mark.parametrize(
    ("exclude", "kept"),
    [
        ('["vendor", "test_*.py"]', ["a.py", "src/a.py"]),
        ('["./a.py", "src/**"]', ["vendor/lib/b.py"]),
        ('"*.py"', []),
    ],
)
def test_exclude_leaves_files_out_of_a_glob(exclude, kept):
    files("a.py", "src/a.py", "src/test_a.py", "vendor/lib/b.py")
    assert [unit.data for unit in finish(start(f'a\neach = "**/*.py"\nexclude = {exclude}'), "a")] == kept


def test_gitignore_leaves_out_what_git_ignores_and_nothing_else():
    files("new.py", "build/tracked.py", "build/生成.py", "env/inner/x.py", "src/gen.py")
    write('a\neach = "**/*.py"\ngitignore = true')
    with pytest.raises(InputError, match="git init"):
        Task.start("job.toml")
    git("init"), git("init", "env/inner"), git("add", "build/tracked.py")
    Path(".gitignore").write_text("build/\nenv/\n")
    Path("src/.gitignore").write_text("gen.py\n")
    assert [unit.data for unit in finish(Task.start("job.toml"), "a")] == ["build/tracked.py", "new.py"]


def test_start_and_replan_warn_of_a_placeholder_in_a_prompt_and_of_a_file_that_is_left_over():
    files("out/1.md", "report.md", "items.txt")
    write(f'{FIND}\nwrites = ["out/{{id}}.md", "{{data}}"]', 'sum\nwrites = ["report.md", "new.md"]')
    job = Path("job.toml")
    job.write_text(job.read_text().replace("Do find.", "Read {data}."))
    for told in (call("start", job, "--dry-run"), json.loads(call("start", job, "--json"))["warning"]):
        assert re.findall(r"(\S+) is there already", told) == ["out/1.md", "report.md"]
        assert "phase find has {data}" in told
    job.write_text(job.read_text().replace("Do sum.", "Sum {id}."))
    _, warning = Task.open().replan().changes
    assert "phase sum has {id}" in warning


def test_a_worker_keeps_its_item_when_the_phase_reads_its_input_again():
    task, _ = found("find[]", ["x"], ["y"])
    assert task.next("ann").id == "1.1"
    task.reopen(2, phase="find")
    task.done(2, output=["z"], phase="find")
    assert task.next("bob").data["item"] == "z"
    assert task.next("ann").id == "1.1"
