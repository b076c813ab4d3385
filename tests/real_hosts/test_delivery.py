"""How a brief arrives: whole, however long it is, and with a line for the user that the model never gets."""

import json
import sys
from pathlib import Path
from urllib.request import urlopen

import pytest
from real_hosts.script import Shell, in_turn
from real_hosts.story import GO_ON, TYPED, after_each_compaction, briefs, compaction, converse, two_steps

from waypost.hosts import registry

RESTORED = "waypost restored"
LINE = f"{RESTORED} task plan at step 3 of 7"


def record_answers(host):
    """Put a wrapper in waypost's place that also keeps what hooks answer. Returns a function that lists the answers."""
    program, log = Path(sys.executable).with_name("waypost"), host.scratch / "answers.jsonl"
    (host.bin / "waypost").unlink()
    wrapper = f'#!/bin/sh\n[ "$1" = hook ] || exec "{program}" "$@"\n"{program}" "$@" | tee -a "{log}"\n'
    host.write(host.bin / "waypost", wrapper).chmod(0o755)
    return lambda: [json.loads(line) for line in log.read_text().splitlines()]


def text_of(answer):
    answer = answer | answer.get("hookSpecificOutput", {})
    if "llm_request" in answer:
        return answer["llm_request"]["messages"][-1]["content"]
    return answer.get("additionalContext") or answer.get("text", "")


@pytest.mark.parametrize("words", ["Keep the old name", "古い名前 🙂"], ids=["ascii", "wide"])
def test_a_brief_that_fills_the_hosts_room_arrives_whole(host, words):
    host.install()
    answers = record_answers(host)
    steps = "".join(f"{number}. Step {number}\n" for number in range(1, 8))
    rules = "".join(f"- {words} {number}.\n" for number in range(1000))
    host.write(host.project / "plan.md", f"Goal: Rename.\n\n## Rules\n{rules}\n## Steps\n{steps}")
    (after,) = after_each_compaction(
        converse(host, [Shell("waypost start plan.md | grep '^Task: '")], compaction(host))
    )

    room = registry.get(host.name).brief_bytes
    given = [text for text in map(text_of, answers()) if text.startswith("# waypost brief")]
    assert all(0.9 * room < len(text.encode()) <= room for text in given)
    for request, text in ((after[0], given[0]), (after[-1], given[-1])):
        (brief,) = briefs(request)
        assert text.strip() in brief.replace("&lt;", "<").replace("&gt;", ">")  # Gemini CLI escapes these
    assert host.hooks_log == ""


def test_each_compaction_has_one_line_for_the_user_which_the_model_never_gets(host):
    def twice():
        yield from compaction(host)
        yield from compaction(host)

    host.install()
    answers = record_answers(host)
    converse(host, two_steps(host), twice())
    if host.name == "gemini":  # the others pass it to an interface, as the tests below show
        assert host.output.count(LINE) == 2
    host.turn(GO_ON, resume=True)
    lines = [line for answer in answers() if (line := answer.get(registry.get(host.name).user_message_key))]
    assert len(lines) == 2
    assert all(line.startswith(LINE) and "\n" not in line for line in lines)
    assert not [request for request in host.model.requests if RESTORED in request.text]
    assert host.hooks_log == ""


def two_steps_and_a_compaction(host):
    yield from two_steps(host)
    yield from compaction(host)


@pytest.mark.hosts("claude")
def test_claude_code_passes_the_line_to_its_interface(host):
    host.install()
    host.turn(TYPED, two_steps_and_a_compaction(host), flags=["--output-format", "stream-json", "--verbose"])
    (transcript,) = (host.home / ".claude" / "projects").glob("*/*.jsonl")
    attached = [json.loads(line).get("attachment", {}) for line in transcript.read_text().splitlines()]
    (shown,) = [one["content"] for one in attached if one.get("type") == "hook_system_message"]
    assert shown.startswith(LINE)


@pytest.mark.hosts("codex")
def test_codex_passes_the_line_to_its_interface(host):
    host.install()
    host.model.script = in_turn(two_steps_and_a_compaction(host))
    with host.app_server() as server:
        server.turn(server.start_thread(), TYPED)
    runs = [message["params"]["run"] for message in server.heard if message.get("method") == "hook/completed"]
    (shown,) = [entry["text"] for run in runs for entry in run["entries"] if entry["kind"] == "warning"]
    assert shown.startswith(LINE)


@pytest.mark.hosts("opencode")
def test_opencode_passes_the_line_to_its_interface(host):
    host.install()
    with host.serving() as flags, urlopen(f"{flags[1]}/event", timeout=60) as stream:
        host.turn(TYPED, two_steps_and_a_compaction(host), flags=flags)
        events = (json.loads(line.removeprefix(b"data:")) for line in stream if line.startswith(b"data:"))
        shown = next(event for event in events if event["type"] in ("tui.toast.show", "session.idle"))
    assert shown["properties"]["message"].startswith(LINE)
