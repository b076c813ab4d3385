"""`waypost mcp`, through the SDK's own client and a real subprocess."""

import asyncio
import json
import os
import subprocess
import sys

import clerk
import pytest
from chats import Chat
from mcp import Client, StdioServerParameters, stdio_client
from support import PLAN, contents, kinds

from waypost import Task
from waypost.hooks import entry
from waypost.rehydrate.position import USERS_CALLS


def connected(talk, **variables):
    async def main():
        server = StdioServerParameters(
            command=sys.executable, args=["-m", "waypost", "mcp"], env=os.environ | variables
        )
        async with Client(stdio_client(server)) as client:
            await talk(client)

    asyncio.run(main())


def test_a_plan_is_started_worked_and_resumed_through_mcp_tools(project):
    (project / "plan.md").write_text(PLAN)

    async def talk(client):
        assert "waypost resume" in client.instructions
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert {"start", "next", "done", "resume", "note", "decide", "rule", "recall"} <= tools.keys()
        assert tools.keys() & set(USERS_CALLS) == {"replan", "retire"}  # in their forms for agents, as below
        assert [name for name, tool in tools.items() if tool.annotations.read_only_hint] == ["recall", "status", "show"]
        assert tools["done"].input_schema["required"] == ["id"]

        await client.call_tool("start", {"plan": "plan.md", "rule": ["-f is forbidden"]})
        await client.call_tool("done", {"id": 1, "summary": "--json", "output": {"ok": False}})
        await client.call_tool("decide", {"text": "--PEG it is", "why": "simple"})
        assert (await client.call_tool("done", {"id": "2"})).structured_content["unit"]["id"] == "3"
        refused = await client.call_tool("done", {"id": "4"})
        assert refused.is_error
        assert kinds(refused.structured_content) == ["skipped-ahead"]
        for brief in (refused.content[0].text, refused.structured_content["brief"]):
            assert all(
                text in brief for text in ("The next step is 3", "-f is forbidden", "--PEG it is", '{"ok": false}')
            )
        assert "simple" in (await client.call_tool("recall", {"words": "PEG"})).content[0].text

        before = contents(project)
        for uri in ("waypost://brief", "waypost://brief/plan"):
            assert "The next step is 3" in (await client.read_resource(uri)).contents[0].text
        assert contents(project) == before

    connected(talk)


def test_no_tool_reads_outside_the_project_or_runs_an_untrusted_command(project, tmp_path):
    (tmp_path / "secret.md").write_text("1. hunter2\n")
    (project / "link.md").symlink_to(tmp_path / "secret.md")
    (project / "jobs.md").write_text(f'goal = "g"\n[[phase]]\nname = "a"\nprompt = "@{tmp_path / "secret.md"}"\n')
    (project / "plan.md").write_text("1. Build\n   Verify: `touch ran`\n")

    async def talk(client):
        for path in (str(tmp_path / "secret.md"), os.path.relpath(tmp_path / "secret.md"), "link.md", "-"):
            for key in ("plan", "records"):
                answer = await client.call_tool("start", {key: path, "goal": "g"})
                assert answer.is_error
                assert "not a file in the project" in answer.content[0].text
        assert "Ask the user" in (await client.call_tool("start", {"plan": "jobs.md"})).content[0].text
        await client.call_tool("start", {"plan": "plan.md"})
        assert kinds((await client.call_tool("done", {"id": "1"})).structured_content)[0] == "untrusted"

    connected(talk)
    assert not (project / "ran").exists()


def test_a_worker_can_name_itself_wherever_its_brief_does():
    task = Task.start(["a", "b", "c", "d"], goal="Label.")
    assert [task.next(worker).id for worker in ("ann", "bob")] == ["1", "2"]
    calls = [
        ("decide", {"text": "Lower case."}, "1"),
        ("rule", {"text": "Never guess."}, "1"),
        ("skip", {"id": 1, "reason": "Empty."}, "3"),
        ("block", {"id": 3, "reason": "Unclear."}, "4"),
    ]

    async def talk(client):
        for name, arguments, id in calls:
            assert (await client.call_tool(name, arguments | {"worker": "ann"})).structured_content["unit"]["id"] == id

    connected(talk)


def test_a_misspelt_argument_is_an_error_and_records_nothing(job):
    async def talk(client):
        answer = await client.call_tool("done", {"id": "1", "result": "lost"})
        assert answer.is_error
        assert "no argument 'result'" in answer.content[0].text
        await client.call_tool("done", {"id": "1", "output": "kept", "wait_for_previous": True})

    connected(talk)
    assert job.saved == [("1", "kept")]


def test_an_mcp_connection_is_not_taken_for_a_conversation():
    for name in ("one", "two"):
        Task.start([name], name=name, goal=f"Goal {name}")

    async def talk(client):
        await client.call_tool("next", {"task": "one"})
        assert "several tasks" in (await client.call_tool("next", {})).content[0].text
        for name in ("one", "two"):
            await client.call_tool("next", {"task": name}, meta={"threadId": f"thread-{name}"})
        for name in ("one", "two"):
            assert (await client.call_tool("next", {}, meta={"threadId": f"thread-{name}"})).structured_content[
                "task"
            ] == name

    connected(talk, CLAUDE_CODE_SESSION_ID="stale")


def test_a_conversation_that_used_the_tools_gets_its_task_back_after_a_compaction(started, waypost, project, tmp_path):
    answer = json.dumps(waypost.json("next"), separators=(",", ":"))
    path = Chat().person("Go").call("mcp__waypost__next").result(answer).save(tmp_path / "chat.jsonl")
    payload = {"session_id": "chat-1", "cwd": str(project), "source": "compact", "transcript_path": str(path)}
    assert "The next step is 1 of 7" in entry.answer("claude", "SessionStart", json.dumps(payload).encode())


def test_a_model_that_sees_only_the_last_answer_finishes_each_unit_once(job):
    async def talk(client):
        seen = [client.instructions]
        while call := clerk.act(seen):
            own = call[0] == "look"
            answer = clerk.look(**call[1]) if own else (await client.call_tool(*call)).content[0].text
            seen = [*seen, answer] if own else [client.instructions, answer]

    connected(talk)
    assert job.saved == clerk.WANTED


@pytest.mark.parametrize(
    ("package", "extra", "use"),
    [
        ("mcp", "mcp", "from waypost.cli import main; sys.exit(main(['mcp']))"),
        ("langchain", "langchain", "import waypost.frameworks.langchain"),
        ("pydantic_ai", "pydantic-ai", "import waypost.frameworks.pydantic_ai"),
        ("agents", "openai-agents", "import waypost.frameworks.openai_agents"),
    ],
)
def test_a_missing_extra_is_one_line_that_names_it(package, extra, use):
    ran = subprocess.run(
        [sys.executable, "-c", f"import sys; sys.modules[{package!r}] = None; {use}"], capture_output=True, text=True
    )
    assert ran.returncode
    assert f'pip install "PATH[{extra}]"' in ran.stderr.splitlines()[-1]


def test_an_agent_starts_and_extends_its_own_plan_through_mcp():
    async def talk(client):
        assert not (await client.call_tool("start", {"goal": "Ship.", "step": ["Build", "Send"]})).is_error
        await client.call_tool("add", {"text": "Sign", "after": "1"})
        assert (await client.call_tool("done", {"id": "1"})).structured_content["unit"]["title"] == "Sign"

    connected(talk)


def test_a_task_is_changed_through_mcp_tools_but_a_rule_is_not_taken_away(started, project):
    plan = project / "plan.md"

    async def talk(client):
        assert "step 1a" in (await client.call_tool("add", {"text": "Sign", "after": 1})).content[0].text
        assert (await client.call_tool("next", {"id": "1a"})).structured_content["unit"]["title"] == "Sign"
        plan.write_text(plan.read_text().replace("Lint the sources", "Lint all the sources"))
        assert not (await client.call_tool("replan", {"safe": True})).is_error
        plan.write_text(plan.read_text().replace("Never push to main.", "Be brief."))
        assert (await client.call_tool("replan", {})).is_error
        assert (await client.call_tool("retire", {"id": Task.open().rule("Use uv.")})).is_error
        assert {"Never push to main.", "Use uv."} <= set(Task.open().status().rules)

    connected(talk)
