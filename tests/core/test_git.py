"""The task's files under real git."""

from pathlib import Path

import pytest
from core.acting import begin, commit, edit, finished, only, repository, run, steps, write
from support import git, kinds

from waypost import InputError, Task

# Git cannot merge ticks on neighbouring lines, so these steps have no boxes.
LIST = "# Plan\n\n## Steps\n- Parse\n- Lint\n- Test\n- Pack\n- Ship\n"


@pytest.fixture(autouse=True)
def in_git(project):
    repository()


def merge(ours, theirs):
    commit()
    git("switch", "-qc", "side")
    theirs(Task.open())
    commit()
    git("switch", "-q", "main")
    Task.open().check(repair=True)
    ours(Task.open())
    commit()
    git("merge", "-q", "--no-edit", "side")
    return Task.open()


def test_a_stash_reopens_the_work_and_its_pop_brings_it_back():
    task = begin(done=1)
    commit()
    task.done("2..3")
    git("stash", "-q")
    assert "cursor 3, but the output puts it at 1" in only(task.check(), "cursor-ahead").message
    git("stash", "pop", "-q")
    assert (kinds(task.check()), task.status().cursor) == ([], 3)


def test_an_added_step_that_git_took_away_keeps_the_task_from_ending_until_it_is_added_again():
    task = begin(LIST)
    commit()
    task.add("Migrate the user's data\nOnly on staging.")
    git("checkout", "--", ".")
    assert "Migrate the user's data" in only(task.resume(), "gap").message
    task.done("1..5")
    brief = task.resume()
    assert "The task is complete" not in brief.text and "Nothing is left" not in brief.text
    assert kinds(task.status()) == ["gap"]
    run(only(brief, "gap").command)
    assert (kinds(task.check()), task.next().text) == ([], "Only on staging.")


def test_a_lost_step_of_any_length_leaves_room_for_the_brief():
    task = begin(LIST)
    commit()
    task.add("Migrate\n" + "Check each row. " * 1000)
    git("checkout", "--", ".")
    task.done("1..5")
    assert task.resume().text.endswith("text, from .waypost/local/tasks/plan/added.json>'\n")


def test_an_added_step_is_not_missed_on_another_branch():
    task = begin(LIST)
    commit()
    git("switch", "-qc", "trial")
    task.add("Drop the old table")
    commit()
    git("switch", "-q", "main")
    assert task.done("1..5").state == "complete"
    assert kinds(task.status()) == []
    assert "old table" not in Path(".waypost/tasks/plan/journal.jsonl").read_text()


def test_a_lost_step_is_told_from_one_with_its_title_and_can_be_given_up():
    task = begin(LIST)
    task.add("Fix tests\nin billing")
    commit()
    task.add("Fix tests\nin auth")
    git("stash", "-q")
    assert "in auth" in only(task.check(), "gap").message
    assert only(task.check(repair=True), "gap").repaired
    assert kinds(task.check()) == []
    git("stash", "pop", "-q")
    assert task.status().counts.total == 7


def test_an_added_step_comes_back_once_with_the_stash_that_took_it():
    task = begin(LIST)
    commit()
    task.add("Migrate")
    git("stash", "-q")
    assert "gap" in kinds(task.resume())
    git("stash", "pop", "-q")
    assert (kinds(task.check()), task.status().counts.total) == ([], 6)


def test_a_checkout_of_older_files_is_repaired_and_told():
    task = begin(done=1)
    commit()
    task.done(2)
    task.rule("Ask first.")
    git("checkout", "--", ".")
    brief = task.resume()
    assert only(brief, "cursor-ahead").repaired
    assert (brief.position.unit.id, "Ask first." in brief.position.rules) == ("2", True)
    task.note("Starting again.")
    assert kinds(task.check()) == []


def test_a_branch_without_the_task_says_where_it_may_be():
    git("switch", "-qc", "side")
    begin(done=2)
    commit()
    git("switch", "-q", "main")
    with pytest.raises(InputError, match="on another branch"):
        Task.open("plan")
    git("switch", "-q", "side")
    assert (kinds(Task.open().check()), Task.open().status().cursor) == ([], 2)


@pytest.mark.parametrize("autocrlf", ["false", "true"])
def test_a_clone_carries_on_where_the_work_stood(project, autocrlf):
    write("README", "a file that the next step will rewrite")
    begin(steps("Parse", "Document\n  - Writes: `README`", "Ship"), done=1)
    commit()
    git("clone", "-q", "-c", f"core.autocrlf={autocrlf}", project, clone := project.parent / "clone")
    task, before = Task.open(folder=clone), (clone / "plan.md").read_bytes()
    assert (b"\r\n" in before) == (autocrlf == "true")
    assert kinds(task.resume()) == ["progress-lost"]
    assert task.done(2).unit.id == "3"
    assert (clone / "plan.md").read_bytes() == before.replace(b"[ ] Document", b"[x] Document")
    assert kinds(task.check()) == []


def test_a_merge_keeps_the_work_and_rules_of_both_branches():
    begin(LIST, done=1)
    task = merge(
        lambda task: (task.done(2), task.rule("Ours.")),
        lambda task: (task.done(3, early="split"), task.rule("Theirs.")),
    )
    here = task.resume().position
    assert (here.counts.done, here.unit.id, set(here.rules)) == (3, "4", {"Ours.", "Theirs."})
    assert kinds(task.check()) == []


def test_one_step_done_on_both_branches_is_a_conflict_that_shows_both():
    begin(LIST)
    task = merge(lambda task: task.done(1, summary="by hand"), lambda task: task.done(1, summary="generated"))
    finding = only(task.check(), "conflict")
    assert "by hand" in finding.message
    assert "generated" in finding.message
    run(finding.command)
    assert task.done(1, summary="the generated one").cursor == 1
    assert kinds(task.check()) == []


def adding(title, before, *, finish):
    def add(task):
        edit(f"- {before}", f"- {title}\n- {before}")
        (row,) = [row for row in task.replan().rows if row.change == "added"]
        if finish:
            task.done(row.id, early="on this branch")

    return add


@pytest.mark.parametrize("ours_done", [False, True])
@pytest.mark.parametrize("theirs_done", [False, True])
def test_steps_added_on_two_branches_under_one_id_both_survive(ours_done, theirs_done):
    begin(LIST, done=3)
    task = merge(adding("Design", "Parse", finish=ours_done), adding("Sign", "Ship", finish=theirs_done))
    finding = only(task.check(), "conflict")
    assert finding.stops
    run(finding.command)
    rows = task.replan().rows
    assert [row.title for row in rows] == ["Design", "Parse", "Lint", "Test", "Pack", "Sign", "Ship"]
    assert len({row.id for row in rows}) == 7
    assert finished(rows) == ["Design"] * ours_done + ["Parse", "Lint", "Test"] + ["Sign"] * theirs_done
    assert kinds(task.check()) == []


def test_a_step_rewritten_on_one_branch_does_not_take_the_others_done():
    begin(LIST.replace("- Parse", "- Parse\n  - the old syntax"))
    task = merge(lambda task: (edit("old", "new"), task.replan()), lambda task: task.done(1))
    brief = task.resume()
    assert (brief.position.counts.done, "orphan" in kinds(brief)) == (0, True)


def test_work_finished_in_one_worktree_survives_a_write_from_a_stale_one(project):
    task = begin(LIST)
    commit()
    git("worktree", "add", "-q", stale := project.parent / "stale")
    task.done(1)
    commit()
    Task.open(folder=stale).done(3, early="elsewhere")
    git("commit", "-qam", "more", cwd=stale)
    git("merge", "-q", "--no-edit", "stale")
    assert finished(task.replan().rows) == ["Parse", "Test"]


def test_looking_at_a_task_leaves_git_clean_and_free_to_switch():
    task = begin(done=1)
    commit()
    task.next(), task.status(), task.check()
    assert git("status", "--porcelain") == ""
    assert {line[0] for line in git("ls-files", "-v").splitlines()} == {"H"}
    git("switch", "-q", "--detach", "HEAD~")
    assert not Path("plan.md").exists()


def test_where_git_refuses_the_repository_changes_are_said_to_be_unknown(monkeypatch):
    task = begin(done=1)
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")  # git's own way to bring on its safe.directory refusal
    assert "`git status` fails" in only(task.check(), "unrecorded-work").message
    task.done(2)
    monkeypatch.delenv("GIT_TEST_ASSUME_DIFFERENT_OWNER")
    assert "failed at that time" in only(task.check(), "unrecorded-work").message
    task.done(3)
    assert kinds(task.check()) == []


@pytest.mark.parametrize("submodule", [True, False])
def test_each_edit_in_a_dirty_inner_repository_is_seen_and_committing_it_is_no_news(submodule):
    git("init", "-q", "lib")
    write("lib/a.py", "1")
    git("add", ".", cwd="lib")
    git("commit", "-qm", "first", cwd="lib")
    if submodule:
        git("submodule", "add", "./lib", "lib")
        commit()
    task = begin()
    write("lib/a.py", "22")
    task.done(1)
    assert kinds(task.check()) == []
    write("lib/a.py", "333")
    assert "checkpoint: lib/a.py. " in only(task.check(), "unrecorded-work").message
    task.done(2)
    git("commit", "-qam", "recorded", cwd="lib")
    assert kinds(task.check()) == []
    task.done(3)
    write("lib/a.py", "4444")
    git("commit", "-qam", "unrecorded", cwd="lib")
    assert "checkpoint: lib/a.py. " in only(task.check(), "unrecorded-work").message
