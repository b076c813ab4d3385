"""An agent brings a task up to date from inside the chat."""

import re
import subprocess
from pathlib import Path

import pytest
from core.acting import JOURNAL, begin, commit, edit, only, refusal, repository, run, steps, write
from support import git, kinds, read_lines

from waypost import InputError, Task
from waypost.api.session import Session
from waypost.frameworks.tools import Tools

PLAN = """\
# Export tool

Goal: Export the orders.

## Rules
- Never push.

## Success criteria
- The tests pass.

## Steps
- [ ] 1. Read the orders
- [ ] 2. Add the --output flag to the command
- [ ] 3. Write CSV
- [ ] 4. Write XML as well
- [ ] 5. Test it
  - Verify: `true`
- [ ] 6. Document it
"""


def titles(task):
    return [row.title for row in task.replan(dry_run=True).rows if row.change != "removed"]


def test_the_next_reply_names_an_edit_and_a_safe_replan_takes_it_in(waypost):
    begin(PLAN, done=2)
    edit("4. Write XML as well", "4. Filter by date")
    reply = waypost("done", "3").stdout
    assert "step 4 dropped, a new step 4 added" in reply
    assert "XML" not in reply and "Filter" not in reply and "Do this step" not in reply
    assert reply.endswith("run: waypost replan --safe\n")
    assert "The next step is 4 of 6 (id 7): Filter by date." in waypost("replan", "--safe").stdout
    assert kinds(Task.open().check()) == []


def test_an_edit_to_a_later_step_is_named_and_the_next_step_is_still_ordered(waypost):
    begin(PLAN)
    edit("Document it", "Document it well")
    reply = waypost("done", "1").stdout
    assert "step 6 reworded" in reply and "The next step is 2" in reply and "Ask the user" not in reply


def test_a_reworded_open_step_keeps_its_id_and_is_not_called_dropped():
    task = begin(PLAN)
    edit("--output", "--out")
    assert [(row.change, row.id) for row in task.replan(safe=True).rows] == [("kept", id) for id in "123456"]
    assert task.status().dropped == ()


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("- Never push.\n", "", "1 rule removed"),
        ("- The tests pass.\n", "", "1 success criterion removed"),
        ("  - Verify: `true`\n", "", "step 5 with less evidence"),
        ("`true`", "`echo`", "step 5 with less evidence"),
        ("- [x] 1. Read the orders\n", "", "recorded step 1 dropped"),
        ("--output", "--out", "recorded step 2 reworded"),
        ("Export the orders", "Export nothing", "a new goal"),
    ],
)
def test_an_edit_that_takes_something_away_needs_the_users_words(old, new, named):
    task = begin(PLAN, done=2)
    before = task.status()
    edit(old, new)
    assert "--said" in only(task.status(), "plan-changed").command
    assert named in refusal(task.replan, safe=True).findings[0].message
    assert (task.status().rules, task.status().counts) == (before.rules, before.counts)
    task.replan(safe=True, said="change it")
    assert kinds(task.check()) == []


def test_a_finished_step_that_the_user_reworded_stays_finished():
    task = begin(PLAN, done=2)
    edit("--output", "--out")
    assert "keeps its result" in task.replan(safe=True, said="call the flag --out").changes[0]
    assert task.status().unit.id == "3"


def test_a_step_is_not_dropped_from_a_task_with_review_on_the_agents_word():
    task = begin(PLAN, review=True)
    edit("- [ ] 4. Write XML as well\n", "")
    assert "with review" in refusal(task.replan, safe=True).findings[0].message


@pytest.mark.parametrize("box", ["- [ ] ", ""])
@pytest.mark.parametrize(
    "struck",
    [
        "~~4. Write XML as well~~",
        "4. ~~Write XML as well~~",
        "4. ~~Write XML as well~~ (the user changed their mind)",
        "4. ~~Write XML as well~~ No longer needed.",
        "4. Write XML as well (scrapped)",
    ],
)
def test_a_step_that_is_struck_out_is_dropped(box, struck):
    if not box and struck.startswith("~~"):
        struck = "4. ~~Write XML as well~~ — dropped"  # without a box, the number has to open the line
    task = begin(PLAN.replace("- [ ] ", box), done=3)
    edit("4. Write XML as well", struck)
    assert "step 4 dropped" in only(task.check(), "plan-changed").message
    task.replan(safe=True)
    assert (task.status().unit.id, task.status().dropped, kinds(task.check())) == ("5", ("Write XML as well",), [])


def test_a_struck_title_that_new_words_follow_is_quoted_as_it_stands():
    task = begin(PLAN, done=3)
    edit("Write XML as well", "~~Write XML as well~~ Filter by date")
    task.replan(safe=True)
    assert task.status().unit.title == "~~Write XML as well~~ Filter by date"


def test_start_does_not_order_a_finished_plan_again_because_it_has_gained_a_step(waypost):
    begin("# Export\n\n1. Read\n2. Write\n", done=2)
    write("plan.md", Path("plan.md").read_text() + "3. Announce it\n")
    assert "resume --task plan" in waypost("start", "plan.md", code=2).stderr
    assert "a new step 3 added" in waypost("resume").stdout


def test_the_last_done_shows_a_pending_edit_and_then_criteria_and_dropped_steps_before_complete(waypost):
    begin("# P\n\n## Success criteria\n- It ships.\n\n## Steps\n- [ ] Pack\n- [ ] Sign\n")
    edit("- [ ] Sign\n", "")
    waypost("replan", "--safe")
    write("plan.md", Path("plan.md").read_text() + "- [ ] Announce\n")
    assert "complete" not in (reply := waypost("done", "1").stdout) and "a new step 2 added" in reply
    waypost("replan", "--safe")
    reply = waypost("done", Task.open().next().id).stdout
    assert reply.index("not done: Sign") < reply.index("It ships.") < reply.index("complete")


def test_an_added_step_takes_its_place_and_survives_replans():
    task = begin(PLAN, done=1)
    assert "step 3a" in task.add("Sort by date", after=3).news
    assert (task.add("Sort by date", after=3).counts.total, kinds(task.check())) == (7, [])
    edit("- [ ] 3. Write CSV\n", "")
    task.replan()
    assert titles(task)[1:4] == ["Add the --output flag to the command", "Sort by date", "Write XML as well"]


def test_an_added_step_that_is_then_written_into_the_plan_is_one_step():
    task = begin(steps("Pack", "Ship"))
    task.add("Sign", after=1)
    edit("- [ ] Ship", "- [ ] Sign\n- [ ] Ship")
    task.replan(safe=True)
    assert titles(task) == ["Pack", "Sign", "Ship"]


def test_steps_that_two_branches_added_survive_their_merge():
    repository()
    task = Task.start(goal="Ship.", steps=["Pack"], name="plan")
    commit()
    git("switch", "-qc", "side")
    task.add("Sign"), task.done(2, early="It was ready.")
    commit()
    git("switch", "-q", "main")
    task.add("Announce")
    commit()
    git("merge", "-q", "--no-edit", "side")
    run(only(task.check(), "conflict").command)
    rows = [(row["input"]["title"], row["status"]) for row in exported()]
    assert sorted(rows) == [("Announce", "open"), ("Pack", "open"), ("Sign", "done")]


def exported():
    from support import Waypost

    return Waypost().json("export")["units"]


def test_a_unit_that_was_asked_for_is_followed_by_briefs_notes_and_done(waypost):
    task = begin(PLAN)
    assert "The next step is 4" in waypost("next", "4").stdout
    task.note("Half of the XML.")
    assert "Your notes on step 4" in task.resume().text
    assert task.done(4).unit.id == "1"
    assert "pick" in [entry["event"] for entry in waypost.json("log")["entries"]]
    assert kinds(refusal(task.next, id=4))[0] == "repeated"


def test_a_decision_that_replaces_another_is_the_only_one_left():
    task = begin(PLAN)
    task.decide("Use spaces.", replaces=task.decide("Use tabs."))
    assert task.status().decisions == ("Use spaces.",)
    with pytest.raises(InputError, match="No decision in force"):
        task.decide("Use both.", replaces="d0")


def test_a_kept_note_outlasts_its_step_and_a_flood_of_other_notes():
    task = begin(PLAN)
    task.note("The database is on port 5433.", keep=True)
    for number in range(60):
        task.note(f"Progress {number}.")
    task.done(1)
    assert "port 5433" in task.resume().text


def test_a_brief_with_room_leaves_no_note_out():
    task = begin(PLAN)
    for number in range(7):
        task.note(f"Progress {number}.")
    task.done(1)
    assert "Left out" not in task.resume().text


def test_a_skipped_step_is_not_called_the_last_finished():
    task = begin(PLAN)
    task.skip(2, "Not needed.")
    assert "last finished" not in task.resume().text


def test_a_goal_alone_is_a_task_of_one_step_and_can_be_started_again_when_complete(waypost):
    assert "Fix the login. Do this step now" in waypost("start", "--goal", "Fix the login").stdout
    waypost("done", "1")
    assert waypost.json("start", "--goal", "Fix the login")["task"] == "fix-the-login-2"


def test_a_new_plan_at_the_path_of_a_complete_task_gets_a_new_name(waypost):
    begin(steps("Pack"), done=1)
    assert "already exists" in waypost("start", "plan.md", code=2).stderr
    write("plan.md", steps("Announce"))
    assert waypost.json("start", "plan.md")["task"] == "plan-2"


def test_a_steps_own_boxes_keep_their_ticks_and_the_first_open_one_leads():
    task = begin("# P\n\n## Step 1: Port\n- [ ] lexer\n- [ ] parser\n- [ ] printer\n\n## Step 2: Ship\nUpload it.\n")
    edit("[ ] lexer", "[x] lexer")
    text = task.resume().text
    assert "1 of its 3 boxes are ticked in the plan. The first open one: parser" in text
    assert "| - [x] lexer" in text and "## Steps left\n- 1 (next): Port\n- 2: Ship" in text


def test_the_plans_prose_is_background_until_an_edit_touches_it():
    prose = "## Context\nThe old exporter leaks memory.\n\nCustomers read these files in Excel.\n\n## Steps"
    task = begin(PLAN.replace("## Steps", prose))
    assert "leaks memory" in task.resume().text
    edit("leaks memory", "is fine")
    brief = task.resume()
    assert ("leaks" in brief.text, "is fine" in brief.text, "in Excel" in brief.text) == (False, False, True)
    assert "plan-changed" not in kinds(brief) and "plan.md has been edited since" in brief.text
    task.replan(safe=True)
    assert "is fine" in task.resume().text


def test_given_steps_replace_those_of_a_plan_which_is_their_background(waypost):
    write("notes.md", "# Move the site\n\nThe DNS is with the old provider.\n")
    waypost("start", "notes.md", "--step", "Copy", "--step", "Switch")
    assert "The DNS is with the old provider." in waypost("resume").stdout
    assert "The DNS is with the old provider." in waypost("show").stdout


@pytest.mark.parametrize("command", ["note", "decide", "rule"])
def test_a_note_decision_or_rule_is_answered_in_under_400_bytes(command, waypost):
    begin(steps("Port\n" + "  - a long line of detail\n" * 40))
    assert len(waypost(command, "Some words.").stdout.encode()) < 400


def test_an_acknowledgement_names_a_large_edit_in_under_400_bytes(waypost):
    begin(steps(*(f"Port part {number}" for number in range(30))), done=9, name="a-long-name-" * 4 + "too")
    write("plan.md", steps(*(f"Rewrite {number}x" for number in range(30))))
    reply = waypost("decide", "Some words.").stdout
    assert "has changed" in reply and "replan --safe" in reply and len(reply.encode()) < 400


def test_a_step_that_makes_a_branch_is_not_told_to_go_back():
    repository()
    task = begin(PLAN)
    git("switch", "-qc", "feature")
    assert "git switch" not in task.done(1).news


@pytest.mark.parametrize(("branch", "is_meant"), [("fix/x", True), ("develop", False), ("live", False)])
def test_a_move_to_the_branch_that_the_step_asks_for_is_no_finding(branch, is_meant):
    repository()
    git("branch", "develop")
    task = begin(steps("Create branch `fix/x` from develop. Do not switch to live.", "Mend it"))
    git("commit", "-q", "--allow-empty", "-m", "Only on main")
    git("switch", "-qC", branch, "develop")
    assert ("moved" not in kinds(task.resume())) == is_meant


def test_nobody_is_sent_back_to_a_branch_that_was_deleted():
    repository()
    git("switch", "-qc", "feature")
    task = begin(PLAN)
    git("switch", "-q", "main")
    assert "git switch feature" in only(task.check(), "moved").message
    git("branch", "-qd", "feature")
    assert "git switch" not in only(task.check(), "moved").message


def test_show_has_the_ticks_of_a_steps_own_boxes(waypost):
    begin("# P\n\n## Step 1: Port\n- [ ] lexer\n- [ ] parser\n\n## Step 2: Ship\nUpload it.\n")
    edit("[ ] lexer", "[x] lexer")
    assert "| - [x] lexer\n| - [ ] parser" in waypost("show", 1).stdout


@pytest.mark.parametrize("safe", [True, False])
def test_a_short_title_that_was_reworded_is_not_called_dropped(safe):
    task = begin(steps("Write CSV", "Document --output"))
    edit("--output", "--out")
    edit("Write CSV", "Write XML")
    task.replan(safe=safe)
    assert task.status().dropped == ("Write CSV",)


def test_a_step_that_is_put_back_is_no_longer_called_dropped():
    task = begin(steps("Pack", "Sign"))
    for plan in (steps("Pack"), steps("Pack", "Sign")):
        write("plan.md", plan)
        task.replan(safe=True)
    assert task.status().dropped == ()


def test_the_plans_number_for_a_new_step_leads_to_its_id():
    task = begin(PLAN, done=3)
    edit("Write XML as well", "Filter by date")
    task.replan(safe=True)
    assert "The plan's step 4 has the id 7." in refusal(task.done, 4).findings[0].message


def formats():
    return [line["format"] for line in read_lines(JOURNAL) if "format" in line]


def test_a_task_stays_in_format_1_until_it_has_a_step_that_is_in_no_plan():
    task = begin(PLAN)
    edit("- [ ] 4. Write XML as well\n", "")
    task.replan(safe=True), task.next(id=3), task.note("A fact.", keep=True)
    task.decide("Use spaces.", replaces=task.decide("Use tabs."))
    assert formats() == [1]
    task.add("Sign")
    assert (formats(), kinds(task.check())) == ([1, 2], [])


def test_a_task_of_given_steps_keeps_format_2_when_its_start_line_is_rebuilt():
    task = Task.start(goal="Ship.", name="plan")
    assert formats() == [2]
    JOURNAL.write_text("")
    task.check(repair=True)
    assert (formats(), task.next().title) == ([2], "Ship.")


def test_steps_that_two_branches_added_to_a_plan_survive_their_merge_and_a_later_replan():
    repository()
    task = begin(steps("Pack", "Ship"))
    commit()
    git("switch", "-qc", "side")
    task.add("Sign", after=1), task.done("1a", early="It was ready.")
    commit()
    git("switch", "-q", "main")
    task.add("Scan", after=1)
    commit()
    git("merge", "-q", "--no-edit", "side")
    run(only(task.check(), "conflict").command)
    edit("- [ ] Ship\n", "- [ ] Ship\n- [ ] Announce\n")
    task.replan(safe=True)
    rows = {row["input"]["title"]: row["status"] for row in exported()}
    assert rows == {"Pack": "open", "Scan": "open", "Sign": "done", "Ship": "open", "Announce": "open"}
    assert "conflict" not in kinds(task.check())


def test_start_names_a_rival_reading_and_the_call_that_takes_it(waypost):
    write("plan.md", steps("Pack", "Sign") + "\n## Tasks\n1. Draft\n2. Edit\n3. Print\n")
    (command,) = re.findall(r"Another reading .* run `(.*)`", waypost("start", "plan.md").stdout)
    task = Task.open()
    first = titles(task)
    run(command)
    assert sorted([first, titles(task)]) == [["Draft", "Edit", "Print"], ["Pack", "Sign"]]
    assert (task.status().dropped, kinds(task.check())) == ((), [])


def test_start_names_what_looked_like_a_step_and_was_left_out(waypost):
    write("plan.md", "# P\n\n## Step 1: Pack\nZip.\n\n## Sign it\nUse SSH.\n\n## Step 2: Ship\nUpload.\n")
    reply = waypost("start", "plan.md").stdout
    assert "line 6, after step 1: Sign it" in reply and "waypost add" in reply


def test_a_frameworks_model_changes_the_task_with_its_tools():
    task = begin(PLAN)
    tools = {tool.__name__: tool for tool in Tools(task, "").all}
    edit("- [ ] 4. Write XML as well\n", "")
    assert "replan --safe" in tools["done"](id=1)
    assert "removed" in tools["replan"](safe=True)
    assert "step 3a" in tools["add"](text="Sort by date", after=3)
    assert "The next step is 3a" in tools["next"](id="3a")
    first = task.decide("Use tabs.")
    assert f"{first} (Use tabs.)" in tools["decide"](text="Use spaces.", replaces="tabs")
    assert len(tools["decide"](text="Use spaces.", replaces=first)) < 400
    edit("- Never push.\n", "")
    assert "REFUSED" in tools["replan"]()
    tools["retire"](id=task.rule("Never push."))
    assert (task.status().rules, task.status().decisions) == (("Never push.",), ("Use spaces.",))


def test_a_step_that_is_reworded_and_then_done_keeps_its_result_with_no_word_from_the_user():
    task = begin(PLAN, done=1)
    edit("--output", "--out")
    assert only(task.done(2), "plan-changed").command == "waypost replan --safe"
    assert "- [x] 2. Add the --out flag" in Path("plan.md").read_text()
    edit("--out flag", "--to flag")
    assert "recorded step 2 reworded" in refusal(task.replan, safe=True).findings[0].message
    edit("--to flag", "--out flag")
    assert task.replan(safe=True).changes == []
    assert (task.status().unit.id, task.status().counts.done, kinds(task.check())) == ("3", 2, [])


def test_no_finding_offers_done_for_a_step_that_an_edit_has_dropped():
    task = begin(PLAN)
    task.next()
    edit("Read the orders", "Fetch invoices")
    brief = task.resume()
    assert "interrupted" in kinds(brief) and "waypost done" not in brief.text


def test_another_section_is_safe_to_take_only_until_work_is_recorded():
    plan = "# P\n\n## Old\n- [x] Pack\n- [ ] Sign\n\n## New\n- [ ] Draft\n- [ ] Print\n"
    task = begin(plan, section="Old")
    task.replan(safe=True, section="New")
    assert (titles(task), task.status().dropped) == (["Draft", "Print"], ())
    task.done(task.next().id)
    assert "dropped" in refusal(task.replan, safe=True, section="Old").findings[0].message


def test_a_new_step_in_a_dropped_ones_place_is_told_by_its_place_and_its_id(waypost):
    plan = Path("plan.md")
    plan.write_text("# Export\n\n- [ ] 1. Write XML\n- [ ] 2. Test it\n")
    waypost("start", "plan.md")
    plan.write_text("# Export\n\n- [ ] 1. Filter by date\n- [ ] 2. Test it\n")
    assert "The next step is 1 of 2 (id 3): Filter by date." in waypost("replan", "--safe").stdout


def test_a_safe_replan_names_reworded_steps_and_orders_no_work(waypost):
    plan = Path("plan.md")
    plan.write_text("# Export\n\n- [ ] 1. Write CSV\n- [ ] 2. Document --output\n")
    waypost("start", "plan.md")
    plan.write_text(plan.read_text() + "  Put it in the README.\n")
    told = waypost("replan", "--safe").stdout
    assert "New wording taken in: step 2." in told
    assert "The next step is 1 of 2: Write CSV.\n" in told


@pytest.mark.parametrize(("removed", "is_work"), [("scratch.txt", False), ("old.py", True)])
def test_clearing_away_a_scratch_file_is_no_work_on_the_next_step(waypost, removed, is_work):
    Path("old.py").write_text("x = 1\n")
    identity = ["-c", "user.name=t", "-c", "user.email=t@example.com"]
    for words in (["init"], ["add", "old.py"], [*identity, "commit", "-m", "start"]):
        subprocess.run(["git", *words], check=True, capture_output=True)
    task = Task.start(goal="Tidy", steps=["Try it", "Remove the old code"])
    Path("scratch.txt").write_text("try\n")
    task.done(1)
    Path(removed).unlink()
    assert bool(Session(task).unrecorded_work()) == is_work


@pytest.mark.slow
def test_a_renumbered_step_has_one_name_everywhere(waypost):
    begin("Goal: Ship.\n\n- [ ] 1. Read\n- [ ] 2. List\n- [ ] 3. Test\n", done=1)
    edit("2. List\n- [ ] 3. Test", "2. Filter by date\n- [ ] 3. List\n- [ ] 4. Test")
    assert "2 (id 4)  Filter by date" in waypost("replan", "--safe").stdout
    assert "Task plan is at step 2 (id 4)." in waypost("note", "Begun").stdout
    brief = waypost("resume").stdout
    assert "The next step is 2 of 4 (id 4)" in brief and "## Your notes on step 2 (id 4)" in brief
    assert "## Steps left\n- 2 (id 4) (next): Filter by date\n- 3 (id 2): List\n- 4 (id 3): Test" in brief
    assert "When step 2 (id 4) is finished, run: waypost done 4 " in brief
    assert not re.search(r"(?i)step [24]\b(?! \(id)", brief)
    assert "3 (id 2)" in waypost("status").stdout
    refused = refusal(Task.open().done, 2).findings[0].message
    assert refused.startswith("Step 3 (id 2) was offered as done, but step 2 (id 4) comes first")
    assert "Recorded: step 2 (id 4) is done." in waypost("done", "4").stdout
