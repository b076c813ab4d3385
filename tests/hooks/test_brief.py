"""A hook's brief: its size, its deadline, and the line that the user sees."""

import json

import pytest
from chats import Chat

from waypost.conversation import loading
from waypost.hooks import entry, failures

STEP_3 = "The next step is 3 of 7"


def compacted(host, chat):
    answer = host("claude").answer("SessionStart", source="compact", transcript_path=str(chat.save("../chat.jsonl")))
    return answer["hookSpecificOutput"]["additionalContext"], answer["systemMessage"]


def short_chat():
    return Chat().person("Port billing.").assistant("Which part?").person("Only the invoices.")


def long_chat(id="chat-1"):
    chat = Chat(id).person("Port billing.")
    for number in range(50):
        chat.shell(f"cat {number}.log", "output\n" * 15_000)
    return chat.person("Only the invoices.")


@pytest.fixture
def no_time(monkeypatch):
    monkeypatch.setattr(entry, "_READING_SECONDS", 0)


def test_the_user_is_told_which_messages_were_restored(host):
    brief, line = compacted(host, short_chat())
    assert line == "waypost restored all 2 of your messages."
    assert "waypost restored" not in brief


def test_the_user_is_told_of_the_task(host, held):
    assert compacted(host, short_chat())[1] == "waypost restored task plan at step 3 of 7, and all 2 of your messages."


def test_the_user_is_told_nothing_at_other_events(host, held):
    assert list(host("claude").answer("UserPromptSubmit", prompt="Go on.")) == ["hookSpecificOutput"]


def test_messages_that_fit_the_hosts_room_are_all_there(host):
    chat, orders = Chat(), [f"Leave the table t{number} alone, until I have checked its rows." for number in range(100)]
    for order in orders:
        chat.person(order).assistant("Noted.")
    brief, _ = compacted(host, chat)
    assert 6000 < len(brief.encode()) <= 10_000
    assert [order for order in orders if order not in brief] == []


def test_past_the_deadline_the_brief_has_the_task_and_the_last_messages(host, held, no_time):
    brief, line = compacted(host, long_chat())
    assert all(text in brief for text in (STEP_3, "Never push to main.", "Only the invoices.", "no time to read"))
    assert line == "waypost restored task plan at step 3 of 7, and 2 of your messages."


def test_an_ordinary_transcript_is_read_whole_however_late_it_is(host, no_time):
    assert compacted(host, short_chat())[1] == "waypost restored all 2 of your messages."


def test_a_conversation_that_there_was_no_time_to_read_is_not_said_to_have_died(host, no_time):
    long_chat("finished").assistant("Done.").save_in_home()
    assert host("claude", "new")("SessionStart", source="startup") == ""
    assert "waypost rescue finished" in host("claude", "new")("SessionStart", source="clear")


def test_a_fault_in_a_reader_does_not_cost_the_task(host, held, monkeypatch):
    def load(*_, **__):
        raise KeyError("payload")

    monkeypatch.setattr(loading, "load", load)
    assert STEP_3 in compacted(host, short_chat())[0]
    with open(failures.path(), encoding="utf-8") as log:
        assert "KeyError" in log.read()


def test_the_deadline_holds_while_a_fork_reads_its_parent(host, held, no_time, tmp_path):
    def write(id, texts, **meta):
        said = [("event_msg", {"type": "user_message", "message": text}) for text in texts]
        records = [("session_meta", {"id": id, **meta}), *said]
        lines = (json.dumps({"timestamp": "2026-01-05T10:00:00Z", "type": t, "payload": p}) + "\n" for t, p in records)
        path = tmp_path / f"rollout-2026-01-05T10-00-00-{id}.jsonl"
        path.write_text("".join(lines))
        return str(path)

    write("parent", [f"Paste {number}: " + "words " * 20_000 for number in range(50)])
    fork = write("chat-1", ["Only the invoices."], history_base={"thread_id": "parent", "end_ordinal_exclusive": 51})
    brief = host("codex")("SessionStart", source="compact", transcript_path=fork)
    assert all(text in brief for text in (STEP_3, "Only the invoices.", "no time to read"))


@pytest.mark.slow
def test_earlier_conversations_stay_in_the_brief_after_the_task_is_complete(host, waypost, monkeypatch):
    Chat("monday").person("Keep amounts in cents.").assistant("I will.").save_in_home()
    monkeypatch.setenv("WAYPOST_CONVERSATION", "monday")
    waypost("start", "--goal", "Port billing", "--step", "Invoices")
    today = Chat().person("Continue.")
    today.save_in_home()
    monkeypatch.setenv("WAYPOST_CONVERSATION", "chat-1")
    waypost("done", "1")
    brief, line = compacted(host, today.assistant("It is done.").person("Now add refunds."))
    assert "is complete. Do not redo" in brief and brief.count("Continue.\n") == 1
    assert brief.index("Keep amounts in cents.") < brief.index("Now add refunds.")
    assert line == "waypost restored all 2 of your messages."
    waypost("note", "Refunds are half done")
    assert "Keep amounts in cents." in waypost("resume").stdout
    assert "cents" not in host("claude", "bystander")("SessionStart", source="compact")
