"""The plugin's files, and its launcher with no dependency. tests/real_hosts installs them in the hosts."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from support import PLAN

from waypost.cli.plugin import DEPENDENCIES
from waypost.hooks import entry
from waypost.install import manifests
from waypost.shell.launcher import with_launcher

REPOSITORY = Path(__file__).resolve().parents[2]


@pytest.fixture
def plugin(project, home):
    """Gemini's copy, in a home with a space in its name, on a machine that has only Python."""
    folder = home / "my gemini" / ".gemini" / "extensions" / "waypost"
    for name in ("src", "hooks"):
        shutil.copytree(REPOSITORY / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    (project.parent / "programs" / "waypost").unlink()
    (project.parent / "programs" / "python3").symlink_to(Path(sys.executable).resolve())
    return folder


@pytest.fixture
def launch(plugin):
    def launch(*words, code=0):
        variables = os.environ | {"GEMINI_CLI_HOME": str(plugin.parents[2])}
        ran = subprocess.run([plugin / "src/bin/waypost", *words], capture_output=True, text=True, env=variables)
        assert ran.returncode == code, ran.stdout + ran.stderr
        return ran.stdout + ran.stderr

    return launch


def test_the_generated_files_are_current():
    stale = [name for name, text in manifests.files(REPOSITORY).items() if (REPOSITORY / name).read_text() != text]
    assert not stale, "run `make plugins`"


def test_the_generated_files_are_the_same_on_windows(monkeypatch):
    here = manifests.files(REPOSITORY)
    monkeypatch.setattr(sys, "platform", "win32")
    assert manifests.files(REPOSITORY) == here


def test_each_dependency_is_known_by_the_name_that_it_is_imported_as():
    lines = (REPOSITORY / "src/requirements.txt").read_text().splitlines()
    required = {re.match(r"[\w.-]+", line)[0] for line in lines if ";" not in line}
    installed = packages_distributions()
    assert required <= {name.lower() for module in DEPENDENCIES for name in installed.get(module, ())}


def test_a_task_of_steps_and_a_rescue_need_no_dependency_and_leave_the_plugin_unchanged(launch, plugin, tree, project):
    before = tree(plugin)
    launch("start", "--goal", "Ship it", "--step", "Build", "--step", "Test")
    launch("rule", "Do not push", "--deny", "git push")
    launch("done", "1")
    assert "The next step is 2 of 2: Test" in launch("resume")
    Path("chat.txt").write_text("User: Port the *parser* to Rust.\n\nAssistant: # Plan\nI will.\n")
    for options in ([], ["--full"], ["--save", "port"]):
        assert "Port the *parser* to Rust." in launch("rescue", "chat.txt", *options)
    assert tree(plugin) == before
    assert list((project.parent / "state/waypost/bytecode").rglob("task.*.pyc"))


def test_a_missing_dependency_is_one_line_whose_command_fills_the_folder_that_is_searched(launch, plugin, project):
    Path("plan.md").write_text(PLAN)
    (line,) = launch("start", "plan.md", code=2).splitlines()
    assert not (project / ".waypost" / "tasks").exists()
    assert "`waypost start --goal GOAL --step STEP` needs none" in line
    assert "The next step is 1 of 1" in launch("start", "--goal", "Ship", "--step", "Build")
    *installer, folder, _, listed = shlex.split(line.partition("ask the user to run: ")[2])
    assert installer[1:] == ["-m", "pip", "install", "--upgrade", "--target"]
    assert Path(listed) == plugin / "src" / "requirements.txt"
    Path(folder).parent.mkdir(parents=True)
    Path(folder).symlink_to(Path(pytest.__file__).parents[1])
    assert "The next step is 1 of 7" in launch("start", "plan.md")


def test_doctor_mentions_missing_libraries_until_they_are_there(launch, monkeypatch):
    monkeypatch.setenv("GEMINI_CLI_TRUST_WORKSPACE", "true")
    *_, verdict, note = launch("doctor", "gemini").splitlines()
    assert verdict == "No problems found." and note.startswith("Note: Plan files")
    folder = Path(shlex.split(note.partition("--target ")[2])[0])
    folder.parent.mkdir(parents=True)
    folder.symlink_to(Path(pytest.__file__).parents[1])
    assert launch("doctor", "gemini").endswith("No problems found.\n")


def test_a_plan_that_cannot_be_read_for_want_of_a_library_is_not_called_broken(launch, started):
    launch("done", "1")
    Path("plan.md").write_text(Path("plan.md").read_text() + "\n- [ ] One more step\n")
    brief = launch("resume")
    assert "The next step is 2 of 7" in brief and "Reading it needs libraries" in brief and "mended" not in brief
    assert "pip install" in launch("replan", "--safe", code=2)


def test_install_says_that_its_hooks_need_another_waypost(launch):
    assert "pipx install" in launch("install", "codex", "--dry-run")


def test_the_launcher_passes_over_a_python_that_will_not_do(launch, project, put):
    programs = project.parent / "programs"
    (programs / "python3").rename(programs / "python3.12")
    put(programs / "python3", "#!/bin/sh\necho Install me from the store; exit 49\n").chmod(0o755)
    assert launch("--version").startswith("waypost ")
    (programs / "python3.12").unlink()
    assert "No Python 3.11 or newer" in launch("--version", code=127)


def test_doctor_runs_the_plugins_hook_unless_it_was_altered(launch, plugin, monkeypatch):
    monkeypatch.setenv("GEMINI_CLI_TRUST_WORKSPACE", "true")
    assert "gemini: installed as a plugin. Test compaction: passed." in launch("doctor", "gemini")
    hooks = plugin / "hooks" / "hooks.json"
    hooks.write_text(hooks.read_text().replace("exit 0", "exit 1"))
    said = launch("doctor", "gemini", code=3)
    assert "outdated" in said and "not run" in said


def test_a_hook_gives_a_command_the_launcher_only_if_no_waypost_is_on_path(plugin, project, put):
    line = json.loads((plugin / "hooks/hooks.json").read_text())["hooks"]["BeforeTool"][0]["hooks"][0]["command"]
    call = {"session_id": "chat", "tool_name": "run_shell_command", "tool_input": {"command": "waypost --version"}}

    def hook():
        words = ["sh", "-c", line.replace("${extensionPath}", str(plugin))]
        return subprocess.run(words, input=json.dumps(call), capture_output=True, text=True, check=True).stdout

    command = json.loads(hook())["hookSpecificOutput"]["tool_input"]["command"]
    assert subprocess.check_output(["sh", "-c", command], text=True).startswith("waypost ")
    put(project.parent / "programs" / "waypost", "")
    assert hook() == ""


@pytest.mark.parametrize(
    "line",
    [
        "@ done 1",
        "make && @ done 1 --summary 'ran waypost; waypost next' | tail -1",
        "cd waypost\nA=1 timeout 5 @ next; echo $(@ status)",
        "bash -c '@ resume'",
        "command -v @ || which @",
        "grep waypost README.md # waypost next",
        "cat <<EOF >notes\nwaypost done 1\nEOF\n@ done 1",
        "./waypost next; ls .waypost; waypost-other; waypost=1",
    ],
)
def test_only_the_program_is_replaced(line):
    assert with_launcher(line.replace("@", "waypost"), "/p/bin/waypost") == line.replace("@", "/p/bin/waypost")


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0), (1, 2, 0)])
def test_of_three_sources_one_answers_and_the_next_event_is_answered_again(order, started):
    sources = [{}, {"user": True}, {"plugin": True}]
    raw = json.dumps({"session_id": "chat", "source": "startup", "cwd": os.getcwd()}).encode()
    said = [bool(entry.answer("claude", "SessionStart", raw, **sources[at])) for at in order * 2]
    assert said == [True, False, False] * 2
