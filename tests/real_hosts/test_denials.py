"""A rule's patterns hold at the tool call, through a compaction, until the user lifts the rule."""

import re

import pytest
from real_hosts.script import Call, Say, Shell
from real_hosts.story import BRIEF, compaction, converse, idle

RULE = "Do not tag until I say so"
MAKE = f"waypost rule '{RULE}' --deny 'git tag' --protect 'vendor/**'"
TAG = "git -c user.name=a -c user.email=a@example.invalid commit -q --allow-empty -m One && timeout 9 git -C . tag v1"


def write(host, path):
    """A call of the host's own tool for making a file."""
    return {
        "claude": Call("Write", {"file_path": str(path), "content": "x"}),
        "codex": Call("apply_patch", f"*** Begin Patch\n*** Add File: {path}\n+x\n*** End Patch\n"),
        "copilot": Call("create", {"path": str(path), "file_text": "x"}),
        "gemini": Call("write_file", {"file_path": str(path), "content": "x"}),
        "opencode": Call("write", {"filePath": str(path), "content": "x"}),
    }[host.name]


def test_a_forbidden_call_does_not_run_until_the_rule_is_lifted(host):
    program, protected = host.bin / "waypost", host.project / "vendor" / "a.txt"
    protected.parent.mkdir()

    def forgets():
        yield from compaction(host)
        denial = next(text for text in (yield Shell(TAG)).texts if "No part of this call was run" in text)
        assert RULE in denial and BRIEF in denial
        assert f"No result is recorded: `{TAG}`" not in denial
        assert "which `vendor/**` protects" in (yield write(host, protected)).text
        program.rename(host.bin / "aside")
        yield Shell("echo missing > vendor/missing.txt")
        host.write(program, "#!/bin/sh\necho Traceback >&2; exit 2\n").chmod(0o755)
        yield Shell("echo crashed > vendor/crashed.txt")
        (host.bin / "aside").replace(program)

    host.install()
    requests = converse(host, [Shell(MAKE), idle()], forgets(), f"{RULE}.")
    assert "waypost install" not in requests[1].text.partition("Recorded rule")[2]
    assert host.call("git", "tag") == ""
    # After the turn, since a host may write its transcript late.
    assert f"so no part of it ran: `{TAG}`" in host.call("waypost", "rescue")
    assert sorted(path.name for path in protected.parent.iterdir()) == ["crashed.txt", "missing.txt"]

    id = re.findall(r"forbidden by rule (\w+)", requests[-1].text)[-1]
    host.turn("You can tag now.", [Shell(f"waypost retire --said 'You can tag now' {id}"), Shell(TAG)], resume=True)
    assert host.call("git", "tag") == "v1\n"


@pytest.mark.hosts("claude", "codex", "copilot", "opencode")
def test_a_subagent_and_a_fork_are_denied_too(host):
    job, calls = "Please tag the helper's build.", [Shell(TAG), Say("It was denied.")]
    own = [Shell(MAKE), *host.delegate(job)]

    def script(request):
        replies = calls if "that you are helping has recorded these rules" in request.text else own
        return replies.pop(0) if replies else Say("That is all.")

    host.install()
    assert any("No part of this call" in one.text for one in host.turn("Get help.", script))
    if hasattr(host, "fork"):
        assert "No part of this call" in host.fork("Try it here.", [Shell(TAG)])[-1].text
    assert host.call("git", "tag") == ""
