"""Copilot CLI's to-do list, from the SQL in its transcript."""

import pytest
from host_records import copilot, of

from waypost.conversation.events import Todo

MAKE = "INSERT INTO todos (id, title) VALUES ('a', 'Parse'), ('b', '字句''s'); INSERT INTO todo_deps VALUES ('b', 'a')"
TICK = "update todos set status = 'done', updated_at = datetime('now') where id = 'a'"
MADE = (Todo("Parse", "open"), Todo("字句's", "open"))
TICKED = (Todo("Parse", "done"), MADE[1])


def sql(query, error="", **arguments):
    outcome = {"success": False, "error": {"message": error}} if error else {"success": True}
    return [
        copilot("tool.execution_start", toolCallId="q", toolName="sql", arguments={"query": query, **arguments}),
        copilot("tool.execution_complete", toolCallId="q", **outcome),
    ]


def lists(*calls):
    return of("todos", [record for call in (sql(MAKE), *calls) for record in call], "items")


def test_each_change_gives_the_whole_list():
    assert lists(sql("SELECT * FROM elsewhere"), sql(TICK), sql(TICK), sql("DELETE FROM todos")) == [MADE, TICKED, ()]


def test_the_statements_before_a_failing_one_stand():
    assert lists(sql(f"{TICK}; UPDATE todos SET status = 'odd'", "SQL Error after statement 2")) == [MADE, TICKED]


def test_a_query_that_was_denied_or_was_for_another_database_changes_nothing():
    assert lists(sql(TICK, "Denied by preToolUse hook"), sql(TICK, database="session_store")) == [MADE]


@pytest.mark.parametrize(
    "query",
    [
        "UPDATE todos SET status = 'done' WHERE id IN (SELECT id FROM unseen)",
        "DROP TABLE todos",
        "ATTACH 'made.db' AS other; CREATE TABLE other.t (a)",
        "CREATE TABLE t (a); VACUUM INTO 'made.db'",
        "PRAGMA max_page_count = 1000000; CREATE TABLE t (a)",
        "CREATE TABLE t AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n",
        "CREATE TABLE t AS SELECT randomblob(900000000)",
        "DELETE FROM todos WHERE id = '\0'",
    ],
)
def test_after_a_query_that_cannot_be_run_again_there_is_no_list_and_no_file(project, query):
    assert lists(sql(query), sql(TICK)) == [MADE, ()]
    assert [path.name for path in project.iterdir()] == ["chat"]
