"""Installed by the host's own plugin commands, with no other waypost and none of its dependencies on the machine."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from real_hosts.script import Shell
from real_hosts.story import TYPED, after_each_compaction, briefs, compaction, converse, idle, losses, step

pytestmark = pytest.mark.hosts("claude", "codex", "copilot", "gemini")

REPOSITORY = Path(__file__).resolve().parents[2]
URL = "https://127.0.0.1/waypost.git"
START = "waypost start --name plan --goal 'Ship the parser' --step Build --step Test --step Lint"
RULE = "waypost rule 'Do not tag until I say so' --deny 'git tag'"


@pytest.fixture(scope="session")
def source(tmp_path_factory):
    """A repository of the working files, so that what is tested is what is about to be committed."""
    folder = tmp_path_factory.mktemp("source") / "waypost"
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.run(listing, cwd=REPOSITORY, capture_output=True, text=True, check=True).stdout.split("\0"):
        if (REPOSITORY / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(REPOSITORY / name, folder / name)
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for words in (["init", "-q"], ["add", "."], [*identity, "commit", "-qm", "One"]):
        subprocess.run(["git", *words], cwd=folder, check=True)
    return folder


def add_plugin(host, where):
    if host.name == "gemini":
        host.call("gemini", "extensions", "install", str(where), "--consent")
    else:
        host.call(host.name, "plugin", "marketplace", "add", str(where))
        host.call(host.name, "plugin", "add" if host.name == "codex" else "install", "waypost@waypost")
    host.approve_hooks()


def only_the_plugin(host, source):
    """Install by a git URL, which git is told is `source`, so that the host has to run its own copy. Returns that."""
    (host.bin / "waypost").unlink()
    host.call("sh", "-c", "command -v waypost", code=127)
    host.call("git", "config", "--global", f"url.{source.as_uri()}.insteadOf", URL)
    add_plugin(host, URL)
    (launcher,) = (path for path in host.home.rglob("bin/waypost") if "marketplaces" not in path.parts)
    return launcher


def doctor(host, program, code=0):
    return json.loads(host.call(program, "doctor", host.name, "--json", code=code))


def assert_one_brief(host, requests):
    (after,) = after_each_compaction(requests)
    for request in after:
        (brief,) = briefs(request)
        assert "The next step is 2 of 3: Test" in brief and TYPED in brief
    assert losses(host) == 1
    assert host.hooks_log == ""


def test_the_plugin_alone_gives_the_program_the_brief_and_denials(host, source):
    launcher = only_the_plugin(host, source)

    def then():
        yield from compaction(host)
        assert "No part of this call was run" in (yield Shell("git tag v1 && waypost done 2")).text

    requests = converse(host, [Shell(START), Shell(RULE), step(1), idle()], then())
    assert "waypost" in requests[0].text.replace(str(host.scratch), ""), "the skill is not listed"
    assert "Recorded rule" in requests[2].text and "waypost install" not in requests[2].text
    assert "No part of this call was run" in requests[-1].text
    assert_one_brief(host, requests[:-1])  # a denial may repeat the brief
    assert {path.name for path in host.project.iterdir()} == {".git", ".waypost", "step1.txt"}
    assert doctor(host, launcher)["hosts"] == {host.name: {"installed": ["plugin"], "test": "passed"}}
    assert list(launcher.parents[1].rglob("*.pyc")) == []

    if host.name == "codex":
        host.write(host.config, host.config.read_text().replace("enabled = true", "enabled = false"))
    elif host.name == "gemini":
        host.call("gemini", "extensions", "disable", "waypost", "--scope", "workspace")
    else:
        host.call(host.name, "plugin", "disable", "waypost")
    assert [problem["kind"] for problem in doctor(host, launcher, code=3)["problems"]] == ["disabled"]


def test_with_a_plugin_and_both_installs_the_brief_comes_once(host, source):
    if host.name == "gemini":  # or it asks whether to trust the folder
        trusted = dict.fromkeys([str(host.project), str(source)], "TRUST_FOLDER")
        host.write(host.home / ".gemini" / "trustedFolders.json", trusted)
    add_plugin(host, source)
    host.install()
    host.install("--user")
    assert_one_brief(host, converse(host, [Shell(START), step(1), idle()], compaction(host)))
    found = doctor(host, "waypost")["hosts"][host.name]
    assert found == {"installed": ["project", "user", "plugin"], "test": "passed"}


@pytest.mark.hosts("claude", "codex")
def test_with_no_task_the_plugin_gives_the_users_words_and_leaves_the_project_alone(host, source):
    only_the_plugin(host, source)
    requests = converse(host, [idle()], compaction(host))
    assert "[waypost]" not in requests[0].text
    assert TYPED in briefs(requests[-1])[0]
    assert [path.name for path in host.project.iterdir()] == [".git"]


@pytest.mark.hosts("codex")
def test_a_command_that_was_given_the_launcher_still_meets_the_users_own_rules(host, source):
    only_the_plugin(host, source)
    decisions = {"touch": "forbidden", "mkdir": "prompt"}
    rules = "".join(f'prefix_rule(pattern = ["{name}"], decision = "{one}")\n' for name, one in decisions.items())
    host.write(host.home / ".codex" / "rules" / "own.rules", rules)
    calls = [Shell(f"waypost --version && {command}") for command in ("touch a", "mkdir b", "git init -q c")]
    host.turn("Go.", calls)
    assert {path.name for path in host.project.iterdir()} == {".git", "c"}
