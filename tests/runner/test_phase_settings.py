"""Each phase's own settings, limits on cost and tokens, and what a run records of itself."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest
from pipelines.making import TASK_DIR, call, results, start, write
from support import read_lines

from waypost import InputError, Task
from waypost.api.runs import Usage, read_runs

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="its agents are shell scripts")

RECORDS = 'a\neach = "items.txt"\n'
LOCAL = Path(".waypost/local/tasks/job")


def answer(text="ok", **more):
    result = {"type": "result", "result": text, "total_cost_usd": 0.1, "usage": {"input_tokens": 100}} | more
    return f"cat <<'END'\n{json.dumps(result)}\nEND\n"


@pytest.fixture
def claude(tmp_path_factory, monkeypatch):
    """Put a script in the host's place. It notes the phase and its flags in ../calls."""
    folder = tmp_path_factory.mktemp("bin")
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")

    def script(body=""):
        notes = 'cat > "../seen-$WAYPOST_UNIT"; shift 3; echo $WAYPOST_PHASE $WAYPOST_REVIEW "$@" >> ../calls'
        reviews = f'if [ "$WAYPOST_REVIEW" ]; then {answer("APPROVE")}exit; fi'
        (folder / "claude").write_text(f"#!/bin/sh\n{notes}\n{reviews}\n{body or answer()}")
        (folder / "claude").chmod(0o755)

    script()
    return script


def calls():
    return Path("../calls").read_text().splitlines() if Path("../calls").exists() else []


def runs():
    return read_runs(Task.open("job"))


def test_triage_a_script_and_a_reviewed_fixer_share_one_file(claude):
    start(
        RECORDS + 'args = ["--model", "small"]\nreview = false',
        'b\ncommand = "echo joined | tr a-z A-Z"\nreview = false',
        'c\neach = "a"\nreview_args = ["--model", "strict"]',
        items="ant",
    )
    call("trust")
    call("run", "--agent", "claude", "--review", "claude", "--", "--model", "large")
    assert calls() == ["a --model small", "c --model large", "c 1 --model strict"]
    assert results("b")["b"]["summary"] == "JOINED"
    assert runs().usage == {"a": Usage(100, 0.1), "c": Usage(200, 0.2)}


def test_a_file_that_names_every_agent_needs_none_on_the_command_line(claude):
    Path("job.toml").write_text('goal = "G"\n[[phase]]\nname = "a"\ncommand = ["touch", "a file"]\n')
    Task.start("job.toml")
    call("trust")
    assert "is complete" in call("run")
    assert Path("a file").exists()


def test_a_phase_without_an_agent_is_refused_before_any_work(claude):
    start(RECORDS + 'agent = "claude"', "b")
    assert "Say what to run for phase b" in call("run", code=2)
    assert calls() == []
    call("run", "--phase", "a")


def test_the_command_lines_flags_do_not_go_to_another_host(claude):
    start(RECORDS + 'agent = "claude"', items="ant")
    call("run", "--agent", "codex", "--", "--full-auto")
    assert calls() == ["a"]


def test_the_reviewer_takes_flags(claude):
    start(RECORDS, items="ant")
    call("run", "--agent", "claude", "--review", "claude", "--review-args", "--model 'a b'", "--", "--verbose")
    assert calls() == ["a --verbose", "a 1 --model a b"]
    assert "flags for a host" in call("run", "--review", "cat", "--review-args=-n", "--", "cat", code=2)


@pytest.mark.parametrize(
    ("setting", "shown"),
    [
        ('command = "echo ran >> ../calls; echo ok"', "echo ran >> ../calls; echo ok"),
        ('review = ["echo", "APPROVE"]', "echo APPROVE"),
        ('agent = "claude"\nargs = ["--allowedTools", "Bash"]', "claude --allowedTools Bash"),
        ('review = "claude"\nreview_args = ["--allowedTools", "Bash"]', "claude --allowedTools Bash"),
    ],
)
def test_what_a_file_names_runs_only_once_it_is_trusted(claude, setting, shown):
    start(RECORDS, f'b\neach = "a"\n{setting}', items="ant")
    said = call("run", "--agent", "claude", code=3)
    assert "will stop at phase b" in said and shown in said and calls() == ["a"]
    assert "attempts.jsonl" not in call("run", "--agent", "claude", code=3)
    assert (runs().last.status, "waypost trust" in runs().last.cause) == ("halted", True)
    assert shown in call("trust")
    assert "is complete" in call("run", "--agent", "claude")


def test_changed_flags_need_trust_again(claude):
    start(RECORDS + 'args = ["--model", "small"]')
    call("trust")
    write(RECORDS + 'args = ["--dangerously-skip-permissions"]')
    call("replan")
    call("run", "--agent", "claude", code=3)
    assert calls() == []


@pytest.mark.slow
def test_jobs_and_timeout_are_the_phases_own():
    together = "touch ../$WAYPOST_UNIT; until [ -e ../1 -a -e ../2 -a -e ../3 ]; do sleep 0.01; done; echo ok"
    alone = "mkdir ../busy && sleep 0.05 && rmdir ../busy && echo ok"
    start(RECORDS + "jobs = 3", 'b\neach = "a"\njobs = 1', "c\ntimeout = 0.05")
    script = f"case $WAYPOST_PHASE in a) {together};; b) {alone};; c) sleep 30;; esac"
    assert "Finished 6 units" in call("run", "--jobs", 2, "--timeout", 20, "--", "sh", "-c", script, code=3)
    assert (runs().last.failures, "ran out of time" in results("c")["c"]["reason"]) == (3, True)


def test_phase_stops_at_that_phases_end():
    start(RECORDS, 'b\neach = "a"', 'c\neach = "b"')
    for finished in ("6 units", "0 units"):
        said = call("run", "--phase", "b", "--", "echo", "ok")
        assert finished in said and "without --phase" in said and not results("c")
    assert "a, b, c" in call("run", "--phase", "d", "--", "echo", code=2)


@pytest.mark.parametrize(
    ("setting", "advice"),
    [
        ('agent = "Claude Code"', "Give one of claude"),
        ('agent = "claude"\ncommand = "x"', "both command and agent"),
        ("command = []", "is empty"),
        ('command = ["fix", "{data}"]', "WAYPOST_UNIT"),
        ('args = "--model x"', "Make it a list"),
        ("review = true", "Name the reviewer"),
        ('review = "x"\nreview_args = ["y"]', "names no host"),
        ("jobs = 0", "from 1 to 512"),
        ("jobs = true", "whole number"),
        ("timeout = nan", "positive number"),
        ('timeout = "5m"', "number of seconds"),
        ('isolate = "yes"', "true or false"),
    ],
)
def test_a_bad_setting_is_refused(setting, advice):
    with pytest.raises(InputError, match=advice):
        start(RECORDS + setting)


@pytest.mark.parametrize(
    ("setting", "version"), [("jobs = 2\ntimeout = 9", 1), ('command = "x"', 2), ("isolate = true", 2)]
)
def test_only_a_setting_that_cannot_be_ignored_needs_format_2(setting, version):
    start(RECORDS)
    write(RECORDS + setting)
    call("replan")
    assert max(line.get("format", 1) for line in read_lines(TASK_DIR / "journal.jsonl")) == version


@pytest.mark.parametrize(("option", "low", "high"), [("--max-cost", 0.3, 0.35), ("--max-tokens", 300, 301)])
def test_a_limit_counts_all_of_the_tasks_runs(claude, option, low, high):
    start(RECORDS, items="a b c d e f")
    call("run", "--agent", "claude", "--limit", 1)
    for _ in range(2):
        said = call("run", "--agent", "claude", option, low)
        assert "may go over" in said and "higher limit" in said and "300 tokens, $0.30" in said
        assert (len(calls()), runs().last.status) == (3, "limited")
    call("run", "--agent", "claude", option, high)
    assert runs().total == Usage(400, 0.4)


def test_failed_attempts_count_and_each_job_goes_over_by_one_process_at_most(claude):
    claude(answer("No.", is_error=True))
    start(RECORDS, items="a b c d e f g h i j")
    assert "up to 3 processes" in call("run", "--agent", "claude", "--jobs", 3, "--max-cost", 0.05)
    assert 1 <= len(calls()) <= 3
    assert runs().total.tokens == 100 * len(calls())


@pytest.mark.parametrize(
    "words",
    [
        ["--max-cost", 1, "--agent", "codex"],
        ["--max-tokens", 1, "--agent", "copilot"],
        ["--max-tokens", 1, "--", "cat"],
        ["--max-cost", 1, "--agent", "claude", "--review", "gemini"],
    ],
)
def test_a_limit_is_refused_for_an_agent_that_cannot_report_it(words):
    start(RECORDS)
    assert "cannot be kept" in call("run", *words, code=2)


def test_a_limit_halts_where_a_host_has_no_price(claude):
    claude(answer(total_cost_usd=0))
    start(RECORDS)
    assert "reported no cost" in call("run", "--agent", "claude", "--max-cost", 1, code=3)
    assert list(results("a")) == ["1"]


@pytest.mark.slow
def test_an_attempt_that_timed_out_is_said_to_be_uncounted(claude):
    claude("sleep 30")
    start(RECORDS + "timeout = 0.1", items="ant")
    assert "not counting 3 attempts that timed out" in call("run", "--agent", "claude", code=3)


def test_a_reset_past_max_wait_halts_at_once(claude):
    claude(answer("You've hit your usage limit. Try again in 2 days 3 hours.", is_error=True))
    start(RECORDS)
    assert "past the --max-wait" in call("run", "--agent", "claude", code=3)
    assert (len(calls()), runs().last.failures) == (1, 0)


@pytest.mark.slow
def test_a_reset_is_waited_for_with_no_calls_between():
    start(RECORDS, items="ant")
    script = "echo x >> ../calls; mkdir ../once && { echo 'HTTP 429: try again in 2.5s' >&2; exit 1; }; echo ok"
    began = time.time()
    assert "Waiting until" in call("run", "--", "sh", "-c", script)
    assert (len(calls()), time.time() - began >= 2.5) == (2, True)


def test_a_record_that_is_quoted_in_a_traceback_is_no_outage():
    Path("rows.jsonl").write_text('{"text": "We get\\nHTTP 429 all day"}\n')
    Task.start(records="rows.jsonl", name="rows", goal="Count")
    script = 'tail -n 1 | sed "s/^/ValueError: /" >&2; exit 1'
    assert "1 blocked" in call("run", "--task", "rows", "--max-wait", 1, "--", "sh", "-c", script, code=3)


@pytest.mark.parametrize(
    ("tool", "evidence", "status"),
    [
        ("Write", "", "blocked"),
        ("Bash", "", "blocked"),
        ("Edit", 'writes = "items.txt"', "blocked"),
        ("Bash", 'writes = "items.txt"', "done"),
    ],
)
def test_an_answer_after_a_denial_counts_only_with_evidence_and_no_denied_edit(claude, tool, evidence, status):
    claude(answer("I need permission.", permission_denials=[{"tool_name": tool}]))
    start(RECORDS + evidence, items="ant")
    assert f"was denied {tool}" in call("run", "--agent", "claude", code=0 if status == "done" else 3)
    assert results("a")["1"]["status"] == status


def test_records_prompts_share_a_prefix_and_no_results(claude):
    claude(answer('"a verdict"'))
    task = start(RECORDS + 'schema = {type = "string"}')
    task.rule("Never guess")
    task.decide("Use Latin names", why="they are exact")
    call("run", "--agent", "claude")
    first, last = (Path(f"../seen-{id}").read_text() for id in (1, 3))
    shared = first.partition("## Your work")[0]
    assert last.startswith(shared)
    assert all(text in shared for text in ("Sort things", "Never guess", "Do a.", '"string"', "Use Latin names"))
    assert "a verdict" not in last and "bee" not in last
    (unit,) = json.loads(last.splitlines()[-1])
    assert (list(unit), unit["data"]) == (["id", "title", "data", "text", "key"], "cat")


def test_a_flood_on_standard_error_is_logged_by_its_ends():
    start(RECORDS, items="ant")
    call("run", "--", "sh", "-c", "{ echo first; yes noise | head -c 3000000; echo last; } >&2; echo ok")
    (line,) = read_lines(LOCAL / "attempts.jsonl")
    assert line["stderr"].startswith("first") and line["stderr"].endswith("last\n")
    assert (LOCAL / "attempts.jsonl").stat().st_size < 100_000


@pytest.mark.slow
@pytest.mark.parametrize(("end", "status"), [("kill", "killed"), ("terminate", "interrupted")])
def test_a_run_is_seen_alive_and_then_ended_with_its_totals_kept(claude, end, status):
    claude(f'[ "$WAYPOST_UNIT" = 2 ] && sleep 60\n{answer()}')
    start(RECORDS)
    assert runs() == ([], None, [], {})
    child = subprocess.Popen([sys.executable, "-m", "waypost", "run", "--agent", "claude"])
    try:
        deadline = time.monotonic() + 60
        while not (len(calls()) == 2 and (now := runs()).alive and now.alive[0].rate):
            assert time.monotonic() < deadline
            time.sleep(0.05)
    finally:
        getattr(child, end)()
        child.wait()
    assert [(run.pid, run.phase, run.finished) for run in now.alive] == [(child.pid, "a", 1)]
    assert [unit.id for unit in now.in_hand] == ["2"]
    assert (runs().alive, runs().in_hand, runs().last.status, runs().total) == ([], [], status, Usage(100, 0.1))
    claude()
    call("run", "--agent", "claude")
    assert (runs().last.status, runs().total) == ("complete", Usage(300, 0.3))
