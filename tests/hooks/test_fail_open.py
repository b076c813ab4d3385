"""Hooks as a host runs them: whatever is wrong, they exit 0, print nothing stray, and leave the cause in the log."""

import json
import os
import shutil
from importlib import import_module
from pathlib import Path

import pytest

from waypost import Task
from waypost.hooks import failures
from waypost.hosts import registry

HOOKS = [
    (name, spec) for name in registry.having("install") for spec in import_module(f"waypost.hosts.{name}.hooks").HOOKS
]
GATED = [(name, spec.event) for name, spec in HOOKS if spec.pending or spec.mentions or spec.patterns]


@pytest.fixture
def stand_in(tmp_path):
    """An environment whose `waypost` is this script, or is missing."""

    def environment(script=None):
        for tool in ("cat", "date", "mkdir"):
            (tmp_path / tool).symlink_to(shutil.which(tool))
        if script:
            (tmp_path / "waypost").write_text(f"#!/bin/sh\n{script}\n")
            (tmp_path / "waypost").chmod(0o755)
        return os.environ | {"PATH": str(tmp_path)}

    return environment


def logged():
    return Path(failures.path()).read_text()


@pytest.mark.parametrize("script", [None, "echo Traceback >&2; exit 2"])
def test_a_missing_or_crashing_program_blocks_nothing(host, stand_in, script):
    env = stand_in(script) | {"WAYPOST_PATTERNS": __file__}
    for name, spec in HOOKS:
        ran = host(name).in_shell(spec.event, env=env, text=spec.mentions.strip('"'), agent_id="a")
        assert (ran.returncode, ran.stdout, ran.stderr) == (0, b"", b"")
    assert f"claude SessionStart: waypost exited {2 if script else 127}" in logged()


@pytest.mark.parametrize(("name", "event"), GATED)
def test_an_idle_per_call_hook_starts_no_program(host, stand_in, name, event):
    host("copilot", "another")("preCompact")
    assert host(name).in_shell(event, env=stand_in("echo started"), output="*").stdout == b""


def test_the_shell_gate_runs_waypost_when_a_brief_is_pending(host, held):
    agent = host("copilot")
    agent.in_shell("PreCompact")
    assert "The next step is 3" in json.loads(agent.in_shell("postToolUse").stdout)["additionalContext"]
    assert agent.in_shell("postToolUse").stdout == b""


def test_claude_code_has_no_hook_for_every_tool_and_every_hook_that_can_deny_has_a_gate():
    assert [spec for name, spec in HOOKS if name == "claude" and "Tool" in spec.event and not spec.matcher] == []
    assert {spec.patterns for _, spec in HOOKS if spec.event.lower() in ("pretooluse", "beforetool")} == {True}


@pytest.mark.parametrize("given", ["", "{", "[]", "\0\xff"])
@pytest.mark.parametrize("words", [("claude", "SessionStart"), ("nobody", "Stop"), ()])
def test_bad_input_exits_0_and_is_logged(waypost, words, given):
    assert waypost("hook", *words, input=given).stdout == ""
    assert "Error" in logged()


def test_fields_of_the_wrong_type_are_passed_over(host, held):
    for name, spec in HOOKS:
        odd = dict.fromkeys(["cwd", "source", "prompt", "tool_input", "llm_request", "transcript_path", "agent_id"], 7)
        assert isinstance(host(name).answer(spec.event, **odd), dict)


def test_a_stop_with_unreadable_state_is_allowed_with_a_warning(host, held, waypost):
    (held / "journal.jsonl").write_text('{"format": 99}\n')
    ran = waypost("hook", "codex", "Stop", input=host("codex").payload().decode())
    assert ran.stdout == ""
    assert "format 99" in ran.stderr
    assert "format 99" in logged()


@pytest.mark.parametrize("event", ["SessionStart", "UserPromptSubmit", "SubagentStart"])
def test_output_is_ascii_json_of_exactly_the_known_keys_on_any_code_page(host, held, event):
    Task.open().rule("mainにpushしないで")
    Task.open().block("3", "鍵がない")
    env = os.environ | {"PYTHONIOENCODING": "cp1252"}
    printed = host("codex").in_shell(event, env=env, source="compact", prompt="続けて").stdout
    answer = json.loads(printed.decode("ascii"))
    assert list(answer) == ["hookSpecificOutput", *["systemMessage"] * (event == "SessionStart")]
    assert list(answer["hookSpecificOutput"]) == ["hookEventName", "additionalContext"]
    assert answer["hookSpecificOutput"]["hookEventName"] == event
    assert event == "UserPromptSubmit" or "mainにpushしないで" in answer["hookSpecificOutput"]["additionalContext"]
