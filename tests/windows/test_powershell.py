"""The lines that waypost writes for PowerShell, in a real PowerShell. `make test-windows` runs this file on Linux."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from waypost.hosts import registry
from waypost.install import installer
from waypost.install.setup import Scope
from waypost.shell.launcher import with_launcher
from waypost.system import plugin_paths, process

HOSTS = ["claude", "codex", "copilot", "cursor", "gemini"]


@pytest.fixture(autouse=True)
def quiet_powershell(project, monkeypatch):
    monkeypatch.setenv("POWERSHELL_TELEMETRY_OPTOUT", "1")
    monkeypatch.setenv("POWERSHELL_UPDATECHECK", "Off")


def windows_lines(host, project):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        patch.setattr(process, "git_bash", lambda: "")
        handlers = installer.setup(host, Scope(project, user=False)).hooks.handlers
    keys = ("powershell", "commandWindows", "command")
    return {event: next(handler[key] for key in keys if key in handler) for event, handler in handlers.items()}


def fire(host, line, payload, **variables):
    given = json.dumps(payload, ensure_ascii=False).encode()
    if host == "cursor":  # it saves the payload, and pipes that to the line
        Path.home().joinpath("payload.json").write_bytes(given)
        read = "$OutputEncoding = [Text.Encoding]::UTF8; Get-Content -Raw ~/payload.json"
        line, given = f"{read} | & {{ $input | {line} }}", b""
    command = [shutil.which("pwsh"), "-NoProfile", "-NonInteractive", "-Command", line]
    return subprocess.run(command, input=given, capture_output=True, env=os.environ | variables, timeout=120)


@pytest.mark.parametrize("host", HOSTS)
def test_powershell_hook_commands_bring_the_brief_after_a_compaction(waypost, project, host):
    folder = project / "作業 folder"
    (folder / ".waypost").mkdir(parents=True)
    holder = os.environ | {"WAYPOST_CONVERSATION": registry.TEST_ID}
    waypost("start", "-", "--name", "job", input="# Plan\n\n- [ ] 表示を直す\n", cwd=folder, env=holder)
    lines = windows_lines(host, project)
    for event, payload in registry.get(host).sample_compaction:
        ran = fire(host, lines[event], payload | {"cwd": str(folder)})
        assert (ran.returncode, ran.stderr) == (0, b"")
    assert "表示を直す" in json.dumps(json.loads(ran.stdout), ensure_ascii=False)


@pytest.mark.parametrize("program", [None, "#!/bin/sh\nexit 2\n"], ids=["missing", "failing"])
@pytest.mark.parametrize("host", HOSTS)
def test_a_powershell_hook_command_exits_0_silently_when_waypost_is_broken(project, host, program):
    if program:
        Path("waypost").write_text(program)
        Path("waypost").chmod(0o755)
    line = next(iter(windows_lines(host, project).values()))
    ran = fire(host, line, {}, PATH=f"{project}:/usr/bin:/bin")
    assert (ran.returncode, ran.stdout) == (0, b"")


@pytest.mark.parametrize(
    ("shell", "command"),
    [("pwsh", 'Get-Item "built-$env:WAYPOST_UNIT.txt"'), ("bash", "[[ -e built-$WAYPOST_UNIT.txt ]]")],
)
def test_a_verify_command_runs_in_the_shell_that_the_user_names(waypost, monkeypatch, shell, command):
    monkeypatch.setenv("WAYPOST_SHELL", shell)
    Path("plan.md").write_text(f"# Plan\n\n- [ ] 1. Build\n  - Verify: `{command}`\n")
    waypost("start", "plan.md")
    waypost("trust")
    assert "exited 1" in waypost("done", 1, code=3).stdout
    Path("built-1.txt").write_text("built")
    waypost("done", 1)


@pytest.mark.parametrize("host", ["claude", "codex", "copilot", "gemini"])
def test_the_powershell_line_before_a_tool_denies_and_fails_open(waypost, project, monkeypatch, host):
    event = next(spec.event for spec in registry.load(host, "hooks").HOOKS if spec.patterns)
    line, folder = windows_lines(host, project)[event], project / "作業 [1]" / "below"
    folder.mkdir(parents=True)
    given = {"command": "git status; & git.exe -C 作業 push"}
    payload = {"session_id": "chat-1", "tool_name": "PowerShell", "tool_input": given, "cwd": str(folder)}
    if host == "copilot":
        payload = {"sessionId": "chat-1", "toolName": "powershell", "toolArgs": given, "cwd": str(folder)}
    Path("waypost").write_text("#!/bin/sh\ntouch ~/started; exit 2\n")
    Path("waypost").chmod(0o755)
    monkeypatch.chdir(folder)

    def starts_the_broken_program():
        ran = fire(host, line, payload, PATH=f"{project}:/usr/bin:/bin")
        assert (ran.returncode, ran.stdout) == (0, b"")
        return Path.home().joinpath("started").exists()

    assert starts_the_broken_program() == (host == "claude")  # whose line has to suit either shell, so has no gate
    maker = os.environ | {"WAYPOST_CONVERSATION": "chat-1"}
    waypost("rule", "押さない", "--deny", "git push", cwd=folder.parent, env=maker)
    shutil.rmtree(Path.home() / ".local" / "state" / "waypost")  # as if the shell had been in a sandbox
    assert starts_the_broken_program()
    said = json.dumps(json.loads(fire(host, line, payload).stdout), ensure_ascii=False)
    assert '"deny"' in said
    assert "押さない" in said


@pytest.mark.parametrize("host", ["codex", "copilot"])
def test_a_plugins_powershell_hooks_bring_the_brief(waypost, project, host):
    holder = os.environ | {"WAYPOST_CONVERSATION": registry.TEST_ID}
    waypost("start", "--goal", "Ship it", "--step", "表示を直す", env=holder)
    handlers = installer.setup(host, Scope(project, user=True, plugin=True)).hooks.handlers
    for event, payload in registry.get(host).sample_compaction:
        line = handlers[event].get("powershell") or handlers[event]["commandWindows"]
        ran = fire(host, line, payload | {"cwd": str(project)}, PLUGIN_ROOT=plugin_paths.ROOT)
        assert (ran.returncode, ran.stderr) == (0, b"")
    assert "表示を直す" in json.dumps(json.loads(ran.stdout), ensure_ascii=False)


def test_powershell_runs_a_command_that_was_given_the_launcher(project):
    (project / "my (own) plugin").symlink_to(plugin_paths.ROOT)
    line = "echo waypost; waypost start --goal 'Ship waypost' --step Build"
    line = with_launcher(line, str(project / "my (own) plugin" / plugin_paths.LAUNCHER), powershell=True)
    assert line.count("bin/waypost") == 1
    assert b"Goal: Ship waypost" in fire("codex", line, {}).stdout
