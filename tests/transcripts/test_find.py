"""Finding a folder's conversations in each host's store."""

import json
import os
import re
import sqlite3
from contextlib import closing
from hashlib import sha256
from pathlib import Path

import pytest
from host_records import compressed

from waypost.conversation.find import by_id, conversations


def save(path, *records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records), encoding="utf-8")
    return path


def claude(root, folder, id, child=False):
    path = root / "projects" / re.sub(r"[^A-Za-z0-9]", "-", str(folder)) / f"{id}.jsonl"
    return save(path, {"type": "queue-operation"}, {"type": "user", "cwd": str(folder), "isSidechain": child})


def codex(root, folder, id, child=False):
    meta = {"id": id, "cwd": str(folder), "source": {"subagent": "review"} if child else "cli"}
    return save(root / f"sessions/2026/01/02/rollout-2026-01-02T03-04-05-{id}.jsonl", {"payload": meta})


def copilot(root, folder, id, child=False):
    if not child:  # a subagent has no file of its own
        save(root / "session-state" / id / "events.jsonl", {"data": {"context": {"cwd": str(folder)}}})


def gemini(root, folder, id, child=False):
    digest = sha256(str(folder).encode()).hexdigest()
    project = root / ".gemini/tmp" / digest[:8]
    header = {"sessionId": id, "projectHash": digest, "kind": "subagent" if child else "main"}
    save(project / f"chats/session-2026-01-02T03-04-{id[:8]}.jsonl", header)
    (project / ".project_root").write_text(str(folder), encoding="utf-8")


def opencode(root, folder, id, child=False):
    (root / "opencode").mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(root / "opencode/opencode.db")) as database, database:
        database.execute("CREATE TABLE IF NOT EXISTS session(id, directory, parent_id, time_updated)")
        database.execute("INSERT INTO session VALUES (?, ?, ?, 1000)", (id, str(folder), "parent" if child else None))


HOSTS = [
    (claude, "CLAUDE_CONFIG_DIR", ".claude"),
    (codex, "CODEX_HOME", ".codex"),
    (copilot, "COPILOT_HOME", ".copilot"),
    (gemini, "GEMINI_CLI_HOME", ""),
    (opencode, "XDG_DATA_HOME", ".local/share"),
]


@pytest.mark.parametrize(("store", "variable", "default"), HOSTS)
@pytest.mark.parametrize("moved", [False, True])
def test_a_folder_has_its_own_and_its_subfolders_conversations(project, monkeypatch, store, variable, default, moved):
    root = Path.home() / ("else[where]" if moved else default)
    if moved:
        monkeypatch.setenv(variable, str(root))
    store(root, project, "here")
    store(root, project / "docs", "below")
    store(root, f"{project}-docs", "beside")
    store(root, project, "child", child=True)
    found = conversations(str(project))
    assert sorted((one.id, one.host) for one in found) == [("below", store.__name__), ("here", store.__name__)]
    assert by_id("here") == by_id("here", store.__name__) == next(one for one in found if one.id == "here")
    assert by_id("beside").id == "beside"


def test_vscode_chats_are_found_unless_they_are_empty(project):
    for home in (".config", "Library/Application Support", "AppData/Roaming"):
        workspace = Path.home() / home / "Code/User/workspaceStorage/1"
        save(workspace / "workspace.json", {"folder": project.as_uri()})
        save(workspace / "chatSessions/here.json", {"requests": [{"requestId": "1"}]})
        save(workspace / "chatSessions/empty.json", {"requests": []})
    assert conversations(".") == [by_id("here", "vscode")]


def test_the_newest_comes_first_whatever_its_host(project):
    os.utime(claude(Path.home() / ".claude", project, "old"), (1, 1))
    os.utime(codex(Path.home() / ".codex", project, "new"), (2, 2))
    assert [one.id for one in conversations(".")] == ["new", "old"]


@pytest.mark.parametrize("id", ["", "*", "../here", "gone"])
def test_an_id_is_never_a_pattern_or_a_path(project, id):
    claude(Path.home() / ".claude", project, "here")
    assert by_id(id) is None


def test_a_damaged_store_hides_no_other(project):
    claude(Path.home() / ".claude", project, "here")
    codex(Path.home() / ".codex", project, "torn").write_bytes(b'{"payl\xff')
    save(Path.home() / ".local/share/opencode/opencode.db", "not a database")
    save(Path.home() / ".gemini/projects.json", [])
    assert [one.id for one in conversations(".")] == ["here"]


def test_a_damaged_first_line_does_not_hide_a_conversation(project):
    gemini(Path.home(), project, "gem")
    rollout = codex(Path.home() / ".codex", project, "cod")
    for path in (rollout, *Path.home().glob(".gemini/tmp/*/chats/*")):
        path.write_text('{"torn\n' + json.dumps({"payload": {"cwd": str(project)}}) + "\n", encoding="utf-8")
    assert sorted(one.id for one in conversations(".")) == ["cod", "gem"]
    assert by_id("gem").host == "gemini"


def test_a_compressed_rollout_is_found(project):
    plain = codex(Path.home() / ".codex", project, "here")
    Path(f"{plain}.zst").write_bytes(compressed(plain.read_bytes()))
    plain.unlink()
    assert [one.id for one in conversations(".")] == [by_id("here").id]


def test_opencodes_database_can_be_named(project, monkeypatch):
    opencode(Path.home() / "elsewhere", project, "here")
    monkeypatch.setenv("OPENCODE_DB", str(Path.home() / "elsewhere/opencode/opencode.db"))
    assert [one.id for one in conversations(".")] == ["here"]


def test_a_vscode_chat_belongs_to_each_root_of_its_workspace(project):
    file = project / "all.code-workspace"
    file.write_text('{"folders": [{"path": "api"}, // the server\n{"path": "web"},]}', encoding="utf-8-sig")
    for home in (".config", "Library/Application Support", "AppData/Roaming"):
        workspace = Path.home() / home / "Code/User/workspaceStorage/1"
        save(workspace / "workspace.json", {"workspace": file.as_uri()})
        save(workspace / "chatSessions/here.json", {"requests": [{"requestId": "1"}]})
    assert [len(conversations(folder)) for folder in ("api", "web", "docs")] == [1, 1, 0]


def test_cursors_projects_are_told_apart_by_the_folders_that_exist(project):
    (project / "docs").mkdir()
    for id, folder in {"here": project, "below": project / "docs", "beside": f"{project}-old"}.items():
        name = re.sub(r"[^A-Za-z0-9]+", "-", str(folder)).strip("-")
        save(Path.home() / ".cursor/projects" / name / "agent-transcripts" / id / f"{id}.jsonl")
    assert sorted(one.id for one in conversations(".")) == ["below", "here"]
    assert by_id("beside").host == "cursor"


def test_a_codex_thread_with_several_files_is_found_by_its_latest():
    first = codex(Path.home() / ".codex", Path.cwd(), "thread-1")
    later = save(first.with_stem(f"{first.stem}_file-2"), {"payload": {"id": "thread-1", "cwd": os.getcwd()}})
    os.utime(first, (1, 1))
    assert by_id("thread-1").path == conversations(os.getcwd())[0].path == str(later)
