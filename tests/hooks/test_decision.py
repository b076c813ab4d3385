"""What hooks say, to whom, and how often."""

import json
import os
import shlex
import shutil
from pathlib import Path

import pytest
from chats import Chat, section
from support import PLAN, contents, git, read_lines

from waypost import Task

STEP_3 = "The next step is 3 of 7"
SNAPSHOT = [
    {"role": "user", "content": "<state_snapshot>So far.</state_snapshot>"},
    {"role": "model", "content": "Ok."},
]

# The events by which each host compacts, and then reaches the model.
COMPACTIONS = {
    "claude": [("SessionStart", {"source": "compact"})],
    "codex": [("PostCompact", {}), ("SessionStart", {"source": "compact"}), ("PostToolUse", {})],
    "copilot": [("PreCompact", {}), ("postToolUse", {}), ("postToolUse", {})],
    "opencode": [("compacted", {})],
    "cursor": [("preCompact", {}), ("postToolUse", {}), ("postToolUse", {})],
    "vscode": [("PreCompact", {}), ("PostToolUse", {}), ("PostToolUse", {})],
}


def losses(task):
    return [entry for entry in read_lines(task / "journal.jsonl") if "compacted" in entry.get("findings", ())]


def compact(agent, **fields):
    return [said for event, own in COMPACTIONS[agent.name] if (said := agent(event, **own, **fields))]


@pytest.mark.parametrize("name", COMPACTIONS)
def test_each_compaction_gives_the_brief_once_and_is_journalled(host, held, name):
    for number in (1, 2, 3):
        (brief,) = compact(host(name))
        assert all(text in brief for text in ("Ship version 2", "- Never push to main.", "- Use uv, not pip.", STEP_3))
        assert len(losses(held)) == number


@pytest.mark.parametrize("name", COMPACTIONS)
@pytest.mark.parametrize("conversation", ["bystander", ""])
def test_a_conversation_that_holds_nothing_is_not_drawn_in(host, held, project, name, conversation):
    before = contents(project)
    assert compact(host(name, conversation)) == []
    assert contents(project) == before


def test_a_bystander_gets_one_offer_and_is_then_left_alone(host, held, project):
    before, other = contents(project), host("claude", "reviewer")
    offer = other("SessionStart", source="startup")
    assert offer.startswith("[waypost] Task plan is at step 3 of 7; if asked to continue it, run `waypost resume`")
    assert "\n" not in offer and offer.endswith("` first, to get its rules. Otherwise ignore this.")
    assert [other("UserPromptSubmit", prompt="Review"), other("SubagentStart", agent_id="a"), other("Stop")] == [""] * 3
    assert contents(project) == before


@pytest.mark.parametrize("source", ["startup", "resume", "clear", "fork"])
def test_a_start_that_is_no_compaction_gets_an_offer_and_no_instruction(host, held, source):
    offer = host("codex")("SessionStart", source=source)
    assert "if asked to continue" in offer
    assert "Do this" not in offer


def test_two_conversations_each_get_their_own_brief(host, waypost, project):
    for name in ("one", "two"):
        (project / f"{name}.md").write_text(PLAN.replace("parser", f"parser {name}"))
        waypost("start", f"{name}.md", env=os.environ | {"CLAUDE_CODE_SESSION_ID": name})
    for name in ("one", "two"):
        (brief,) = compact(host("claude", name))
        assert f"Ship version 2 of the parser {name}." in brief


def test_the_brief_carries_what_the_user_typed_and_puts_an_open_request_first(host, held, tmp_path):
    chat = Chat().person("Work through the plan. Don't touch the lockfile.").assistant("Step 2 is done.")
    path = chat.person("First, fix the typo in the README").save(tmp_path / "chat.jsonl")
    (brief,) = compact(host("claude"), transcript_path=str(path))
    assert "The turn in hand is message 2. If the user asks there for something else, that comes first" in brief[:2000]
    assert "[2] First, fix the typo" in section(brief, "The user's messages")
    assert "Don't touch the lockfile." in section(brief, "The user's messages")
    assert brief.index("## Rules") < brief.index("The user's messages") < brief.index("## About step 3")


@pytest.mark.parametrize(
    ("typed", "name"), [(" team/a", "team/a"), (" 'a b' | tail", "a b"), ('="a b"', "a b"), (" w+1; ls", "w+1")]
)
def test_a_worker_gets_its_own_unit_back_whatever_its_name(host, waypost, tmp_path, typed, name):
    Task.start(["a", "b"], goal="Label")
    waypost("next", "--worker", name, env=os.environ | {"CLAUDE_CODE_SESSION_ID": "chat-1"})
    path = Chat().person("Take a record").shell(f"waypost next --worker{typed}").save(tmp_path / "chat.jsonl")
    (brief,) = compact(host("claude"), transcript_path=str(path))
    assert "The next record is 1 of 2" in brief
    assert f"--worker {shlex.quote(name)}" in brief


def test_a_workers_name_is_not_guessed_from_a_shell_variable(host, held, tmp_path):
    path = Chat().person("Take a step").shell("waypost next --worker w$N").save(tmp_path / "chat.jsonl")
    (brief,) = compact(host("claude"), transcript_path=str(path))
    assert "--worker" not in next(line for line in brief.splitlines() if "waypost done 3" in line)


def test_with_no_task_the_brief_comes_from_the_transcript(host, project, tmp_path):
    path = Chat().person("Port billing. Never push.").edit("a.py").save(tmp_path / "chat.jsonl")
    (brief,) = compact(host("claude"), transcript_path=str(path))
    assert all(text in brief for text in ("Port billing", "a.py", "did NOT finish"))
    assert list(project.iterdir()) == []


def test_resume_from_a_shell_has_the_conversations_words_too(waypost, held):
    Chat().person("Don't touch the lockfile.").save_in_home()
    assert "lockfile" in waypost("resume", env=os.environ | {"CLAUDE_CODE_SESSION_ID": "chat-1"}).stdout


def test_twenty_compactions_do_not_grow_the_brief(host, held):
    sizes = [len(compact(host("claude"))[0]) for _ in range(20)]
    assert len(set(sizes[2:])) == 1


def test_a_missing_transcript_costs_only_its_own_part(host, held):
    assert STEP_3 in compact(host("claude"), transcript_path="gone.jsonl")[0]


def test_the_task_is_found_after_the_conversation_changes_folder(host, held, project, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (brief,) = compact(host("claude"))
    assert STEP_3 in brief
    assert f"cd {project}" in brief


def test_the_task_is_found_after_its_folder_is_renamed(host, held, project, monkeypatch):
    monkeypatch.chdir(project.rename(project.with_name("renamed")))
    assert STEP_3 in compact(host("claude"))[0]


@pytest.mark.parametrize("end", [lambda task: task.shelve(), lambda task: task.done("3..7")])
def test_a_shelved_or_complete_task_is_not_pressed_on_anyone(host, held, end):
    end(Task.open())
    agent = host("claude")
    assert "Do not" in compact(agent)[0]
    assert agent("UserPromptSubmit", prompt="Hi") == host("claude", "new")("SessionStart", source="startup") == ""


def test_each_prompt_gets_one_line_of_position(host, held):
    line = host("claude")("UserPromptSubmit", prompt="do the next step")
    assert "the next step is 3 of 7: Lint the sources" in line
    assert "\n" not in line


def test_a_new_chat_after_one_that_died_is_offered_a_rescue(host):
    Chat("finished").person("Fix the docs").assistant("Fixed.").save_in_home()
    assert host("codex", "new")("SessionStart", source="startup") == ""
    died = Chat("died").person("Port billing").call("Bash", command="make").save_in_home()
    os.utime(died, (died.stat().st_mtime + 5,) * 2)
    offer = host("codex", "new")("SessionStart", source="startup")
    assert "if asked to continue it, run `waypost rescue died`" in offer
    assert "billing" not in offer


class TestStop:
    @pytest.fixture(autouse=True)
    def repository(self):
        git("init", "-q")

    def test_a_stop_with_nothing_unrecorded_gets_no_reminder(self, host, held):
        assert host("claude").answer("Stop") == {}

    @pytest.mark.parametrize(
        ("name", "event"), [("claude", "Stop"), ("codex", "Stop"), ("copilot", "agentStop"), ("gemini", "AfterAgent")]
    )
    def test_unrecorded_work_gets_one_reminder_even_if_the_host_never_says_it_is_looping(self, host, held, name, event):
        Path("lint.log").write_text("clean")
        first, *rest = (host(name)(event, stop_hook_active=False) for _ in range(5))
        assert all(text in first for text in ("lint.log", "waypost done 3", "do not start another step"))
        assert rest == [""] * 4

    def test_the_reminder_waits_for_a_subagent_in_the_background_and_not_for_a_server(self, host, held):
        Path("lint.log").write_text("clean")
        server, helper = {"type": "shell", "status": "running"}, {"type": "subagent", "status": "running"}
        assert host("claude")("Stop", background_tasks=[server, helper]) == ""
        assert "waypost done 3" in host("claude")("Stop", background_tasks=[server])

    def test_a_reminder_cannot_chain_from_step_to_step(self, host, held):
        agent = host("gemini")
        Path("a").write_text("3")
        reminder = agent("AfterAgent")
        assert agent("BeforeAgent", prompt=reminder) == ""
        Task.open().done("3")
        Path("b").write_text("4")
        assert agent("AfterAgent") == ""
        agent("BeforeAgent", prompt="Go on")
        assert "step 4" in agent("AfterAgent")


class TestSubagents:
    def test_a_subagent_gets_the_rules_and_not_the_next_step(self, host, held):
        for said in (host("claude")("SubagentStart", agent_id="a1"), *compact(host("claude"), agent_id="a1")):
            assert "- Never push to main." in said
            assert "Lint the sources" not in said
        assert losses(held) == []

    def test_a_compacted_codex_subagent_gets_the_rules_at_its_next_tool_call(self, host, held):
        agent = host("codex")
        assert agent("PostCompact", agent_id="a1") == agent("PostToolUse") == ""
        assert "- Never push to main." in agent("PostToolUse", agent_id="a1")

    @pytest.mark.parametrize(("event", "key"), [("SubagentStart", "agent_id"), ("subagentStart", "agentId")])
    def test_a_copilot_subagent_gets_the_rules_under_todays_key_and_an_earlier_installs(self, host, held, event, key):
        assert "- Never push to main." in host("copilot").answer(event, **{key: "a1"})["additionalContext"]

    def test_a_subagent_with_a_unit_of_its_own_gets_that_unit(self, host, waypost, tmp_path):
        Task.start(["a", "b"], goal="Label").next("w1")
        waypost("next", "--worker", "w2", env=os.environ | {"CLAUDE_CODE_SESSION_ID": "chat-1"})
        own = Chat().person("Take a record").shell("waypost next --worker w2")
        own.records = [record | {"isSidechain": True, "agentId": "a1"} for record in own.records]
        own.save(tmp_path / "chat-1" / "subagents" / "agent-a1.jsonl")
        (brief,) = compact(host("claude"), agent_id="a1", transcript_path=str(tmp_path / "chat-1.jsonl"))
        assert "The next record is 2 of 2" in brief
        assert "--worker w2" in brief


class TestGemini:
    def test_geminis_brief_goes_into_the_next_request_and_then_into_the_history(self, host, held):
        agent, request = host("gemini"), {"messages": SNAPSHOT}
        messages = agent.answer("BeforeModel", llm_request=request)["hookSpecificOutput"]["llm_request"]["messages"]
        assert messages[:2] == SNAPSHOT
        assert STEP_3 in messages[2]["content"]
        assert STEP_3 in agent("AfterTool")
        longer = {"messages": [*SNAPSHOT, {"role": "user", "content": "More"}]}
        assert agent("BeforeModel", llm_request=longer) == agent("AfterTool") == ""
        assert len(losses(held)) == 1
        assert STEP_3 in agent("BeforeModel", llm_request=request)

    def test_geminis_offer_waits_for_the_first_prompt(self, host, held):
        agent = host("gemini", "new")
        assert agent("SessionStart", source="clear") == ""
        assert "if asked to continue" in agent("BeforeAgent", prompt="Hi")
        assert agent("BeforeAgent", prompt="Hi") == ""

    @pytest.mark.parametrize(("verb", "holds"), [("next", True), ("resume", True), ("status", False)])
    def test_gemini_is_bound_to_the_task_that_its_shell_call_names(self, host, started, waypost, verb, holds):
        agent = host("gemini")
        agent(
            "AfterTool", tool_input={"command": f"waypost {verb}"}, tool_response={"llmContent": waypost(verb).stdout}
        )
        assert bool(agent("BeforeAgent", prompt="Go on")) == holds

    def test_a_step_that_reads_like_a_tasks_name_does_not_lose_the_hold(self, host, waypost):
        Path("plan.md").write_text("Goal: Ship.\n\n- [ ] Lint\n  Task: clean the sources\n- [ ] Test\n")
        agent, output = host("gemini"), waypost("start", "plan.md").stdout
        assert "Task: clean" in output
        agent("AfterTool", tool_input={"command": "waypost start plan.md"}, tool_response={"llmContent": output})
        assert "Task plan: the next step is 1" in agent("BeforeAgent", prompt="Go on")


def test_messages_that_copilot_dropped_with_no_summary_bring_the_brief(host, held):
    path = Path.home() / ".copilot" / "session-state" / "chat-1" / "events.jsonl"
    path.parent.mkdir(parents=True)
    events = [
        ("session.start", {"sessionId": "chat-1"}),
        ("user.message", {"content": "Go"}),
        ("session.truncation", {}),
    ]
    path.write_text("".join(json.dumps({"type": type, "data": data, "id": type}) + "\n" for type, data in events))
    assert "# waypost brief" in host("copilot")("userPromptSubmitted", prompt="Go on")
    assert "# waypost brief" not in host("copilot")("userPromptSubmitted", prompt="Go on")


@pytest.mark.parametrize("foreign", [{"timestamp": "2026-01-01T00:00:00Z"}, {"cursor_version": "2.0"}])
def test_claudes_hooks_are_silent_when_another_host_runs_them(host, held, foreign):
    assert host("claude")("UserPromptSubmit", prompt="Hi", **foreign) == ""


def test_vs_code_is_answered_in_its_own_shape_through_copilots_hooks(host, held):
    answer = host("copilot").answer("sessionStart", hook_event_name="SessionStart", source="new")
    assert answer["hookSpecificOutput"]["hookEventName"] == "SessionStart"


def test_hooks_for_both_the_user_and_the_project_speak_once(host, held):
    for order in ([False, True], [True, False], [True, False]):
        assert [bool(host("codex")("SessionStart", source="compact", user=user)) for user in order] == [True, False]


def test_damaged_state_is_told_and_the_conversation_layer_still_comes(host, held, tmp_path):
    shutil.rmtree(held.parent.parent / "local" / "tasks")
    (held / "journal.jsonl").write_text('{"format": 99}\n')
    (brief,) = compact(host("claude"), transcript_path=str(Chat().person("Port billing").save(tmp_path / "c.jsonl")))
    assert "could not be read" in brief
    assert "Port billing" in brief


def test_the_offer_of_a_task_with_no_rules_speaks_of_none(host, waypost):
    waypost("start", "--goal", "Build it")
    assert host("claude", "new")("SessionStart", source="startup").endswith("`waypost resume`. Otherwise ignore this.")
