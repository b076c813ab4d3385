"""A host is one folder and one line in the registry."""

import json
import re
import shutil
from pathlib import Path
from subprocess import run

import pytest
from support import REPOSITORY

from waypost.hosts import registry

SOURCE = REPOSITORY / "src" / "waypost"
# Names in pasted chats, and of plan formats: any host's agent may be given either.
VOCABULARY = {"conversation/readers/speakers.py", "importing/plans/dialects.py"}
NOT_A_HOST = r"codex_internal_context|CLAUDE_CODE_GIT_BASH_PATH"
# "cursor" is also a task's position, so it counts only as the program's name or folder.
A_HOST = (
    "(?i:"
    + "|".join(name for name in registry.NAMES if name != "cursor")
    + r"|vs code)|\bCursor\b|[\"/]\.cursor|hosts\.cursor"
)


def test_shared_source_names_no_host():
    shared = {path.relative_to(SOURCE).as_posix() for path in SOURCE.rglob("*.py")} - VOCABULARY
    naming = [
        f"{name}:{number}"
        for name in sorted(shared)
        if not name.startswith("hosts/")
        for number, line in enumerate((SOURCE / name).read_text("utf-8").split("\n"), 1)
        if re.search(A_HOST, re.sub(NOT_A_HOST, "", line))
    ]
    assert naming == []


@pytest.mark.parametrize("name", registry.NAMES)
def test_a_hosts_description_lists_exactly_the_modules_in_its_folder(name):
    present = {path.stem for path in (SOURCE / "hosts" / name).glob("*.py")}
    assert set(registry.get(name).modules) == present & {"hooks", "install", "transcript", "headless", "plugin"}


def test_the_inner_of_two_nested_hosts_is_taken_for_the_caller():
    assert registry.session_variables()[:2] == ["CODEX_THREAD_ID", "CLAUDE_CODE_SESSION_ID"]


def test_the_documented_toy_host_works_with_only_its_folder_and_a_registry_line(project, monkeypatch):
    copy = shutil.copytree(SOURCE, project.parent / "src" / "waypost")
    page = (REPOSITORY / "docs" / "adding-a-host.md").read_text("utf-8")
    (copy / "hosts" / "toy").mkdir()
    for name, body in re.findall(r"(?ms)^```python file=src/waypost/hosts/toy/(\S+)\n(.*?)^```$", page):
        (copy / "hosts" / "toy" / name).write_text(body, "utf-8")
    names = copy / "hosts" / "registry.py"
    names.write_text(names.read_text("utf-8").replace("\nNAMES = (\n", '\nNAMES = (\n    "toy",\n'), "utf-8")
    monkeypatch.setenv("PYTHONPATH", str(copy.parent))

    def waypost(*arguments, given=""):
        return run(["waypost", *arguments], input=given, capture_output=True, encoding="utf-8").stdout

    waypost("install", "toy")
    assert json.loads(waypost("doctor", "toy", "--json"))["hosts"]["toy"] == {
        "installed": ["project"],
        "test": "passed",
    }

    (Path.home() / ".toy").mkdir()
    record = {"type": "toy", "cwd": str(project), "user": "Paint the fence green."}
    (Path.home() / ".toy" / "chat-1.jsonl").write_text(json.dumps(record) + "\n")
    assert "Paint the fence green." in waypost("rescue")

    monkeypatch.setenv("TOY_CHAT", "chat-1")
    waypost("start", "-", "--name", "fence", given="# Fence\n\nGoal: A fine fence\n\n- [ ] Sand it\n")
    brief = json.loads(waypost("hook", "toy", "Compacted", given='{"chat": "chat-1"}'))["context"]
    assert "Sand it" in brief and "Paint the fence green." in brief

    assert "toy" in waypost("run", "--help")
    waypost("uninstall", "toy")
    assert not (project / ".toy").exists()
