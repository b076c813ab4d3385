"""`waypost run`, with real processes as its agents."""

import json
import os
import shlex
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from pipelines.making import TASK_DIR, call, results, start
from support import read_lines

from waypost import Task
from waypost.api.worker import WorkerStore

RECORDS = 'a\neach = "items.txt"\n'
NUMBER = 'schema = {type = "integer"}\n'
# It keeps each input in ../seen, and notes each start in ../starts.
PRELUDE = (
    'cat > "../seen-$WAYPOST_UNIT$WAYPOST_REVIEW"; echo "$WAYPOST_REVIEW$WAYPOST_PHASE$WAYPOST_UNIT" >> ../starts; '
)
ONCE = 'mkdir "../once-$WAYPOST_UNIT$WAYPOST_REVIEW" 2>/dev/null'
# One child in its group, and one in a session of its own, as hosts start their shells.
HANG = f"sleep 600 & echo $! $$ >> ../pids; {shlex.quote(sys.executable)} -c " + shlex.quote(
    "import os, time; os.setsid(); print(os.getpid(), file=open('../pids', 'a'), flush=True); time.sleep(600)"
)


def words(script, *options, review=None):
    reviewer = ["--review", shlex.join(["sh", "-c", PRELUDE + review])] if review else []
    return ["run", *map(str, options), *reviewer, "--", "sh", "-c", PRELUDE + script]


def run(script, *options, code=0, review=None):
    return call(*words(script, *options, review=review), code=code)


def starts():
    return Path("../starts").read_text().split() if Path("../starts").exists() else []


def seen(id):
    return Path(f"../seen-{id}").read_text("utf-8")


def field(name, phase="a"):
    return {id: line.get(name) for id, line in results(phase).items()}


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def pids():
    return list(map(int, Path("../pids").read_text().split())) if Path("../pids").exists() else []


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.fixture
def spawn():
    runs = []

    def spawned(arguments, **options):
        # A shell starts its background jobs deaf to Ctrl-C, and the tests may be one.
        program = (
            "import signal, sys, waypost.cli as c; signal.signal(2, signal.default_int_handler); sys.exit(c.main())"
        )
        runs.append(subprocess.Popen([sys.executable, "-c", program, *arguments], **options))
        return runs[-1]

    yield spawned
    for one in runs:
        one.kill()
        one.wait()


def test_a_pipeline_runs_to_its_end():
    start('find\nwrites = "bugs.txt"', 'a\neach = "bugs.txt"\n' + NUMBER, 'b\neach = "a"', rules=["Never push"])
    run("""case $WAYPOST_PHASE in
        find) printf 'x\\ny\\n' > bugs.txt;; a) printf '```json\\n7\\n```';; b) echo "$WAYPOST_TASK";; esac""")
    assert starts() == ["findfind", "a1", "a2", "b1", "b2"]
    assert (field("output"), field("output", "b")) == ({"1": 7, "2": 7}, {"1": "job", "2": "job"})
    assert all(text in seen(2) for text in ("Sort things", "Never push", "Do b.", "bugs.txt"))
    assert len(read_lines(".waypost/local/tasks/job/attempts.jsonl")) == 5


def test_a_large_record_arrives_whole():
    record = {"text": "é\n\u2028x" * 1_000_000}
    Path("big.jsonl").write_text(json.dumps(record, ensure_ascii=False), encoding="utf-8")
    start('a\neach = "big.jsonl"')
    run("echo ok")
    assert json.loads(seen(1).split("\n")[-2])[0]["data"] == record


@pytest.mark.parametrize(
    ("phase", "script", "cause"),
    [
        ("a", "echo All done", "without running `waypost done`"),
        ('a\nwrites = "out.txt"', "echo All done", "out.txt is missing"),
        ('a\nverify = "echo 2 failed; false"', "echo All done", "2 failed"),
        ("a\n" + NUMBER, "echo All done", "should be JSON"),
        ("a\n" + NUMBER, "echo [1]", "not of type"),
        ("a\n" + NUMBER, "echo 1; echo broke >&2; exit 4", "code 4. broke"),
        ("a\nschema = {}", "echo NaN", "JSON"),
        ("a\nschema = {}", "printf '\\377\\0'", "not UTF-8"),
        ("a\nschema = {}", "printf '\\0'", "should be JSON"),
    ],
)
def test_a_step_without_proof_fails_three_times_and_halts_the_run(phase, script, cause):
    start(phase, "b")
    call("trust")
    assert "reopen --blocked" in run(script, code=3)
    assert (starts(), field("status")) == (["aa"] * 3, {"a": "blocked"})
    assert cause in seen("a") and cause in field("reason")["a"]


def test_a_retry_gets_both_ends_of_a_failure_that_does_not_fit():
    Path("noisy.sh").write_text("for n in $(seq 900); do echo $n; done; echo the real cause; exit 1\n")
    start('a\nverify = "sh noisy.sh"', rules=[f"Rule {number}: {'keep to it ' * 30}" for number in range(14)])
    call("trust")
    run("true", code=3)
    failure = seen("a").partition("The last attempt at this failed")[2]
    assert "lines of the failure" in failure
    assert "sh noisy.sh" in failure.splitlines()[1] and "the real cause" in failure


def test_a_repair_that_is_made_while_a_result_is_recorded_is_reported():
    start(RECORDS, items="ant")
    task = Task.open("job")
    with WorkerStore(task, "a", reviewed=False) as store:
        (unit,) = store.take(len, set()).units
        (TASK_DIR / "phases/a/output.jsonl").write_text('{"id": "1", "re')
        assert store.submit(unit, "", "fine") == ""
        assert [one.kind for one in store.take(len, set()).position.findings if one.repaired] == ["torn-line"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_failure_that_quotes_the_records_file_is_no_outage(encoding):
    Path("a.log").write_text("The server said 日本語 HTTP 429\n", encoding)
    start('a\neach = "*.log"')
    run("echo The server said HTTP 429; exit 1", "--max-wait", 1, code=3)
    assert (len(starts()), field("status")) == (3, {"1": "blocked"})


def test_a_secret_in_an_answer_that_is_refused_reaches_no_tracked_file():
    start(RECORDS + NUMBER, items="ant")
    run("""echo '{"error": "no route to postgres://app:Zq7Zq7Zq7@db/shop"}'""", code=3)
    journal = (TASK_DIR / "journal.jsonl").read_text()
    assert '"refusal"' in journal and "no route to" in journal
    assert "Zq7" not in journal + (TASK_DIR / "phases/a/output.jsonl").read_text()


def test_a_task_is_not_called_complete_while_its_plan_has_a_new_step():
    Path("plan.md").write_text("1. One\n")
    Task.start("plan.md", name="job")
    ending = run('echo "2. Two" >> plan.md; waypost done 1')
    for text in (ending, call("status")):
        assert "is complete" not in text and "not up to date" in text and "replan --safe" in text


def test_a_step_whose_file_is_there_already_is_named_before_the_run():
    Path("old.txt").write_text("from an earlier run")
    Path("plan.md").write_text("1. One\n   - Writes: `new.txt`\n2. Two\n   - Writes: `old.txt`\n")
    Task.start("plan.md", name="job")
    assert "The files that step 2 must write are there already" in run("echo x > new.txt")


def test_a_step_counts_when_its_agent_records_it():
    Path("plan.md").write_text("1. One\n2. Two\n")
    Task.start("plan.md", name="job")
    run('waypost done "$WAYPOST_UNIT" --summary mine; exit 1')
    assert field("summary", "main") == {"1": "mine", "2": "mine"}


def test_an_untrusted_check_or_a_missing_program_uses_no_attempt():
    start('a\nverify = "true"')
    assert "waypost trust" in run("echo", code=3)
    call("trust")
    assert "Cannot start" in call("run", "--", "./no-such-agent", code=2)
    assert (starts(), results("a")) == ([], {})


def test_records_go_on_past_a_blocked_one_and_reopen_retries_it():
    start(RECORDS, "b\n" + NUMBER)
    run('[ "$WAYPOST_UNIT" = 2 ] || echo 1', code=3)
    assert starts() == ["a1", "a2", "a2", "a2", "a3"]
    call("reopen", "--blocked")
    run(f"{ONCE} || echo 1")
    assert starts()[5:] == ["a2", "a2", "bb", "bb"]


def test_a_phase_that_cannot_open_halts_the_run():
    start("a\n" + NUMBER, 'b\neach = "gone.csv"')
    said = run("echo 1", "--jobs", 2, code=3)
    assert "Finished 1 unit" in said and "phase-input" in said and "--worker" not in said
    assert field("status") == {"a": "done"}
    assert json.loads(call("run", "--json", "--", "true", code=3))["findings"][0]["kind"] == "phase-input"
    Path("gone.csv").write_text("name\nant\n")
    assert "is complete" in run("echo 1")


def test_a_run_begins_by_naming_an_untrusted_check_and_an_unaccepted_edit():
    start(RECORDS, 'b\nverify = "true"')
    Path("job.toml").write_text(Path("job.toml").read_text().replace("Do a.", "Do better."))
    said = run("echo 1", "--limit", 1).partition("Finished")[0]
    assert "waypost trust" in said and "waypost replan" in said
    call("trust")
    call("replan")
    assert run("echo 1", "--limit", 1).startswith("Finished")


def test_a_command_in_quotes_is_told_apart_from_a_missing_program():
    start(RECORDS)
    assert "take the quotes off" in call("run", "--", "echo hello", code=2)


def test_half_a_character_in_an_answer_does_not_end_the_run():
    start(RECORDS + 'schema = {type = "string"}', items="ant")
    run(f"""if {ONCE}; then printf %s '["\\ud800"]'; else echo '"ok"'; fi""")
    assert field("output") == {"1": "ok"}


def test_five_blocked_in_a_row_halt_the_run():
    start(RECORDS, items="a b c d e f g")
    told = run("exit 1", code=3)
    assert "5 units in a row" in told
    assert "skip --blocked" in told
    assert field("status") == dict.fromkeys("12345", "blocked")


def test_an_outage_uses_no_attempt():
    start(RECORDS, items="ant")
    assert "still unavailable" in run("echo 'HTTP 429' >&2; exit 1", "--max-wait", 0.01, code=3)
    assert "Waiting 1 s" in run(f"{ONCE} && exit 75; echo ok")
    assert '"failure"' not in (TASK_DIR / "journal.jsonl").read_text()


def test_what_a_batch_leaves_out_is_tried_again_alone():
    start(RECORDS + NUMBER + "batch = 9", items="a b c d")
    answer = '[{"id": 3, "output": 3}, {"id": 4, "output": "four"}]'
    run(f"if [ $WAYPOST_UNIT = 1 ]; then waypost done 1 --output 1 >&2; echo '{answer}'; else echo 0; fi")
    assert (starts(), field("output")) == (["a1", "a2", "a4"], {"1": 1, "2": 0, "3": 3, "4": 0})
    assert "no result for this id" in seen(2)


def test_null_in_a_batch_is_no_result():
    start(RECORDS + "batch = 2", items="a b")
    run("""if [ $WAYPOST_UNIT = 1 ]; then echo '{"1": "x", "2": null}'; else echo '[]'; fi""")
    assert field("output") == {"1": "x", "2": "[]"}


def test_a_result_is_dropped_if_its_record_changed_meanwhile():
    Path("in.csv").write_text("key,name\nk,old\n")
    Task.start(records="in.csv", id_field="key", goal="G", name="job")
    run(f"if {ONCE}; then printf 'key,name\\nk,new\\n' > in.csv; waypost replan >&2; echo old; else echo new; fi")
    assert field("output", "main") == {"k": "new"}


def test_limit_and_until_stop_with_exit_0():
    start(RECORDS)
    assert "limit was reached" in run(f"{ONCE} || echo ok", "--limit", 2, "--jobs", 3)
    assert field("status") == {"1": "done", "2": "done"}
    # A time is past only within its own minute, so the minute must not turn.
    wait_for(lambda: time.localtime().tm_sec < 55)
    run("echo ok", "--until", time.strftime("%H:%M"))
    assert len(starts()) == 4


def test_a_limit_does_not_hide_blocked_work():
    start(RECORDS)
    run("exit 1", "--limit", 1, code=3)


def test_a_rejection_goes_into_the_brief_before_the_next_step_starts():
    start("a", "b")
    run("echo did it", "--jobs", 2, review=f"{ONCE} && echo 'REJECT: add tests' || echo APPROVE")
    assert starts() == ["aa", "1aa"] * 2 + ["bb", "1bb"] * 2
    assert "add tests" in seen("a") and "did it" in seen("a1")


def test_three_rejections_by_the_reviewer_block_a_unit():
    start(RECORDS, items="ant")
    run("echo x", review="echo 'REJECT: no'", code=3)
    assert (starts(), field("status")) == (["a1", "1a1"] * 3, {"1": "blocked"})


def test_an_unclear_verdict_leaves_the_work_for_the_next_run():
    start(RECORDS, items="ant bee")
    run("echo x", "--jobs", 2, review="echo Looks good", code=3)
    assert (field("status"), len(starts())) == ({"1": "review", "2": "review"}, 8)
    run("exit 1", "--jobs", 3, review="echo APPROVE")
    assert (field("output"), sorted(starts()[8:])) == ({"1": "x", "2": "x"}, ["1a1", "1a2"])


@pytest.mark.parametrize("own", ["done 1", "done 1 --worker ''", "skip 1 --reason hard", "done 1..2"])
def test_an_agents_own_call_does_not_escape_review(own):
    start(RECORDS, items="ant bee")
    run(f"[ $WAYPOST_UNIT = 2 ] || waypost {own}; echo x", review="echo Hm", code=3)
    assert field("status") == {"1": "review", "2": "review"}


def test_the_users_approval_outranks_a_late_rejection():
    start("a")
    run("echo x", review="waypost approve a >&2; echo REJECT")
    assert starts() == ["aa", "1aa"]


def test_a_task_started_with_review_waits_for_the_user_or_a_reviewer():
    start("a", "b", review=True)
    assert "in review" in run("echo x", code=3)
    run("echo x", review="echo APPROVE")
    assert starts() == ["aa", "1aa", "bb", "1bb"]


def test_jobs_run_side_by_side_also_after_a_phase_of_one_unit():
    start("b", RECORDS)
    meet = "[ $WAYPOST_UNIT = b ] || until [ $(grep -c ^a ../starts) = 3 ]; do sleep 0.05; done; echo ok"
    run(meet, "--jobs", 3, "--timeout", 60, review="echo APPROVE")
    assert len(starts()) == 8


def test_two_runs_at_once_do_no_unit_twice(spawn):
    start(RECORDS, 'b\neach = "a"', items="x " * 20)
    meet = "until [ $(wc -l < ../starts) -ge 4 ]; do sleep 0.05; done; echo ok"
    both = [spawn(words(meet, "--jobs", 2, review="echo APPROVE")) for _ in range(2)]
    assert [one.wait(120) for one in both] == [0, 0]
    assert len(starts()) == len(set(starts())) == 80


def test_a_timeout_ends_the_whole_tree():
    start(RECORDS, items="ant")
    run(f"if {ONCE}; then {HANG}; fi; echo ok", "--timeout", 3)
    assert "ran out of time" in seen(1) and pids()
    wait_for(lambda: all(map(is_gone, pids())))


@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGKILL, -9)])
def test_a_signal_ends_the_whole_tree_and_the_same_command_carries_on(spawn, number, code):
    start(RECORDS, items="ant bee")
    fail_then_hang = f"{ONCE} && echo 'bad luck' && exit 1; {HANG}"
    script = f"if [ $WAYPOST_UNIT = 2 ] && [ ! -e ../pids ]; then {fail_then_hang}; fi; echo ok"
    first = spawn(words(script))
    wait_for(lambda: len(pids()) == 3)
    first.send_signal(number)
    assert first.wait(120) == code
    run(script)
    assert starts() == ["a1", "a2", "a2", "a2"]
    assert "bad luck" in seen(2) and "interrupted" in seen(2)
    wait_for(lambda: all(map(is_gone, pids())))


@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_a_signal_ends_a_check_and_starts_no_other(spawn, number, code):
    start(RECORDS + 'batch = 2\nverify = "sleep 0.2; echo $$ >> ../pids; sleep 600"')
    call("trust")
    first = spawn(words("""echo '{"1": 1, "2": 2}'"""))
    wait_for(pids)
    first.send_signal(number)
    assert (first.wait(120), len(pids()), results("a")) == (code, 1, {})
    wait_for(lambda: all(map(is_gone, pids())))


def test_a_terminal_gets_a_progress_bar(spawn):
    start(RECORDS)
    ours, theirs = os.openpty()
    running = spawn(words(f"{ONCE} || echo ok"), stderr=theirs, env={**os.environ, "COLUMNS": "120", "TERM": "xterm"})
    os.close(theirs)
    shown = b""
    with open(ours, "rb", buffering=0) as terminal, suppress(OSError):  # Linux reports its end as an error
        while chunk := terminal.read(4096):
            shown += chunk
    assert running.wait(120) == 0
    assert all(part in shown for part in (b"3/3", b"/min", b" left", b"3 failed attempts", b"will be tried again"))
