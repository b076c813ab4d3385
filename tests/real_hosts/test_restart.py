"""After a crash, and in other people's conversations, waypost offers and never orders."""

from real_hosts.script import Shell
from real_hosts.story import (
    GO_ON,
    GOAL,
    OFFER,
    RULES,
    STEP_3,
    TYPED,
    after_each_compaction,
    briefs,
    compaction,
    converse,
    idle,
    losses,
    task_folder,
    two_steps,
)
from support import contents

ORDERS = ("Do this step now", "waypost done 3")


def work_until_killed(host):
    def script():
        yield from two_steps(host)
        yield Shell("touch busy; sleep 20")

    host.turn(TYPED, script(), kill_when=host.project / "busy")
    (host.project / "busy").unlink()


def test_a_killed_conversation_resumes_with_an_offer_that_leads_to_the_brief(host):
    host.install()
    work_until_killed(host)
    first, second = host.turn(GO_ON, [Shell("waypost resume")], resume=True)
    assert GO_ON in first.text
    assert first.text.count(OFFER) == 1
    assert "if asked to continue it, run `waypost resume" in first.text
    assert not briefs(first)
    (brief,) = briefs(second)
    assert all(needed in brief for needed in (GOAL, *RULES, f"The next step is 3 of 7: {STEP_3}"))
    assert losses(host, "restarted") == 1
    assert host.hooks_log == ""


def test_a_bystander_is_not_drawn_into_the_task(host):
    question = "What is in this folder?"
    host.install()
    work_until_killed(host)
    before = contents(task_folder(host)), contents(host.project / ".waypost" / "local" / "holds")

    looks = [Shell("waypost status > /dev/null; echo mine > notes.txt"), idle()]
    requests = converse(host, looks, compaction(host), question)
    assert requests[0].text.count(OFFER) == 1
    (after,) = after_each_compaction(requests)
    (brief,) = briefs(after[0])
    assert question in brief
    for request in requests:
        for foreign in (*ORDERS, *RULES, TYPED, "is not recorded"):
            assert foreign not in request.text
    assert (contents(task_folder(host)), contents(host.project / ".waypost" / "local" / "holds")) == before
    assert host.hooks_log == ""
