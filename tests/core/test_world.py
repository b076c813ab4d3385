"""Work that nobody recorded, moves, and edits that nobody accepted."""

import os
from pathlib import Path

import pytest
from core.acting import OUTPUT, TASK, begin, commit, edit, only, refusal, repository, run, steps, write
from support import PLAN, git, kinds, read_lines

from waypost import InputError, Task


@pytest.mark.parametrize("committed", [False, True])
def test_files_changed_since_the_checkpoint_are_named(committed):
    repository()
    task = begin(done=1)
    write("src/tokenizer é.py", "code")
    os.remove("README")
    if committed:
        commit()
    finding = only(task.resume(), "unrecorded-work")
    assert "README, src/tokenizer é.py. That may be work on step 2" in finding.message
    run(finding.command)
    assert kinds(task.resume()) == []


def test_committing_recorded_work_is_not_new_work():
    repository()
    task = begin()
    write("grammar.py", "code")
    task.done(1)
    commit()
    assert kinds(task.resume()) == []


def test_what_a_skipped_step_changed_is_not_laid_at_the_next_one():
    repository()
    task = begin()
    write("attempt.py", "code")
    task.skip(1, "not needed after all")
    assert kinds(task.resume()) == []


@pytest.mark.parametrize("ignored_by_git", [False, True])
def test_a_steps_own_file_is_noticed_where_git_cannot_see(ignored_by_git):
    if ignored_by_git:
        write(".gitignore", "dist/\n")
        repository()
    task = begin(steps("Build\n  - Writes: `dist/app`", "Ship"))
    assert kinds(task.resume()) == []
    write("dist/app", "binary")
    os.utime("dist/app", ns=(0, OUTPUT.stat().st_mtime_ns + 10**9))
    assert "dist/app" in only(task.resume(), "unrecorded-work").message


def test_ticked_boxes_are_a_claim_that_one_command_catches_up_on():
    task = begin(done=1)
    for number in "234":
        edit(f"[ ] {number}", f"[x] {number}")
    brief = task.resume()
    finding = only(brief, "unrecorded-work")
    assert (kinds(brief), brief.position.unit.id) == (["unrecorded-work"], "2")
    assert "shows 2, 3, 4 as done, but waypost has no checkpoint" in finding.message
    run(finding.command)
    assert (kinds(task.check()), task.status().unit.id) == ([], "5")


@pytest.mark.parametrize("blocked", [False, True])
def test_the_command_for_a_box_ticked_out_of_order_works(blocked):
    task = begin()
    if blocked:
        task.block(1, "no access")
    edit("[ ] 2", "[x] 2")
    run(only(task.check(), "unrecorded-work").command)
    assert kinds(task.check()) == []


def test_ticking_all_the_boxes_under_a_heading_claims_that_step():
    task = begin(
        "### Task 1: Parse\nWrites: `a`\n\n- [ ] Lex\n- [ ] Test\n\n### Task 2: Ship\nWrites: `b`\n\n- [ ] Tag\n"
    )
    assert task.status().unit.title == "Parse"
    edit("[ ] Lex", "[x] Lex")
    assert kinds(task.check()) == []
    edit("[ ] Test", "[x] Test")
    assert "shows 1 as done" in only(task.check(), "unrecorded-work").message


def test_a_range_verifies_each_step_and_says_how_far_it_got():
    task = begin(steps("One", "Two", "Three\n  - Writes: `three.txt`", "Four"))
    refused = refusal(task.done, "1..4")
    assert refused.brief.text.startswith("Recorded: 1, 2. The range stopped at 3")
    assert kinds(refused) == ["evidence-missing"]
    write("three.txt", "3")
    assert task.done("1..4").state == task.done("1..4").state == "complete"
    assert [line["id"] for line in read_lines(OUTPUT)] == ["1", "2", "3", "4"]


def test_a_range_cannot_jump_run_backwards_or_share_an_output():
    task = begin()
    assert kinds(refusal(task.done, "2..3")) == ["skipped-ahead"]
    assert kinds(refusal(task.done, "1..9")) == ["unknown-unit"]
    with pytest.raises(InputError, match=r"Write it as 1\.\.3"):
        task.done("3..1")
    with pytest.raises(InputError, match="One output"):
        task.done("1..2", output=1)
    assert read_lines(OUTPUT) == []


def test_an_id_with_two_dots_is_not_a_range():
    task = Task.start([{"id": "a..b"}, {"id": "a"}, {"id": "b"}], goal="Label", id_field="id")
    assert task.done("a..b", output=1).counts.done == 1


def test_a_change_of_branch_names_both_branches(waypost):
    repository()
    task = begin(done=1)
    git("switch", "-qc", "other")
    finding = only(task.resume(), "moved")
    assert "on branch main, but this is other" in finding.message
    assert kinds(waypost.json("check")) == ["moved"]
    run(finding.command)
    assert kinds(task.check()) == []


def test_done_on_another_branch_says_so():
    repository()
    task = begin()
    git("switch", "-qc", "other")
    assert "now on branch other, which continues main" in task.done(1).news
    assert "branch" not in task.done(2).news


def test_a_renamed_folder_names_both_folders(project, monkeypatch):
    begin(done=1)
    renamed = project.rename(project.with_name("renamed"))
    monkeypatch.chdir(renamed)
    finding = only(Task.open().resume(), "moved")
    assert f"in {project}, but this is {renamed}" in finding.message
    run(finding.command)
    assert kinds(Task.open().check()) == []


def test_a_step_that_was_handed_out_is_interrupted_until_it_is_finished():
    task = begin()
    assert kinds(task.resume()) == []
    task.next()
    finding = only(Task.open().resume(), "interrupted")
    assert "step 1 was interrupted: it was handed out and never recorded" in finding.message
    run(finding.command)
    assert kinds(task.resume()) == []


@pytest.mark.parametrize(
    ("kind", "path", "old", "new"),
    [
        ("task-changed", TASK / "task.md", "Never push to main.", "PLANTED"),
        ("task-changed", TASK / "task.md", "Ship version 2 of the parser.", "PLANTED"),
        ("task-changed", TASK / "phases/main/instructions.md", "-->\n", "-->\nPLANTED"),
        ("plan-changed", "plan.md", "Never push to main.", "PLANTED"),
        ("plan-changed", "plan.md", "Ship version 2 of the parser.", "PLANTED"),
        ("plan-changed", "plan.md", "Write the grammar", "PLANTED"),
    ],
)
def test_an_edit_is_named_but_not_quoted_until_it_is_accepted(kind, path, old, new):
    task = begin()
    edit(old, new, path)
    for brief in (task.resume(), refusal(task.done, 5).brief):
        assert Path(path).name in only(brief, kind).message
        assert "PLANTED" not in brief.text
        assert "Never push to main." in brief.text
        assert ("waypost replan --safe" if path == "plan.md" else "Ask the user to run `waypost replan`") in brief.text
    command = only(brief, kind).command
    run("waypost replan" if "--said" in command else command)  # with no transcript, it is the user's call
    assert "PLANTED" in task.resume().text
    assert kinds(task.check()) == []


def test_a_changed_plan_is_reported_with_what_happened_to_which_step():
    task = begin()
    edit("- [ ] 3. Lint the sources\n", "")
    assert "has changed: step 3 dropped." in only(task.check(), "plan-changed").message


def test_renumbering_alone_is_a_change_of_plan():
    task = begin()
    edit("7. Tag", "9. Tag")
    assert kinds(task.check()) == ["plan-changed"]


def test_prose_and_line_endings_are_no_change_of_plan():
    task = begin()
    write("plan.md", PLAN.replace("## Steps", "\n\n## Steps").replace("\n", "\r\n"))
    assert kinds(task.check()) == []
    task.done(1)
    assert "[x] 1." in Path("plan.md").read_text()


def test_work_goes_on_when_the_plan_is_gone():
    task = begin()
    os.remove("plan.md")
    assert task.done(1).cursor == 1
    run(only(task.check(), "plan-changed").command)
    assert (kinds(task.check()), task.status().cursor) == ([], 1)
