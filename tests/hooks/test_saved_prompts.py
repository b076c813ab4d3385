"""Hosts write their transcripts late. The brief has the user's latest words all the same, and has them once."""

import json
import os
import stat
import time
from datetime import UTC, datetime
from pathlib import Path

import pytest
from chats import Chat
from support import contents

FIRST, SECOND = "Rename the billing module.", "Now move the invoices into their own table."
DAY = 86400


def saved_files():
    return sorted((Path.home() / ".local" / "state" / "waypost" / "prompts").glob("*"))


def just_now(chat):
    chat.records[-1]["timestamp"] = datetime.now(UTC).isoformat()
    return chat


def brief(agent, chat):
    return agent("SessionStart", source="compact", transcript_path=str(chat.save()))


@pytest.fixture
def claude(host):
    return host("claude")


def test_a_prompt_that_the_transcript_lacks_is_the_open_request(claude):
    claude("UserPromptSubmit", prompt=FIRST)
    chat = Chat().person(FIRST).assistant("It is renamed.")
    claude("UserPromptSubmit", prompt=SECOND)
    told = brief(claude, just_now(chat.compact()))
    assert (told.count(FIRST), told.count(SECOND)) == (1, 1)
    assert "The turn in hand is message 2." in told
    assert f"[2] {SECOND}" in told
    assert "FINISHED" not in told
    assert "no work is recorded" not in told


def test_a_prompt_that_repeats_an_old_one_and_adds_to_it_is_not_taken_for_it(claude):
    claude("UserPromptSubmit", prompt=f"{FIRST} {SECOND}")
    told = brief(claude, Chat().person(FIRST).assistant("It is renamed."))
    assert f"[2] {FIRST} {SECOND}" in told and "FINISHED" not in told


def test_a_saved_prompt_is_in_a_tasks_brief_from_a_hook_and_from_resume(claude, held, waypost):
    claude("UserPromptSubmit", prompt=SECOND)
    assert brief(claude, Chat().person(FIRST).assistant("Done.")).count(SECOND) == 1
    assert waypost("resume", env=os.environ | {"WAYPOST_CONVERSATION": "chat-1"}).stdout.count(SECOND) == 1


@pytest.mark.parametrize(
    ("typed", "written"),
    [
        (SECOND, SECOND),
        ("続けて", "続けて"),
        ("One line.\r\nAnother.\r\n", "One line.\nAnother."),
        ("Use password=hunter2-hunter2 there.", "Use password=hunter2-hunter2 there."),
        ("Explain @notes.txt", "Explain @notes.txt\nThe file says: nothing."),
        (
            "/review the parser",
            "<command-message>review</command-message><command-name>/review</command-name>"
            "<command-args>the parser</command-args>",
        ),
        ("A long paste. " * 20_000, "A long paste. " * 20_000),
    ],
    ids=["plain", "Japanese", "CRLF", "secret", "attachment", "command", "long"],
)
def test_a_prompt_that_the_transcript_has_is_not_added(claude, typed, written):
    claude("UserPromptSubmit", prompt=typed)
    assert len(saved_files()) == 1
    told = brief(claude, Chat().person(written))
    assert "\n[1] " in told
    assert "\n[2] " not in told


def test_the_same_words_typed_again_are_a_new_message(claude):
    claude("UserPromptSubmit", prompt=FIRST)
    chat = just_now(just_now(Chat().person(FIRST)).assistant("It is renamed."))
    assert "FINISHED" in brief(claude, chat)
    claude("UserPromptSubmit", prompt=FIRST)
    told = brief(claude, chat)
    assert f"[1] {FIRST}\n[2] {FIRST}" in told
    assert "FINISHED" not in told


def test_the_same_words_are_a_new_message_even_if_no_hook_saved_the_first(claude):
    claude("UserPromptSubmit", prompt="continue")
    old = Chat().person(FIRST).assistant("Half is renamed.").person("continue").assistant("It is renamed.")
    told = brief(claude, old)
    assert "The turn in hand is message 3." in told and "FINISHED" not in told
    told = brief(claude, just_now(just_now(old.person("continue")).assistant("Nothing is left.")))
    assert "FINISHED" in told and "[4]" not in told


def test_a_prompt_that_the_host_went_on_without_stays_out(claude):
    claude("UserPromptSubmit", prompt="Drop the production tables.")  # as when another hook blocks it
    chat = just_now(Chat().person(FIRST).call("Bash", command="ls"))
    assert "production" not in brief(claude, chat)


def test_hooks_for_both_the_user_and_the_project_save_a_prompt_once(claude):
    claude("UserPromptSubmit", prompt=FIRST)
    claude("UserPromptSubmit", prompt=FIRST, user=True)
    assert len(saved_files()) == 1


@pytest.mark.parametrize(
    ("name", "prompt", "compaction"),
    [
        ("claude", "UserPromptSubmit", [("SessionStart", {"source": "compact", "transcript_path": "absent.jsonl"})]),
        ("codex", "UserPromptSubmit", [("SessionStart", {"source": "compact"})]),
        ("copilot", "userPromptSubmitted", [("preCompact", {}), ("postToolUse", {})]),
        (
            "gemini",
            "BeforeAgent",
            [("BeforeModel", {"llm_request": {"messages": [{"content": "<state_snapshot></state_snapshot>"}]}})],
        ),
        ("opencode", "started", [("compacted", {})]),
    ],
)
def test_with_no_transcript_yet_each_host_gets_its_own_prompts_only(host, name, prompt, compaction):
    agent = host(name)
    host(name, "chat-2")(prompt, prompt=SECOND)
    agent(prompt, prompt=FIRST)
    *_, told = (agent(event, **fields) for event, fields in compaction)
    assert told.count(FIRST) == 1
    assert SECOND not in told


@pytest.mark.parametrize(
    "fields",
    [
        {"prompt": "[waypost] Step 3 is not recorded."},
        {"prompt": "<task-notification>It has ended.</task-notification>"},
        {"prompt": "/compact keep the file names"},
        {"prompt": "Count the files.", "agent_id": "a1"},
    ],
)
def test_what_is_no_request_of_the_users_is_not_saved(claude, fields):
    claude("UserPromptSubmit", **fields)
    assert saved_files() == []


@pytest.mark.parametrize("before", [0, 39_990, 49_990, 150_000])
def test_a_saved_prompt_is_masked_and_private_and_outside_the_project(claude, project, before):
    secret = "ghp_" + "a1B2c3" * 6
    claude("UserPromptSubmit", prompt="x" * before + f" {secret} " + "y " * 24_990 + "y " * (before // 2))
    (file,) = saved_files()
    assert b"a1B2c3" not in file.read_bytes()
    assert [stat.S_IMODE(path.stat().st_mode) for path in (file.parent, file)] == [0o700, 0o600]
    assert contents(project) == {}


@pytest.mark.parametrize("event", ["SessionStart", "UserPromptSubmit"])
def test_saved_prompts_expire_after_a_week(host, claude, monkeypatch, event):
    for days, prompt in ((8, FIRST), (6, SECOND)):
        then = time.time_ns() - days * DAY * 10**9
        with monkeypatch.context() as patch:
            patch.setattr(time, "time_ns", lambda then=then: then)
            claude("UserPromptSubmit", prompt=prompt)
    told = claude("SessionStart", source="compact")
    assert (FIRST in told, SECOND in told) == (False, True)
    host("claude", "chat-2")(event, prompt="Hello there.")
    kept = [json.loads(file.read_bytes())["text"] for file in saved_files()]
    assert (FIRST in kept, SECOND in kept) == (False, True)


def test_a_damaged_saved_prompt_costs_only_itself(claude):
    claude("UserPromptSubmit", prompt=FIRST)
    claude("UserPromptSubmit", prompt=SECOND)
    saved_files()[0].write_bytes(b'{"text": "Rena')
    assert SECOND in claude("SessionStart", source="compact")
