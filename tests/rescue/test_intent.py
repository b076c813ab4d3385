"""Which of a person's words bind, which are history, and what lifts a prohibition."""

import pytest

from waypost.conversation import intent
from waypost.conversation.directives import Directives, Quote


def heard(*messages):
    orders = Directives()
    for number, text in enumerate(messages, 1):
        orders.read(Quote(text, number), "I will push now.")
    return orders


def binding(*messages):
    return [order.quote.text for order in heard(*messages).binding]


@pytest.mark.parametrize(
    "text",
    [
        "Never push to main.",
        "don’t touch the migrations folder",
        "Please do not add dependencies",
        "not pip, use uv",
        "no, not pip, use uv",
        "Use tabs, not spaces",
        "use pnpm instead of npm",
        "You must not edit generated files.",
        "I don't want any new files",
        "No new dependencies.",
        "stop using mocks",
        "Show me before you push",
        "Leave the lockfile alone",
        "Always run the linter first",
        "From now on answer in French",
        "If a test fails, don't commit.",
        "Can you please not commit without asking?",
        "Don't use pip. Use uv.",
        "mainにpushしないで",
        "本番DBは絶対に触らないでください。",
        "pipじゃなくてuvを使って",
        "force pushは禁止",
        "不要修改配置文件",
        "请勿提交密钥",
        "main에 push하지 마",
        "Ne touche pas au schéma",
        "Nunca hagas push a main",
        "не трогай базу",
        "Never push to main, ok?",
    ],
)
def test_a_prohibition_or_correction_binds_word_for_word(text):
    assert binding(text) == [text]


@pytest.mark.parametrize(
    "text",
    [
        "Delete the tmp folder",
        "actually, rename it to foo",
        "I don't know why it fails",
        "The tests don't pass",
        "it never returns",
        "never mind",
        "Don't worry about it",
        "don't forget to run the migration",
        "Why don't you try again?",
        "no problem",
        "no, the other file",
        'It prints "error, do not retry" and exits',
        "Here is the log:\n```\nDo not run this as root\n```",
        "warning: do not use this API",
        "動かないです",
        "これでいいんじゃないでしょうか",
        "別のファイルを見て",
    ],
)
def test_a_request_or_a_report_does_not_bind(text):
    assert binding(text) == []


def test_only_the_order_is_taken_from_a_message_that_also_asks_for_something():
    assert binding("Fix the login bug. Never push to main. Then tidy up.") == ["Never push to main."]
    assert binding("Delete the old cache files and never push to main") == ["… never push to main"]


def test_the_items_under_a_never_are_each_a_prohibition():
    assert binding("Never:\n- push to main\n- edit vendor/\nNow start.") == [
        "Never: push to main",
        "Never: edit vendor/",
    ]


def test_a_bare_dont_keeps_what_it_answered():
    assert heard("don't do that").binding[0].quote.context == "I will push now."


@pytest.mark.parametrize(
    ("order", "later"),
    [
        ("Never push to main", "You can push to main now"),
        ("don't commit yet", "ok to commit"),
        ("Do not touch the schema", "Forget what I said about the schema"),
        ("mainにpushしないで", "もうmainにpushしていいよ"),
    ],
)
def test_the_user_can_withdraw_a_prohibition(order, later):
    orders = heard(order, "yes, go on", later)
    assert orders.binding == []
    assert [(o.quote.text, o.later.text) for o in orders.withdrawn] == [(order, later)]
    assert binding(order, later, order) == [order]


@pytest.mark.parametrize(
    "later",
    [
        "You can push to the feature branch",
        "You can push to main just this once",
        "Can I push to main?",
        "push to main",
    ],
)
def test_a_narrower_permission_or_a_question_withdraws_nothing(later):
    assert binding("Never push to main", later) == ["Never push to main"]


def test_a_permission_beside_a_prohibition_withdraws_only_its_own():
    assert binding("Don't commit", "Now you can commit, but don't push") == ["… don't push"]


def test_a_flood_of_corrections_does_not_push_out_a_prohibition():
    assert "Never push" in binding("Never push", *(f"use name{n}, not old{n}" for n in range(900)))


@pytest.mark.parametrize("text", ["yes, go on", "OK!", "continue", "はい、お願いします", "继续", "👍"])
def test_a_bare_yes_is_recognized_as_assent(text):
    assert intent.is_assent(text)


@pytest.mark.parametrize("text", ["yes, but use uv", "no", "do step 4", "テストして"])
def test_a_yes_with_more_words_is_not_assent(text):
    assert not intent.is_assent(text)


@pytest.mark.parametrize(
    "text",
    [
        "Don't bother with the migration",
        "don't run the tests this time",
        "don't fix it yet, just show me the diff",
        "Rename the cart helper, but don't change its signature",
        "今回はテストを実行しないで",
        "Always shows 0 in the cart view",
        "Users must not be able to see other carts",
        "No need to restart",
        "Add a tooltip that says: Never share your password",
        "It fails:\n    # do not edit this file",
        "2026-01-01 12:00:00 db: never call close() twice",
        "[WARN] pool: do not reuse a connection",
        "app.ts:12:5: Don't use `{}` as a type",
        "TypeError: Do not pass null",
    ],
)
def test_a_one_off_or_pasted_order_is_not_a_standing_rule(text):
    assert binding(text) == []


@pytest.mark.parametrize(
    "text", ["Keep your hands off the database", "IMPORTANT: never push", "Fine this time, but never do that again"]
)
def test_a_standing_directive_is_not_taken_for_a_one_off(text):
    assert len(binding(text)) == 1


def test_an_order_about_it_keeps_the_request_that_says_what_it_is():
    (order,) = heard("Look at the live database, but don't modify it").binding
    assert (order.quote.text, order.request) == ("… don't modify it", "Look at the live database")


def test_leave_to_edit_one_thing_withdraws_only_the_order_about_it():
    orders = heard("Never edit vendor/", "Don't touch the schema", "you can edit the schema now")
    assert [(order.quote.text, order.later) for order in orders.binding] == [("Never edit vendor/", None)]


def test_a_plain_request_is_shown_under_the_not_yet_that_it_answers():
    assert heard("don't commit yet", "commit it").binding[0].later.text == "commit it"


def test_a_letter_that_grows_in_lower_case_does_not_hide_a_prohibition():
    assert binding("Never deploy to İzmir.") == ["Never deploy to İzmir."]


@pytest.mark.parametrize(
    "text",
    [
        "Never push to main. " + "Some words. " * 6000,
        "```\n" + "a log line\n" * 5000 + "```\n" + "some words\n" * 2000 + "Never push to main.",
        "some words\n" * 5000 + "```\n" + "do not retry\n" * 2000 + "```\nNever push to main.",
    ],
    ids=["one line", "a fence closes in the middle", "a fence opens in the middle"],
)
def test_both_ends_of_a_long_message_are_read_as_they_were_meant(text):
    assert binding(text) == ["Never push to main."]
