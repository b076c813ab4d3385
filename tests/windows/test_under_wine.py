"""waypost on Windows's Python. `make test-windows` runs this file under Wine."""

import json
import locale
import os
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from chats import Chat
from support import PLAN, REPOSITORY, read_lines

from waypost import Task, WaypostError
from waypost.system import disk
from waypost.system.filelock import FileLock

JAPANESE = "表示を直す"  # in cp932 the first character ends in the byte of a backslash

LOOP = """\
import contextlib, sys
from waypost import Task, Waiting
task = Task.open("job")
print(flush=True)
sys.stdin.readline()
with contextlib.suppress(Waiting):  # the other worker has the last record
    while unit := task.next(sys.argv[1]):
        task.done(unit.id, output=unit.data, worker=sys.argv[1])
        print(unit.id, flush=True)
"""

# Starts a grandchild by way of a child that ends at once. The grandchild holds a lock for as long as it lives.
TREE = """\
import os, subprocess, sys, time
from waypost.system.filelock import FileLock
role = sys.argv[1]
if role == "grandchild":
    with FileLock("alive"):
        open("started", "w").close()
        time.sleep(300)
elif role == "child":
    subprocess.Popen([sys.executable, __file__, "grandchild"])
else:
    subprocess.run([sys.executable, __file__, "child"])
    while not os.path.exists("started"):
        time.sleep(0.05)
    print("ok")
    time.sleep(300 if role == "hang" else 0)
"""


def loop(worker):
    process = subprocess.Popen([sys.executable, "-c", LOOP, worker], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    process.stdout.readline()
    return process


def results():
    return read_lines(".waypost/tasks/job/phases/main/output.jsonl")


def assert_tree_has_ended():
    assert Path("started").exists()
    with FileLock("alive", timeout=20):
        pass


def hook(*words, payload, prefix=b""):
    given = prefix + json.dumps(payload, ensure_ascii=False).encode()
    ran = subprocess.run(["waypost", "hook", *words], input=given, capture_output=True, check=True)
    assert not ran.stderr
    return json.loads(ran.stdout.decode("ascii")) if ran.stdout else None


def test_this_is_windows_with_a_legacy_code_page_and_the_installed_wheel():
    assert (sys.platform, locale.getencoding()) == ("win32", "cp1252")
    assert "site-packages" in disk.__file__


def test_the_demo_tells_its_story():
    ran = subprocess.run([sys.executable, REPOSITORY / "examples" / "demo.py"], capture_output=True, encoding="utf-8")
    assert ran.returncode == 0, ran.stdout + ran.stderr
    refusal = ran.stdout.partition("$ waypost done 4")[2].partition("(exit 3)")[0]
    for text in ("REFUSED", "Never push to main.", "Write the tokenizer by hand", "tests/ is still to do"):
        assert text in refusal


def test_a_held_lock_is_told_whatever_call_failed_before():
    with FileLock("lock"):
        rival = FileLock("lock")
        assert disk.read("missing") is None
        assert not rival.try_acquire()
        rival.close()


def test_two_processes_share_a_task_and_do_each_record_once():
    Task.start(range(300), name="job", goal="Count.")
    workers = [loop("a"), loop("b")]
    for worker in workers:
        worker.stdin.close()
    done = [worker.stdout.read().split() for worker in workers]
    assert [worker.wait() for worker in workers] == [0, 0]
    assert all(done)
    assert sorted(map(int, done[0] + done[1])) == sorted(int(line["id"]) for line in results()) == [*range(1, 301)]


def test_a_killed_loop_loses_nothing_that_it_was_told_is_recorded():
    task, acknowledged = Task.start(range(2000), name="job", goal="Count."), []
    for _ in range(4):
        worker = loop("a")
        worker.stdin.close()
        acknowledged += [worker.stdout.readline().decode().strip() for _ in range(10)]
        worker.kill()
        acknowledged += worker.stdout.read().decode().split()
        assert worker.wait() == 1
    unit, ids = task.next("a"), [line["id"] for line in results()]
    assert ids == [str(number) for number in range(1, int(unit.id))]
    assert set(acknowledged) <= set(ids)


def test_a_long_wait_for_the_lock_says_so_and_then_goes_on():
    Task.start(range(3), name="job", goal="Count.")
    with FileLock(".waypost/local/tasks/job/lock"):
        child = subprocess.Popen(["waypost", "done", "1"], stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        assert child.stderr.readline().startswith(b"waypost: waiting for ")
    assert b"Recorded" in child.communicate()[0]


def test_a_call_from_inside_the_lock_is_refused():
    task = Task.start(range(3), name="job", goal="Count.")
    with FileLock(".waypost/local/tasks/job/lock"), pytest.raises(WaypostError, match="signal handler"):
        task.note("Stopped.")
    task.note("Stopped.")


def test_a_file_is_replaced_once_a_reader_has_closed_it():
    Path("file").write_bytes(b"old")
    Path("other").write_bytes(b"other")
    with open("file", "rb") as reader:
        with pytest.raises(PermissionError):
            os.replace("other", "file")
        threading.Timer(0.2, reader.close).start()
        disk.replace(os.path.abspath("file"), [b"new"])
    assert Path("file").read_bytes() == b"new"


@pytest.mark.parametrize(("role", "seconds", "code"), [("hang", 8, 3), ("leave", 100, 0)])
def test_run_ends_a_whole_process_tree_at_the_timeout_or_when_its_root_ends(waypost, role, seconds, code):
    Task.start(["one"], name="job", goal="Count.")
    Path("tree.py").write_text(TREE)
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as bystander:
        waypost("run", "--timeout", seconds, "--", sys.executable, "tree.py", role, code=code)
        assert bystander.poll() is None
        bystander.communicate(b"\n")
    assert_tree_has_ended()


def test_a_killed_run_takes_its_process_tree_along_and_the_next_run_finishes(waypost):
    Task.start(["one", "two"], name="job", goal="Count.")
    Path("tree.py").write_text(TREE)
    command = [sys.executable, "-m", "waypost", "run", "--", sys.executable, "tree.py", "hang"]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL) as run:
        while not Path("started").exists() and run.poll() is None:
            time.sleep(0.05)
        run.kill()
    assert_tree_has_ended()
    assert "complete" in waypost("run", "--jobs", 2, "--", sys.executable, "-c", "print('ok')").stdout


def test_a_verify_command_runs_in_cmd_and_a_failure_says_so(waypost):
    Path("plan.md").write_text("# Plan\n\n- [ ] 1. Build\n  - Verify: `type built-%WAYPOST_UNIT%.txt`\n")
    waypost("start", "plan.md")
    waypost("trust")
    assert "cmd.exe ran this" in waypost("done", 1, code=3).stdout
    Path("built-1.txt").write_text("built")
    waypost("done", 1)


def test_run_finds_a_cmd_launcher_by_its_bare_name(waypost):
    Task.start(["one"], name="job", goal="Count.")
    Path("agent.cmd").write_text("@echo first\n@echo second\n")
    waypost("run", "--", "agent")
    assert results()[0]["output"].splitlines() == ["first", "second"]


@pytest.mark.parametrize("pipe", ["cp1252", "cp932"])
def test_japanese_text_comes_through_pipes_of_a_legacy_code_page(waypost, monkeypatch, pipe):
    monkeypatch.setenv("PYTHONIOENCODING", pipe)
    waypost("start", "-", "--name", "job", input=f"# 計画\n\n- [ ] {JAPANESE}\n- [ ] 試験する\n")
    waypost("note", "途中まで ✓")
    brief = waypost("resume").stdout
    assert JAPANESE in brief
    assert "途中まで ✓" in brief
    assert JAPANESE in json.dumps(waypost.json("next"), ensure_ascii=False)


def test_run_gives_a_python_script_japanese_text_and_records_its_answer(waypost):
    Task.start([JAPANESE], name="job", goal="Count.")
    script = f"import sys; print({JAPANESE!a} if {JAPANESE!a} in sys.stdin.read() else 'garbled')"
    waypost("run", "--", sys.executable, "-c", script)
    assert results()[0]["output"] == JAPANESE
    waypost("export", "--out", "out.csv")
    waypost("report", "--out", "report.html")
    assert JAPANESE in Path("out.csv").read_text("utf-8-sig")
    assert "</html>" in Path("report.html").read_text("utf-8")


def test_run_does_not_record_an_answer_in_cp932_as_done(waypost):
    task = Task.start(["one"], name="job", goal="Count.")
    script = f"import sys; sys.stdout.buffer.write({JAPANESE.encode('cp932')})"
    ran = waypost("run", "--", sys.executable, "-c", script, code=3)
    assert "UTF-8" in ran.stdout + ran.stderr
    assert task.status().counts.blocked == 1


def test_a_crlf_plan_with_a_bom_is_ticked_and_replanned_with_its_bytes_kept(waypost):
    saved = PLAN.replace("\n", "\r\n").encode("utf-8-sig")
    Path("plan.md").write_bytes(saved)
    waypost("start", "plan.md")
    waypost("done", 1)
    ticked = saved.replace(b"[ ] 1.", b"[x] 1.")
    assert Path("plan.md").read_bytes() == ticked
    Path("plan.md").write_bytes(ticked + b"- [ ] 8. Announce it\r\n")
    waypost("replan")
    assert waypost.json("status")["counts"]["open"] == 7
    assert not any(b"\r" in path.read_bytes() for path in Path(".waypost/tasks").rglob("*.jsonl"))


def test_rescue_finds_the_last_conversation_of_this_folder(waypost):
    Chat().person(f"{JAPANESE}. Never push to main.").edit("view.py").save_in_home()
    brief = waypost("rescue").stdout
    assert f"{JAPANESE}. Never push to main." in brief
    assert "view.py" in brief


def test_install_writes_lines_for_powershell_and_uninstall_gives_the_bytes_back(waypost):
    settings, saved = Path(".claude/settings.json"), b'{\r\n  "model": "opus"\r\n}\r\n'
    settings.parent.mkdir()
    settings.write_bytes(saved)
    hosts = ("claude", "codex", "copilot", "cursor", "gemini", "opencode")
    waypost("install", *hosts, "--allow")
    written = json.loads(settings.read_bytes())
    assert written["hooks"]["Stop"][0]["hooks"][0]["command"] == "waypost hook claude Stop; exit 0"
    assert "PowerShell(waypost done:*)" in written["permissions"]["allow"]
    waypost("uninstall", *hosts)
    assert [(path, path.read_bytes()) for path in Path().rglob("*") if path.is_file()] == [(settings, saved)]


def test_with_git_bash_claude_gets_the_same_line_as_on_other_systems(waypost, monkeypatch):
    for name in ("Git/cmd/git.exe", "Git/bin/bash.exe"):
        (Path.home() / name).parent.mkdir(parents=True)
        (Path.home() / name).touch()
    monkeypatch.setenv("PATH", str(Path.home() / "Git" / "cmd"), prepend=os.pathsep)
    waypost("install", "claude")
    assert '"command": "d=' in Path(".claude/settings.json").read_text()


def test_claudes_hook_brings_the_brief_after_a_compaction(waypost, started, project):
    chat = Chat().person(JAPANESE).compact().save_in_home()
    waypost("resume", env=os.environ | {"CLAUDE_CODE_SESSION_ID": "chat-1"})
    payload = {"session_id": "chat-1", "cwd": str(project), "source": "compact", "transcript_path": str(chat)}
    brief = hook("claude", "SessionStart", payload=payload)["hookSpecificOutput"]["additionalContext"]
    assert "Write the grammar" in brief
    assert JAPANESE in brief


def test_cursors_hook_finds_the_task_from_a_root_that_is_a_urls_path(started, project, monkeypatch):
    root = f"/{project.drive.lower()}{project.as_posix()[2:]}"
    monkeypatch.chdir(Path.home())
    payload = {"conversation_id": "chat-1", "workspace_roots": [root]}
    said = hook("cursor", "sessionStart", payload=payload, prefix=b"\xef\xbb\xbf")
    assert "waypost resume" in said["additional_context"]
