"""The rig itself, where no other test leans on it."""

from real_hosts.script import Fail, Say


def test_a_host_retries_after_a_rate_limit(host):
    host.turn("Hello.", [Fail(429, headers={"retry-after": "1"}), Say("LoadedTranscript at last.")])
    assert "LoadedTranscript at last." in host.output
