"""What the report and `status` tell someone who has left a run alone."""

import json
import re
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
from report import runs
from support import PLAN, git

from waypost import Task
from waypost.api.runs import Run, RunRecorder, Usage

PIPELINE = """goal = "Move the shop to httpx."
[[phase]]
name = "survey"
prompt = "Survey."
writes = ["overview.md"]
[[phase]]
name = "fix"
prompt = "Fix."
each = "items.txt"
[[phase]]
name = "test"
prompt = "Test."
verify = "exit 0"
[[phase]]
name = "tell"
prompt = "Tell."
writes = ["overview.md"]
"""
# A record fails while a file has its id for a name, and waits while one is named "wait" and its id.
AGENT = """import os, time
unit = os.environ["WAYPOST_UNIT"]
open("overview.md", "w").write("x")
while os.path.exists("wait" + unit):
    time.sleep(0.02)
if os.path.exists(unit):
    raise SystemExit(open(unit).read())
print("Finished with " + unit + ".")
"""
RUN = ("run", "--", sys.executable, "agent.py")


@pytest.fixture
def pipeline(waypost):
    Path("job.toml").write_text(PIPELINE)
    Path("items.txt").write_text("cart\npay\ntax\nship\nmail\nlog\n")
    Path("agent.py").write_text(AGENT)
    waypost("start", "job.toml")


def commands(page):
    section = re.search(r'(?s)<section id="next">.*?</section>', page.html)[0]
    return [type(page)(code)["code"] for code in re.findall("<code>.*?</code>", section)]


def test_a_plan_gives_each_steps_summary_and_files_before_the_history(started, waypost, page):
    git("init", "-q")
    waypost("done", 1, "--summary", "It has 41 rules.")
    Path("lexer.py").write_text("x")
    waypost("done", 2, "--summary", "By hand.")
    waypost("skip", 3, "--reason", "No linter here.")
    told = page()
    assert re.search(r"grammar .* It has 41 rules\. .* By hand\. Files: lexer.py .* skipped .* No linter", told["done"])
    assert told["left"].startswith("Left Step 4: Run the tests Step 5")
    assert told["figures"] == "Steps finished 3 of 7 Left 4 Blocked now 0"
    sections = [attributes["id"] for tag, attributes in told.tags if tag == "section"]
    assert sections[:5] == ["next", "phases", "done", "left", "chart"]


@pytest.mark.slow
def test_the_advice_leads_from_blocked_records_and_a_halt_for_trust_to_the_results(pipeline, waypost, page):
    for id in "235":
        Path(id).write_text(f"Stack:\n{'  in a frame, far down' * 70}\nValueError: bad line {id}7 in '{id}.py'")
    Path("4").write_text("No database")
    assert "ValueError: bad line 37" in waypost(*RUN, code=3).stderr
    told = page()
    assert "survey Finished with survey. Files: overview.md" in told["done"]
    assert told["causes"].startswith("Blocked now 4, with 2 causes 3 records such as ValueError: bad line 27")
    assert re.search(r"2 \(pay\), 3 \(tax\), 5 \(mail\), in phase fix .* 1 record .* No database", told["causes"])
    assert "ValueError: bad line 57" in told["failures"]
    assert "ValueError: bad line 27" in waypost("status").stdout

    for id in "235":
        Path(id).unlink()
    waypost("reopen", "--blocked")
    waypost(*RUN, code=3)
    told = page()
    assert "Blocked now 1" in told["figures"]
    assert "ValueError" not in told["causes"]
    assert "waypost reopen --blocked" in commands(told)

    Path("4").unlink()
    waypost("reopen", "--blocked")
    waypost(*RUN, code=3)
    told = page()
    assert told["state"].startswith("Halted In phase test, 3 of 4.")
    assert "`exit 0`, has not been approved" in told["run"]
    assert re.search("No run is alive. The last one halted .* `waypost trust`", waypost("status").stdout)
    assert told["causes"] == ""

    for command in commands(told):
        words = shlex.split(command, posix=sys.platform != "win32")
        waypost(*words[1:])
    told = page()
    assert told["state"].startswith("Complete")
    (export,) = commands(told)
    waypost(*export.split()[1:])
    assert "Finished with 6." in Path("results.csv").read_text(encoding="utf-8-sig")


@pytest.mark.parametrize(
    ("reasons", "causes"),
    [
        (["HTTP 404 for https://a.test/1", "HTTP 404 for https://a.test/two", "HTTP 410 for https://a.test/3"], 2),
        (["The process exited with code 1.", "The process exited with code 137."], 2),
        (["No price for apple.", "No price for pear.", "No price for pineapple."], 2),
        (["Check a failed.\n1 failed in 0.2s", "Check a failed.\n3 failed in 1.5s", "Check b failed.\n1 failed"], 2),
        (["鍵がありません", "鍵がありません", "時間切れ"], 2),
    ],
)
def test_reasons_that_differ_only_in_particulars_are_one_cause(reasons, causes, page):
    task = Task.start(["apple", "pear", "plum"], goal="Price them.")
    for id, reason in enumerate(reasons, 1):
        task.block(id, reason)
    assert page()["causes"].startswith(f"Blocked now {len(reasons)}, with {causes} causes")


def test_a_check_that_is_not_approved_shows_before_any_run(waypost, page):
    Path("job.toml").write_text('goal = "G"\n[[phase]]\nname = "one"\nprompt = "P"\nverify = "exit 0"\n')
    waypost("start", "job.toml")
    assert page()["state"].startswith("Waiting exit 0 has not been approved")
    waypost("trust")
    assert page()["state"].startswith("In progress")


def test_many_records_are_counted_and_only_the_first_are_listed(page):
    runs.flood(2000)
    told = page()
    assert "950 of 1,000 records are left out" in told["done"]
    assert re.search("1,000, with 1 cause 1,000 records such as No answer for 1. .* and 992 more", told["causes"])


def test_a_secret_in_a_result_or_a_cause_is_masked(page):
    secret = "ghp_" + "a1B2" * 9
    task = Task.start(["a", "b"], goal="G")
    task.done(1, output={"token": secret})
    task.block(2, f"{'long ' * 300}\nRefused: {secret}")
    assert secret not in page().html


def test_the_cost_is_given_by_phase_over_all_runs(pipeline, waypost, page):
    for phase, usage in [("survey", Usage(1000, 0.25)), ("fix", Usage(2500, 1.5, 1)), ("fix", Usage(500, 0.5))]:
        with RunRecorder(Task.open()) as recorder:
            recorder.add(phase, usage)
            recorder.update(Run("limited", "The limit of $2 was reached.", phase))
    told, text = page(), waypost("status").stdout
    assert told["figures"].endswith("Cost $2.25")
    assert "survey 1,000 $0.25 fix 3,000 $2.00 Total 4,000 $2.25" in told["cost"]
    assert "leaves out 1 attempt" in told["cost"]
    assert told["state"].startswith("Stopped")
    assert re.search(r"fix +not opened yet +3,000 tokens, \$2.00", text)
    assert "Cost over all runs: 4,000 tokens, $2.25." in text
    assert waypost.json("status")["runs"]["total"] == {"tokens": 4000, "cost": 2.25, "unreported": 1}


@pytest.mark.slow
def test_status_watches_a_run_from_another_process_until_it_is_killed(pipeline, waypost, page):
    assert waypost.json("status")["runs"] is None
    for id in "34":
        Path(f"wait{id}").touch()
    command = [sys.executable, "-m", "waypost", "run", "--jobs", "2", *RUN[1:]]
    run = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        deadline = time.monotonic() + 60
        while not (seen := waypost.json("status")["runs"]) or not (
            seen["rate"] and [one["id"] for one in seen["in_hand"]] == ["3", "4"]
        ):
            assert time.monotonic() < deadline, json.dumps(seen)
        text, told = waypost("status").stdout, page()
    finally:
        run.kill()
        run.wait()
        for id in "34":
            Path(f"wait{id}").unlink()

    assert seen["seconds_left"] == pytest.approx(4 / seen["rate"])
    assert re.search(r"survey +1 of 1 step done\n +now +fix +2 of 6 records done\n +test +not opened yet", text)
    assert re.search(r"A run has been alive .* 2 jobs\.\nIn hand: 3, 4\.\nRate: .* left in this phase", text)
    assert re.findall(r"running +(\d)", text) == ["3", "4"]
    assert "waypost resume" not in text
    assert told["state"].startswith("Running")
    assert commands(told)[-1] == "waypost status"

    text = waypost("status").stdout
    assert "No run is alive. The last one was killed" in text
    assert not re.search("In hand|Rate|running", text)
    assert page()["state"].startswith("Halted")


@pytest.mark.slow
def test_a_command_line_that_holds_a_secret_is_not_kept(pipeline, project, waypost, page):
    secret = "ghp_" + "a1B2" * 9
    waypost("run", "--limit", 1, *RUN[1:], secret)
    assert commands(page())[-1] == "waypost run"
    assert secret not in next(project.rglob("runs-1.json")).read_text()


@pytest.mark.slow
def test_a_command_line_that_came_with_a_copy_is_not_offered(project, waypost, page, tmp_path_factory, monkeypatch):
    Task.start(["a", "b"], goal="G")
    Path("agent.py").write_text(AGENT)
    waypost("run", "--limit", 1, *RUN[1:])
    assert commands(page())[-1].startswith("waypost run --limit 1 -- ")
    monkeypatch.chdir(shutil.copytree(project, tmp_path_factory.mktemp("elsewhere") / "copy"))
    assert commands(page())[-1] == "waypost run"


def test_the_advice_on_a_step_in_review_shows_that_step(waypost, page):
    Path("plan.md").write_text(PLAN)
    waypost("start", "plan.md", "--review")
    waypost("done", 1, "--summary", "It has 41 rules.")
    told = page()
    assert re.search("Step 1: Write the grammar in review .* It has 41 rules", told["left"])
    assert "waypost approve 1" in waypost(*commands(told)[0].split()[1:]).stdout


def test_skipping_the_blocked_as_advised_completes_the_task(waypost, page):
    Task.start(["a"], goal="G").block(1, "No price.")
    waypost(*next(command for command in commands(page()) if "skip" in command).split()[1:])
    assert page()["state"].startswith("Complete")


def test_a_finished_task_whose_plan_has_gained_a_step_is_not_shown_as_complete(started, waypost, page):
    task = Task.open()
    while unit := task.next():
        task.done(unit.id)
    Path("plan.md").write_text(Path("plan.md").read_text() + "- [ ] 8. Announce it\n")
    assert "(waiting)" in waypost("status").stdout
    assert page()["state"].startswith("Waiting")
