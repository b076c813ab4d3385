"""The host really compacts, and the model's very next request puts it back to work."""

import json
from dataclasses import replace

import pytest
from real_hosts.script import Say, Shell
from real_hosts.story import (
    GO_ON,
    GOAL,
    RULES,
    STEP_3,
    TYPED,
    after_each_compaction,
    briefs,
    compaction,
    converse,
    idle,
    losses,
    step,
    two_steps,
)


def assert_one_brief(host, requests):
    """There was one compaction, and every request since has held the brief once."""
    (after,) = after_each_compaction(requests)
    assert len(after) >= 3
    for request in after:
        (brief,) = briefs(request)
        for needed in (GOAL, *RULES, f"The next step is 3 of 7: {STEP_3}", TYPED):
            assert needed in brief
    assert losses(host) == 1
    assert host.hooks_log == ""


def without_repeated_results(request):
    def once(parts):
        return [part for at, part in enumerate(parts) if "functionResponse" not in part or part not in parts[:at]]

    contents = [message | {"parts": once(message["parts"])} for message in request.body["contents"]]
    return replace(request, body=request.body | {"contents": contents})


def assert_recovers_once(host):
    assert_one_brief(host, converse(host, two_steps(host), compaction(host)))


def test_the_brief_is_in_the_first_request_after_a_compaction_and_stays(host):
    host.install()
    requests = converse(host, two_steps(host), compaction(host))
    resumed = host.turn("What comes next?", [idle()], resume=True)
    if host.name == "gemini":  # on a resume it sends each old tool result twice, with or without hooks
        resumed = [without_repeated_results(request) for request in resumed]
    assert_one_brief(host, requests + resumed)


@pytest.mark.hosts("claude", "codex", "opencode")  # the other two forget how full they were when they exit
def test_a_compaction_between_two_turns_gets_the_brief(host):
    def ends_with_a_full_context():
        yield from two_steps(host)
        yield Say("Two steps are done.", tokens=host.full)

    host.install()
    requests = host.turn(TYPED, ends_with_a_full_context())
    assert_one_brief(host, requests + host.turn(GO_ON, [idle(), idle()], resume=True))


@pytest.mark.hosts("claude", "copilot")
def test_a_compaction_that_the_user_asks_for_gets_the_brief(host):
    host.install()
    host.turn(TYPED, two_steps(host))
    host.call(*host.command(resume=True), "-p", "/compact")
    assert_one_brief(host, host.turn(GO_ON, [idle(), idle()], resume=True))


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
            *earlier, brief = briefs(request)
            # Gemini keeps the current turn whole, and with it the briefs that were given earlier in that turn.
            assert len(earlier) == (number - 3 if host.keeps_current_turn else 0)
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


def test_every_prompt_is_saved_once_and_comes_back_after_a_second_compaction(host):
    later = "Now the changelog, but leave the 1.x entries alone."
    host.install()
    requests = converse(host, [idle()], compaction(host))
    requests += host.turn(later, compaction(host), resume=True)
    _, second = after_each_compaction(requests)
    brief = briefs(second[0])[-1]
    assert later in brief
    assert TYPED in (second[0].text if host.keeps_prompts else brief)

    typed = [TYPED, *[GO_ON] * host.keeps_current_turn, later]
    saved = sorted((host.home / ".local" / "state" / "waypost" / "prompts").iterdir())
    assert [json.loads(path.read_bytes())["text"] for path in saved] == typed
    rescued = json.loads(host.call("waypost", "rescue", "--json"))
    assert (rescued["prompts"], rescued["compactions"]) == (typed, 2)
    assert host.hooks_log == ""
