"""A fork is a new conversation with its parent's history, and it holds its parent's task."""

import pytest
from real_hosts.script import Say
from real_hosts.story import (
    GO_ON,
    GOAL,
    RULES,
    STEP_3,
    TYPED,
    after_each_compaction,
    briefs,
    compaction,
    idle,
    losses,
    two_steps,
)

pytestmark = pytest.mark.hosts("claude", "codex")


def assert_holds_the_task(host, requests):
    (after,) = after_each_compaction(requests)
    (brief,) = briefs(after[0])
    for needed in (GOAL, *RULES, f"The next step is 3 of 7: {STEP_3}"):
        assert needed in brief
    assert TYPED in after[0].text
    assert (losses(host), losses(host, "restarted")) == (1, 0)
    assert host.hooks_log == ""


def test_a_fork_of_a_fork_gets_the_tasks_brief_after_a_compaction(host):
    host.install()
    host.turn(TYPED, two_steps(host))
    host.fork("Try it another way.", [idle()])
    assert_holds_the_task(host, host.fork(GO_ON, compaction(host)))


def test_a_fork_that_compacts_before_its_first_request_gets_the_tasks_brief(host):
    def ends_with_a_full_context():
        yield from two_steps(host)
        yield Say("Two steps are done.", tokens=host.full)

    host.install()
    host.turn(TYPED, ends_with_a_full_context())
    assert_holds_the_task(host, host.fork(GO_ON, [idle()]))
