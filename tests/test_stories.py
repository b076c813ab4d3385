"""The two stories that waypost exists for, told with the real command."""

import json
import subprocess
import sys

from support import REPOSITORY, kinds, read_lines

from waypost import Task


def test_an_agent_that_skips_ahead_is_refused_and_briefed(started, waypost):
    waypost("done", 1)
    waypost("decide", "Write the tokenizer by hand", "--why", "clearer errors")
    waypost("note", "The tokenizer is in tokens.py")
    waypost("done", 2)
    files = [started / "phases/main/output.jsonl", started / "progress.json"]
    before = [path.read_bytes() for path in files]

    told = waypost("done", 4, code=3).stdout

    assert [path.read_bytes() for path in files] == before
    expected = ["Ship version 2", "Never push to main.", "Use uv, not pip.", "by hand", "clearer errors", "tokens.py"]
    assert all(part in told for part in [*expected, "The next step is 3", "run: waypost done 3"])
    assert waypost.json("done", 3)["unit"]["id"] == "4"


def test_a_cursor_ahead_of_the_output_is_rolled_back(project, waypost):
    task = Task.start(({"n": n} for n in range(500)), goal="Label each.", name="labels")
    task.done("1..381")
    folder = project / ".waypost/tasks/labels"
    output = folder / "phases/main/output.jsonl"
    output.write_bytes(b"".join(output.read_bytes().splitlines(keepends=True)[:380]))

    assert kinds(waypost.json("check", code=3)) == ["cursor-ahead"]
    assert json.loads((folder / "progress.json").read_text())["cursor"] == 381
    reply = waypost.json("resume")

    assert (reply["cursor"], reply["unit"]["data"]) == (380, {"n": 380})
    assert all(part in reply["brief"] for part in ("cursor-ahead", "Repaired", "380", "The next record is 381"))
    assert "cursor-ahead" in [entry.get("kind") for entry in read_lines(folder / "journal.jsonl")]
    assert kinds(waypost.json("check")) == []


def test_the_demo_plays_the_first_story_and_leaves_nothing(project, monkeypatch):
    monkeypatch.setenv("WAYPOST_DIR", str(project / "elsewhere"))
    ran = subprocess.run([sys.executable, REPOSITORY / "examples/demo.py"], capture_output=True, text=True, check=True)
    refusal = ran.stdout.partition("$ waypost done 4\n")[2].partition("(exit 3)")[0]
    assert "The next step is 3" in refusal
    assert not list(project.iterdir())
