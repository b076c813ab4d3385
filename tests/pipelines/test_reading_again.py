"""What is kept and what is told when earlier work is redone, and the slips in a pipeline's file that are named."""

import json
import sys
from pathlib import Path

import pytest
from pipelines.making import TASK_DIR, call, finish, results, start, write
from support import git, kinds, read_lines

from waypost import Task
from waypost.errors import InputError, Refused
from waypost.externalize.journal import Journal

A, B = 'a\neach = "items.txt"', 'b\neach = "a"'
GONE = "no longer has 2 records that had a result"


def edit(old, new):
    Path("job.toml").write_text(Path("job.toml").read_text().replace(old, new))


def redo(task, output):
    task.reopen(2, phase="a")
    return task.done(2, output=output, phase="a")


def report():
    call("report", "--out", "report.html")
    return Path("report.html").read_text("utf-8")


def assert_no_damage():
    assert not (TASK_DIR / "damaged").exists()
    assert [entry for entry in read_lines(TASK_DIR / "journal.jsonl") if entry["event"] == "finding"] == []
    assert kinds(Task.open().check()) == []


def test_a_changed_record_is_done_again_and_its_old_results_stay_as_history():
    task = start(A, B)
    finish(task, "a"), finish(task, "b")
    for output in ("new", "a 2", "newer"):
        assert kinds(redo(task, output)) == []
        assert [unit.data["output"] for unit in finish(task, "b")] == [output]
    assert results("b")["2"]["rev"] == 7
    assert_no_damage()


@pytest.mark.parametrize(("output", "redone"), [("a 2", []), ("new", ["2"])])
def test_a_record_that_comes_back_keeps_its_result_only_if_it_is_unchanged(output, redone):
    task = start(A, B)
    finish(task, "a"), finish(task, "b")
    task.reopen(2, phase="a"), task.skip(2, "no need", phase="a")
    assert "no longer has 1 record" in call("status")
    redo(task, output)
    assert [unit.id for unit in finish(task, "b")] == redone
    assert "no longer has" not in call("status")
    assert_no_damage()


def test_an_old_result_never_stands_for_new_data_when_the_line_that_reopened_it_is_lost():
    task = start(A, B)
    finish(task, "a"), finish(task, "b")
    before = (output := TASK_DIR / "phases/b/output.jsonl").read_bytes()
    redo(task, "new")
    output.write_bytes(before)
    assert [unit.id for unit in finish(Task.open(), "b")] == ["2"]


@pytest.mark.slow
def test_an_isolated_redo_reports_no_damage():
    start(A + "\nisolate = true", B, items="ant")
    git("init"), git("config", "user.name", "A"), git("config", "user.email", "a@example.com")
    git("add", "items.txt"), git("commit", "-m", "Begin")
    call("trust"), call("run", "--", sys.executable, "-c", "print('old')")
    edit("Do a.", "Do a well."), call("replan"), call("reopen", "--outdated", "--phase", "a")
    assert "Repaired" not in call("run", "--", sys.executable, "-c", "print('new')")
    assert results("b")["1"]["output"] == "new"
    assert_no_damage()


def reopened_after_two_fixes():
    task = start('find\nschema = { type = "array" }', 'fix\neach = "find[]"')
    task.done("find", output=["x", "y"]), finish(task, "fix")
    edit("Do ", "Now do "), task.replan()
    assert "Phase fix will first read its input again" in call("reopen", "--outdated")


def test_the_reply_the_status_and_the_report_tell_of_results_whose_records_are_gone():
    reopened_after_two_fixes()
    for told in (call("done", "find", "--output", "[]", "--phase", "find"), call("status"), report()):
        assert GONE in told
        assert "phases/fix/output.jsonl" in told


@pytest.mark.slow
def test_run_tells_of_results_whose_records_are_gone():
    reopened_after_two_fixes()
    assert call("run", "--", sys.executable, "-c", "print('[]')").count(GONE) == 1


def test_the_status_and_the_report_count_outdated_results():
    task = start(A, B)
    finish(task, "a")
    edit("Do a.", "Do a well."), task.replan()
    for told in (call("status"), report()):
        assert "3 results of phase a are outdated" in told
        assert "waypost reopen --outdated --phase a" in told


def test_the_status_seeks_no_outdated_results_where_no_prompt_has_changed(monkeypatch):
    task = start(A, B)
    finish(task, "a")
    edit("Sort things", "Sort more"), task.replan()
    monkeypatch.delattr(Journal, "entries")
    monkeypatch.delattr("waypost.importing.outdated._results")
    assert "outdated" not in call("status")


@pytest.mark.parametrize("line", ['verify = ["test", "-e", "src/{data.file}"]', 'writes = ["{data.file}"]'])
def test_a_field_that_no_record_has_is_named_as_the_phase_opens(line):
    task = start("find", f'fix\neach = "find[]"\n{line}')
    (finding,) = task.done("find", output=[{"file": "a.py"}]).findings
    assert f"has {{data.file}} in {line[:6]}" in finding.message
    assert "{data.item.file}" in finding.message
    edit("data.file", "data.item.file"), task.replan()
    assert task.next().phase == "fix"


def test_a_field_that_no_record_of_the_first_phase_has_is_refused_by_start():
    with pytest.raises(InputError, match=r"The first has \{id\}, \{data\}"):
        start(A + '\nverify = ["test", "{data.file}"]')


@pytest.mark.parametrize("word", ["{data.b}", "Dear {data.name},"])
def test_other_braces_are_passed_as_written_and_a_failure_says_so(word):
    Path("in.jsonl").write_text('{"a": 1}\n{"b": 2}\n')
    task = start(f'a\neach = "in.jsonl"\nverify = {json.dumps(["test", word, "!=", word])}')
    call("trust")
    with pytest.raises(Refused, match=r"as those letters, since this record has \{id\}, \{data.a\}"):
        task.done(1)


@pytest.mark.parametrize("prompt", ["a.md", "jobs/a.md"])
def test_start_warns_of_a_prompt_that_is_only_the_name_of_a_file(prompt):
    Path("jobs").mkdir(), Path("jobs/a.md").write_text("Look.")
    write("a", "b"), edit("Do a.", prompt), edit("Do b.", "@a.md")
    told = call("start", Path("job.toml").rename("jobs/job.toml"))
    assert told.count("only the name of a file") == 1
    assert 'prompt = "@a.md"' in told
