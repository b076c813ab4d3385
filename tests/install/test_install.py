import json
import re
import shutil
import sys
import tomllib
from importlib import import_module
from pathlib import Path

import pytest
from support import REPOSITORY, git

from waypost.commands import COMMANDS
from waypost.hosts import registry
from waypost.install import files, installer, shell
from waypost.install.jsonc import Document
from waypost.install.preamble import PREAMBLE
from waypost.install.setup import ROUTINE, Scope
from waypost.rehydrate.position import USERS_CALLS

CLAUDE = Path(".claude/settings.json")
FOREIGN = {"matcher": "compact", "hooks": [{"type": "command", "command": "other-tool remind"}]}
OLD = {"type": "command", "command": "waypost hook claude SessionStart"}


def load(path):
    return Document(Path(path).read_bytes().decode()).get()


def with_preamble(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*.md") if PREAMBLE in path.read_text())


@pytest.mark.parametrize("user", [False, True])
@pytest.mark.parametrize(
    ("host", "in_project", "in_home", "key", "timeout"),
    [
        ("claude", ".claude/settings.json", ".claude/settings.json", "command", {"timeout": 30}),
        ("codex", ".codex/hooks.json", ".codex/hooks.json", "command", {"timeout": 30}),
        ("copilot", ".github/hooks/waypost.json", ".copilot/hooks/waypost.json", "bash", {"timeoutSec": 30}),
        ("gemini", ".gemini/settings.json", ".gemini/settings.json", "command", {"timeout": 30000}),
        ("cursor", ".cursor/hooks.json", ".cursor/hooks.json", "command", {"timeout": 30}),
    ],
)
def test_install_writes_one_handler_for_each_hook(waypost, home, host, in_project, in_home, key, timeout, user):
    waypost("install", host, *["--user"] * user)
    settings, specs = load(home / in_home if user else in_project), import_module(f"waypost.hosts.{host}.hooks").HOOKS
    flat = host in ("copilot", "cursor")
    assert settings == {"hooks": settings["hooks"]} | ({"version": 1} if flat else {})
    assert list(settings["hooks"]) == [spec.event for spec in specs]
    for spec in specs:
        [entry] = settings["hooks"][spec.event]
        [handler] = [entry] if flat else entry["hooks"]
        assert entry.get("matcher", "") == spec.matcher
        assert handler.items() >= {key: shell.posix(host, spec, user=user), **timeout}.items()
        if windows := {"copilot": "powershell", "codex": "commandWindows"}.get(host):
            assert handler[windows] == shell.powershell(host, spec, user=user)


def test_on_windows_gemini_gets_powershell(project, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        handler = installer.setup("gemini", Scope(project, user=False)).hooks.handlers["AfterTool"]
    assert handler["command"].startswith("try { waypost hook gemini AfterTool }")


def test_opencode_gets_a_copy_of_the_plugin(waypost):
    waypost("install", "opencode")
    plugin = REPOSITORY / "src/waypost/hosts/opencode/plugin.js"
    assert Path(".opencode/plugins/waypost.js").read_text() == plugin.read_text()


@pytest.mark.parametrize(
    ("host", "variable", "made"),
    [
        ("claude", "CLAUDE_CONFIG_DIR", ["settings.json", "CLAUDE.md", "skills/waypost/SKILL.md"]),
        ("codex", "CODEX_HOME", ["hooks.json", "AGENTS.md"]),
        ("copilot", "COPILOT_HOME", ["hooks/waypost.json", "copilot-instructions.md", "skills/waypost/SKILL.md"]),
        ("gemini", "GEMINI_CLI_HOME", [".gemini/settings.json", ".gemini/GEMINI.md"]),
        ("opencode", "XDG_CONFIG_HOME", ["opencode/plugins/waypost.js", "opencode/AGENTS.md"]),
    ],
)
def test_a_moved_user_folder_is_honoured(waypost, project, tmp_path, monkeypatch, tree, host, variable, made):
    monkeypatch.setenv(variable, str(tmp_path / "moved"))
    waypost("install", host, "--user")
    assert set(made) <= set(tree(tmp_path / "moved"))
    assert tree(project) == {}
    waypost("uninstall", "--user")
    assert list(tmp_path.iterdir()) == []


def test_install_from_a_subfolder_writes_at_the_projects_root(waypost, project):
    git("init")
    (project / "sub").mkdir()
    waypost("install", "claude", cwd=project / "sub")
    assert CLAUDE.exists()
    assert list((project / "sub").iterdir()) == []


@pytest.mark.parametrize(("above", "marker"), [(".", ".git"), (".", ""), ("code", ".git"), ("code", ".waypost")])
def test_tasks_kept_further_up_do_not_move_the_install(waypost, home, above, marker):
    project = home / "code" / "app"
    (project / marker).mkdir(parents=True)
    (home / above / ".waypost").mkdir()
    waypost("install", "claude", cwd=project)
    assert list(home.rglob("settings.json")) == [project / CLAUDE]
    assert waypost.json("doctor", cwd=project)["hosts"]["claude"]["installed"] == ["project"]


def test_install_with_no_host_named_takes_those_found(waypost, project, home, put):
    assert "No host was found" in waypost("install", code=2).stderr
    put(project.parent / "programs/codex", "").chmod(0o755)
    (home / ".gemini").mkdir()
    (project / ".cursor").mkdir()
    put(".github/workflows/ci.yml", "")
    assert waypost.json("install")["hosts"] == ["codex", "gemini", "cursor"]


def test_install_with_bad_arguments_changes_nothing(waypost, project, home, tree):
    assert "VS Code runs copilot's" in waypost("install", "claude", "vscode", code=2).stderr
    assert "Add --user" in waypost("install", "claude", cwd=home, code=2).stderr
    assert (tree(project), list(tree(home))) == ({}, [".profile"])


def test_a_dry_run_says_what_the_real_one_does(waypost, project, tree):
    for command in (["install", *registry.having("install"), "--allow"], ["uninstall"]):
        before = tree(project.parent)
        planned = waypost.json(*command, "--dry-run")["files"]
        assert tree(project.parent) == before
        assert waypost(*command, "--dry-run").stdout.endswith("nothing was written.\n")
        assert waypost.json(*command)["files"] == planned != []


def test_a_second_install_touches_nothing(waypost, project, put):
    put("CLAUDE.md", "Be brief.\n")
    waypost("install", *registry.having("install"), "--allow")
    stamps = {path: path.stat().st_ino for path in project.parent.rglob("*")}
    assert {file["action"] for file in waypost.json("install", *registry.having("install"), "--allow")["files"]} == {
        "unchanged"
    }
    assert {path: path.stat().st_ino for path in project.parent.rglob("*")} == stamps


def test_no_machine_path_and_no_trust_is_written(waypost, project, home, tree):
    said = waypost("install", *registry.having("install"), "--allow").stdout
    written = b"".join(data for _, data in tree(project).values() if data).decode()
    assert [path for path in (project.parent, REPOSITORY, sys.prefix) if str(path) in written] == []
    assert list(tree(home)) == [".profile"]
    assert all(f"  {host}: " in said.partition("grants no trust")[2] for host in registry.having("install"))


def test_the_skill_is_valid_and_shared(waypost, project):
    waypost("install", *registry.having("install"))
    skills = sorted(project.rglob("SKILL.md"))
    assert skills == [project / folder / "skills/waypost/SKILL.md" for folder in (".agents", ".claude")]
    start, head, body = skills[0].read_text().split("---\n", 2)
    fields = dict(line.split(": ") for line in head.splitlines())  # a second ": " would not be plain YAML
    assert (start, list(fields), fields["name"]) == ("", ["name", "description"], "waypost")
    assert 0 < len(fields["description"]) <= 1024
    taught = set(re.findall(r"`waypost (\w+(?: --safe| --said)?)", body.partition("# waypost")[2]))
    assert {"start", "done", "note", "decide", "rule", "resume", "recall", "rescue", "add"} <= taught <= set(ROUTINE)


@pytest.mark.parametrize(
    ("hosts", "present", "chosen"),
    [
        ("claude", {}, ["CLAUDE.md"]),
        ("claude", {"AGENTS.md": "a\n"}, ["AGENTS.md"]),
        ("claude", {"AGENTS.md": "a\n", "CLAUDE.md": "c\n"}, ["CLAUDE.md"]),
        ("claude", {"AGENTS.md": "a\n", "CLAUDE.md": "@AGENTS.md\n"}, ["AGENTS.md"]),
        ("claude", {".claude/CLAUDE.md": "c\n"}, [".claude/CLAUDE.md"]),
        ("claude", {"../CLAUDE.md": "c\n"}, ["CLAUDE.md"]),
        ("codex", {"AGENTS.override.md": "o\n"}, ["AGENTS.override.md"]),
        ("opencode", {"CLAUDE.md": "c\n"}, ["CLAUDE.md"]),
        ("copilot", {".github/copilot-instructions.md": "c\n"}, [".github/copilot-instructions.md"]),
        ("claude codex copilot opencode cursor", {}, ["AGENTS.md"]),
        ("gemini", {"AGENTS.md": "a\n"}, ["GEMINI.md"]),
        ("gemini", {".gemini/settings.json": '{"context": {"fileName": "TEAM.md"}}'}, ["TEAM.md"]),
        ("gemini", {".gemini/settings.json": '{"context": {"fileName": ["A.md", "B.md"]}}', "B.md": "b"}, ["B.md"]),
        ("gemini", {"../home/.gemini/settings.json": '{"context": {"fileName": ["AGENTS.md"]}}'}, ["AGENTS.md"]),
        ("gemini", {".gemini/settings.json": '{"context": {"fileName": "../out.md"}}'}, ["GEMINI.md"]),
    ],
)
def test_the_preamble_goes_into_the_instructions_file_that_the_host_reads(
    waypost, project, put, tree, hosts, present, chosen
):
    for name, text in present.items():
        put(name, text)
    before = tree(project)
    waypost("install", *hosts.split())
    assert with_preamble(project) == chosen
    waypost("uninstall")
    assert tree(project) == before


def test_links_and_modes_are_kept(waypost, project, put, tree, tmp_path):
    put("AGENTS.md", b"caf\xe9\r\n").chmod(0o640)
    Path("CLAUDE.md").symlink_to("AGENTS.md")
    Path("GEMINI.md").symlink_to("missing.md")
    CLAUDE.parent.mkdir()
    CLAUDE.symlink_to(put(tmp_path / "dotfiles.json", "{}"))
    CLAUDE.chmod(0o600)
    before = tree(project), tree(tmp_path)
    waypost("install", *registry.having("install"))
    text = Path("AGENTS.md").read_bytes()
    assert (text.count(b"waypost:begin"), text.count(b"\n")) == (1, text.count(b"\r\n"))
    assert all(Path(link).is_symlink() for link in ("CLAUDE.md", "GEMINI.md", CLAUDE))
    assert ("hooks" in load(CLAUDE), CLAUDE.stat().st_mode & 0o777) == (True, 0o600)
    waypost("uninstall")
    assert (tree(project), tree(tmp_path)) == before


def test_a_foreign_hook_and_its_comments_remain(waypost, put):
    head = '\ufeff// ours\r\n{\r\n\t"n": 1.50,\r\n\t"hooks": {\r\n\t\t"SessionStart": [\r\n\t\t\t'
    head += json.dumps(FOREIGN) + ", // keep"
    put(CLAUDE, original := head + "\r\n\t\t],\r\n\t},\r\n}")
    waypost("install", "claude")
    assert CLAUDE.read_bytes().decode().startswith(head + '\r\n\t\t\t{\r\n\t\t\t\t"hooks"')
    assert load(CLAUDE)["hooks"]["SessionStart"][0] == FOREIGN
    waypost("uninstall")
    assert CLAUDE.read_bytes().decode() == original


@pytest.mark.parametrize(
    ("host", "name", "content", "reason"),
    [
        ("claude", CLAUDE, '{\n"a": 1\n"b": 2}', "line 3"),
        ("claude", CLAUDE, "[]", "not a JSON object"),
        ("claude", CLAUDE, '{"hooks": null}', "`hooks` is not an object"),
        ("claude", CLAUDE, '{"hooks": {"Stop": {}}}', "`hooks.Stop` is not a list"),
        ("claude", CLAUDE, '{"permissions": {"allow": "all"}}', "`permissions.allow` is not a list"),
        ("claude", CLAUDE, "{}".encode("utf-16"), "not UTF-8"),
        ("claude", CLAUDE, '{"a":' * 5000, "less nesting"),
        ("claude", "CLAUDE.md", "<!-- waypost:begin -->\nmine\n", "waypost:end"),
        ("claude", ".claude/skills/waypost/SKILL.md", "mine", "did not write it"),
        ("codex", ".codex/hooks.json", '{"version": 1}', "`version` makes the host ignore it"),
        ("codex", ".codex", "", "cannot be written"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_an_unusable_file_is_left_alone_and_the_rest_goes_on(waypost, put, host, name, content, reason):
    before = put(name, content).read_bytes()
    assert reason in waypost("install", host, "gemini", "--allow", code=3).stdout
    assert Path(name).read_bytes() == before
    assert "hooks" in load(".gemini/settings.json")


@pytest.mark.parametrize("options", [[], ["--dry-run"]])
def test_a_read_only_file_is_left_alone(waypost, put, options):
    put(CLAUDE, "{}").chmod(0o444)
    assert "read-only" in waypost("install", "claude", *options, code=3).stdout
    assert CLAUDE.read_text() == "{}"


def test_a_state_folder_that_cannot_be_read_stops_nothing(waypost, project, tree):
    (project.parent / "state").symlink_to("state")  # modes would not stop root
    waypost("install", "claude", "--allow")
    assert "hooks" in load(CLAUDE)
    waypost("uninstall")
    assert tree(project) == {}


def test_a_failed_write_leaves_the_old_file_whole(project, put, tree, monkeypatch):
    def fill_up(path, chunks):
        Path(path).write_bytes(b"{")
        raise OSError(28, "No space left on device")

    put(CLAUDE, '{"a": 1}')
    monkeypatch.setattr(files.disk, "write", fill_up)
    changes = installer.install(["claude"], Scope(project, user=False))
    assert {change.action for change in changes} == {"left alone"}
    assert [data for _, data in tree(project).values() if data] == [b'{"a": 1}']


def test_older_entries_are_upgraded_in_place(waypost, put):
    script = {"hooks": [{"type": "command", "command": "notify && waypost hook claude Stop"}]}
    old = {"matcher": "compact", "hooks": [OLD]}
    put(CLAUDE, json.dumps({"hooks": {"SessionStart": [old, FOREIGN, old], "PreCompact": [old], "Stop": [script]}}))
    put("AGENTS.md", "a\n\n<!-- waypost:begin -->\nold\n<!-- waypost:end -->\n\nb\n")
    waypost("install", "claude")
    hooks = load(CLAUDE)["hooks"]
    ours, foreign = hooks["SessionStart"]
    assert (list(ours), ours["hooks"][0]["timeout"], foreign) == (["hooks"], 30, FOREIGN)
    assert ("PreCompact" in hooks, hooks["Stop"][0], len(hooks["Stop"])) == (False, script, 2)
    assert Path("AGENTS.md").read_text().endswith(f"{PREAMBLE}<!-- waypost:end -->\n\nb\n")


@pytest.mark.parametrize("matcher", ["compact", ""])
def test_a_group_shared_with_a_foreign_hook_keeps_it(waypost, put, matcher):
    group = FOREIGN | {"matcher": matcher}
    put(CLAUDE, json.dumps({"hooks": {"SessionStart": [group | {"hooks": [OLD, *group["hooks"]]}]}}))
    waypost("install", "claude")
    assert [g.get("matcher", "") for g in load(CLAUDE)["hooks"]["SessionStart"] if "waypost" in str(g)] == [""]
    waypost("uninstall")
    assert load(CLAUDE) == {"hooks": {"SessionStart": [group]}}


def test_only_routine_commands_are_allowed(waypost):
    waypost("install", *registry.having("install"))
    assert "permissions" not in load(CLAUDE)
    assert "Copilot has no allow-list" in waypost("install", *registry.having("install"), "--allow").stdout
    prefixes = [f"waypost {name}" for name in ROUTINE]
    assert load(CLAUDE)["permissions"] == {"allow": [f"Bash({prefix}:*)" for prefix in prefixes]}
    assert load(".gemini/settings.json")["tools"] == {"allowed": [f"run_shell_command({p})" for p in prefixes]}
    assert load("opencode.json") == {"permission": {"bash": {f"{prefix} *": "allow" for prefix in prefixes}}}
    assert load(".cursor/permissions.json") == {"terminalAllowlist": prefixes}
    rules = Path(".codex/rules/waypost.rules").read_text().splitlines()[1:]
    assert [json.loads(rule[rule.index("[") : rule.rindex("]") + 1]) for rule in rules] == [
        ["waypost", [name for name in ROUTINE if name in COMMANDS]],
        ["waypost", "replan", "--safe"],
        ["waypost", "retire", "--said"],
    ]
    assert set(ROUTINE) - set(COMMANDS) == {"replan --safe", "retire --said"}
    assert [name for name in (*USERS_CALLS, "uninstall", "hook", "mcp") if name.startswith(ROUTINE)] == []


def test_install_keeps_a_deny_entry_that_the_user_wrote(waypost, put):
    put("opencode.jsonc", '{"permission": {"bash": {"waypost skip *": "deny"}}}')
    waypost("install", "opencode", "--allow")
    assert load("opencode.jsonc")["permission"]["bash"].items() > {"waypost skip *": "deny"}.items()


def test_install_mcp_without_the_package_says_how_to_get_it(monkeypatch, project, tree, capsys):
    monkeypatch.setitem(sys.modules, "mcp", None)
    assert import_module("waypost.cli.execute").execute(["install", "claude", "--mcp"]) == 2
    assert "[mcp]" in capsys.readouterr().err
    assert tree(project) == {}


@pytest.mark.parametrize("user", [False, True])
def test_the_server_is_registered_and_taken_out(project, home, put, tree, user):
    root = home if user else project
    put(root / ".codex/config.toml", '# mine\r\nmodel = "m"')
    before = tree(root)
    installer.install(registry.having("install"), Scope(project, user), mcp=True)
    server = {"command": "waypost", "args": ["mcp"]}
    own = [".claude.json", ".copilot/mcp-config.json"] if user else [".mcp.json"]
    for name in [*own, ".gemini/settings.json", ".cursor/mcp.json"]:
        assert load(root / name)["mcpServers"]["waypost"].items() >= server.items()
    assert tomllib.loads((root / ".codex/config.toml").read_text())["mcp_servers"] == {"waypost": server}
    assert load(root / (".config/opencode" * user) / "opencode.json")["mcp"]["waypost"]["command"] == ["waypost", "mcp"]
    installer.uninstall(registry.having("install"), Scope(project, user))
    assert tree(root) == before


@pytest.mark.parametrize("later", ['[projects."/p"]\ntrust_level = "trusted"\n', "enabled = false\n"])
def test_uninstall_keeps_the_meaning_of_toml_added_after_install(project, put, later):
    config = put(".codex/config.toml", "a = 1\n")
    installer.install(["codex"], Scope(project, user=False), mcp=True)
    put(config, edited := config.read_text() + later)
    installer.uninstall(["codex"], Scope(project, user=False))
    assert config.read_text() == ("a = 1\n" + later if later.startswith("[") else edited)


def test_uninstall_keeps_later_edits(waypost, put):
    waypost("install", "claude", "cursor", "--allow")
    settings, cursor = load(CLAUDE), load(".cursor/hooks.json")
    settings["hooks"]["SessionStart"].append(FOREIGN)
    settings["permissions"]["allow"].append("Read")
    cursor["hooks"]["stop"].append({"command": "mine"})
    put(CLAUDE, json.dumps(settings, indent=4))
    put(".cursor/hooks.json", json.dumps(cursor))
    put("CLAUDE.md", Path("CLAUDE.md").read_text() + "Later.\n")
    put(".claude/skills/waypost/notes.md", "mine")
    waypost("uninstall")
    assert load(CLAUDE) == {"hooks": {"SessionStart": [FOREIGN]}, "permissions": {"allow": ["Read"]}}
    assert load(".cursor/hooks.json") == {"version": 1, "hooks": {"stop": [{"command": "mine"}]}}
    assert Path("CLAUDE.md").read_text() == "Later.\n"
    assert [path.name for path in Path(".claude/skills/waypost").iterdir()] == ["notes.md"]


@pytest.mark.parametrize("install", [None, [], ["--allow"]])
def test_an_allow_entry_that_was_there_stays(waypost, put, install):
    put(CLAUDE, original := '{"permissions": {"allow": ["Bash(waypost next:*)"]}}')
    if install is not None:
        waypost("install", "claude", *install)
    waypost("uninstall")
    assert CLAUDE.read_text() == original


def test_shared_files_stay_until_the_last_host_goes(waypost, project, tree):
    waypost("install", "codex", "opencode")
    waypost("uninstall", "codex")
    assert with_preamble(project) == ["AGENTS.md"]
    assert sorted(path.name for path in project.iterdir()) == [".agents", ".opencode", "AGENTS.md"]
    waypost("uninstall", "opencode")
    assert tree(project) == {}


def test_uninstall_keeps_empty_files_and_folders_that_predate_install(waypost, project, put, tree):
    (project / ".codex").mkdir()
    put("AGENTS.md", "")
    put(CLAUDE, '{"hooks": {"Stop": [ ]}}')
    put(".cursor/hooks.json", '{"version": 1}')
    put(".gemini/settings.json", "\n")
    before = tree(project)
    waypost("install", *registry.having("install"), "--allow")
    waypost("uninstall")
    assert tree(project) == before
    assert list((project.parent / "state/waypost/installs").iterdir()) == []


def test_uninstall_names_the_hooks_that_still_run_here(waypost):
    waypost("install", "claude", "gemini")
    waypost("install", "claude", "codex", "--user")
    assert "run `waypost uninstall claude --user`." in waypost("uninstall", "claude").stdout
    assert "run `waypost uninstall gemini`." in waypost("uninstall", "--user").stdout
    assert "still" not in waypost("uninstall").stdout


def test_a_teammate_can_uninstall(waypost, project, put, tree):
    put(CLAUDE, '{\n  "model": "m"\n}\n')
    before = tree(project)
    waypost("install", *registry.having("install"), "--allow")
    shutil.rmtree(project.parent / "state")
    waypost("uninstall")
    assert tree(project) == before


def test_uninstall_reports_a_broken_file_only_if_waypost_is_in_it(waypost, put):
    waypost("install", "claude")
    put(".gemini/settings.json", "{")
    put(CLAUDE, broken := CLAUDE.read_text() + "}")
    left = [Path(file["path"]).parent.name for file in waypost.json("uninstall", code=3)["files"] if file["reason"]]
    assert (left, CLAUDE.read_text()) == ([".claude"], broken)
