"""The user's words in a brief, the turn in hand, and what the host kept."""

import os
import re

import pytest
from chats import Chat, section
from support import contents

from waypost import Task
from waypost.conversation import loading, saved_messages
from waypost.conversation.conversation import Conversation
from waypost.conversation.events import GOAL, Event, Location
from waypost.rehydrate.quoting import excerpt
from waypost.rehydrate.rescue import Origin, brief, restored

MESSAGES = "The user's messages"
COMPLETE = "This list is complete"


def typed(*texts):
    return [event for text in texts for event in (Event("prompt", 0, text), Event("end", 0, ok=True))]


def told(events, budget=6000, *, own=True):
    return brief(Conversation(events), Origin("a host", "chat.jsonl", own=own), budget)


def loaded(chat, **options):
    return loading.load(Location(str(chat.save())), **options).conversation


def told_of(chat):
    return brief(loaded(chat), Origin("a host", "", own=True))


def prose(topic, lines):
    return "\n".join(f"The {topic} has part {number}, which reads rows and writes totals." for number in range(lines))


def test_every_message_is_listed_whole_in_order_and_unclassified():
    text = told(typed("Never push to main.", "It doesn't build.\nWhy?", "You can push now, 設定も"))
    assert section(text, MESSAGES).splitlines()[1:] == [
        f"{COMPLETE}: the user typed nothing else in this conversation, whatever a summary says.",
        "[1] Never push to main.",
        "[2] It doesn't build.",
        "| Why?",
        "[3] You can push now, 設定も",
    ]


@pytest.mark.parametrize(
    "events",
    [
        [Event("unreadable", 0), *typed("Fix it")],
        [Event("summary", 0, "Earlier work."), *typed("Fix it")],
        typed(prose("parser", 400)),
        typed(*(f"Look at handler {number}" for number in range(900))),
    ],
    ids=["damaged", "begins late", "shortened", "left out"],
)
def test_a_list_that_may_lack_words_is_not_called_complete(events):
    assert COMPLETE not in told(events)


def test_a_pasted_chat_is_not_called_complete(waypost):
    assert COMPLETE not in waypost("rescue", "-", input="User: Fix it\n\nAssistant: Fixed.\n").stdout


def test_a_pasted_log_is_shortened_before_the_words_around_it_and_before_any_short_message():
    log = "\n".join(f"2026-01-05 10:00:{number % 60:02} ERROR worker {number} must not block" for number in range(300))
    short = [f"Rename column {number} in the ledger" for number in range(40)]
    text = told(typed(f"It fails:\n{log}\nThe staging host is pine.\n{log}\nFind the cause.", *short))
    assert all(words in text for words in ("It fails:", "The staging host is pine.", "Find the cause.", *short))
    assert "[…] marks a cut." in text


@pytest.mark.parametrize("gap", [" ", "\n"])
@pytest.mark.parametrize("budget", [1500, 2500, 6000])
def test_a_condition_is_never_cut_from_its_order(gap, budget):
    order = f"Always drop the old tables.{gap}But wait for the backup first."
    text = told(typed(gap.join([*prose("parser", 90).split("\n"), order, *prose("lexer", 90).split("\n")])), budget)
    assert order in text.replace("\n| ", "\n")


def test_where_not_all_orders_fit_they_still_come_before_other_long_messages():
    orders = [f"Never change table {number} of the ledger without asking first." for number in range(90)]
    text = told(typed("\n".join(orders), *(prose(topic, 90) for topic in ("parser", "lexer", "linker")), "Go on"))
    assert text.count("Never change") > 1.5 * text.count("which reads rows")


def test_lines_that_a_later_long_message_repeats_are_given_once():
    text = told(typed(prose("parser", 40), f"Again:\n{prose('parser', 60)}\n{prose('lexer', 60)}"))
    assert text.count("The parser has part 1,") == 1


def test_each_gap_is_marked_where_it_is():
    listed = section(told(typed(*(f"Look at handler {number}" for number in range(900)))), MESSAGES)
    shown, gaps = re.findall(r"(?m)^\[\d+\] ", listed), re.findall(r"\((\d+) left out\.\)", listed)
    assert len(shown) + sum(map(int, gaps)) == 900
    assert "may change or withdraw an earlier one" in listed


def test_messages_from_before_the_previous_compaction_are_shortened_last():
    compaction = [Event("compaction", 0), Event("reply", 0, "Going on.")]
    text = told([*typed(prose("parser", 90)), *compaction, *typed(prose("lexer", 90), "Go on to the docs")])
    assert text.count("The parser") > 1.5 * text.count("The lexer")


def test_messages_that_the_host_kept_are_skipped_only_for_that_conversation():
    events = [
        *typed("Use tabs", "Port billing", "Write docs"),
        Event("compaction", 0),
        Event("kept", 0, "Port billing"),
    ]
    assert "Port billing" not in told(events)
    assert "The host kept 1 message in your context" in told(events)
    assert "Use tabs" in told(events)
    assert "Port billing" in told(events, own=False)
    assert "Port billing" in told([*events, Event("reply", 0, "Going on."), Event("truncation", 0)])


def test_only_a_new_chat_gets_the_hosts_latest_summary():
    events = [*typed("Port it"), Event("summary", 0, "An old account."), Event("summary", 0, "A new account.")]
    assert section(told(events, own=False), "a model's words, NOT the user's").endswith("\n| A new account.")
    assert "account" not in told(events)


def test_a_transcript_whose_first_line_has_a_parent_is_not_called_complete():
    assert COMPLETE in told_of(Chat().person("Go with option 1", parentUuid=None))
    text = told_of(Chat().person("Go with option 1", parentUuid="in-another-file"))
    assert COMPLETE not in text
    assert "start is missing" in text


def test_a_summarys_next_step_is_left_out_once_its_turn_is_over():
    summary = "1. Intent:\nPort it.\n2. Pending Tasks:\n- Push\n3. Key Facts:\nIt is Go.\n4. Next Step:\nRun lint."
    events = [Event("prompt", 0, "Port it"), Event("summary", 0, f"{summary}\nContinue the conversation from where…")]
    during, after = told(events, own=False), told([*events, Event("end", 0, ok=True)], own=False)
    assert all(words in during and words not in after for words in ("Push", "Run lint"))
    assert "It is Go." in after
    assert "Continue the conversation" not in during


@pytest.mark.parametrize("budget", range(2000, 6000, 700))
def test_a_long_summary_is_shortened_and_never_dropped(budget):
    summary = "a\n" * 900 + "A long line of prose. " * 900 + "\nb" * 900
    text = told([*typed("Port it"), Event("summary", 0, summary)], budget, own=False)
    assert section(text, "The host's summary")
    assert len(text.encode()) <= budget


def test_a_plan_is_in_hand_only_until_its_turn_ends():
    events = [Event("prompt", 0, "Plan it"), Event("plan", 0, "# Port\n- Read")]
    assert "The turn in hand is message 1, with the approved plan." in told(events)
    later = told([*events, Event("end", 0, ok=True), Event("prompt", 0, "Write the docs")])
    assert "The turn in hand is message 2. " in later
    assert "approved in an earlier turn" in later


def test_the_message_in_hand_comes_with_the_choices_that_it_followed():
    chat = Chat().person("Speed it up").assistant("Which do you prefer?\n1. An index\n2. A cache")
    text = told_of(chat.person("The second, " + "and keep the old path working " * 5))
    assert "Which do you prefer? 1. An index 2. A cache" in section(text, MESSAGES)


def test_a_side_question_does_not_replace_the_job():
    chat = Chat().person("Say hello").assistant("Hello.").person("Port billing").edit("a.py")
    assert "The turn in hand is messages 2 to 3. It did NOT finish" in told_of(chat.person("What time is it?"))


def test_a_goal_stays_open_from_turn_to_turn_until_it_ends():
    events = [*typed("Say hello"), Event("prompt", 0, "Port billing", name=GOAL), Event("end", 0, ok=True)]
    assert "Message 2 is a standing goal" in told(events)
    assert "FINISHED" not in told(events)
    assert "standing goal" not in told([*events, Event("end", 0, name=GOAL, ok=True)])


def test_past_the_deadline_the_brief_has_the_last_messages_and_claims_nothing():
    chat = Chat().person("Port billing")
    for number in range(1100):
        chat.shell(f"cat {number}.log")
    chat.assistant("Ported.").person("Write the docs").assistant("Written.")
    text = brief(loaded(chat, deadline=0), Origin("a host", "", own=True))
    assert "Write the docs" in text
    assert "no time to read" in text
    assert COMPLETE not in text
    assert "FINISHED" not in text


@pytest.mark.parametrize(
    ("texts", "phrase"),
    [
        (["Fix it"], "your message"),
        (["Fix it", "Test it"], "all 2 of your messages"),
        ([prose("parser", 400), "Test it"], "all 2 of your messages, with cuts"),
        ([f"Look at handler {number}" for number in range(900)], r"\d+ of your 900 messages"),
    ],
)
def test_the_user_is_told_how_many_of_their_messages_were_restored(texts, phrase):
    assert re.fullmatch(phrase, restored(Conversation(typed(*texts)), told(typed(*texts))))


class TestSavedTask:
    @pytest.fixture
    def saved(self, waypost, tmp_path):
        chat = Chat().person("Never push to main. The host is pine.").assistant("Noted.").person("Port billing")
        waypost("rescue", chat.save(tmp_path / "chat.jsonl"), "--save", "billing")
        (tmp_path / "chat.jsonl").unlink()

    def test_it_keeps_the_words_and_invents_no_rule(self, saved):
        told = Task.open().resume()
        assert not told.position.rules
        assert "[1] Never push to main. The host is pine.\n[2] Port billing" in section(
            told.text, "in earlier conversations"
        )

    def test_a_damaged_file_of_messages_costs_only_itself(self, saved, project):
        (path,) = project.glob(".waypost/local/tasks/billing/messages/*")
        path.write_bytes(path.read_bytes()[:40])
        assert "Port billing" in Task.open().resume().text


class TestDryRun:
    def test_the_librarys_brief_is_resumes_and_records_nothing(self, started):
        before = contents(started / ".waypost" / "tasks")
        text = Task.open().brief().text
        assert contents(started / ".waypost" / "tasks") == before
        assert text == Task.open().resume().text

    def test_it_takes_no_hold_and_records_nothing(self, waypost, started):
        Chat().person("Leave the lockfile alone").save_in_home()
        before = contents(started / ".waypost" / "tasks")
        assert "lockfile" in waypost("resume", "--dry-run", env=os.environ | {"WAYPOST_CONVERSATION": "chat-1"}).stdout
        assert contents(started / ".waypost" / "tasks") == before
        assert "lockfile" not in waypost("resume", "--dry-run").stdout

    def test_from_a_terminal_it_has_the_words_of_the_chat_that_holds_the_task(self, waypost, started):
        Chat().person("Leave the lockfile alone").save_in_home()
        waypost("next", env=os.environ | {"WAYPOST_CONVERSATION": "chat-1"})
        assert "lockfile" in waypost("resume", "--dry-run").stdout

    def test_with_no_task_it_is_the_conversations_brief(self, waypost, project):
        assert "There is no task here" in waypost("resume", "--dry-run", code=2).stderr
        Chat().person("Leave the lockfile alone").save_in_home()
        assert "[1] Leave the lockfile alone" in waypost("resume", "--dry-run").stdout
        assert list(project.iterdir()) == []


def test_the_words_that_a_short_answer_followed_begin_with_a_whole_word():
    reply = "Every handler must behave identically afterwards. " * 20
    for ending in range(8):
        events = [Event("prompt", 0, "Port it"), Event("reply", 0, reply + "x" * ending), Event("prompt", 0, "ok")]
        assert re.search(r'That followed the assistant\'s "\[…\] (\S+)', told(events))[1] in reply.split()


def test_an_excerpt_is_cut_between_words_at_both_ends():
    text = "Every naïve handler mustn't behave differently afterwards.\n" * 20
    for limit in range(40, 120):
        assert set(excerpt(text, limit).split()) <= {*text.split(), "[…]"}


@pytest.mark.parametrize("text", ["設定を変更しないでください " * 40, "In " + "a/long/path" * 40])
def test_an_excerpt_of_text_with_few_spaces_still_fills_its_room(text):
    assert all(len(excerpt(text, limit).encode()) >= limit - 3 for limit in range(60, 120))


def test_a_message_that_ends_like_the_note_of_a_gap_leaves_the_list_complete():
    assert COMPLETE in told(typed("Port it. (The tests can be left out.)"))


def test_a_secret_that_a_cut_divides_is_not_saved_in_part():
    secret = "ghp_" + "Zq7" * 12
    reply = Event("reply", 0, f"It is {secret} " + "x" * 1980)
    pasted = f"Start. {'a' * 29_979} {secret} {'b' * 50_000} {secret} {'c' * 29_975} End."
    conversation = Conversation([*typed("Hello"), reply, *typed(pasted)])
    cut = conversation.messages[-1]
    assert cut.text.count("Zq7Zq7") >= 2 and "Zq7Zq7" in cut.question
    saved = saved_messages.of("chat", conversation).messages[-1]
    assert "Zq7" not in saved.text + saved.question
    assert saved.text.startswith("Start.") and saved.text.endswith("End.")
    assert saved.text[len(saved.text) // 2] == "\n"
