"""The user changes the plan in mid-chat, and a new chat finishes it the next day."""

import json
import re
import shutil
from pathlib import Path

import pytest
from real_hosts.script import Call, Shell, in_turn
from real_hosts.story import step

STEPS = ["Parse the input", "Sum by month", "Write the CSV", "Draw a chart", "Add the --output flag", "Write the docs"]
CHANGED = [*STEPS[:3], "Filter by date", "Add the --out flag", STEPS[5]]
CHANGE = "scrap step 4, add a date filter after step 3, and call the flag --out"


def plan(steps, ticked=0):
    boxes = [f"- [{'x' if number <= ticked else ' '}] {number}. {text}" for number, text in enumerate(steps, 1)]
    return "\n".join(["Goal: Build the report tool.", "", *boxes, ""])


def last(pattern, request):
    return re.findall(pattern, request.text)[-1]


@pytest.mark.hosts("claude", "codex")
def test_a_changed_plan_is_finished_by_a_new_chat_with_nothing_for_the_user_to_run(host):
    host.install()
    host.write(host.project / "plan.md", plan(STEPS))
    first = host.turn("Work through plan.md, in British spelling.", [Shell("waypost start plan.md"), step(1), step(2)])
    assert "Task: plan (unchanged: goal)" in first[-1].text

    def change():
        host.write(host.project / "plan.md", plan(CHANGED, ticked=2))
        request = yield step(3)
        assert "step 4 dropped" in request.text
        yield Shell(last(r"To take the edit in, run: (waypost replan --safe)", request))

    second = host.turn(CHANGE, change(), resume=True)
    transcripts = [*host.home.glob(".claude/projects"), *host.home.glob(".codex/sessions")]
    assert transcripts
    for folder in (*transcripts, host.home / ".local" / "state" / "waypost" / "prompts"):
        shutil.rmtree(folder)

    def finish():
        request = yield Shell("waypost resume")
        assert all(text in request.text for text in (CHANGE, "British spelling", *CHANGED[3:]))
        for _ in CHANGED[3:]:
            request = yield step(last(r"is finished, run: waypost done (\S+)", request))
        assert "Dropped from the plan, and not done: Draw a chart" in request.text

    third = host.turn("continue", finish())
    assert "if asked to continue it, run `waypost resume`" in third[0].text
    for request in (second[-1], third[-1]):
        assert "Ask the user to run" not in request.text
        assert "is not recorded" not in request.text
    assert json.loads(host.call("waypost", "status", "--json"))["state"] == "complete"
    assert [json.loads(line)["input"]["title"] for line in host.call("waypost", "export").splitlines()] == CHANGED
    assert host.hooks_log == ""


@pytest.mark.hosts("claude", "codex")
def test_a_rule_with_no_task_is_lifted_by_the_users_later_words(host):
    host.install()
    id = last(r"Recorded rule (\w+)", host.turn("Don't push.", [Shell("waypost rule 'Do not push'")])[-1])
    lift = [Shell(f"waypost retire --said push {id}"), Shell(f"waypost retire --said 'you can push now' {id}")]
    _, refused, lifted = host.turn("Thanks, you can push now.", lift, resume=True)
    assert "not a whole clause" in refused.text
    assert f"Retired {id}" in lifted.text
    assert not list(host.project.glob(".waypost/local/notices/*"))  # a hook has taken the line for the user
    assert host.hooks_log == ""


@pytest.mark.hosts("claude")
def test_a_rule_through_mcp_is_given_to_its_conversation(host):
    host.install("--mcp")
    flags = ["--allowedTools", "mcp__waypost"]

    def script():
        for number in range(100):
            if "mcp__waypost" in (yield Shell(f"sleep 1; echo {number}")).text:
                break
        assert "Recorded rule" in (yield Call("mcp__waypost__rule", {"text": "Do not push"})).text

    host.turn("Don't push.", script(), flags=flags)
    started = host.turn("Go on.", [Shell("waypost start --goal Build")], resume=True)
    assert "- Do not push" in started[-1].text
    assert host.hooks_log == ""


@pytest.mark.hosts("claude")
def test_an_approved_plan_is_offered_as_a_task(host):
    """The host asks a program on its standard streams for approval, as it does in an editor."""

    def script():
        request = yield Shell("true")
        host.write(Path(last(r"(/\S+/plans/[\w-]+\.md)", request)), plan(STEPS))
        request = yield Call("ExitPlanMode")
        request = yield Shell(last(r"\[waypost\] If this plan is long.*?`(.*?)`", request))
        assert "The next step is 1 of 6" in request.text

    host.install()
    host.model.script = in_turn(script())
    streams = ["--input-format", "stream-json", "--output-format", "stream-json", "--verbose"]
    flags = ["--permission-mode", "plan", "--permission-prompt-tool", "stdio", *streams]
    with host.running("claude", "--print", *flags) as process:

        def send(**message):
            print(json.dumps(message), file=process.stdin, flush=True)

        send(type="user", message={"role": "user", "content": "Plan the report tool."})
        while (message := json.loads(process.stdout.readline()))["type"] != "result":
            if message["type"] == "control_request":
                allowed = {"behavior": "allow", "updatedInput": message["request"]["input"]}
                answer = {"subtype": "success", "request_id": message["request_id"], "response": allowed}
                send(type="control_response", response=answer)
    assert "0 of 6 steps done" in host.call("waypost", "status")
    assert host.hooks_log == ""
