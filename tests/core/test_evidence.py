"""Files that a step writes, commands that verify it, and the user's trust in those commands."""

import os
import select
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from core.acting import JOURNAL, OUTPUT, begin, edit, only, refusal, run, steps, write
from support import kinds, read_lines

from waypost import Task
from waypost.system import process as system_process

CHECKED = steps("Build\n  - Verify: `sh check.sh`", "Ship")
WRITING = steps("Report\n  - Writes: `out/report.md`", "Ship")


@pytest.mark.parametrize("fault", ["missing", "empty"])
def test_done_is_refused_until_the_declared_file_has_content(fault):
    task = begin(WRITING)
    if fault == "empty":
        write("out/report.md", "")
    finding = only(refusal(task.done, 1), "evidence-missing")
    assert f"out/report.md is {fault}" in finding.message
    assert read_lines(OUTPUT) == []
    write("out/report.md", "text")
    run(finding.command)
    assert task.status().cursor == 1


@pytest.mark.parametrize("declared", ["out/", "out/*.md", "**/report.md"])
def test_a_folder_or_a_pattern_can_be_evidence(declared):
    task = begin(steps(f"Report\n  - Writes: `{declared}`", "Ship"))
    Path("out").mkdir()
    assert kinds(refusal(task.done, 1)) == ["evidence-missing"]
    write("out/report.md", "text")
    assert task.done(1).cursor == 1


def test_resume_looks_at_the_evidence_again():
    task = begin(WRITING)
    write("out/report.md", "text")
    task.done(1)
    os.remove("out/report.md")
    finding = only(task.resume(), "evidence-missing")
    assert "Step 1 is recorded as done, but out/report.md is missing" in finding.message
    run(finding.command)
    assert (kinds(task.check()), task.status().unit.id) == ([], "1")


def test_a_command_does_not_run_until_the_user_trusts_it():
    task = begin(CHECKED)
    write("check.sh", "touch ran")
    refused = refusal(task.done, 1)
    assert "Ask the user to run `waypost trust`" in refused.brief.text
    assert not Path("ran").exists()
    run(only(refused, "untrusted").command)
    assert task.done(1).cursor == 1
    assert Path("ran").exists()


def test_trust_covers_neither_a_changed_command_nor_a_copy_of_the_project(project):
    task = begin(CHECKED)
    write("check.sh", "true")
    run("waypost trust")
    copy = shutil.copytree(project, project.parent / "copy")
    assert kinds(refusal(Task.open(folder=copy).done, 1))[0] == "untrusted"
    edit("sh check.sh", "sh check.sh --more")
    task.replan()
    assert kinds(refusal(task.done, 1)) == ["untrusted"]


def test_a_command_edited_into_the_plan_is_not_the_one_that_runs():
    task = begin(CHECKED)
    write("check.sh", "exit 1")
    run("waypost trust")
    edit("sh check.sh", "true")
    assert kinds(refusal(task.done, 1)) == ["verify-failed", "plan-changed"]


def test_a_failed_check_shows_the_end_of_its_output_and_leaves_the_step_open():
    task = begin(CHECKED)
    write("check.sh", "seq 5000; echo 'FAILED test_parse' >&2; exit 4")
    run("waypost trust")
    refused = refusal(task.done, 1, summary="PASS")
    finding = only(refused, "verify-failed")
    assert "should exit 0, but exited 4" in finding.message
    assert "FAILED test_parse" in refused.brief.text
    assert (read_lines(OUTPUT), read_lines(JOURNAL)[-1]["summary"]) == ([], "PASS")
    write("check.sh", "true")
    run(finding.command)
    assert task.status().cursor == 1


def test_a_check_runs_in_the_project_knows_its_unit_and_may_call_waypost(monkeypatch, project):
    begin(CHECKED)
    write("check.sh", f'echo $WAYPOST_TASK $WAYPOST_UNIT > seen; "{sys.executable}" -m waypost note checking')
    run("waypost trust --timeout 60")
    Path("below").mkdir()
    monkeypatch.chdir("below")
    assert Task.open().done(1).cursor == 1
    assert (project / "seen").read_text() == "plan 1\n"


def test_only_done_and_check_verify_run_a_command():
    task = begin(CHECKED)
    write("check.sh", "true")
    run("waypost trust")
    task.done(1)
    write("check.sh", "touch ran; exit 1")
    task.resume(), task.status(), task.next(), task.check(repair=True), task.replan(), task.done(1)
    assert not Path("ran").exists()
    run(only(task.check(verify=True), "verify-failed").command)
    assert Path("ran").exists()
    assert kinds(task.check(verify=True)) == []


@pytest.fixture
def lifeline():
    """A pipe that a check's grandchild holds open, so its end is the end of that process."""
    os.mkfifo("lifeline")
    write("check.sh", "(echo up; exec sleep 100) > lifeline & wait")
    reader = os.open("lifeline", os.O_RDONLY | os.O_NONBLOCK)

    def read():
        assert select.select([reader], [], [], 30)[0], "the grandchild is still running"
        return os.read(reader, 100)

    yield read
    os.close(reader)


def test_the_time_limit_ends_the_whole_process_tree(lifeline):
    task = begin(CHECKED)
    run("waypost trust --timeout 1")
    assert "stopped at its time limit of 1 s" in only(refusal(task.done, 1), "verify-failed").message
    assert (lifeline(), lifeline()) == (b"up\n", b"")


def test_the_time_limit_ends_a_descendant_in_a_session_of_its_own(lifeline):
    write("away.py", "import os, time; os.setsid(); print('up', flush=True); time.sleep(100)")
    write("check.sh", f'"{sys.executable}" -u away.py > lifeline & wait')
    task = begin(CHECKED)
    run("waypost trust --timeout 2")
    assert "stopped at its time limit" in only(refusal(task.done, 1), "verify-failed").message
    assert (lifeline(), lifeline()) == (b"up\n", b"")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_that_comes_just_as_a_check_starts_ends_it_too(monkeypatch, number):
    start, children = system_process._start, []

    def interrupted(*arguments):
        children.append(start(*arguments))
        signal.raise_signal(number)
        return children[0]

    monkeypatch.setattr(system_process, "_start", interrupted)
    with pytest.raises((SystemExit, KeyboardInterrupt)):
        system_process.run([sys.executable, "-c", "import time; time.sleep(20)"], ".", {}, 60)
    assert children[0].poll() == -signal.SIGKILL


def test_ending_waypost_ends_its_check_too(lifeline):
    task = begin(CHECKED)
    run("waypost trust")
    with subprocess.Popen([sys.executable, "-m", "waypost", "done", "1"]) as process:
        assert lifeline() == b"up\n"
        process.terminate()
    assert lifeline() == b""
    assert task.status().cursor == 0
