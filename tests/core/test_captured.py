"""What waypost takes from a command or an argument is fit to be stored, or is refused."""

import os
import sys
from pathlib import Path

import pytest
from core.acting import JOURNAL, OUTPUT, begin, refusal, write
from support import contents, read_lines

from waypost import InputError, Task
from waypost.system import jsonl

KEY = "sk-ant-api03-Zq7Zq7Zq7Zq7AbCdEf0123456789"
LEAK = f"import os, sys\nprint('{KEY}', os.path.abspath('app.py'), os.path.expanduser('~'))\n"


def tracked():
    return b"".join(contents(".waypost/tasks").values()).decode()


def test_a_failed_checks_output_is_stored_without_secrets_or_this_machines_paths(project, waypost):
    write("check.py", LEAK + "sys.exit(1)")
    task = begin("1. Build\n   - Verify: `python check.py`\n2. Ship\n")
    waypost("trust")
    refusal(task.done, 1)
    assert read_lines(JOURNAL)[-1]["evidence"] == f"[MASKED by waypost: key] .{os.sep}app.py ~"


@pytest.mark.parametrize("after", [0, 1975])
def test_a_failed_attempt_is_stored_without_secrets_even_where_it_is_cut(after, project, waypost):
    Task.start(["a"], goal="Work", name="plan")
    waypost("run", "--", sys.executable, "-c", LEAK + f"print('{KEY}', '.' * {after})\nsys.exit(1)", code=None)
    assert Task.open().status().counts.blocked == 1
    assert "0123456789" not in tracked()
    assert project.parent.name not in tracked()


def test_a_units_output_stays_exact_and_the_summary_made_of_it_is_masked(waypost):
    Task.start(["a"], goal="Work", name="plan")
    waypost("run", "--", sys.executable, "-c", f"print('{KEY}')")
    (line,) = read_lines(OUTPUT)
    assert (line["output"], line["summary"]) == (KEY, "[MASKED by waypost: key]")


def test_a_missing_input_is_journalled_without_this_machines_paths(project):
    phases = '[[phase]]\nname = "a"\nprompt = "Do"\n[[phase]]\nname = "b"\nprompt = "Do"\neach = "gone.txt"\n'
    write("plan.toml", f'goal = "Work"\n{phases}')
    task = Task.start("plan.toml")
    task.done("a")
    refusal(task.next)
    assert "gone.txt" in read_lines(JOURNAL)[-1]["message"]
    assert project.parent.name not in tracked()


def test_the_report_masks_what_an_earlier_release_stored(waypost):
    begin().block(1, f"3 attempts failed. The last: {KEY}")
    failure = {"event": "failure", "phase": "main", "unit": "1", "rev": 0, "attempts": 1, "message": KEY}
    refused = {"event": "refusal", "kind": "verify-failed", "message": "It failed.", "evidence": KEY}
    JOURNAL.write_bytes(JOURNAL.read_bytes() + jsonl.encode(failure) + jsonl.encode(refused))
    page = waypost("report", "--out", "-").stdout
    assert KEY not in page
    assert page.count("MASKED by waypost") >= 3


@pytest.mark.parametrize(("given", "what"), [({"goal": "caf\udce9"}, "goal"), ({"rules": ["caf\udce9"]}, "rule")])
def test_a_goal_or_rule_that_is_not_utf8_is_refused_and_nothing_is_made(given, what):
    with pytest.raises(InputError, match=f"The {what} is not valid Unicode"):
        Task.start(["a"], **{"goal": "Work"} | given)
    assert not Path(".waypost").exists()


@pytest.mark.parametrize("source", [{"records": "caf\udce9.txt"}, {"plan": "job.toml"}])
def test_a_file_name_that_is_not_utf8_is_named_in_the_error(source):
    write("caf\udce9.txt", "a\n")
    write("job.toml", '[[phase]]\nname = "a"\nprompt = "Do"\neach = "*.txt"\n')
    with pytest.raises(InputError, match=r"caf\\udce9\.txt.*Rename it"):
        Task.start(goal="Work", **source)


def test_a_secret_in_a_checks_output_is_masked_before_it_is_cut(waypost):
    write("check.py", f"print('{KEY}', '.' * 1480)\nraise SystemExit(1)")
    task = begin("1. Build\n   - Verify: `python check.py`\n2. Ship\n")
    waypost("trust")
    refusal(task.done, 1)
    assert "0123456789" not in tracked()


@pytest.mark.parametrize(("printed", "done"), [(b"caf\xe9", 0), ("caf\ufffd".encode(), 1)])
def test_output_that_is_not_utf8_is_a_failed_attempt(printed, done, waypost):
    Task.start(["a"], goal="Work", name="plan")
    waypost("run", "--", sys.executable, "-c", f"import os; os.write(1, {printed!r})", code=None)
    assert Task.open().status().counts.done == done
    assert ("not UTF-8" in tracked()) != done
