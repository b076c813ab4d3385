"""Losses that people have reported from real agents, replayed."""

import os
from pathlib import Path

from core.acting import begin, refusal, steps, write
from support import PLAN, kinds

from waypost import Task


def as_conversation(id):
    return {"env": {**os.environ, "WAYPOST_CONVERSATION": id}}


def test_two_conversations_each_get_their_own_brief_and_an_empty_id_gets_neither(waypost):
    for name, holder in (("first", "a"), ("second", "b"), ("third", "")):
        write(f"{name}.md", PLAN)
        waypost("start", f"{name}.md", **as_conversation(holder))
    assert [waypost.json("resume", **as_conversation(id))["task"] for id in "ab"] == ["first", "second"]
    assert "several tasks" in waypost("resume", code=2, **as_conversation("")).stderr


def test_after_a_loss_the_files_win_over_what_the_agent_believes(started, waypost):
    waypost("done", "1..3")
    assert "The next step is 4 of 7" in waypost("resume").stdout
    assert kinds(waypost.json("done", "1", code=3)) == ["repeated"]
    assert kinds(waypost.json("readback", "5", "The summary says that 4 is done.", code=3)) == ["readback-wrong"]


def test_the_last_step_cannot_close_a_plan_with_a_hole():
    task = begin(done=3)
    task.done("5..6", early="while 4 was running")
    assert "step 4 comes first" in refusal(task.done, 7).brief.text


def test_a_step_that_was_given_up_shows_in_the_closing_report():
    task = begin(steps("Deploy\n  - Writes: `receipt`", "Announce"))
    refusal(task.done, 1)
    task.skip(1, "no credentials")
    task.done(2)
    text = task.resume().text
    assert "skipped. no credentials" in text
    assert "say what was skipped" in text


def test_a_rule_is_in_every_brief_and_twenty_losses_do_not_grow_it():
    task = begin()
    task.rule("Never commit unasked.")
    briefs = [task.resume().text for _ in range(20)]
    assert all("- Never commit unasked.\n" in brief for brief in briefs)
    assert len(set(briefs[2:])) == 1


def test_a_long_step_is_trimmed_before_an_ordered_rule():
    task = begin(steps("Migrate" + "".join(f"\n  - look at table number {n}" for n in range(600)), "Ship"))
    task.rule("Back up, pull, edit, then push.")
    text = task.resume().text
    assert "Back up, pull, edit, then push." in text
    assert "table number 599" not in text


def test_the_step_and_its_note_lead_the_brief():
    task = begin(done=2)
    task.note("screenshots taken, inspect next")
    lead = task.resume().text[:2000]
    assert lead.index("Lint the sources") < lead.index("screenshots taken, inspect next")


def test_a_loss_does_not_turn_a_pending_approval_into_a_given_one():
    begin(review=True, done=1)
    assert "Approval has NOT been given" in Task.open().resume().text[:2000]


def test_five_thousand_records_give_a_short_brief():
    task = Task.start(({"text": f"row {n}"} for n in range(5000)), goal="Label each row.")
    text = task.resume().text
    assert len(text) < 2000
    assert "waypost done 1" in text


def test_a_brief_says_which_rules_it_left_out_and_how_to_read_them():
    task = begin(rules=[f"Rule {n}: " + "keep to this. " * 10 for n in range(80)])
    text = task.resume().text
    assert len(text.encode()) <= 6000
    assert "rules (`waypost show --rules`)" in text


def test_markdown_with_no_steps_is_one_error_and_no_task(waypost):
    write("notes.md", "# Thoughts\n\nNothing to do here.\n")
    assert waypost("start", "notes.md", code=2).stderr.count("waypost: ") == 1
    assert not Path(".waypost").exists()


def test_a_crash_after_the_output_line_does_not_repeat_the_step(started):
    task, progress = Task.open(), (started / "progress.json").read_bytes()
    task.done(1)
    (started / "progress.json").write_bytes(progress)
    write("plan.md", PLAN)
    assert (kinds(task.done(1)), task.status().counts.done) == (["cursor-behind"], 1)
    assert "[x] 1." in Path("plan.md").read_text()
