"""A host may run a hook's line in the user's own shell, which on macOS is zsh."""

import shutil
import subprocess

import pytest

from waypost.hosts import registry
from waypost.install import shell

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("zsh"), reason="it needs zsh")]


def in_zsh(host, spec, payload):
    command = ["zsh", "-f", "-c", shell.posix(host, spec)]
    return subprocess.run(command, input=payload, capture_output=True, check=True).stdout


@pytest.mark.parametrize("host", registry.having("install"))
def test_a_gate_with_nothing_to_match_exits_quietly(host):
    gated = [spec for spec in registry.load(host, "hooks").HOOKS if spec.pending or spec.patterns]
    assert [in_zsh(host, spec, b"{}") for spec in gated] == [b""] * len(gated)


def test_a_pending_brief_passes_the_gate(host, held):
    copilot = host("copilot")
    copilot("PreCompact")
    spec = next(spec for spec in registry.load("copilot", "hooks").HOOKS if spec.event == "postToolUse")
    assert b"waypost brief" in in_zsh("copilot", spec, copilot.payload())
