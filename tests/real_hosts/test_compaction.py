"""The host really compacts, and the model's very next request puts it back to work."""

import json

import pytest
from real_hosts.script import Shell
from real_hosts.story import (
    GOAL,
    RULES,
    STEP_3,
    TYPED,
    after_each_compaction,
    briefs,
    compaction,
    converse,
    losses,
    step,
    two_steps,
)


def assert_recovers_once(host):
    (after,) = after_each_compaction(converse(host, two_steps(host), compaction(host)))
    (brief,) = briefs(after[0])
    for needed in (GOAL, *RULES, f"The next step is 3 of 7: {STEP_3}", TYPED):
        assert needed in brief
    assert len(after) >= 3
    for later in after[1:]:
        (kept,) = briefs(later)
        assert all(needed in kept for needed in (GOAL, *RULES, STEP_3, TYPED))
    assert losses(host) == 1
    assert host.hooks_log == ""


def test_the_first_request_after_a_compaction_holds_the_brief(host):
    host.install()
    assert_recovers_once(host)


def test_without_the_hooks_the_task_is_lost(host):
    requests = converse(host, two_steps(host), compaction(host))
    (after,) = after_each_compaction(requests)
    before = requests[requests.index(after[0]) - 1]
    for lost in (GOAL, *RULES, STEP_3):
        assert lost in before.text
        assert lost not in after[0].text
    assert (TYPED in after[0].text) == host.keeps_prompts
    assert not briefs(after[0])
    assert losses(host) == 0


def test_with_no_plan_the_brief_and_rescue_come_from_the_transcript(host):
    host.install()
    (after,) = after_each_compaction(converse(host, [Shell("echo draft > notes.txt")], compaction(host)))
    for request in after:
        (brief,) = briefs(request)
        assert TYPED in brief
    assert not (host.project / ".waypost").exists()
    assert host.hooks_log == ""

    rescued = json.loads(host.call("waypost", "rescue", "--json"))
    assert rescued["prompts"][0] == TYPED
    assert not any("waypost" in prompt for prompt in rescued["prompts"])
    assert rescued["compactions"] == 1
    assert TYPED in rescued["brief"]


def test_five_compactions_each_get_a_brief_of_the_current_state(host):
    def a_compaction_before_each_step():
        for number in range(3, 8):
            yield from compaction(host)
            yield step(number)

    host.install()
    rounds = after_each_compaction(converse(host, two_steps(host), a_compaction_before_each_step()))
    assert len(rounds) == 5
    for number, after in enumerate(rounds, 3):
        for request in after[:3]:
            (brief,) = briefs(request)
            assert all(needed in brief for needed in (GOAL, *RULES, f"The next step is {number} of 7", TYPED))
    assert losses(host) == 5
    assert json.loads(host.call("waypost", "status", "--json", "--task", "plan"))["state"] == "complete"
    assert host.hooks_log == ""


def test_hooks_for_both_the_user_and_the_project_speak_once(host):
    host.install("--user")
    host.install()
    assert_recovers_once(host)


@pytest.mark.hosts("copilot")
def test_a_host_that_also_runs_claude_codes_hooks_speaks_once(host):
    host.call("waypost", "install", "claude")
    host.install()
    assert_recovers_once(host)
