"""What is said between briefs: the line of position, the reminder at a stop, and the rules for a subagent."""

import json
from dataclasses import replace

import pytest
from real_hosts.script import Say, Shell, each, in_turn
from real_hosts.story import (
    GO_ON,
    POSITION,
    RULES,
    STEP_3,
    TYPED,
    after_each_compaction,
    compaction,
    idle,
    two_steps,
)

REMINDER = "but step 3 of task plan (Lint the sources) is not recorded"


def is_parents(request):
    """A subagent has the user's words only as waypost quotes them."""
    return TYPED in request.text.replace(f"[1] {TYPED}", "")


@pytest.mark.hosts("claude", "codex", "copilot")
def test_a_prompt_gets_one_line_of_position(host):
    host.install()
    assert not any("[waypost] Task" in request.text for request in host.turn(TYPED, two_steps(host)))
    (request,) = host.turn(GO_ON, resume=True)
    assert request.text.count(f"{POSITION}: {STEP_3}") == 1


@pytest.mark.hosts("gemini")
def test_a_second_prompt_in_one_gemini_process_gets_the_line_of_position(host):
    """A restart gets the offer instead, and a headless run takes one prompt. So somebody else's hook sends another."""
    again = json.dumps({"decision": "block", "reason": GO_ON})
    once = {"type": "command", "command": f"[ -e ~/asked ] || {{ touch ~/asked; echo '{again}'; }}"}
    host.write(host.config, json.loads(host.config.read_text()) | {"hooks": {"AfterAgent": [{"hooks": [once]}]}})
    host.install()
    *earlier, last = host.turn(TYPED, two_steps(host))
    assert POSITION not in earlier[-1].text
    assert GO_ON in last.text
    assert last.text.count(f"{POSITION}: {STEP_3}") == 1


@pytest.mark.hosts("opencode")
def test_a_second_prompt_in_one_opencode_process_gets_the_line_of_position(host):
    host.install()
    with host.serving() as attach:
        assert POSITION not in host.turn(TYPED, two_steps(host), flags=attach)[-1].text
        (request,) = host.turn(GO_ON, resume=True, flags=attach)
    assert request.text.count(f"{POSITION}: {STEP_3}") == 1
    assert request.text.index(GO_ON) < request.text.index(POSITION)


@pytest.mark.hosts("claude", "codex", "copilot", "gemini")
def test_a_stop_with_unrecorded_work_gets_exactly_one_reminder(host):
    def ignores_the_reminder():
        yield from two_steps(host)
        request = yield Shell("echo work > step3.txt")
        assert REMINDER not in request.text
        request = yield Say("I have linted the sources.")
        assert REMINDER in request.text
        yield Shell("echo more > again.txt")
        yield Say("Finished.")
        raise AssertionError("the host was told to go on a second time")

    host.install()
    last = host.turn(TYPED, ignores_the_reminder())[-1]
    assert last.text.count(REMINDER) == 1
    assert "step3.txt" in last.text.partition(REMINDER)[0].rpartition("[waypost]")[2]
    assert POSITION not in last.text
    assert host.hooks_log == ""


@pytest.mark.hosts("claude")
def test_the_reminder_waits_for_a_subagent_in_the_background(host):
    (job,), paused = host.delegate("Lint the sources."), host.scratch / "paused"

    def parent():
        yield from two_steps(host)
        yield Shell("echo work > step3.txt")
        yield replace(job, arguments=job.arguments | {"run_in_background": True})
        woken = yield Say("A helper is at work.")
        assert "The helper is done." in woken.text
        assert REMINDER not in woken.text
        yield Say("I have linted the sources.")

    as_parent = in_turn(parent())
    as_helper = in_turn([Shell(f"until [ -e {paused} ]; do sleep 0.1; done"), Say("The helper is done.")])
    at_stop = {"hooks": {"Stop": [{"hooks": [{"type": "command", "command": f"touch {paused}"}]}]}}
    host.write(host.project / ".claude" / "settings.json", at_stop)
    host.install()
    requests = host.turn(TYPED, lambda one: (as_parent if is_parents(one) else as_helper)(one))
    assert requests[-1].text.count(REMINDER) == 1
    assert host.hooks_log == ""


@pytest.mark.hosts("claude", "codex", "copilot", "opencode")
def test_a_subagent_gets_the_rules_and_the_users_words_and_not_the_step(host):
    def parent():
        yield from two_steps(host)
        yield from each(host.delegate("Count the files in this folder."))

    def helper():
        yield idle()
        yield from compaction(host)

    def script(request):
        if is_parents(request):
            return as_parent(request)
        helpers.append(request)
        return as_helper(request)

    as_parent, as_helper, helpers = in_turn(parent()), in_turn(helper()), []
    host.install()
    host.turn(TYPED, script)
    (after,) = after_each_compaction(helpers)
    # Codex fires no hook that can speak between a subagent's compaction and its next tool result.
    late = host.name == "codex"
    for request in (helpers[0], *after[late:]):
        assert [request.text.count(text) for text in (*RULES, TYPED)] == [1, 1, 1]
    assert not any(STEP_3 in request.text for request in helpers)
    assert host.hooks_log == ""
