"""The brief is the last thing to fail: it is given although the state folder or the project takes no write."""

import fcntl
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import git, read_lines

STEP = "The next step is 3"
SNAPSHOT = {"llm_request": {"messages": [{"role": "user", "content": "<state_snapshot></state_snapshot>"}]}}
# What each host fires from a compaction up to the hook that carries the brief.
COMPACTIONS = {
    "claude": [("SessionStart", {"source": "compact"})],
    "codex": [("SessionStart", {"source": "compact"})],
    "copilot": [("preCompact", {}), ("postToolUse", {})],
    "cursor": [("preCompact", {}), ("postToolUse", {})],
    "gemini": [("BeforeModel", SNAPSHOT)],
    "opencode": [("compacted", {})],
}
# Permissions do not bind root, except in a user namespace that it is not mapped into.
UNPRIVILEGED = ["unshare", "--user"] if os.getuid() == 0 else []


def state_folder():
    return Path.home() / ".local" / "state" / "waypost"


def make_read_only(folder):
    for path in [folder, *folder.rglob("*")]:
        path.chmod(0o555 if path.is_dir() else 0o444)


def run(*words, given=b"", prefix=(), conversation=""):
    command = [*prefix, sys.executable, "-m", "waypost", *words]
    ran = subprocess.run(
        command, input=given, capture_output=True, env=os.environ | {"WAYPOST_CONVERSATION": conversation}, timeout=120
    )
    assert ran.returncode == 0, ran.stderr
    return ran.stdout.decode()


def fire(agent, event, prefix=(), **fields):
    return run("hook", agent.name, event, given=agent.payload(**fields), prefix=prefix)


def compact(agent, prefix):
    return [fire(agent, event, prefix, **fields) for event, fields in COMPACTIONS[agent.name]][-1]


def resumes(task):
    return sum(entry["event"] == "resume" for entry in read_lines(task / "journal.jsonl"))


@pytest.fixture(params=["a file", "read-only", "locked"])
def broken_state(request, held, tmp_path, monkeypatch):
    """Breaks the state folder, and gives the words that go before a command."""
    if request.param == "a file":
        (tmp_path / "file").touch()
        monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "file"))
        yield []
    elif request.param == "read-only":
        make_read_only(state_folder())
        yield UNPRIVILEGED
    else:
        with open(state_folder() / "conversations.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield []


@pytest.mark.parametrize("name", COMPACTIONS)
def test_with_a_broken_state_folder_a_compaction_still_gets_the_brief(host, broken_state, name):
    assert STEP in compact(host(name), broken_state)


def test_with_a_broken_state_folder_the_lines_between_briefs_are_still_given(host, broken_state):
    agent = host("claude")
    assert "the next step is 3" in fire(agent, "UserPromptSubmit", broken_state, prompt="Go on.")
    assert "Never push to main." in fire(agent, "SubagentStart", broken_state, agent_id="a1")
    assert "step 3 of 7" in fire(agent, "SessionStart", broken_state, source="resume")


def test_with_a_broken_state_folder_resume_gives_the_brief_and_takes_the_hold(host, broken_state):
    assert STEP in run("resume", prefix=broken_state, conversation="chat-2")
    assert STEP in compact(host("claude", "chat-2"), broken_state)


def test_with_a_broken_state_folder_a_pending_brief_is_given_once(host, broken_state):
    assert STEP in compact(host("copilot"), broken_state)
    assert fire(host("copilot"), "postToolUse", broken_state) == ""


def test_with_a_broken_state_folder_one_loss_is_not_journalled_as_many(host, held, broken_state):
    for _ in range(2):
        assert STEP in compact(host("gemini"), broken_state)
    assert resumes(held) == 0


def test_with_no_state_folder_and_no_task_copilots_transcript_tells_of_the_compaction(host, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "file"))
    transcript = Path.home() / ".copilot" / "session-state" / "chat-1" / "events.jsonl"
    transcript.parent.mkdir(parents=True)

    def prompt_after(kind, **data):
        with open(transcript, "a", encoding="utf-8") as file:
            print(json.dumps({"type": kind, "data": data, "id": kind, "timestamp": "2026-01-05T10:00:00Z"}), file=file)
        return host("copilot")("userPromptSubmitted", prompt="Go on.")

    assert prompt_after("session.start", sessionId="chat-1") == ""
    assert prompt_after("user.message", content="Rename the billing module.") == ""
    told = prompt_after("session.compaction_complete", success=True)
    assert "Rename the billing module." in told
    assert prompt_after("hook.end", output={"additionalContext": told}) == ""


def test_a_pending_brief_that_cannot_be_forgotten_waits_for_a_prompt(host, held):
    agent = host("copilot")
    fire(agent, "preCompact")
    make_read_only(state_folder())
    assert fire(agent, "postToolUse", UNPRIVILEGED) == ""
    assert STEP in fire(agent, "userPromptSubmitted", UNPRIVILEGED, prompt="Go on.")


def test_a_hold_that_the_project_cannot_take_is_kept_in_the_state_folder(host, held, project):
    holds = project / ".waypost" / "local" / "holds"
    shutil.rmtree(holds)
    holds.touch()
    assert STEP in run("resume", conversation="chat-2")
    assert STEP in compact(host("claude", "chat-2"), [])


def test_a_pending_loss_is_not_written_through_a_link(host, held, project, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "file"))
    (outside := tmp_path / "outside").mkdir()
    (project / ".waypost" / "local" / "owed").symlink_to(outside)
    fire(host("copilot"), "preCompact")
    assert list(outside.iterdir()) == []


@pytest.fixture(params=["full", "read-only"])
def broken_project(request, held, project):
    """Gives the words that go before a command. With a size limit of 0, the state folder is full as well."""
    if request.param == "full":
        return ["sh", "-c", 'ulimit -f 0 && exec "$@"', "sh"]
    make_read_only(project)
    return UNPRIVILEGED


@pytest.mark.parametrize("name", COMPACTIONS)
def test_a_project_that_takes_no_write_still_gets_the_brief(host, held, broken_project, name):
    told = compact(host(name), broken_project)
    assert STEP in told
    assert "Never push to main." in told
    assert resumes(held) == 0


def test_in_a_project_that_takes_no_write_resume_and_the_hook_say_that_nothing_was_recorded(host, broken_project):
    for told in (run("resume", prefix=broken_project, conversation="chat-2"), compact(host("claude"), broken_project)):
        assert STEP in told
        assert "Nothing was recorded" in told


def test_in_a_project_that_takes_no_write_a_restart_still_gets_the_offer(host, broken_project):
    assert "step 3 of 7" in fire(host("claude"), "SessionStart", broken_project, source="resume")


@pytest.mark.parametrize("source", ["compact", "resume"])
def test_a_hook_changes_no_tracked_file_while_git_has_taken_lines_away(host, held, waypost, source):
    git("init")
    git("add", ".")
    git("commit", "--message", "Two steps")
    waypost("rule", "Keep the public names.")
    waypost("done", 3)
    git("stash")
    assert "3 of 7" in fire(host("claude"), "SessionStart", source=source)
    assert git("status", "--porcelain") == ""
    git("stash", "pop")
