"""The hook before a tool call, through the shell line that is installed."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from chats import Chat
from support import PLAN, git, read_lines

from waypost import InputError, Task
from waypost.hooks import entry, failures
from waypost.hosts import registry
from waypost.install import shell
from waypost.system.state_folder import state_folder

pytestmark = pytest.mark.slow
RULE = "Don't push until I say so"
MAKE = ("rule", RULE, "--deny", "git push", "--protect", "vendor/**")


def chat(id="chat-1"):
    return {"env": os.environ | {"CLAUDE_CODE_SESSION_ID": id}}


def line(host):
    return shell.posix(host, next(spec for spec in registry.load(host, "hooks").HOOKS if spec.patterns))


def tried(command="git push", id="chat-1", host="claude", tool="Bash", **more):
    """The reason for which a call is denied, or ""."""
    given = {"command": command} if isinstance(command, str) else command
    payload = {"session_id": id, "tool_name": tool, "tool_input": given}
    if host == "copilot":
        payload = {"sessionId": id, "toolName": tool, "toolArgs": json.dumps(given)}
    raw = json.dumps(payload | {"cwd": os.getcwd()} | more).encode()
    ran = subprocess.run(["/bin/sh", "-c", line(host)], input=raw, capture_output=True, check=True)
    said = json.loads(ran.stdout or "{}")
    said |= said.get("hookSpecificOutput", {})
    assert not said or "deny" in (said.get("decision"), said.get("permissionDecision"))
    return said.get("reason") or said.get("permissionDecisionReason", "")


def starts_waypost(id="chat-1"):
    script = "waypost() { echo started; }; " + line("claude")
    return bool(subprocess.run(["/bin/sh", "-c", script], input=id.encode(), capture_output=True).stdout)


def make(waypost, *more, **options):
    return json.loads(waypost(*MAKE, *more, "--json", **(options or chat())).stdout)["id"]


@pytest.mark.parametrize("has_task", [False, True])
def test_a_rule_holds_until_it_is_retired(waypost, has_task):
    Chat().person("Keep the spelling British.").save_in_home()
    if has_task:
        waypost("start", "--goal", "Build it", **chat())
    assert not starts_waypost()
    id = make(waypost)
    waypost("rule", RULE, **chat())  # said again with no pattern
    first, second = tried(), tried("echo x > vendor/a")
    for reason in (first, second):
        assert RULE in reason
        assert re.search(r"recorded on \d{4}-\d\d-\d\d at \d\d:\d\d UTC", reason)
        assert f'waypost retire --said "THEIR WORDS" {id}' in reason
    assert "# waypost brief" in first and "spelling British" in first and "just cut" not in first
    assert "# waypost brief" not in second and "vendor/a" in second
    entry.answer("claude", "SessionStart", b'{"session_id": "chat-1", "source": "compact"}')
    assert "# waypost brief" in tried()
    assert not tried("git status") and not tried(id="bystander") and not starts_waypost("bystander")
    for command in ("status", "show", "log"):
        assert "deny: `git push`; protect: `vendor/**`" in waypost(command, **chat()).stdout
    assert waypost("log").stdout.count("denied: `git push`") == 2
    waypost("retire", id, **chat())
    assert not starts_waypost() and not tried()
    assert not Path(failures.path()).exists()


@pytest.mark.parametrize(
    ("host", "tool", "given"),
    [
        ("claude", "Write", {"file_path": "vendor/a"}),
        ("claude", "NotebookEdit", {"notebook_path": "vendor/a"}),
        ("codex", "apply_patch", {"command": "*** Begin Patch\n*** Update File: a\n*** Move to: vendor/a\n"}),
        ("copilot", "create", {"path": "vendor/a"}),
        ("gemini", "replace", {"file_path": "vendor/a"}),
        ("gemini", "run_shell_command", {"command": "rm a", "dir_path": "vendor"}),
    ],
)
def test_each_hosts_tools(waypost, host, tool, given):
    make(waypost)
    assert RULE in tried(given, host=host, tool=tool)
    assert not tried({"path": "vendor/a", "file_path": "vendor/a"}, host=host, tool="Read")


def test_a_rule_follows_its_conversation_into_a_task_and_beyond(waypost, project):
    make(waypost)
    assert tried()
    waypost("start", "--goal", "One", "--name", "one", **chat())
    waypost("resume", **chat("chat-2"))
    assert tried() and tried(id="chat-2") and "brief" not in tried(agent_id="a1")
    waypost("report", "--out", "report.html")
    assert Path("report.html").read_text().count("was denied") == 4
    waypost("done", 1, **chat())
    assert tried(id="chat-2")
    for id in ("chat-1", "chat-2"):
        waypost("start", "--goal", "More", "--name", id, **chat(id))
    assert "--task one" in tried()
    assert not tried(id="chat-2")


def test_a_rule_from_the_library_reaches_the_holder_and_a_shelved_task_denies_nothing(waypost, started):
    waypost("next", **chat())
    Task.open().rule(RULE, deny="git push")
    assert tried()
    waypost("shelve")
    assert not starts_waypost()
    with pytest.raises(InputError, match="empty"):
        Task.open("plan").rule(RULE, protect=[" "])


def test_a_sandboxed_shell_and_a_change_of_folder(waypost, project, monkeypatch):
    id = make(waypost)
    shutil.rmtree(state_folder())
    (project / "a b").mkdir()
    monkeypatch.chdir(project / "a b")
    assert tried()
    monkeypatch.chdir(Path.home())
    assert tried()
    waypost("retire", id, cwd=project, env=os.environ | {"XDG_STATE_HOME": os.devnull})
    assert not tried() and not starts_waypost()


def test_a_shell_that_does_not_know_its_conversation(waypost):
    printed = waypost(*MAKE, env=os.environ | {"GEMINI_CLI": "1"}).stdout
    assert not tried(host="gemini")
    call = {"session_id": "chat-1", "tool_input": {"command": "waypost rule x"}, "tool_response": printed}
    entry.answer("gemini", "AfterTool", json.dumps(call).encode())
    assert tried(host="gemini") and not tried(host="gemini", id="bystander")


def test_a_fork_whose_parent_is_named_late(waypost):
    make(waypost)
    start = {"session_id": "fork", "source": "fork", "transcript_path": "fork.jsonl"}
    entry.answer("claude", "SessionStart", json.dumps(start).encode())
    Path("fork.jsonl").write_text('{"forkedFrom": {"sessionId": "chat-1"}}\n')
    assert tried(id="fork", transcript_path="fork.jsonl")


def test_a_forks_first_call_waits_for_the_transcript_that_names_its_parent(waypost, monkeypatch):
    make(waypost)
    fork = {"session_id": "fork", "transcript_path": "fork.jsonl", "cwd": os.getcwd()}
    entry.answer("claude", "SessionStart", json.dumps(fork | {"source": "fork"}).encode())
    monkeypatch.setattr("waypost.hooks.holds._TRANSCRIPT_SECONDS", 600)
    monkeypatch.setattr("time.sleep", lambda _: Path("fork.jsonl").write_text('{"requestSessionId": "chat-1"}\n'))
    call = fork | {"tool_name": "Bash", "tool_input": {"command": "git push"}}
    assert "No part of this call" in str(entry.answer("claude", "PreToolUse", json.dumps(call).encode()))


def test_a_plan_states_patterns_and_a_clone_imposes_them_only_on_a_holder(waypost, project):
    Path("plan.md").write_text("## Rules\n- Stay local.\n  - Deny: `git push`\n- Never `rm`.\n\n## Steps\n1. A\n2. B\n")
    assert "lacks the hook" in waypost("start", "plan.md", **chat()).stdout
    assert "Stay local." in tried() and not tried("rm a")
    assert read_lines(project / ".waypost/tasks/plan/journal.jsonl")[0]["format"] == 2
    shutil.rmtree(project / ".waypost" / "local")
    assert not tried(id="chat-2")
    waypost("resume", **chat("chat-2"))
    assert tried(id="chat-2")
    Path("plan.md").write_text(Path("plan.md").read_text().replace("  - Deny: `git push`\n", ""))
    waypost("replan", "--safe", code=3, **chat("chat-2"))
    waypost("replan")
    assert not starts_waypost("chat-2")


def test_an_agent_of_a_pipelines_run_is_checked(waypost):
    rules = 'rules = ["Be brief.", { text = "Stay local.", deny = "git push" }]'
    Path("job.toml").write_text(f'goal = "Go"\n{rules}\n[[phase]]\nname = "only"\nprompt = "Do it"\n')
    call = json.dumps({"session_id": "new", "tool_name": "Bash", "tool_input": {"command": "git push"}})
    Path("agent.sh").write_text(f"echo '{call}' | ({line('claude')}) > said.json; waypost done only")
    waypost("start", "job.toml")
    waypost("run", "--", "sh", "agent.sh")
    assert "Stay local." in Path("said.json").read_text()
    assert not tried(id="new")


def test_patterns_need_format_2_and_outlast_the_loss_of_their_line(waypost, started, project):
    before = (started / "journal.jsonl").read_bytes()
    id = make(waypost, "--task", "plan")
    assert read_lines(started / "journal.jsonl")[-1]["format"] == 2
    assert tried()  # by its maker, who does not hold the task
    (started / "journal.jsonl").write_bytes(before)
    shutil.rmtree(project / ".waypost" / "local")
    assert json.loads(waypost("status", "--json").stdout)["patterns"] == [
        {"id": id, "text": RULE, "task": "plan", "deny": ["git push"], "protect": ["vendor/**"]}
    ]


def test_what_cannot_be_read_is_allowed_and_logged(waypost, project):
    Path("plan.md").write_text(PLAN)
    waypost("start", "plan.md", **chat())
    make(waypost)
    assert not tried("git push 'password=hunter2hunter2")
    log = Path(failures.path()).read_text()
    assert "allowed unchecked, since a quotation mark is missing" in log and "hunter2" not in log
    assert "Hooks failed" not in waypost("doctor", code=3).stdout
    (project / ".waypost/tasks/plan/journal.jsonl").write_text('{"format": 99}\n')
    assert not tried()
    (project / ".waypost/local/patterns/chat-1").write_bytes(b"\xff{")
    assert not tried()


def test_rule_and_doctor_say_when_the_hook_is_missing(waypost):
    waypost("install", "claude")
    assert "waypost install" not in waypost(*MAKE, **chat()).stdout
    settings = json.loads(Path(".claude/settings.json").read_text())
    del settings["hooks"]["PreToolUse"]
    Path(".claude/settings.json").write_text(json.dumps(settings))
    assert "`waypost install claude`" in waypost(*MAKE, **chat()).stdout
    assert "No rule's patterns are checked" in waypost("doctor", "claude", code=3).stdout


def test_an_allowed_call_loads_no_task(waypost):
    make(waypost)
    script = "import sys, waypost.cli; waypost.cli.main(['hook', 'claude', 'PreToolUse']); print(*sys.modules)"
    call = {"session_id": "chat-1", "tool_name": "Bash", "tool_input": {"command": "ls > a"}}
    loaded = subprocess.check_output([sys.executable, "-c", script], input=json.dumps(call), text=True).split()
    assert "waypost.denials.calls" in loaded
    assert not {"waypost.task", "waypost.masking", "hashlib"} & set(loaded)


@pytest.mark.parametrize("has_task", [False, True])
@pytest.mark.parametrize(
    ("tool", "given"),
    [("Bash", {"command": "git commit -am x && git push"}), ("Write", {"file_path": "vendor/a", "content": "x"})],
)
def test_a_denied_call_is_never_said_to_have_no_result_or_to_have_failed(waypost, has_task, tool, given):
    talk = Chat().person("Build it.").call("Bash", command="./migrate.sh").call(tool, **given)
    talk.save_in_home()
    if has_task:
        waypost("start", "--goal", "Build it", **chat())
    make(waypost)
    reason = tried(given, tool=tool)
    assert re.findall(r"No result is recorded: (\S+)", reason) == ["`./migrate.sh`."]
    talk.result(f"PreToolUse:{tool} hook error: {reason}", failed=True).save_in_home()
    later = waypost("resume", **chat()).stdout
    assert later.count("A rule denied this call, so no part of it ran: ") == 1
    assert "FAILED" not in later and "The user refused" not in later


def hook(event, **more):
    payload = {"session_id": "chat-1", "cwd": os.getcwd(), "hook_event_name": event} | more
    command = [sys.executable, "-m", "waypost", "hook", "claude", event]
    return subprocess.run(command, input=json.dumps(payload), capture_output=True, text=True, check=True).stdout


def commit():
    git("add", "--all")
    git("commit", "-qm", "Work", "--allow-empty")


def test_a_rule_that_a_merge_brings_is_kept_beside_an_added_step_and_checked_from_the_next_prompt(waypost):
    git("init", "-qb", "main")
    Path("plan.md").write_text(PLAN)
    waypost("start", "plan.md", **chat())
    commit()
    git("switch", "-qc", "topic")
    waypost("add", "Announce it")
    commit()
    git("switch", "-q", "main")
    Path("plan.md").write_text(PLAN.replace("to main.", "to main.\n- Stay local. Deny: `git push`"))
    waypost("replan", "--safe")
    commit()
    git("switch", "-q", "topic")
    waypost("resume", **chat())
    git("switch", "-qc", "merged", "main")
    git("merge", "-q", "topic", "-m", "Merge")
    hook("UserPromptSubmit", prompt="Go on")
    assert "Stay local" in tried()


def test_with_the_whole_task_stashed_its_rules_are_in_the_brief_and_local_stays_ignored(waypost):
    git("init", "-q")
    commit()
    waypost("start", "--goal", "Ship", **chat())
    make(waypost)
    git("stash", "-qu")
    assert "local" not in git("status", "--porcelain", "-uall")
    told = hook("SessionStart", source="compact")
    assert "task ship, which you took up earlier, are not here" in told and RULE in told
    git("stash", "pop", "-q")
    assert RULE in tried()
