"""What only Codex does: it works towards a goal with no prompt, compacts with no summary, and approves each hook."""

import pytest
from real_hosts.script import Call, Say, Shell, in_turn
from real_hosts.story import TYPED, after_each_compaction, briefs, compaction, idle

pytestmark = pytest.mark.hosts("codex")


def test_a_goal_is_the_open_request_after_a_compaction(host):
    finished, goal = "Drop the scratch table.", "Port all 40 report templates. Never edit the legacy folder."

    def works_on_the_goal():
        yield Say("Dropped it.")
        yield from compaction(host)
        yield Call("update_goal", {"status": "complete"})

    host.install()
    host.model.script = in_turn(works_on_the_goal())
    with host.app_server() as server:
        thread = server.start_thread()
        server.turn(thread, finished)
        server.ask("thread/goal/set", threadId=thread, objective=goal)
        server.wait_for("turn/completed")
    (after,) = after_each_compaction([request for request in host.model.requests if request.kind == "agent"])
    (brief,) = briefs(after[0])
    assert f"[2] {goal}" in brief
    assert "Message 2 is a standing goal" in brief
    assert "The turn in hand is message 2." in brief
    assert host.hooks_log == ""


@pytest.mark.parametrize("cause", ["a full context", "the model asks"])
def test_after_a_compaction_with_no_summary_the_brief_is_the_only_memory(host, cause):
    host.install()
    last = idle(tokens=host.full) if cause == "a full context" else Call("new_context")
    script = [Shell("git commit -q --allow-empty -m 'Add the lexer'"), last]
    host.env |= {f"GIT_{who}_{what}": "t@example.com" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}
    *_, before, after = host.turn(TYPED, script, flags=["--enable", "token_budget"])
    assert not [request for request in host.model.requests if request.kind == "summary"]
    assert TYPED in before.text
    (brief,) = briefs(after)
    assert TYPED in brief
    assert 'last commit: "Add the lexer"' in brief
    assert TYPED not in after.text.replace(brief, "")
    assert host.hooks_log == ""


def test_doctor_agrees_with_codex_on_which_hooks_are_approved(host):
    host.call("waypost", "install", "codex")
    assert "untrusted" in host.call("waypost", "doctor", "--json", code=None)
    host.approve_hooks()
    assert "untrusted" not in host.call("waypost", "doctor", "--json")
