"""status, show and log."""

import json
import re

import pytest
from support import git, kinds

from waypost import Task
from waypost.externalize import history
from waypost.system import jsonl

MARKUP = "[bold]x[/red] :smile:"
ESCAPES = "\x1b]0;owned\x07\x1b[2J\x9b\u202e"


@pytest.fixture
def terminal(cli, monkeypatch):
    monkeypatch.setenv("TERM", "xterm-256color")
    monkeypatch.setenv("COLUMNS", "200")
    monkeypatch.setattr("_pytest.capture.CaptureIO.isatty", lambda _: True)


def test_status_describes_and_gives_no_orders(cli, started):
    cli("done", "1..2")
    text = cli("status")
    assert "2 of 7 steps done" in text
    assert "next  3  Lint the sources" in text
    assert text.endswith("If you are asked to continue it, `waypost resume` does so.\n")
    assert not re.search("Do this|waypost done", text)


def test_status_reports_findings_and_still_exits_0(cli, started):
    (started / "progress.json").write_text('{"phase": "main", "cursor": 3}')
    assert "cursor-ahead" in cli("status")
    assert kinds(cli.json("status")) == ["cursor-ahead"]


def test_status_survives_lost_units(cli, started):
    (started / "phases/main/units.jsonl").unlink()
    assert "damaged" in cli("status")
    assert "waypost check" in cli("show", 1, code=2)


def test_status_shows_only_the_units_around_the_cursor(cli):
    Task.start(range(1, 101), goal="G").done("1..50")
    assert re.findall(r"(?m)^  \w+ +(\d+) ", cli("status")) == list(map(str, range(48, 57)))


def test_a_terminal_gets_a_bar_unless_colour_is_refused(cli, started, terminal, monkeypatch):
    assert "━" in cli("status")
    assert "\x1b[" in cli("log")
    assert cli.json("status")["cursor"] == 0
    monkeypatch.setenv("NO_COLOR", "1")
    assert "\x1b" not in cli("status") + cli("log")


@pytest.mark.parametrize("line", ["status", "status --all", "log", "show", "show 1", "resume", "next"])
def test_the_users_text_is_not_read_as_terminal_markup(cli, terminal, line):
    text = MARKUP + ESCAPES
    task = Task.start([text, text], goal=text, rules=[text])
    task.note(text)
    task.done(1, summary=text)
    task.block(2, text)
    shown = re.sub(r"\x1b\[[\d;]*m", "", cli(*line.split()))
    assert MARKUP in shown
    assert shown.replace("\n", "").isprintable()


def test_show_lists_the_ids_that_retire_takes(cli, started):
    id = cli.json("decide", "By hand", "--why", "clearer")["id"]
    assert f"[{id}] By hand (why: clearer)" in cli("show")
    assert "By hand" not in cli("show", "--rules")
    assert "Never push" not in cli("show", "--decisions")
    cli("retire", cli.json("show", "--rules")["rules"][0]["id"])
    assert cli.json("next")["rules"] == ["Use uv, not pip."]


def test_show_gives_everything_about_one_unit(cli, started):
    cli("done", 2, "--output", '"too soon"', code=3)
    cli("note", "about another step")
    cli("done", 1)
    for number in range(60):
        cli("note", f"note {number}.")
    cli("done", 2, "--summary", "first try", "--output", json.dumps("long " * 500))
    cli("reopen", 2, "--reason", "too slow")
    text = cli("show", 2)
    expected = ["tokenizer", "Ship version 2", "Never push", "too soon", "note 0.", "first try", "too slow"]
    assert all(part in text for part in [*expected, "long " * 500])
    assert "another step" not in text
    reply = cli.json("show", 2)
    assert (reply["status"], len(reply["notes"]), reply["refused"][0]["output"]) == ("open", 60, "too soon")
    assert [line["status"] for line in reply["history"]] == ["done", "open"]


def test_showing_an_unknown_id_names_the_real_ones(cli, started):
    assert "from 1 to 7" in cli("show", 8, code=2)


def test_a_reviewer_sees_the_changes_of_every_attempt_and_how_to_decide(cli, project, plan):
    git("init", "-q")
    (project / "old.txt").write_text("before\n")
    git("add", ".")
    git("commit", "-qm", "Begin")
    cli("start", plan, "--review")
    (project / "old.txt").write_text("after\n")
    assert "Stop and wait" in cli("done", 1)
    cli("reopen", 1, "--reason", "add a test")
    (project / "test.txt").write_text("a line\n" * 50_000)
    cli("done", 1)
    text = cli("show", 1)
    assert all(part in text for part in ("-before", "+after", "+a line", "is cut", "approve 1", "reopen 1 --reason"))
    assert len(text) < 30_000
    assert cli.json("approve", 1)["unit"]["id"] == "2"
    assert "waypost approve" not in cli("show", 1)


def test_the_log_merges_the_journal_and_the_outputs_by_time(cli, started, monkeypatch):
    times = (f"2999-01-01T00:00:{second:02}.000Z" for second in range(60))
    monkeypatch.setattr(jsonl, "now", lambda: next(times))
    cli("done", 1)
    cli("note", "one\n2999-01-01 00:00:00  done  7")
    cli("done", 4, "--output", '"kept"', code=3)
    cli("done", 2)
    for extent in ([], ["--all"]):
        events = [entry["event"] for entry in cli.json("log", *extent)["entries"]]
        assert events == ["start", "output", "note", "refusal", "output"]
    assert 'output: "kept"' in cli("log")
    assert len(re.findall(r"(?m)^\d{4}-", cli("log"))) == 5


def test_the_log_is_bounded_and_says_how_to_see_more(cli):
    Task.start(range(1, 101), goal="G").done("1..100")
    assert "--limit N or --all" in cli("log")
    assert "--limit" not in cli("log", "--limit", 101)
    assert [entry["unit"] for entry in cli.json("log")["entries"]] == list(map(str, range(51, 101)))
    assert len(cli.json("log", "--all")["entries"]) == 101


def test_the_log_shows_a_failed_checks_output(cli, project):
    (project / "check.py").write_text("raise SystemExit('three tests failed')")
    (project / "plan.md").write_text("## Steps\n- [ ] 1. Fix it\n  - verify: `python check.py`\n- [ ] 2. Rest\n")
    cli("start", "plan.md")
    cli("trust")
    cli("done", 1, code=3)
    assert "| three tests failed" in cli("log")


def test_the_log_passes_over_damage(cli, started):
    cli("done", 1)
    for name in ("journal.jsonl", "phases/main/output.jsonl"):
        with open(started / name, "ab") as file:
            file.write(b'\xff\n[]\n{"event": 1, "status": []}\n{"id": "2", "sta')
    assert [entry["event"] for entry in cli.json("log")["entries"]] == ["start", "output"]


def test_the_end_of_a_long_history_is_read_without_the_rest(project, monkeypatch):
    rows = ({"id": str(n), "status": "done", "output": "x" * (200_000 if n == 19_998 else 1)} for n in range(20_000))
    (project / "output.jsonl").write_bytes(b"".join(map(jsonl.encode, rows)))
    parsed, decode = [], jsonl.decode
    monkeypatch.setattr(jsonl, "decode", lambda raw: parsed.append(raw) or decode(raw))
    latest = history.latest([history.File("output.jsonl", "main")], 3)
    assert [event["unit"] for event in latest] == ["19997", "19998", "19999"]
    assert len(parsed) < 10
