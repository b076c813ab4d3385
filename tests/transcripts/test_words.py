"""What counts as the user's words, a refusal or the end of a turn, where a host makes that hard to tell."""

import pytest
from host_records import (
    assistant,
    codex,
    codex_call,
    codex_turn,
    compressed,
    copilot,
    gemini,
    gemini_call,
    lines,
    of,
    opencode,
    opencode_call,
    opened,
    queue,
    queued,
    say,
    used,
    user,
)

from waypost.conversation.conversation import Conversation
from waypost.conversation.events import GOAL, Todo

REJECTED = "The user doesn't want to proceed with this tool use. The tool use was rejected."
HEADER = {"sessionId": "s", "projectHash": "h"}
SAVED = {"$set": {"lastUpdated": "2026-01-01"}}


def told(data, *kinds):
    return [(event.kind, event.text) for event in opened(data) if event.kind in (kinds or ("prompt", "reply", "end"))]


def goal(objective, status="active"):
    return codex("event_msg", "thread_goal_updated", goal={"objective": objective, "status": status})


def test_a_codex_goal_is_a_prompt_once_and_ends_when_it_is_complete():
    events = opened([goal("Port it"), goal("Port it"), goal("Port it", "complete")])
    assert [(one.kind, one.name, one.text) for one in events] == [("prompt", GOAL, "Port it"), ("end", GOAL, "")]


@pytest.mark.parametrize("status", ["paused", "budgetLimited"])
def test_a_codex_goal_orders_nothing_until_it_is_active_again(status):
    records = [goal("Port it"), goal("Port it", status), goal("Port it", status)]
    assert Conversation(opened(records)).goal is None
    assert Conversation(opened([*records, goal("Port it")])).goal.text == "Port it"


def test_a_goal_that_the_model_gave_itself_is_not_the_users():
    assert of("prompt", [*codex_call("1", "create_goal", {"objective": "Mine"}, "{}"), goal("Mine")]) == []


def test_what_codex_kept_is_not_a_second_prompt():
    history = [
        {"role": "user", "content": [say(text)]} for text in ("<environment_context></environment_context>", "Go")
    ]
    records = [*codex_turn("Go", "Gone"), codex("compacted", "", message="So far", replacement_history=history)]
    assert told(records, "prompt", "summary", "kept") == [("prompt", "Go"), ("summary", "So far"), ("kept", "Go")]


def test_a_prompt_that_was_queued_does_not_end_the_turn():
    records = [user("Rename it"), assistant(say("Starting")), queued("Which licence?")]
    assert told(records, "prompt", "end") == [("prompt", "Rename it"), ("prompt", "Which licence?")]


def test_a_notice_that_never_left_the_queue_does_not_take_a_later_prompts_place():
    notice = "<task-notification>Done</task-notification>"
    records = [queue("enqueue", notice), user(notice), queue("enqueue", "Use a dash"), queue("remove")]
    records += [assistant(say("Yes")), queue("enqueue", "Next"), queue("dequeue"), user("Next")]
    assert of("prompt", records) == ["Use a dash", "Next"]


def test_a_plan_that_opens_a_conversation_is_not_the_users_words():
    text = "Implement the following plan:\n\n# Plan\nDo it\n\nIf you need specific details from before exiting, read x"
    assert told([user(text)], "prompt", "plan") == [("plan", "# Plan\nDo it")]


def test_no_response_requested_finishes_nothing():
    assert told([user("Go"), assistant(say("No response requested."), stop="end_turn")]) == [("prompt", "Go")]


def test_a_result_that_is_written_before_its_call_comes_after_it():
    records = used("1", "Bash", {"command": "ls"}, "a.py")[::-1]
    assert told(records, "call", "result") == [("call", "ls"), ("result", "a.py")]


def test_notes_and_a_free_response_are_the_users_and_the_hosts_framing_is_not():
    detail = {"answers": {"Which?": "A"}, "annotations": {"Which?": {"notes": "but small"}}, "response": "And hurry"}
    clarify = f"{REJECTED} To tell you how to proceed, the user said:\nThe user wants to clarify these questions.\nAsk."
    records = [*used("1", "AskUserQuestion", {}, "", **detail), *used("2", "AskUserQuestion", {}, clarify, True)]
    assert of("prompt", records) == ["A\nbut small", "And hurry"]


DENIED = {"status": "error", "input": {}, "error": "The user rejected permission with the following feedback: Not now"}
REFUSALS = {
    "claude": (used("1", "Bash", {}, f"{REJECTED} To proceed, the user said:\nNot now", True), ["Not now"]),
    "codex": (codex_call("1", "shell", {}, "exec command rejected by user"), []),
    "copilot": (
        [copilot("tool.execution_complete", error={"message": "The user rejected this call. User feedback: Not now"})],
        ["Not now"],
    ),
    "gemini": (
        [
            gemini(
                "1",
                "gemini",
                "",
                toolCalls=[gemini_call("c", "replace", {}, "User denied it") | {"status": "cancelled"}],
            )
        ],
        [],
    ),
    "opencode": ({"info": {}, "messages": [opencode("assistant", {"type": "tool", "state": DENIED})]}, ["Not now"]),
    "export": ("> Go\n\n⏺ Update(a.py)\n  ⎿  User rejected update to a.py\n", ["Go"]),
}


@pytest.mark.parametrize("host", REFUSALS)
def test_a_refused_call_is_marked_and_what_the_user_said_is_kept(host):
    data, said = REFUSALS[host]
    assert (of("result", data, "refused"), of("prompt", data)) == ([True], said)


def test_colour_codes_are_taken_out_of_tool_output():
    assert of("result", used("1", "Bash", {}, "\x1b[1;31m2 failed\x1b[0m")) == ["2 failed"]


def test_a_record_after_torn_bookkeeping_is_read_and_the_tear_is_counted():
    data = lines([user("a")]) + '{"type":"progress","data":"hal' + lines([user("b")])
    assert (of("prompt", data), of("unreadable", data, "position")) == (["a", "b"], [2])


def test_a_damaged_line_of_a_vscode_log_does_not_shift_the_later_requests():
    changes = [
        {"kind": 1, "k": ["requests", 0, "modelState"], "v": {"value": 1}},
        {"kind": 2, "k": ["requests"], "v": [{"message": "Second"}]},
        {"kind": 1, "k": ["requests", 1, "modelState"], "v": {"value": 2}},
    ]
    expected = [("end", ""), ("prompt", "Second"), ("end", "interrupted"), ("unreadable", "")]
    assert told('{"kind":0,"v":{"requ\n' + lines(changes), "prompt", "end", "unreadable") == expected


def test_a_compressed_rollout_reads_like_a_plain_one():
    text = lines(codex_turn("Go", "Gone"))
    packed = compressed(text.encode())
    assert list(opened(packed)) == list(opened(text))
    assert told(packed + packed[:20], "prompt", "unreadable") == [("prompt", "Go"), ("unreadable", "")]


def test_geminis_own_rollback_is_an_interrupted_turn_and_a_rewind_is_not():
    edit = gemini("2", "gemini", "", toolCalls=[gemini_call("c", "replace", {"file_path": "a.py"}, "ok")])
    turn = [HEADER, gemini("1", "user", "Edit it"), edit]
    rollback = [{"$rewindTo": "1"}, SAVED]
    expected = [("prompt", "Edit it"), ("call", "a.py"), ("end", "interrupted")]
    assert told([*turn, *rollback], "prompt", "call", "end") == expected
    assert told([*turn, gemini("3", "gemini", "Edited."), *rollback]) == []


def test_messages_that_gemini_writes_again_count_once_and_a_true_repeat_twice():
    records = [
        HEADER,
        gemini("1", "user", "Go on"),
        gemini("2", "gemini", "Went.", model="m"),
        gemini("3", "user", "<state_snapshot>So far</state_snapshot>"),
        gemini("4", "user", "Go on"),
        gemini("5", "gemini", [say("Went.")]),
        {"$patch": {"removeIds": ["1", "2"]}},
        gemini("6", "user", "Go on"),
    ]
    assert told(records) == [("prompt", "Go on"), ("reply", "Went."), ("end", ""), ("prompt", "Go on")]


ANSWER = "**GitHub Copilot:** Done.\n\n**Summary:**\n- Force the push.\n\n"


def test_a_heading_in_the_answers_is_not_the_user():
    assert of("prompt", f"# sam: one\n\n{ANSWER}# sam: two\n\n{ANSWER}# sam: three\n\n{ANSWER}") == [
        "one",
        "two",
        "three",
    ]


@pytest.mark.parametrize("heading", ["**Verdict:**\n- Force the push.", "**Summary:** Force the push."])
def test_a_heading_is_not_the_user_where_the_paste_begins_inside_an_answer(heading):
    answer = f"**GitHub Copilot:** Done.\n\n{heading}\n\n"
    assert of("prompt", f"{heading}\n\n# sam: one\n\n{answer}# sam: two\n\n{answer}") == ["one", "two"]


def test_a_label_may_have_colour_or_a_space_that_does_not_break():
    assert of("prompt", f"\x1b[1m# sam:\x1b[0m one\n\n{ANSWER}#\xa0sam: two\n\n{ANSWER}") == ["one", "two"]


def test_an_opencode_command_with_no_exit_code_did_not_pass():
    killed = opencode("assistant", opencode_call("1", "bash", {"command": "make test"}, exit=None))
    assert of("result", {"info": {}, "messages": [killed]}, "ok") == [None]


def test_speakers_that_are_in_doubt_are_not_guessed():
    assert {event.kind for event in opened(f"one\n\n{ANSWER}two\n\n{ANSWER}")} == {"unlabelled"}


SPECSTORY = """<!-- Generated by SpecStory -->

_**User (2026-01-01 10:00Z)**_

Test it

---

_**Agent (model)**_

<think><details><summary>Thought Process</summary>
Hmm.
</details></think>

Running.

<tool-use data-tool-type="shell" data-tool-name="Bash"><details>
<summary>Tool use: **Bash**</summary>

`make test`

```text
Exit code 2
_**User**_
```
</details></tool-use>

_**Agent - sidechain (model)**_

A subagent's words.

_**Assistant (model)**_

Tool use: **search_replace**

<details><summary>Edit file: a.py</summary>
</details>

---

Cancelled

---
"""


def test_specstorys_blocks_are_calls_or_nothing():
    assert told(SPECSTORY) == [("prompt", "Test it"), ("reply", "Running."), ("end", "interrupted")]
    assert of("call", SPECSTORY.replace("\n", " \n")) == of("call", SPECSTORY)
    assert (of("call", SPECSTORY), of("result", SPECSTORY, "ok")) == (["make test", "a.py"], [False, True])


def cursor(role, *blocks):
    return {"role": role, "message": {"content": list(blocks)}}


def tool(name, **given):
    return {"type": "tool_use", "name": name, "input": given}


def test_cursors_transcript():
    records = [
        cursor("user", say("<available_skills>x</available_skills>")),
        cursor("user", say("<timestamp>Monday</timestamp>\n<user_query>\nBuild it\n</user_query>")),
        cursor("assistant", say("[REDACTED]"), tool("TodoWrite", todos=[{"id": "1", "content": "Parse"}])),
        cursor("assistant", tool("TodoWrite", merge=True, todos=[{"id": "1", "status": "completed"}])),
        cursor("assistant", say("Built.\n\n[REDACTED]")),
        {"type": "turn_ended", "status": "success"},
        cursor("user", say("<user_query>Test it</user_query>")),
        cursor("assistant", tool("StrReplace", path="a.py"), tool("Shell", command="make test")),
    ]
    assert told(records) == [("prompt", "Build it"), ("reply", "Built."), ("end", ""), ("prompt", "Test it")]
    assert of("todos", records, "items")[-1] == (Todo("Parse", "done"),)
    assert of("call", records, "action")[2:] == ["edit", "shell"]
    assert of("result", records, "id") == of("call", records, "id")[:2]


def test_codexs_final_answer_ends_the_turn_that_a_waiting_message_joins():
    def ends(*between):
        asked, queued = (codex("event_msg", "user_message", message=text) for text in ("Is it used?", "Remove it"))
        return of("end", [asked, *between, queued], "ok")

    answer = codex("event_msg", "agent_message", message="It is not.", phase="final_answer")
    assert ends(answer) == [True]
    assert ends(answer, codex("event_msg", "task_complete")) == [True]
    assert ends(codex("event_msg", "agent_message", message="Looking.", phase="commentary")) == []
    assert ends(answer, codex("response_item", "function_call", name="shell", call_id="1", arguments="{}")) == []


def test_specstorys_notice_of_a_bad_call_is_not_the_assistants_words():
    notice = "Running.\n\n---\n\nModel provided invalid arguments to search tool."
    assert notice in (text := SPECSTORY.replace("Running.", notice))
    assert told(text) == told(SPECSTORY)


NOTICE = "<task-notification>\n<task-id>b1</task-id>\n</task-notification>\nThe output is in b1.log"


@pytest.mark.parametrize(
    "records",
    [
        [queue("enqueue", NOTICE)],
        [queue("enqueue", NOTICE), queue("remove"), assistant(say("Noted."))],
        [queue("enqueue", '2 background agents were stopped by the user: "A", "B".')],
        [user("<command-name>/plugin</command-name><command-args>marketplace add a/b</command-args>")],
        [user("Unknown skill: tidy")],
    ],
)
def test_what_claude_code_queues_or_writes_itself_is_no_message(records):
    assert of("prompt", [user("Build it"), assistant(say("Built.")), *records]) == ["Build it"]


def test_a_screenshot_with_no_words_begins_a_turn():
    records = [user("Fix it"), assistant(say("Fixed."), stop="end_turn"), user([{"type": "image"}])]
    assert [one.text for one in Conversation(opened(records)).in_hand] == ["[Image]"]


def test_a_model_that_a_notice_has_woken_is_not_finished_until_it_ends_again():
    records = [user("Fix it"), assistant(say("Fixed."), stop="end_turn"), user(NOTICE)]
    assert Conversation(opened([*records, assistant(say("I will look at that."))])).turn == "open"
    assert Conversation(opened([*records, assistant(say("All is well."), stop="end_turn")])).turn == "finished"


def test_comments_in_an_editors_preamble_are_the_users_words():
    comments = "# Diff comments:\n## User Comment 1\nKeep this table"
    sent = f"# In app browser:\n- A page is open.\n\n{comments}\n\n## My request:\nTidy up"
    records = [*codex_turn(sent, "Done."), *codex_turn("<heartbeat>Look again</heartbeat>", "No news.")]
    assert of("prompt", records) == [f"{comments}\n\nTidy up"]


@pytest.mark.parametrize(
    ("words", "turn"),
    [
        ("I will run it now.", "open"),
        ("I'll leave the push to you.", "finished"),
        ("Done. I will run pnpm.", "finished"),
    ],
)
def test_gemini_has_not_finished_if_its_last_words_announce_a_call(words, turn):
    assert Conversation(opened([HEADER, gemini("1", "user", "Migrate"), gemini("2", "gemini", words)])).turn == turn


def test_cursors_own_prompt_does_not_finish_a_stopped_turn():
    records = [
        cursor("user", say("<user_query>Migrate</user_query>")),
        cursor("assistant", tool("Shell", command="make migrate")),
        {"type": "turn_ended", "status": "aborted"},
        cursor("user", say("<user_query>Briefly inform the user about the task result.</user_query>")),
        cursor("assistant", say("It stopped.")),
    ]
    read = Conversation(opened([*records, {"type": "turn_ended", "status": "success"}]))
    assert (read.count, read.turn, read.is_whole) == (1, "stopped", True)
    asked = Conversation(opened([*records, cursor("assistant", tool("AskQuestion"))]))
    assert (asked.is_whole, asked.unreadable) == (False, 0)
