"""Each host's records in, events out; then what all formats share."""

import io
import json
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from host_records import (
    assistant,
    codex,
    codex_call,
    codex_turn,
    copilot,
    copilot_call,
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
    written,
)
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support import contents

from waypost.conversation.events import Event, Location, Todo
from waypost.conversation.read import read
from waypost.conversation.readers import source
from waypost.errors import InputError

PATCH = "*** Begin Patch\n*** Update File: a.py\n+x\n*** Add File: b.py\n+y\n*** End Patch"
TODOS = (Todo("Parse", "done"), Todo("Lint", "active"))


def listed(key):
    return [{key: "Parse", "status": "completed"}, {key: "Lint", "status": "in_progress"}]


# One conversation, as each host would write it.
FIRST, SECOND = "Build the parser", "mainにpushしないで"
SNAPSHOT = gemini("s", "user", [{"text": "<state_snapshot>So far</state_snapshot>"}])
GEMINI = [
    gemini("1", "user", [{"text": FIRST}, {"text": "<hook_context>a hook</hook_context>"}]),
    gemini(
        "2", "gemini", "", toolCalls=[gemini_call("t", "run_shell_command", {"command": "pytest"}, "F\nExit Code: 1")]
    ),
    gemini("3", "gemini", "", toolCalls=[gemini_call("e", "replace", {"file_path": "a.py"}, "")]),
    gemini("4", "gemini", "", toolCalls=[gemini_call("w", "write_todos", {"todos": listed("description")}, "")]),
    gemini("5", "gemini", "Built."),
    SNAPSHOT,
    gemini("6", "user", SECOND),
]
OPENCODE = [
    opencode("user", say(FIRST), {**say("A plugin's words"), "synthetic": True}, summary={"diffs": []}),
    opencode("assistant", opencode_call("t", "bash", {"command": "pytest"}, exit=1)),
    opencode("assistant", opencode_call("e", "edit", {"filePath": "a.py"})),
    opencode("assistant", opencode_call("w", "todowrite", {"todos": listed("content")}), say("Built."), finish="stop"),
    opencode("user", {"type": "compaction"}),
    opencode("assistant", say("So far"), summary=True, finish="stop"),
    opencode("user", say(SECOND)),
]
TERMINAL = {"kind": "terminal", "commandLine": {"original": "pytest"}, "terminalCommandState": {"exitCode": 1}}
RESPONSE = [
    {"kind": "toolInvocationSerialized", "toolCallId": "t", "toolSpecificData": TERMINAL},
    {"value": "\n```\n"},
    {"kind": "textEditGroup", "uri": {"path": "a.py"}},
    {"value": "\n```\n"},
    {"kind": "toolInvocationSerialized", "toolSpecificData": {"kind": "todoList", "todoList": listed("title")}},
    {"kind": "progressTaskSerialized", "content": {"value": "Summarized conversation history"}},
    {"value": "Built."},
]
SUMMARISED = {"metadata": {"summary": {"text": "So far"}}}
SAME = {
    "claude-code-jsonl": [
        user(FIRST, cwd="/app", gitBranch="main"),
        {"type": "file-history-snapshot", "snapshot": {}},
        *used("t", "Bash", {"command": "pytest"}, "Exit code 1", error=True),
        *used("e", "Edit", {"file_path": "a.py"}, ""),
        *used("w", "TodoWrite", {"todos": listed("content")}, ""),
        assistant(say("Built."), stop="end_turn"),
        {"type": "system", "subtype": "turn_duration"},
        {"type": "system", "subtype": "compact_boundary"},
        user("So far", isCompactSummary=True),
        user(SECOND),
    ],
    "codex-rollout": [
        codex("session_meta", "", cwd="/app"),
        codex("response_item", "message", role="user", content=[say("# AGENTS.md instructions for /app\n\nBe good")]),
        *codex_turn(FIRST, "Built.")[:2],
        *codex_call("t", "shell", {"command": ["bash", "-lc", "pytest"]}, "Exit code: 1\nOutput:\nF"),
        *codex_call("e", "apply_patch", {"input": "*** Update File: a.py"}, "Success."),
        *codex_call("w", "update_plan", {"plan": listed("step")}, "Plan updated"),
        *codex_turn(FIRST, "Built.")[2:],
        codex("response_item", "message", role="assistant", content=[say("So far")]),
        codex("compacted", "", message="So far"),
        codex("event_msg", "context_compacted"),
        codex("response_item", "message", role="user", content=[say(SECOND)]),
    ],
    "copilot-cli-events": [
        copilot("user.message", content=FIRST),
        *copilot_call("t", "bash", {"command": "pytest"}, "F\n<exited with exit code 1>"),
        *copilot_call("e", "edit", {"path": "a.py"}, ""),
        *copilot_call("w", "update_todo", {"todos": "- [x] Parse\n- [~] Lint"}, ""),
        {**copilot("user.message", content="Look around"), "agentId": "helper"},
        copilot("assistant.message", content="Built."),
        copilot("assistant.turn_end"),
        copilot("hook.end", output={"decision": "block", "reason": "Keep going"}),
        copilot("user.message", content="Keep going"),
        copilot("session.compaction_complete", success=False),
        copilot("session.compaction_complete", success=True, summaryContent="So far"),
        copilot("user.message", content=SECOND),
    ],
    "gemini-cli-jsonl": [
        {"sessionId": "s", "projectHash": "h"},
        GEMINI[0],
        gemini("2", "gemini", ""),
        *GEMINI[1:5],
        {"$set": {"messages": [SNAPSHOT, gemini("renamed", "gemini", "Built.")]}},
        {"$set": {"messages": [SNAPSHOT]}},
        gemini("7", "user", "Taken back"),
        {"$rewindTo": "7"},
        GEMINI[6],
    ],
    "gemini-cli-json": {"sessionId": "s", "projectHash": "h", "messages": GEMINI},
    "opencode-export": {"info": {"directory": "/app"}, "messages": OPENCODE},
    "vscode-copilot-json": {
        "responderUsername": "GitHub Copilot",
        "requests": [
            {"message": {"text": FIRST}, "response": RESPONSE, "result": SUMMARISED},
            {"message": {"text": "@agent Try Again"}, "confirmation": "Try Again"},
            {"message": SECOND},
        ],
    },
    "vscode-copilot-jsonl": [
        {"kind": 0, "v": {"requests": []}},
        {"kind": 2, "k": ["requests"], "v": [{"message": {"text": FIRST}}, {"message": {"text": "Taken back"}}]},
        {"kind": 2, "k": ["requests", 0, "response"], "v": RESPONSE},
        {"kind": 1, "k": ["requests", 0, "result"], "v": SUMMARISED},
        {"kind": 2, "k": ["requests"], "i": 1, "v": [{"message": {"text": SECOND}}]},
    ],
}
PASTED = {
    "vscode-copilot-copy-all": f"octo: {FIRST}\n\nGitHub Copilot: Note: first a test.\n\n"
    "Ran terminal command: pytest\n\n"
    'Created [](file:///c%3A/a.py)\n\nocto: @agent Continue: "Continue to iterate?"\n\n'
    f"GitHub Copilot: Summarized conversation historyBuilt.\n\nocto: {SECOND}\n",
    "claude-code-export": f"❯ {FIRST}\n\n● Bash(pytest)\n  ⎿  Error: Exit code 1\n\n● Built.\n\n"
    f"✻ Conversation compacted (ctrl+o for history)\n\n❯ /compact\n  ⎿  Compacted\n\n❯ {SECOND}\n",
}
EVERY = SAME | PASTED


def assert_is_the_conversation(transcript):
    events = list(transcript)
    said = [(event.kind, event.text) for event in events if event.kind in ("prompt", "reply", "end")]
    assert said == [("prompt", FIRST), ("reply", "Built."), ("end", ""), ("prompt", SECOND)]
    assert [event.text for event in events if event.kind in ("compaction", "summary")] == ["", "So far"]
    assert [(event.id, event.text) for event in events if event.action == "shell"] == [("t", "pytest")]
    assert [event.ok for event in events if (event.kind, event.id) == ("result", "t")] == [False]
    assert [event.paths for event in events if event.action == "edit"] == [("a.py",)]
    assert [event.items for event in events if event.kind == "todos"] == [TODOS]


@pytest.mark.parametrize("format", SAME)
def test_every_host_tells_the_same_conversation(format):
    transcript = opened(SAME[format])
    assert transcript.format == format
    assert_is_the_conversation(transcript)


def test_a_database_gives_the_chosen_conversation_and_is_left_alone(project):
    with closing(sqlite3.connect("a #1.db")) as database, database:
        database.executescript(
            "PRAGMA journal_mode=WAL; CREATE TABLE session(id, time_updated); CREATE TABLE part(id, message_id, data);"
            "CREATE TABLE message(id, session_id, time_created, data); INSERT INTO session VALUES ('old',1), ('new',2)"
        )
        for number, message in enumerate(OPENCODE):
            database.execute("INSERT INTO message VALUES (?, 'old', 0, ?)", (f"m{number}", json.dumps(message["info"])))
            for index, part in enumerate(message["parts"]):
                database.execute("INSERT INTO part VALUES (?, ?, ?)", (index, f"m{number}", json.dumps(part)))
    before = contents(project)
    assert_is_the_conversation(read(Location("a #1.db", "old")))
    assert list(read(Location("a #1.db"))) == []
    with pytest.raises(InputError, match="no conversation gone"):
        read(Location("a #1.db", "gone"))
    assert contents(project) == before


@pytest.mark.parametrize(
    "record",
    [
        user("Expanded skill", isMeta=True),
        user("A subagent's orders", isSidechain=True),
        user("From another agent", origin={"kind": "peer"}),
        user("<command-name>/model</command-name><command-args>opus</command-args>"),
        user("<local-command-stdout>Bye</local-command-stdout>"),
        user("Stop hook feedback:\nKeep going"),
        user("# waypost brief\nStep 3"),
        user("[Request interrupted by user]"),
        queued("A job ended", commandMode="task-notification"),
    ],
)
def test_machine_text_in_the_user_role_is_not_a_prompt(record):
    assert of("prompt", [user(FIRST), record]) == [FIRST]


@pytest.mark.parametrize(
    ("stored", "words"),
    [
        ("<ide_opened_file>a.py</ide_opened_file>\nFix it\n<system-reminder>x</system-reminder>", "Fix it"),
        ("Fix it\n\n[waypost] Step 3 of 7", "Fix it"),
        ("[waypost] Task plan is at step 3.\n\nThat is wrong: skip it.", "That is wrong: skip it."),
        ("Fix it\n[waypost] These rules hold.\n\n## Rules\n- Push", "Fix it"),
        ("# Context from my IDE setup:\n\n## Open tabs\n\n## My request for Codex:\nFix it", "Fix it"),
        ("<command-name>/fix</command-name><command-args>it</command-args>", "/fix it"),
        ("Why is <system-reminder>x</system-reminder> shown?",) * 2,
        ("<div>Center this</div>",) * 2,
        ("/config is not found on the server",) * 2,
    ],
)
def test_a_prompt_is_only_what_was_typed(stored, words):
    assert of("prompt", [user(stored)]) == [words]


def test_messages_typed_during_a_turn_come_once_each():
    work = assistant(say("Working"))
    records = [queue("enqueue", "a"), queue("dequeue"), user("a"), queue("enqueue", "b"), queue("remove"), queued("b")]
    records += [work, queue("enqueue", "c"), queue("remove"), work, queue("enqueue", "edited"), queue("popAll")]
    assert of("prompt", [*records, queue("enqueue", "d")]) == ["a", "b", "c", "d"]


def test_a_line_written_again_counts_once_but_words_typed_again_count_twice():
    assert of("prompt", [user("yes", uuid="1"), user("yes", uuid="1"), user("yes", uuid="2")]) == ["yes", "yes"]
    assert of("prompt", codex_turn("yes", "Done") * 2) == ["yes", "yes"]


def test_rejections_and_answers_are_the_users_and_only_an_approved_plan_is_a_plan():
    no = "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\nUse uv"
    records = [
        *used("1", "ExitPlanMode", {"plan": "With pip"}, no, error=True),
        *used("2", "AskUserQuestion", {}, "", answers={"Which Python?": "3.12"}),
        *used("3", "ExitPlanMode", {"plan": "With uv"}, "User has approved your plan."),
        *used("4", "Bash", {"command": "cat log"}, no),
    ]
    assert (of("prompt", records), of("reply", records)) == (["Use uv", "3.12"], ["Which Python?"])
    assert of("plan", records) == ["With uv"]


def test_claudes_task_calls_add_up_to_a_to_do_list():
    records = []
    for number, subject in enumerate(("Parse", "Lint", "Drop"), 1):
        records += used(f"c{number}", "TaskCreate", {"subject": subject}, f"Task #{number} created")
    for id, status in (("1", "completed"), ("2", "in_progress"), ("3", "deleted")):
        records += used(f"u{id}", "TaskUpdate", {"taskId": id, "status": status}, "Updated")
    assert of("todos", records, "items")[-1] == TODOS


@pytest.mark.parametrize(
    "records",
    [
        [
            *used("job", "Bash", {"command": "make"}, "Command running in background with ID: b1. Output is in /log"),
            user("<task-notification><task-id>b1</task-id><status>failed</status></task-notification>"),
        ],
        [
            *codex_call("job", "exec_command", {"cmd": "make"}, "Process running with session ID 7\nOutput:\n"),
            *codex_call("poll", "write_stdin", {"session_id": 7}, "Chunk ID: 2\nProcess exited with code 2\nOutput:\n"),
        ],
        [
            *copilot_call("job", "bash", {"command": "make"}, "<command started in background with shellId: 7>"),
            copilot("system.notification", kind={"type": "shell_completed", "shellId": "7", "exitCode": 2}),
        ],
    ],
)
def test_a_background_job_has_two_results(records):
    found = [(event.running, event.ok) for event in opened(records) if (event.kind, event.id) == ("result", "job")]
    assert found == [(True, None), (False, False)]


@pytest.mark.parametrize(
    "data",
    [
        [user(FIRST), user("[Request interrupted by user]")],
        [user(FIRST), assistant(say("API Error: 500"), isApiErrorMessage=True)],
        [codex("event_msg", "error", message="Too long"), codex("event_msg", "task_complete")],
        [codex("event_msg", "turn_aborted")],
        [copilot("user.message", content=FIRST), copilot("abort")],
        [gemini("1", "gemini", "I will"), gemini("2", "info", "Request cancelled.")],
        {"info": {}, "messages": [opencode("assistant", error={"name": "MessageAbortedError"})]},
        {"requests": [{"message": FIRST, "result": {"errorDetails": {"message": "No network"}}}]},
    ],
)
def test_a_turn_that_was_stopped_did_not_finish(data):
    assert of("end", data, "ok") == [False]


def test_turns_that_were_rolled_back_are_left_out():
    back = codex("event_msg", "thread_rolled_back", num_turns=2)
    records = [
        *codex_turn("a", "A"),
        *codex_turn("b", "B"),
        *codex_turn("[waypost] go", "C"),
        back,
        *codex_turn("d", "D"),
    ]
    assert (of("prompt", records), of("reply", records)) == (["a", "d"], ["A", "D"])


def test_a_patch_names_its_files_however_it_was_applied():
    inside_script = codex(
        "event_msg", "item_completed", item={"type": "FileChange", "changes": {"a.py": {}, "b.py": {}}}
    )
    records = [*codex_call("1", "shell", {"command": ["apply_patch", PATCH]}, ""), inside_script]
    assert of("call", records, "paths") == [("a.py", "b.py")] * 2


@pytest.mark.parametrize("format", PASTED)
def test_pasted_text_has_prompts_calls_and_compactions_but_no_ends(format):
    text = PASTED[format]
    assert opened(text).format == format
    assert (of("prompt", text), of("reply", text)[-1], of("call", text)[0]) == ([FIRST, SECOND], "Built.", "pytest")
    assert (len(of("compaction", text)), of("end", text)) == (1, [])


@pytest.mark.parametrize(
    ("person", "agent"),
    [
        ("User: ", "Assistant: "),
        ("**User**\n\n", "**Assistant**\n\n"),
        ("**User:** ", "**Claude:** "),
        ("## 👤 User\n", "## 🤖 Assistant (gpt-5)\n"),
        ("You said:\n", "ChatGPT said:\n"),
        ("ユーザー：", "アシスタント："),
        ("[user] ", "[assistant] "),
        ("**octo-cat:** ", "**GitHub Copilot:** "),
    ],
)
def test_labels_are_read_in_any_style_but_not_in_fences_or_quotes(person, agent):
    answer = f"Like so:\n```\n{person}fenced\n```\n> {person}quoted\nModel: big"
    text = f"{person}{FIRST}\n\n{agent}{answer}\n\n{person}{SECOND}\n"
    assert (of("prompt", text), of("reply", text)) == ([FIRST, SECOND], [answer])


def test_an_export_is_unwrapped_without_adding_spaces_to_cjk():
    english, chinese = "word " * 15, "重新載入" * 9
    text = f"> {english}\nmore\nNext line\n\n⏺ Yes.\n\n> {chinese}\n還是無法\n\n⏺ Yes.\n"
    assert of("prompt", text) == [f"{english}more\nNext line", f"{chinese}還是無法"]


def test_text_with_no_speakers_is_unlabelled():
    transcript = opened("Note: some\nwords\n\nMore words\n")
    assert transcript.format == "plain-text"
    assert list(transcript) == [Event("unlabelled", 1, "Note: some\nwords"), Event("unlabelled", 4, "More words")]


def test_a_chat_that_quotes_a_record_is_still_a_chat():
    assert opened(f"User: What is this?\n{lines([user('x')])}Assistant: A record.\n").format == "chat-text"


@pytest.mark.parametrize("format", EVERY)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-32"])
def test_encodings_and_line_ends_change_nothing(format, encoding):
    text = written(EVERY[format])
    expected = list(opened(text))
    assert list(opened(text.replace("\n", "\r\n").encode(encoding))) == expected


def test_standard_input_is_read_like_a_file(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(lines(SAME["gemini-cli-jsonl"]).encode())))
    assert_is_the_conversation(read(Location("-")))


@pytest.mark.parametrize(
    "bad", [b'{"type":"user","mess\n', b"\xff\xfe\n", b"\0\0\0\n", b"[" * 3000 + b"\n", b'{"type":"us'], ids=len
)
def test_a_bad_line_costs_only_itself(bad):
    data = lines([user("a")]).encode() + bad + lines([user("b")]).encode() + lines([user(SECOND)]).encode()[:-30]
    assert (of("prompt", data), of("unreadable", data, "position")[0]) == (["a", "b"], 2)


def test_a_line_past_the_limit_costs_only_itself(monkeypatch):
    monkeypatch.setattr(source, "LINE_LIMIT", 200)
    assert [event.kind for event in opened([user("a"), user("x" * 1000), user("b")])] == [
        "prompt",
        "unreadable",
        "prompt",
    ]


def test_a_cut_document_keeps_the_messages_before_the_cut():
    data = written(SAME["gemini-cli-json"]).encode()[:-20]
    assert (of("prompt", data), of("unreadable", data, "position")) == ([FIRST], [7])


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "empty"),
        (b" \n", "empty"),
        (bytes(range(256)), "binary"),
        (f"User: {SECOND}\n".encode("cp932"), "--encoding"),
    ],
)
def test_what_is_not_a_transcript_is_a_clear_error(data, message):
    with pytest.raises(InputError, match=message):
        opened(data)


def test_a_missing_file_a_folder_a_wrong_encoding_and_a_huge_document_are_clear_errors(monkeypatch):
    for path in ("missing", "."):
        with pytest.raises(InputError, match="Cannot read"):
            read(Location(path))
    with pytest.raises(InputError, match="--encoding"):
        opened("User: a", encoding="nonsense")
    monkeypatch.setattr(source, "WHOLE_LIMIT", 100)
    with pytest.raises(InputError, match="limit"):
        opened(SAME["gemini-cli-json"])


def test_a_named_encoding_is_used():
    assert next(iter(opened(f"User: {SECOND}\n".encode("cp932"), encoding="cp932"))).text == SECOND


def test_only_the_reader_that_is_needed_is_imported():
    opened(SAME["claude-code-jsonl"])
    script = "import sys; from waypost.conversation.read import *; list(read(Location('chat'))); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"sqlite3", "waypost.hosts.codex.transcript", "waypost.conversation.readers.pasted"} & set(modules)


SEEDED = settings(
    derandomize=True, database=None, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
SURPRISES = st.sampled_from(
    [None, True, 0, -1, 1e400, "", "user", [], [None], [[]], [{}], {}, {"type": []}, {"text": 1}]
)


def events_or_none(data):
    try:
        events = list(opened(data))
    except InputError:
        events = []
    for event in events:
        assert all(isinstance(text, str) for text in (event.text, event.at, event.id, event.name, *event.paths))
    return events


@pytest.mark.parametrize("format", EVERY)
@SEEDED
@given(data=st.data())
def test_a_transcript_cut_anywhere_invents_no_prompt_and_is_not_changed(format, data):
    whole = written(EVERY[format]).encode()
    cut = whole[: data.draw(st.integers(0, len(whole)))]
    prompts = {event.text for event in events_or_none(cut) if event.kind == "prompt"}
    assert format in PASTED or prompts <= {FIRST, SECOND, "Taken back"}
    assert Path("chat").read_bytes() == cut


def slots(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from slots(value[key])


@pytest.mark.parametrize("format", SAME)
@SEEDED
@given(data=st.data())
def test_records_of_any_shape_give_events_or_an_input_error(format, data):
    records = json.loads(json.dumps(SAME[format]))
    places = list(slots(records))
    for index in data.draw(st.lists(st.integers(0, len(places) - 1), min_size=1, max_size=8)):
        holder, key = places[index]
        holder[key] = data.draw(SURPRISES)
    events_or_none(records)


def test_a_document_is_read_inside_a_code_fence():
    assert_is_the_conversation(opened(f"```json\n{written(SAME['opencode-export'])}\n```\n"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_claude_turns_that_were_rewound_lose_their_words_but_not_their_edits(encoding):
    records = [
        user("Start", uuid="a"),
        assistant(say("Started"), uuid="b"),
        user("Drop the table", uuid="c", parentUuid="b"),
        *used("1", "Edit", {"file_path": "a.py"}, "ok"),
        assistant(say("Dropped"), uuid="d"),
        user("Drop the index", uuid="e", parentUuid="b"),
        user("Keep the table", uuid="f", parentUuid="b"),
        user("Drop the table", uuid="c", parentUuid="b"),  # written again by a resume
        user("<local-command-stdout>Bye</local-command-stdout>", uuid="g", parentUuid="b"),
    ]
    data = lines(records).encode(encoding)
    assert (of("prompt", data), of("reply", data)) == (["Start", "Keep the table"], ["Started"])
    assert of("call", data) == ["a.py"]


def forked(parent, end):
    base = {"thread_id": parent, "end_ordinal_exclusive": end}
    return codex("session_meta", "", history_base=base) | {"ordinal": end}


def test_a_codex_fork_has_its_ancestors_history_up_to_the_fork():
    root = [codex("session_meta", ""), *codex_turn("One", "1"), *codex_turn("Not inherited", "0")]
    Path("rollout-1-root.jsonl").write_text(lines(root))
    Path("rollout-2-mid.jsonl").write_text(lines([forked("root", 6), *codex_turn("Two", "2"), *codex_turn("No", "0")]))
    fork = [forked("mid", 12), *codex_turn("Three", "3")]
    assert of("prompt", fork) == ["One", "Two", "Three"]
    assert of("prompt", fork, "position") == [1, 1, 3]
    assert of("truncation", fork) == []


@pytest.mark.parametrize("parent", ["gone", "loop", "../*"])
def test_a_codex_fork_says_when_its_history_is_lost(parent):
    Path("rollout-1-loop.jsonl").write_text(lines([forked("loop", 1)]))
    fork = [forked(parent, 1), *codex_turn("Mine", "1")]
    assert (of("prompt", fork), len(of("truncation", fork))) == (["Mine"], 1)


def test_gemini_names_its_folder_in_its_opening_context():
    context = "<session_context>\n- **Workspace Directories:**\n  - /p/app\n  - /q\n</session_context>"
    records = [{"$set": {"messages": [gemini("0", "user", [say(context)])]}}, gemini("1", "user", "Go")]
    assert (of("place", records), of("prompt", records)) == (["/p/app"], ["Go"])


def test_geminis_printed_stream_is_read_as_geminis():
    records = [
        {"type": "init", "timestamp": "2026-01-01", "session_id": "s"},
        {"type": "message", "role": "user", "content": "Go"},
        {"type": "tool_use", "tool_name": "run_shell_command", "tool_id": "1", "parameters": {"command": "ls"}},
        {"type": "tool_result", "tool_id": "1", "status": "success", "output": "a"},
        *({"type": "message", "role": "assistant", "content": text, "delta": True} for text in ("Do", "ne.")),
        {"type": "result", "status": "success"},
    ]
    assert opened(records).host == "Gemini CLI"
    assert [event.text for event in opened(records)] == ["Go", "ls", "a", "Done.", ""]
    assert of("end", records, "ok") == [True]


@pytest.mark.parametrize("format", ["claude-code-jsonl", "codex-rollout", "copilot-cli-events", "gemini-cli-jsonl"])
@pytest.mark.parametrize("indent", [None, 2])
def test_lines_saved_as_an_array_read_the_same(format, indent):
    expected = list(opened(SAME[format]))
    assert list(opened(json.dumps(SAME[format], indent=indent))) == expected


def test_a_job_that_copilot_stopped_has_not_failed():
    started = "<command started in background with shellId: 7>"
    records = [
        copilot("session.start"),
        *copilot_call("a", "bash", {"command": "npm run dev"}, started),
        *copilot_call("b", "stop_bash", {"shellId": "7"}, "<command with id: 7 stopped>"),
    ]
    results = [(event.id, event.running, event.ok) for event in opened(records) if event.kind == "result"]
    assert results == [("a", True, None), ("b", False, True), ("a", False, None)]


@pytest.mark.parametrize(("error", "ok"), [("Tool execution aborted", None), ("No such folder", False)])
def test_a_call_that_opencode_interrupted_has_not_failed(error, ok):
    state = {"status": "error", "input": {"command": "pytest"}, "error": error}
    message = opencode("assistant", {"type": "tool", "callID": "a", "tool": "bash", "state": state})
    assert of("result", {"info": {"id": "ses_1"}, "messages": [message]}, "ok") == [ok]
