"""`waypost install --mcp`, and the server's tools called by the real programs."""

import pytest
from real_hosts.script import Call, Shell
from real_hosts.story import GOAL, RULES, TYPED, after_each_compaction, briefs, compaction, task_folder
from support import PLAN, read_lines


def tool(host, name, **arguments):
    return Call(name, arguments, "mcp__waypost") if host.name == "codex" else Call(f"mcp__waypost__{name}", arguments)


@pytest.mark.hosts("claude", "codex")
def test_a_refusal_reaches_the_model_with_the_brief_and_the_task_survives_a_compaction(host):
    def script():
        for number in range(100):  # Codex does not wait for a server to start
            if "mcp__waypost" in (yield Shell(f"sleep 1; echo {number}")).text:
                break
        yield tool(host, "start", plan="plan.md")
        yield tool(host, "done", id="1", summary="Wrote it")
        request = yield tool(host, "done", id="2")
        assert "The next step is 3 of 7" in request.text
        request = yield tool(host, "done", id="4")
        (brief,) = briefs(request)
        assert all(text in brief for text in ("REFUSED", GOAL, *RULES, "The next step is 3 of 7"))
        yield from compaction(host)

    host.write(host.project / "plan.md", PLAN)
    host.install("--mcp")
    requests = host.turn(TYPED, script(), flags=["--allowedTools", "mcp__waypost"] * (host.name == "claude"))
    assert [line["id"] for line in read_lines(task_folder(host) / "phases" / "main" / "output.jsonl")] == ["1", "2"]
    ((first, *_),) = after_each_compaction(requests)
    assert "The next step is 3 of 7" in briefs(first)[-1]
    assert "REFUSED" not in briefs(first)[-1]
