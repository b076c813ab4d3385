"""A broken waypost never gets in the host's way."""

from real_hosts.script import Shell
from real_hosts.story import TYPED, after_each_compaction, briefs, compaction, converse, two_steps


def test_with_waypost_gone_from_the_disk_prompts_and_tools_go_through(host):
    def without_waypost():
        (host.bin / "waypost").unlink()
        yield Shell("echo 'waypost is gone' > ran.txt")
        yield from compaction(host)

    host.install()
    requests = converse(host, two_steps(host), without_waypost())
    (after,) = after_each_compaction(requests)
    assert TYPED in requests[0].text
    assert not briefs(after[-1])
    assert (host.project / "ran.txt").exists()

    first, _ = host.turn("Is anybody there?", [Shell("touch again.txt")])
    assert "Is anybody there?" in first.text
    assert (host.project / "again.txt").exists()
    assert f" {host.name} " in host.hooks_log
    assert "not on PATH" in host.hooks_log
