"""What the agent asks for, against the files."""

from pathlib import Path

import pytest
from core.acting import JOURNAL, OUTPUT, begin, edit, only, refusal, repository, run, steps, write
from support import kinds, read_lines

from waypost import InputError, Task, Waiting
from waypost.cli import main

PARALLEL = steps("T1 Set up", "T2 [P] Docs", "T3 [P] Tests", "T4 Ship")


def test_a_step_out_of_order_is_refused_and_its_output_is_kept():
    task = begin(done=2)
    finding = only(refusal(task.done, 5, output={"notes": 1}), "skipped-ahead")
    assert "Step 5 was offered as done, but step 3 comes first" in finding.message
    assert (len(read_lines(OUTPUT)), read_lines(JOURNAL)[-1]["output"]) == (2, {"notes": 1})
    run(finding.command)
    assert kinds(task.check()) == []


def test_early_needs_a_reason_and_journals_it():
    task = begin()
    with pytest.raises(InputError, match="empty"):
        task.done(2, early=" ")
    assert task.done(2, early="the grammar is late").unit.id == "1"
    assert read_lines(JOURNAL)[-1]["reason"] == "the grammar is late"
    assert task.done(1).unit.id == "3"


def test_an_unknown_id_is_answered_with_the_real_ones():
    finding = only(refusal(begin().done, 12), "unknown-unit")
    assert "no step '12': the ids run from 1 to 7" in finding.message
    run(finding.command)


def test_parallel_steps_go_in_any_order_between_their_neighbours():
    task = begin(PARALLEL)
    assert kinds(refusal(task.done, "T3")) == ["skipped-ahead"]
    task.done("T1")
    task.readback("T3", "the tests may come first")
    assert task.done("T3").unit.id == "T2"
    assert kinds(refusal(task.done, "T4")) == ["skipped-ahead"]
    assert task.done("T2").unit.id == "T4"


def test_the_same_done_again_at_once_is_harmless():
    task = begin()
    task.done(1, summary="wrote it", output=[1])
    assert "nothing was written" in task.done(1, summary="wrote it", output=[1]).news
    assert len(read_lines(OUTPUT)) == 1


@pytest.mark.parametrize("offered", [{"id": 2, "output": "other"}, {"id": 2, "summary": "again"}, {"id": 1}])
def test_any_other_done_of_a_finished_step_is_repeated(offered):
    task = begin(done=2)
    refused = refusal(task.done, **offered)
    assert f"Step {offered['id']} was already recorded as done at" in only(refused, "repeated").message
    assert "The next step is 3 of 7" in refused.brief.text
    assert len(read_lines(OUTPUT)) == 2


def test_a_wrong_readback_names_both_ids_and_is_journalled():
    task = begin(done=2)
    finding = only(refusal(task.readback, 5, "write the changelog"), "readback-wrong")
    assert "is 5, but it is 3" in finding.message
    run(finding.command)
    assert [entry["right"] for entry in read_lines(JOURNAL) if entry["event"] == "readback"] == [False, True]


def test_three_losses_without_progress_are_a_stall_that_a_note_ends():
    task = begin()
    assert kinds(task.resume()) == kinds(task.resume()) == []
    finding = only(task.resume(), "stalled")
    assert "3 or more times on step 1" in finding.message
    run(finding.command)
    assert kinds(task.resume()) == []


def test_losses_with_progress_between_them_are_no_stall():
    task = begin()
    for id in range(1, 6):
        assert kinds(task.resume()) == kinds(task.resume()) == []
        task.done(id)


def test_a_blocked_step_stops_the_work_until_it_is_reopened():
    task = begin()
    task.block(1, "no access")
    with pytest.raises(Waiting, match="no access"):
        task.next()
    assert kinds(refusal(task.done, 2)) == ["skipped-ahead"]
    run(only(refusal(task.done, 1), "blocked").command)
    assert task.done(1).cursor == 1


def test_later_records_are_handed_out_past_a_blocked_record():
    task = Task.start(["a", "b"], goal="Label")
    task.block(1, "unreadable")
    assert task.done(task.next().id).state == "waiting"


def test_a_step_in_review_waits_and_is_ticked_only_on_approval():
    task = begin(review=True)
    assert task.done(1, summary="wrote it").state == "waiting"
    assert "[x]" not in Path("plan.md").read_text()
    assert task.approve(1).unit.id == "2"
    assert "[x] 1." in Path("plan.md").read_text()
    assert "Nothing was written" in task.approve(1).news
    assert [(line["status"], line["summary"]) for line in read_lines(OUTPUT)][1:] == [("done", "wrote it")]


@pytest.mark.parametrize(
    "attempt",
    [
        "done 1",
        "done 1 --summary again",
        "done 2",
        "done 2 --early hurry",
        "done 2 --worker other",
        "done 1..7",
        "skip 1 --reason moot",
        "skip 2 --reason moot",
        "block 1 --reason stuck",
        "next --worker other",
        "readback 2 onwards",
        "check --repair",
        "resume",
        "replan",
    ],
)
def test_nothing_but_a_decision_gets_past_a_review(attempt, capsys):
    task = begin(review=True, done=1)
    edit("[ ] 1.", "[x] 1.")
    main(attempt.split())
    assert attempt == "check --repair" or "Approval has NOT been given" in capsys.readouterr().out
    assert (task.status().state, task.status().cursor, task.status().counts.done) == ("waiting", 0, 0)


def test_taking_a_step_back_and_skipping_it_still_needs_approval():
    task = begin(review=True, done=1)
    task.reopen(1)
    assert task.skip(1, "not needed").state == "waiting"
    after = task.approve(1)
    assert (after.counts.skipped, after.counts.done, after.unit.id) == (1, 0, "2")
    assert read_lines(OUTPUT)[-1]["reason"] == "not needed"


def test_having_been_handed_a_step_is_no_way_past_a_review():
    task = begin(review=True, done=1)
    task.approve(1)
    task.next()
    task.reopen(1)
    task.done(1)
    finding = only(refusal(task.done, 2, early="I had it already"), "skipped-ahead")
    run(finding.command)
    assert task.done(2).counts.review == 1


def test_a_rejection_reaches_the_brief_and_the_second_review_has_all_the_files():
    repository()
    task = begin(review=True)
    write("grammar.py", "code")
    task.done(1)
    task.reopen(1, "It has no tests.")
    assert "It has no tests." in task.resume().text
    write("test_grammar.py", "code")
    task.done(1)
    assert read_lines(OUTPUT)[-1]["changed"] == ["grammar.py", "test_grammar.py"]


def test_an_open_step_cannot_be_approved():
    with pytest.raises(InputError, match="step 1 is open"):
        begin(review=True).approve(1)
