import json
import os
import sys
from pathlib import Path

import pytest
from support import git

from waypost.hooks import failures
from waypost.hosts import registry
from waypost.hosts.codex import install as codex


@pytest.fixture
def problems(waypost):
    def problems(*hosts, **options):
        ran = waypost("doctor", "--json", *hosts, code=None, **options)
        found = json.loads(ran.stdout)["problems"]
        assert ran.returncode == (3 if found else 0)
        assert all(problem["action"].endswith(".") for problem in found)
        return [problem["kind"] for problem in found]

    return problems


def approve_codex(home, project):
    """As Codex records it."""
    lines, path = [f'[projects."{project}"]', 'trust_level = "trusted"'], project / ".codex/hooks.json"
    for event, groups in json.loads(path.read_text())["hooks"].items():
        name = "".join(f"_{c.lower()}" if c.isupper() else c for c in event)[1:]
        digest = codex.fingerprint(event, groups[-1]["hooks"][0])
        lines += [f'[hooks.state."{path}:{name}:{len(groups) - 1}:0"]', f'trusted_hash = "{digest}"']
    (home / ".codex").mkdir()
    (home / ".codex/config.toml").write_text("\n".join(lines) + "\n")
    return home / ".codex/config.toml"


@pytest.mark.parametrize("scope", [[], ["--user"]])
def test_doctors_selftest_passes_for_each_host_and_touches_no_real_file(
    waypost, project, started, tree, monkeypatch, scope
):
    waypost("install", *registry.having("install"), *scope)
    for name, value in {"WAYPOST_DIR": project / ".waypost", "WAYPOST_TASK": "plan", "CODEX_THREAD_ID": "c"}.items():
        monkeypatch.setenv(name, str(value))
    before = tree(project.parent)
    reply = waypost.json("doctor", code=3)
    assert reply["hosts"] == {
        host: {"installed": ["user" if scope else "project"], "test": "passed"} for host in registry.having("install")
    }
    assert {problem["kind"] for problem in reply["problems"]} == {"untrusted"}
    assert tree(project.parent) == before


def test_doctor_reports_an_uninstalled_host_only_if_it_is_named_or_none_is_installed(waypost, home, problems):
    assert problems() == ["not-installed"]
    (home / ".gemini").mkdir()
    assert problems() == ["not-installed"]
    waypost("install", "claude")
    assert (problems(), problems("gemini")) == ([], ["not-installed"])


def test_altered_and_foreign_hooks_are_never_run(waypost, project, put, problems):
    path, mark = Path(".claude/settings.json"), f"echo >{project}/ran"
    put(path, json.dumps({"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": mark}]}]}}))
    waypost("install", "claude")
    assert problems() == []
    put(path, path.read_text().replace("; exit 0", f"; {mark}; exit 0"))
    assert problems() == ["outdated"]
    assert waypost.json("doctor", code=3)["hosts"]["claude"]["test"] == "not run"
    assert not (project / "ran").exists()


@pytest.mark.parametrize(
    ("host", "name", "content", "kind"),
    [
        ("claude", ".claude/settings.json", "{", "unreadable"),
        ("claude", "CLAUDE.md", "no block\n", "outdated"),
        ("claude", ".claude/settings.local.json", '{"disableAllHooks": true}', "disabled"),
        (
            "claude",
            "../home/.claude.json",
            '{"projects": {"/elsewhere": {"hasTrustDialogAccepted": true}}}',
            "untrusted",
        ),
        ("codex", ".codex/hooks.json", '{"hooks": "waypost hook codex Stop"}', "unreadable"),
        ("codex", "../home/.codex/config.toml", "[features]\nhooks = false\n", "disabled"),
        ("codex", "../home/.codex/config.toml", "[features", "unreadable"),
        ("copilot", "../home/.copilot/settings.json", '{"disableAllHooks": true}', "disabled"),
        ("gemini", "../home/.gemini/settings.json", '{"hooksConfig": {"enabled": false}}', "disabled"),
        ("gemini", "../home/.gemini/settings.json", '{"hooksConfig": {"disabled": ["waypost"]}}', "disabled"),
        ("opencode", ".opencode/plugins/waypost.js", "// Written by `waypost install`\n", "outdated"),
    ],
)
def test_doctor_finds_settings_that_silently_stop_hooks(waypost, put, problems, host, name, content, kind):
    waypost("install", host)
    put(name, content)
    assert kind in problems(host)


def test_doctor_reports_a_json_comment_only_for_a_host_that_needs_strict_json(waypost, put, problems, monkeypatch):
    monkeypatch.setenv("GEMINI_CLI_TRUST_WORKSPACE", "true")
    for host in ("claude", "gemini"):
        put(f".{host}/settings.json", "// mine\n{}")
        waypost("install", host)
    assert (problems("claude"), problems("gemini")) == (["unreadable"], [])


@pytest.mark.parametrize(
    ("host", "name", "content", "trusted"),
    [
        ("claude", ".claude.json", '{"projects": {"HERE": {"hasTrustDialogAccepted": true}}}', True),
        ("claude", ".claude.json", '{"projects": {"HERE": {"hasTrustDialogAccepted": false}}}', False),
        ("copilot", ".copilot/config.json", '// managed\n{"trustedFolders": ["HERE/.."]}', True),
        ("copilot", ".copilot/config.json", '{"trustedFolders": ["HERE-other", 1]}', False),
        ("gemini", ".gemini/trustedFolders.json", '{"HERE": "TRUST_FOLDER"}', True),
        ("gemini", ".gemini/trustedFolders.json", '{"HERE-other": "TRUST_PARENT"}', True),
        ("gemini", ".gemini/trustedFolders.json", '{"/": "TRUST_FOLDER", "HERE": "DO_NOT_TRUST"}', False),
    ],
)
def test_folder_trust_is_read(waypost, project, home, put, problems, host, name, content, trusted):
    waypost("install", host)
    put(home / name, content.replace("HERE", str(project)))
    assert problems(host) == ([] if trusted else ["untrusted"])


def test_codex_needs_the_project_and_each_hook_trusted(waypost, project, home, put, problems):
    put(".codex/hooks.json", '{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "other"}]}]}}')
    waypost("install", "codex")
    assert problems() == ["untrusted", "untrusted"]
    config = approve_codex(home, project)
    assert problems() == []
    approved = config.read_text()
    put(config, approved.replace("sha256:", "sha256:0", 1))
    assert "Codex skips them: Stop." in waypost("doctor", code=3).stdout
    put(config, approved + "enabled = false\n")
    assert problems() == ["disabled"]


def test_the_fingerprint_is_the_one_that_codex_0_169_reports():
    command = (
        'd="${XDG_STATE_HOME:-$HOME/.local/state}"/waypost; { PATH="$PATH:$HOME/.local/bin" waypost hook codex '
        'SessionStart || { e=$?; mkdir -p "$d" && echo "$(date -u +%FT%TZ) codex SessionStart: waypost exited $e '
        '(127: not on PATH)" >>"$d/hooks.log"; }; } 2>/dev/null; exit 0'
    )
    reported = "sha256:922024a93729571fa4e30709b981f8d1e37d191124106c3040a452acb1da2374"
    assert codex.fingerprint("SessionStart", {"command": command, "timeout": 30}) == reported


def test_a_login_shell_that_lacks_waypost_is_found(waypost, project, home, put, problems):
    waypost("install", "codex")
    approve_codex(home, project)
    put(home / ".profile", "PATH=/nowhere\n")
    assert problems() == ["path"]


def test_each_way_of_being_off_the_path_is_found(waypost, project, home, monkeypatch, put, problems):
    waypost("install", "claude")
    program = project.parent / "programs/waypost"
    marker = put(project.parent / "pyvenv.cfg", "")
    assert "only in a virtual environment" in waypost("doctor", code=3).stdout
    marker.unlink()
    program.unlink()
    assert problems() == ["no-brief", "path"]
    (home / ".local/bin").mkdir(parents=True)
    (home / ".local/bin/waypost").symlink_to(Path(sys.executable).with_name("waypost"))
    assert problems() == ["path"]
    monkeypatch.setenv("PATH", f"{home}/.local/bin", prepend=os.pathsep)
    assert problems() == []


@pytest.mark.parametrize(("script", "cause"), [("exit 5", "exited 5"), ("true", "said nothing")])
def test_a_broken_program_fails_the_test_event(waypost, project, put, script, cause):
    waypost("install", "claude")
    (project.parent / "programs/waypost").unlink()
    put(project.parent / "programs/waypost", f"#!/bin/sh\n{script}\n").chmod(0o755)
    assert cause in waypost("doctor", code=3).stdout
    assert not Path(failures.path()).exists()


def test_doctor_warns_in_a_subfolder_unless_user_hooks_are_installed(waypost, project, problems):
    git("init")
    (project / "sub").mkdir()
    waypost("install", "claude")
    assert problems(cwd="sub") == ["subfolder"]
    waypost("install", "claude", "--user")
    assert problems(cwd="sub") == []


def test_doctor_shows_only_recent_hook_failures(waypost, put, problems):
    waypost("install", "claude")
    put(failures.path(), "2001-01-01T00:00:00Z claude Stop: long ago\n")
    assert problems() == []
    waypost("hook", "claude", "Stop", input="not json")
    said = waypost("doctor", code=3).stdout
    assert "claude Stop: JSONDecodeError" in said
    assert "long ago" not in said
