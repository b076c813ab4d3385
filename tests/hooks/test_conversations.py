"""What ties a task to its conversations: the user's words, quotes, rules with no task, and what need not be said."""

import os
import subprocess
import sys
import time
from datetime import UTC, datetime
from pathlib import Path

import pytest
from chats import Chat, section
from support import PLAN, contents, git, kinds, read_lines

from waypost import Task
from waypost.conversation.clauses import is_whole

pytestmark = pytest.mark.slow


def chat(id="chat-1"):
    return {"env": os.environ | {"CLAUDE_CODE_SESSION_ID": id}}


def now():
    time.sleep(0.002)
    return {"timestamp": datetime.now(UTC).isoformat()}


def compact(agent, **fields):
    return agent("SessionStart", source="compact", **fields)


class TestMemory:
    @pytest.mark.parametrize("is_gone", [False, True])
    def test_a_new_chat_gets_yesterdays_words(self, waypost, host, project, is_gone):
        Path("plan.md").write_text(PLAN)
        transcript = Chat().person("Do the plan, in British spelling. password=hunter2hunter2").save_in_home()
        waypost("start", "plan.md", **chat())
        host("claude")("UserPromptSubmit", prompt="Call the flag --out")
        if is_gone:
            transcript.unlink()
        today = host("codex", "chat-2")
        told = [
            waypost("resume", env=os.environ | {"CODEX_THREAD_ID": "chat-2"}).stdout,
            compact(today),
            today("SubagentStart", agent_id="a1"),
        ]
        for text in told:
            assert text.index("British spelling") < text.index("Call the flag --out")
        today("UserPromptSubmit", prompt="continue")
        assert "The turn in hand is message 1 of this conversation" in compact(today)
        assert "British spelling" in waypost("recall", "spelling", **chat("chat-2")).stdout
        assert b"British" not in b"".join(contents(project / ".waypost" / "tasks").values())
        assert b"hunter2" not in b"".join(contents(project).values())

    def test_with_no_hooks_the_transcript_is_read_again(self, waypost, started):
        said = Chat().person("Do the plan")
        said.save_in_home()
        waypost("next", **chat())
        said.assistant("Keep the old flag?").person("No").save_in_home()
        assert "Keep the old flag?" in waypost("resume", **chat("chat-2")).stdout

    def test_words_of_a_bystander_or_about_another_task_stay_out(self, waypost, host, held):
        host("claude", "reviewer")("UserPromptSubmit", prompt="Review the zebra")
        waypost("start", "--goal", "Other", **chat())
        Chat().person("Paint the zebra").save_in_home()
        host("claude")("UserPromptSubmit", prompt="Paint the zebra")
        assert "zebra" not in waypost("resume", "--task", "plan", **chat("chat-2")).stdout

    def test_the_brief_says_when_another_chat_has_the_later_word(self, waypost, host, held):
        Chat().person("Use tabs", **now()).save_in_home()
        Chat("chat-2").person("Use spaces", **now()).save_in_home()
        waypost("resume", **chat("chat-2"))
        assert "later than message 1 here\n[1] Use spaces" in waypost("resume", **chat()).stdout

    def test_a_hold_through_mcp_is_seen_at_once(self, waypost, host, started):
        agent, answer = host("claude"), [{"type": "text", "text": waypost("next").stdout}]
        agent("UserPromptSubmit", prompt="Go on, quietly")
        agent("PostToolUse", tool_name="mcp__waypost__next", tool_response=answer)
        assert "Go on, quietly" in waypost("resume").stdout


@pytest.mark.parametrize(
    ("quote", "message", "expected"),
    [
        ("push", "still don't push", False),
        ("push", "Don't commit, push, or deploy.", False),
        ("you can push", "I never said you can push", False),
        ("edit main", "edit main.py", False),
        ("...", "Well...", False),
        ("push", "Looks good. Push!", True),
        ("You can push now.", "ok, you can  push now\r\nthanks", True),
        ("it's fine to push", "It’s fine to push", True),
        ("call the flag --out", "scrap step 4, add a filter, and call the flag --out", True),
        ("scrap step 4, add a filter", "scrap step 4, add a filter, and call the flag --out", True),
        ("プッシュしていいよ", "ありがとう、プッシュしていいよ。", True),
        ("プッシュして", "プッシュしてはいけない。", False),
    ],
)
def test_a_quote_is_a_whole_clause(quote, message, expected):
    assert is_whole(quote, message) == expected


class TestSaid:
    def test_a_rule_is_lifted_only_by_later_words(self, waypost, host, held):
        agent = host("claude")
        id = waypost.json("rule", "Do not deploy", **chat())["id"]
        assert "ask the user to run" in waypost("retire", "--said", "deploy it", id, code=3, **chat()).stderr
        Chat().person("Deploy it").save_in_home()
        assert "typed that before" in waypost("retire", "--said", "deploy it", id, code=3, **chat()).stderr
        agent("UserPromptSubmit", prompt="Still don't ship it")
        assert "whole clause" in waypost("retire", "--said", "ship it", id, code=3, **chat()).stderr
        assert "Do not deploy" in Task.open().status().rules

        agent("UserPromptSubmit", prompt="Ship it, but only to staging")
        assert "but only to staging" in waypost("retire", "--said", "ship it", id, **chat("chat-2"), code=0).stdout
        assert "Do not deploy" not in Task.open().status().rules
        assert read_lines(held / "journal.jsonl")[-1]["said"] == "ship it"
        shown = host("claude", "chat-2")
        assert shown.answer("Stop") == {
            "systemMessage": 'waypost retired "Do not deploy" because you said: "Ship it, but only to staging"'
        }
        assert shown.answer("Stop") == {}

    def test_a_replan_that_removes_a_rule_needs_the_words(self, waypost, host, held):
        plan = Path("plan.md")
        plan.write_text("".join(line for line in plan.read_text().splitlines(True) if "Use uv" not in line))
        host("claude")("UserPromptSubmit", prompt="Forget uv, we moved on")
        waypost("replan", "--safe", "--said", "use pip", code=3, **chat())
        assert "Use uv, not pip." in Task.open().status().rules
        assert "we moved on" in waypost("replan", "--safe", "--said", "Forget uv", **chat()).stdout
        assert "Use uv, not pip." not in Task.open().status().rules

    def test_the_message_that_started_the_task_can_remove_a_criterion_but_not_a_rule(self, waypost, host):
        (plan := Path("plan.md")).write_text(f"{PLAN}\n## Success criteria\n- XML is valid.\n")
        host("claude")("UserPromptSubmit", prompt="Drop the checks")
        host("claude")("UserPromptSubmit", prompt="Work through plan.md, but scrap XML")
        waypost("start", "plan.md", **chat())
        plan.write_text(PLAN.replace("- Use uv, not pip.\n", ""))
        assert "typed that before" in waypost("replan", "--safe", "--said", "scrap XML", code=3, **chat()).stderr
        waypost("replan", "-", "--safe", "--said", "scrap XML", input=plan.read_text(), code=3, **chat())
        plan.write_text(PLAN)
        assert "typed that before" in waypost("replan", "--safe", "--said", "Drop the checks", code=3, **chat()).stderr
        assert "criterion removed" in waypost("replan", "--safe", "--said", "scrap XML", **chat()).stdout

    def test_a_wrong_quote_is_not_journalled_where_none_was_needed(self, waypost, held):
        Path("plan.md").write_text(Path("plan.md").read_text().replace("Lint the sources", "Lint all the sources"))
        assert "not recorded" in waypost("replan", "--safe", "--said", "made up", **chat()).stdout
        assert "made up" not in (held / "journal.jsonl").read_text()


class TestNoTask:
    def test_statements_are_in_the_briefs_and_move_into_a_task(self, waypost, host):
        git("init", "-q")
        for words in (("rule", "Never deploy"), ("decide", "Use SQLite", "--why", "small"), ("note", "Port is 81")):
            assert len(waypost(*words, **chat()).stdout) < 400
        assert git("status", "--porcelain") == ""
        assert "Never deploy" in host("claude")("SubagentStart", agent_id="a1")
        assert compact(host("claude", "other")) == ""
        briefs = [compact(host("claude")), waypost("resume", **chat()).stdout]
        Chat().person("Build it").save_in_home()
        briefs.append(compact(host("claude")))
        assert "Never deploy" in waypost("start", "--goal", "Build", **chat()).stdout
        for brief in (*briefs, Task.open().brief().text):
            assert all(brief.count(text) == 1 for text in ("Never deploy", "Use SQLite", "Port is 81"))

    def test_rescue_gives_the_statements_of_the_lost_conversation(self, waypost):
        transcript = Chat().person("Build it").save_in_home()
        waypost("rule", "Stay local", "--deny", "git push", **chat())
        waypost("decide", "Use SQLite", **chat())
        waypost("note", "Port is 81", **chat())
        told = waypost("rescue", **chat("chat-2")).stdout
        assert "Use SQLite" in told and "Port is 81" in told and "- Stay local (deny: `git push`)" in told
        assert "are deny: `git push`" in waypost("rule", "Stay local (deny: `git push`)", **chat("chat-2")).stdout
        waypost("rescue", transcript, "--save", "built", **chat("chat-3"))
        assert all(text in Task.open().brief().text for text in ("Stay local", "Use SQLite", "Port is 81"))
        assert waypost.json("status")["patterns"][0]["task"] == "built"

    def test_a_bystanders_rule_stays_out_of_the_task(self, waypost, host, held):
        assert "not in task plan" in waypost("rule", "Be brief", **chat("other")).stdout
        assert "Be brief" not in compact(host("claude"))
        assert "Be brief" in section(compact(host("claude", "other")), "Rules")
        in_task = waypost.json("rule", "From a terminal")
        assert waypost.json("rule", "Be kind", **chat("other")).keys() == in_task.keys()
        assert Task.open().status().rules[2:] == ("From a terminal",)
        assert "Be brief" in waypost("resume", **chat("other")).stdout

    def test_a_rule_keeps_its_time_when_it_moves(self, waypost, host):
        id = waypost.json("rule", "Never deploy", **chat())["id"]
        host("claude")("UserPromptSubmit", prompt="You may deploy")
        waypost("start", "--goal", "Build", **chat())
        waypost("retire", "--said", "You may deploy", id, **chat())
        assert Task.open().status().rules == ()

    def test_a_hook_tells_whose_rule_it_is_and_only_there_is_it_lifted(self, waypost, host):
        for name in ("one", "two"):
            output = waypost("rule", "Never deploy").stdout
            host("gemini", name)("AfterTool", tool_input={"command": 'waypost rule "$R"'}, tool_response=output)
        host("gemini", "one")("BeforeAgent", prompt="You may deploy")
        waypost("retire", "--said", "You may deploy", output.split()[2])
        assert "Never deploy" not in compact(host("claude", "one"))
        assert "Never deploy" in compact(host("claude", "two"))
        assert "Never deploy" not in waypost("start", "--goal", "Another chat's").stdout


def test_an_approved_plan_gets_one_line_unless_there_is_a_task(waypost, host):
    approval = {"tool_name": "ExitPlanMode", "tool_response": {"plan": "1. A", "filePath": "/my plans/a.md"}}
    assert host("claude")("PostToolUse", **approval).endswith("`waypost start '/my plans/a.md'`")
    assert "waypost start --goal" in host("codex")("UserPromptSubmit", prompt="Implement the plan.")
    waypost("start", "--goal", "Build", **chat())
    assert host("claude")("PostToolUse", **approval) == ""


class TestRepeats:
    RULE = "- Never push to main."

    def test_a_reply_repeats_only_what_may_be_lost_or_has_changed(self, waypost, host, held):
        def has_rules(*words):
            return self.RULE in waypost(*words, **chat()).stdout

        agent = host("claude")
        assert [has_rules("next"), has_rules("next")] == [True, True]  # no hook has run
        agent("UserPromptSubmit", prompt="Go on")
        assert has_rules("next")
        short = waypost("done", "3", **chat()).stdout
        assert "Task: plan (unchanged: goal, rules)\n" in short
        assert "The next step is 4" in short
        assert "Do this step now" not in short
        assert "It is in plan.md" not in short
        assert "Ship version 2" not in short
        assert "Never push to main." in waypost.json("next", **chat())["rules"]
        assert has_rules("resume")
        waypost("rule", "Be brief", **chat())
        assert [has_rules("next"), has_rules("next")] == [True, False]
        compact(agent)
        assert [has_rules("next"), has_rules("next")] == [True, False]
        agent("SubagentStart", agent_id="a1")
        assert [has_rules("next"), has_rules("next")] == [True, True]


class TestStalled:
    def test_a_resume_counts_only_where_no_hook_would_report_a_loss(self, waypost, host, held):
        host("claude")("UserPromptSubmit", prompt="Go on")
        assert not any("stalled" in kinds(waypost.json("resume", **chat())) for _ in range(3))
        assert ["stalled" in kinds(waypost.json("resume", **chat("bare"))) for _ in range(3)] == [False, False, True]

    @pytest.mark.parametrize(("variables", "counts"), [({}, False), ({"GEMINI_CLI": "1"}, True)])
    def test_a_resume_in_a_terminal_counts_only_if_an_agent_has_that_terminal(self, started, variables, counts):
        ours, theirs = os.openpty()
        for _ in range(3):
            command = [sys.executable, "-m", "waypost", "resume"]
            subprocess.run(command, stdin=theirs, stdout=theirs, env=os.environ | variables, check=True)
            shown = os.read(ours, 65536).decode()
        os.close(ours)
        os.close(theirs)
        assert "The next step is" in shown
        assert ("stalled" in shown) is counts

    def test_a_hook_counts_only_with_a_new_compaction(self, host, held):
        said = Chat().person("Go on").compact()
        said.save_in_home()
        assert not any("stalled" in compact(host("claude")) for _ in range(4))
        said.shell("ls").compact().save_in_home()
        assert "stalled" not in compact(host("claude"))
        said.shell("ls").compact().save_in_home()
        assert "stalled" in compact(host("claude"))


@pytest.mark.parametrize(
    ("typed", "edited", "last_words", "is_reminded"),
    [
        ("Continue", "a.py", "Done.", True),
        ("Do step 3", "a.py", "Done.", True),
        ("Login is down, fix it", "a.py", "Done.", False),
        ("Pause the plan. Login is down, fix it", "a.py", "Done.", False),
        ("Fix the login of our Next.js app", "a.py", "Done.", False),
        ("Continue", "a.py", "JSON or YAML?\n\nI will wait for your answer.", False),
        ("Continue", "a.py", "It is done.\n\nLet me know if you need more.", True),
        ("Continue", "mine.txt", "Done.", False),  # a.py is another chat's edit
        ("Continue", "a.py", "Which linter?\n\n1. ruff\n2. flake8", False),
    ],
)
def test_a_stop_is_not_blamed_for_side_work(host, request, typed, edited, last_words, is_reminded):
    git("init", "-q")
    request.getfixturevalue("held")
    Path("a.py").write_text("changed")
    earlier = Chat().person("Start").shell("waypost done 2").edit("a.py").assistant("Done.")
    earlier.person(typed).shell("cat a.py").edit(edited).assistant(last_words).save_in_home()
    assert ("a.py" in host("claude")("Stop")) == is_reminded


@pytest.mark.parametrize(("seconds_later", "is_reminded"), [(30, True), (-30, False)])
def test_a_stop_counts_an_edit_that_the_transcript_has_not_reached(host, request, seconds_later, is_reminded):
    git("init", "-q")
    request.getfixturevalue("held")
    said = Chat().person("Continue").shell("ls")
    said.save_in_home()
    Path("a.py").write_text("changed")
    os.utime("a.py", (time.time() + seconds_later,) * 2)
    assert ("a.py" in host("claude")("Stop")) == is_reminded


def test_a_checkpoint_that_the_transcript_has_not_reached_shows_that_the_turn_is_about_the_task(host, request):
    git("init", "-q")
    Chat().person("Tidy the sources", timestamp=now()["timestamp"]).save_in_home()
    request.getfixturevalue("held")
    Task.open().done(Task.open().next().id)
    Path("a.py").write_text("changed")
    for path in ("a.py", ".waypost/tasks/plan/phases/main/output.jsonl"):  # however slow this machine is
        os.utime(path, (time.time() + 30,) * 2)
    assert "a.py" in host("claude")("Stop")


@pytest.mark.parametrize("has_task", [False, True])
def test_a_rule_that_is_given_another_pattern_names_all_that_are_in_force(waypost, has_task):
    if has_task:
        waypost("start", "--goal", "Ship", **chat())
    assert "earlier" not in waypost("rule", "Never force", "--deny", "git push", **chat()).stdout
    told = waypost("rule", "Never force", "--deny", "git push --force", **chat()).stdout
    assert "`git push`, `git push --force`. It keeps its earlier ones." in told
