"""A stash, a reset or an older branch takes lines from a task's files."""

import subprocess
from pathlib import Path

import pytest
from core.acting import begin, commit, only, repository
from support import git, kinds, read_lines

from waypost import Refused, Task

LIST = "# Plan\n\n## Steps\n- Parse\n- Lint\n- Test\n- Pack\n"
JOURNAL = Path(".waypost/tasks/plan/journal.jsonl")
TAKINGS = [("stash", "-q"), ("reset", "-q", "--hard"), ("checkout", "-q", "--", ".")]


@pytest.fixture(autouse=True)
def in_git(project):
    repository()


def committed():
    task = begin(LIST)
    commit()
    return task


def look_in_every_way(task):
    task.resume(), task.resume(), task.next(), task.guard([]), task.check()
    with pytest.raises(Refused):
        task.done(4)


@pytest.mark.parametrize(
    "work",
    [
        pytest.param(lambda task: task.done(1), id="a result"),
        pytest.param(lambda task: task.decide("Use tabs."), id="a decision"),
        pytest.param(lambda task: task.resume(), id="only history"),
        pytest.param(lambda task: (task.done(1), task.reopen(1), task.done(1), task.rule("Ask.")), id="several revs"),
    ],
)
def test_looking_after_a_stash_changes_no_tracked_file_and_the_pop_restores_the_work(work):
    work(task := committed())
    before = task.status()
    git("stash", "-q")
    look_in_every_way(task)
    look_in_every_way(Task.open())
    assert git("status", "--porcelain") == ""
    git("stash", "pop", "-q")
    after = task.resume().position
    assert (after.counts, after.rules, after.decisions) == (before.counts, before.rules, before.decisions)


@pytest.mark.parametrize("taking", TAKINGS, ids=lambda words: words[0])
def test_rules_decisions_and_notes_are_served_from_local_and_written_back_by_the_next_record(taking):
    task = committed()
    task.rule("Never force-push."), task.decide("Use Postgres.", "It is there."), task.note("The lexer is finished.")
    git(*taking)
    assert "1 rule, 1 decision, 1 note" in only(Task.open().check(), "gap").message
    for _ in range(2):
        text = Task.open().resume().text
        assert all(part in text for part in ("force-push", "Use Postgres.", "The lexer", "served from .waypost/local"))
    assert "Postgres" not in JOURNAL.read_text()
    assert "was written back" in only(Task.open().done(1), "gap").repair
    events = [entry["event"] for entry in read_lines(JOURNAL)]
    assert events == ["start", "rule", "decision", "note", "finding", "resume", "resume"]
    assert kinds(task.check()) == []


def test_findings_that_wait_in_the_backup_are_in_the_log_once(waypost):
    task = committed()
    task.done(1), task.decide("Use tabs.")
    git("stash", "-q")
    task.resume(), task.resume()
    entries = waypost.json("log")["entries"]
    assert [entry["kind"] for entry in entries if entry["event"] == "finding"] == ["gap", "cursor-ahead"]
    assert [entry["event"] for entry in entries].count("resume") == 2


def test_a_retirement_outlives_a_reset():
    task = committed()
    rule = task.rule("Never force-push.")
    commit()
    task.retire(rule)
    git("reset", "-q", "--hard")
    assert task.resume().position.rules == ()


@pytest.mark.parametrize(
    "on_main", [Task.resume, lambda task: task.check(repair=True), lambda task: task.decide("Use tabs.")]
)
def test_a_call_on_an_older_branch_does_not_reopen_approved_work_after_the_merge(on_main):
    Path("plan.md").write_text(LIST)
    task = Task.start("plan.md", review=True)
    commit()
    git("switch", "-qc", "feature")
    task.done(1), task.approve(1), task.note("Halfway."), task.retire(task.rule("Ask first."))
    commit()
    git("switch", "-q", "main")
    on_main(task)
    git("commit", "-qam", "other work", "--allow-empty")
    git("merge", "-q", "--no-edit", "feature")
    brief = task.resume()
    assert (brief.position.counts.done, brief.position.rules, brief.text.count("Halfway.")) == (1, (), 1)


def test_another_branchs_task_of_the_same_name_does_not_get_these_rules(project):
    committed().rule("Only here.")
    commit()
    git("init", "-q", other := project.parent / "other")
    (other / "plan.md").write_text(LIST)
    Task.start(other / "plan.md", folder=other)
    git("add", "-A", cwd=other), git("commit", "-qm", "theirs", cwd=other)
    git("fetch", "-q", other, "HEAD:theirs")
    git("switch", "-q", "theirs")
    assert [Task.open().resume().position.rules for _ in range(2)] == [(), ()]


def test_a_note_that_the_user_has_edited_is_not_written_back_as_it_was():
    task = committed()
    task.note("The password is hunter2.")
    JOURNAL.write_text(JOURNAL.read_text().replace("hunter2", "secret"))
    task.done(1)
    assert "hunter2" not in JOURNAL.read_text()


def test_resume_in_a_fresh_clone_leaves_it_clean(project):
    committed().done(1)
    commit()
    git("clone", "-q", project, clone := project.parent / "clone")
    assert Task.open(folder=clone).resume().position.unit.id == "2"
    assert git("status", "--porcelain", cwd=clone) == ""


def test_a_file_that_git_is_still_writing_is_not_taken_for_damage():
    task = committed()
    task.done(1)
    output = Path(".waypost/tasks/plan/phases/main/output.jsonl")
    Path(".git/index.lock").touch()
    output.rename("aside")
    with subprocess.Popen(f"sleep 0.1; mv aside {output}; rm .git/index.lock", shell=True):
        here = task.hand_out()
    assert (here.counts.done, here.findings) == (1, ())
