"""What only Copilot CLI does: it keeps its to-do list in an SQL table, which its subagents share."""

import pytest
from real_hosts.script import Call, each, in_turn
from real_hosts.story import GO_ON, TYPED, after_each_compaction, briefs, compaction

pytestmark = pytest.mark.hosts("copilot")


def sql(query):
    return Call("sql", {"description": "Keep the list", "query": query})


def test_the_to_do_list_is_in_the_brief_as_the_host_has_it(host):
    def parent():
        yield sql("INSERT INTO todos (id, title) VALUES ('a', 'Parse'), ('b', 'Lint'), ('c', 'Ship')")
        yield sql("UPDATE todos SET status = 'done' WHERE id = 'a'; UPDATE todos SET status = 'no such status'")
        yield from each(host.delegate("Lint the sources."))
        assert "| Parse+Lint |" in (yield sql("SELECT group_concat(title, '+') FROM todos WHERE status = 'done'")).text

    as_parent, as_helper = in_turn(parent()), in_turn([sql("UPDATE todos SET status = 'done' WHERE id = 'b'")])
    host.install()
    host.turn(TYPED, lambda one: (as_parent if TYPED in one.text else as_helper)(one))
    # In another turn, because Copilot may not yet have written its latest calls to the transcript.
    (after,) = after_each_compaction(host.turn(GO_ON, compaction(host), resume=True))
    (brief,) = briefs(after[0])
    assert "- [x] Parse\n- [x] Lint\n- [ ] Ship" in brief
    assert host.hooks_log == ""
