"""A tiny run of each speed benchmark. They check their own work; how long it takes is not for a test to judge."""

import json
import subprocess
import sys

import pytest
from chats import Chat
from support import REPOSITORY

posix = pytest.mark.skipif(sys.platform == "win32", reason="peak memory is read with wait4")


def figures(name, *options):
    command = [sys.executable, REPOSITORY / "benchmarks" / name, *options]
    ran = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=300)
    assert ran.stdout, ran.stderr
    return json.loads(ran.stdout)


def test_a_conversation_is_cut_at_its_loss_and_scored_beside_the_summary(tmp_path):
    chat = Chat().person("Port billing").assistant("Ported.").person("Never push").compact("They said: Never push")
    folder = chat.person("Typed after the loss").save(tmp_path / "chats" / "a.jsonl").parent
    (folder / "expected.json").write_text(json.dumps([{"file": "a.jsonl", "state": ["Ported.", "Never said"]}]))
    got = figures("conversations.py", folder, "--briefs", tmp_path / "briefs")
    assert got["messages"] == "2 of 2; where the host's summary can be read, 2 to its 1, of 2"
    assert got["state"].startswith("1 of 2;")
    assert not got["passed"]
    assert "after the loss" not in (tmp_path / "briefs" / "a-3.md").read_text(encoding="utf-8")


def test_denials_and_near_misses_are_counted(tmp_path):
    chat = Chat().person("Go")
    for command in ("make && git push", "git stash push", "ls"):
        chat.shell(command)
    got = figures("denials.py", chat.save(tmp_path / "chats" / "a.jsonl").parent)
    assert (got["commands"], got["git push: denied"], got["git push: near miss"]) == (3, 1, 1)


def test_every_checkpoint_is_synced():
    got = figures("checkpoints.py", "--no-peers", "--units=10", "--turns=2")
    assert (got["syncs a checkpoint"], len(got["checkpoints a second"])) == (1, 4)


@posix
def test_commands_are_timed_on_every_kind_of_task():
    got = figures("commands.py", "--short=20", "--long=2000", "--rounds=1")
    assert [list(each) for each in got["against python -c pass"].values()] == [["next", "done", "resume"]] * 5


@posix
def test_the_large_fixture_is_a_healthy_task():
    got = figures("check.py", "--lines=2000", "--rounds=1")
    assert list(got["peak MB"]) == ["json.loads", "check", "resume with no index", "start --records, CSV"]


@posix
def test_run_records_every_unit():
    assert figures("run.py", "--units=3", "--rounds=1")["targets met"]["every unit recorded"]


@posix
def test_an_isolated_run_survives_its_kills():
    got = figures("isolated_kills.py", "--kills=4")
    assert got["passed"], got
    assert got["commits"] >= 3


@posix
def test_hooks_give_the_brief():
    got = figures("hooks.py", "--rounds=1", "--megabytes=2")
    assert got["idle hooks, ms"]
    assert list(got["post-compaction hook against python -c pass"]) == ["with a task", "with none"]


def test_reopening_in_bulk_leaves_every_record_open():
    got = figures("reopen.py", "--records=30", "--rounds=1")
    assert (got["targets met"]["every count is right"], len(got["seconds"])) == (True, 6)


@posix
def test_map_is_timed_killed_and_weighed():
    assert len(figures("mapping.py", "speed", "--no-peers", "--records=50", "--turns=1")["times the ideal"]) == 3
    assert not any(figures("mapping.py", "kills", "--kills=2")["faults"].values())
    assert figures("mapping.py", "memory", "--records=200")["right"]
    assert len(figures("mapping.py", "add", "--records=200")["milliseconds"]) == 2
