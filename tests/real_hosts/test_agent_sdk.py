"""The Claude Agent SDK runs Claude Code, so the hooks that `install` writes are all that it needs."""

import sys

import pytest
from real_hosts.story import GOAL, RULES, STEP_3, TYPED, after_each_compaction, briefs, compaction, losses, two_steps

pytestmark = pytest.mark.hosts("claude")

PROGRAM = """
import asyncio, shutil, sys
from claude_agent_sdk import ClaudeAgentOptions, query

async def main():
    options = ClaudeAgentOptions(
        cli_path=shutil.which("claude"),  # the pinned one, and not the SDK's own copy
        setting_sources=sys.argv[1:],
        allowed_tools=["Bash"],
        permission_mode="dontAsk",
    )
    async for message in query(prompt=sys.stdin.read(), options=options):
        print(message)

asyncio.run(main())
"""


def first_request_after_a_compaction(host, *sources):
    def script():
        yield from two_steps(host)
        yield from compaction(host)

    host.install()
    (after,) = after_each_compaction(host.turn(TYPED, script(), command=[sys.executable, "-c", PROGRAM, *sources]))
    return after[0]


def test_an_agent_of_the_sdk_gets_the_brief_after_a_compaction(host):
    (brief,) = briefs(first_request_after_a_compaction(host, "project", "local"))
    assert all(needed in brief for needed in (GOAL, *RULES, f"The next step is 3 of 7: {STEP_3}", TYPED))
    assert losses(host) == 1
    assert host.hooks_log == ""


def test_an_agent_of_the_sdk_that_loads_no_settings_loses_the_task(host):
    request = first_request_after_a_compaction(host)
    assert not any(lost in request.text for lost in (GOAL, *RULES, STEP_3))
