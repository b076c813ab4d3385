"""What the page says, read as HTML."""

import re
from pathlib import Path

import pytest
from report import runs
from support import PLAN, contents, read_lines


def test_the_report_of_a_real_run_gives_its_reasons(started, waypost, page):
    waypost("done", 1)
    waypost("decide", "By hand", "--why", "clearer errors")
    waypost("rule", "Keep the lock file")
    waypost("retire", read_lines(started / "journal.jsonl")[-1]["id"])
    waypost("done", 4, "--summary", "All green", code=3)
    waypost("resume")
    waypost("readback", 2, "The tokenizer is next")
    waypost("readback", 6, "The wheel is next", code=3)
    waypost("skip", 2, "--reason", "it exists")
    waypost("done", 5, "--early", "while waiting")
    waypost("reopen", 1, "--reason", "a rule is missing")
    waypost("block", 1, "--reason", "needs the spec")

    told = page()

    assert told["h1"] == "Ship version 2 of the parser."
    assert told["state"].startswith("Waiting Step 1: Write the grammar is blocked.")
    assert "Never push to main. Use uv, not pip. Keep the lock file retired" in told["rules"]
    assert "1 done, 1 skipped, 1 blocked, 4 open" in told["phases"]
    assert re.search("By hand .* Why: clearer errors", told["decisions"])
    assert re.search("right unit .* The tokenizer is next .* wrong unit .* The wheel is next", told["readbacks"])
    assert re.search("Refusal Step 4: Run the tests skipped-ahead .* The agent said: All green", told["mark-1"])
    assert re.search("Step 2: Build the tokenizer .* it exists", told["skipped"])
    assert re.search("Step 5: Write the changelog .* while waiting", told["early"])
    assert re.search("now blocked .* a rule is missing", told["reopened"])
    assert "needs the spec" in told["blocked"]
    assert told.heights[-1] == round(100 * 2 / 7)


@pytest.mark.parametrize(("pace", "label"), [(0.006, "+0.4 s"), (60, "10:00"), (2500, "4 Mar"), (10**6, " 2028")])
def test_every_mark_on_the_chart_has_its_row_however_close_the_events(pace, label, page):
    runs.release(pace)
    told = page()
    kinds = "Refusal Recovery Loss Recovery Finding Loss Recovery".split()

    assert [told[f"mark-{n}"].split()[1] for n in range(1, 8)] == kinds
    for n, kind in enumerate(kinds, 1):
        assert f"{kind} {n}:" in told[f"lane-{kind.lower()}"]
        assert ("a", {"href": f"#mark-{n}"}) in told.tags
    assert label in told["chart"]
    assert told.heights == [round(100 * n / 12) for n in (0, 1, 2, 3, 4, 5, 6, 5, 6, 7, 8, 9, 10)]


def test_a_loss_has_its_cause_and_a_recovery_its_delay(page):
    runs.release()
    told = page()
    assert re.search("compacted .* Also found: interrupted", told["mark-3"])
    assert "12 min after loss 3" in told["mark-4"]
    assert "Repair: It was moved aside." in told["mark-5"]
    assert re.search("attempt 1 now done .* 3 tests failed", told["failures"])


def test_a_resume_that_followed_no_loss_is_not_counted_as_one(page):
    run = runs.Run(3)
    run.event(4, "resume", findings=["compacted"])
    run.unit(5, 1)
    run.event(6, "resume", findings=[], loss=False)
    run.save()
    told = page()
    assert (told["total-loss"], told["total-recovery"]) == ("1", "1")
    assert "No work has been recorded" not in told["state"]


def test_work_from_just_before_a_loss_is_not_its_recovery(page):
    run = runs.Run(3)
    run.unit(5, 1)
    run.event(5, "finding", kind="restarted", message="The host was restarted.")
    run.save()
    told = page()
    assert (told["total-loss"], told["total-finding"], told["total-recovery"]) == ("1", "0", "0")
    assert "No work has been recorded since loss 1." in told["state"]


def test_a_task_with_no_work_yet_says_so(started, page):
    told = page()
    assert "nothing to chart" in told["chart"]
    assert told["state"] == "In progress Step 1: Write the grammar is next. No findings stand."


def test_each_phase_has_its_progress(project, waypost, page):
    phases = "".join(f'[[phase]]\nname = "{name}"\nprompt = "Do it."\n' for name in ("survey", "fix", "tell"))
    (project / "job.toml").write_text(f'goal = "Mend it."\n{phases}')
    waypost("start", "job.toml")
    waypost("done", waypost.json("next")["unit"]["id"], "--phase", "survey")
    told = page()
    assert told["phases"] == "Progress survey 1 done fix current 1 open tell not opened yet"
    assert told["state"].startswith("In progress In phase fix, 2 of 3.")
    assert told["figures"].startswith("Phases finished 1 of 3")


@pytest.mark.parametrize("text", [runs.HOSTILE, "本番環境には配備しない。"])
def test_the_report_escapes_the_users_text(text, page):
    runs.saying(text)
    told = page()
    history = "rules marks decisions readbacks failures skipped blocked reopened early"
    for place in f"h1 state done left causes {history}".split():
        assert text in told[place], place
    assert text[:12] in told["lane-refusal"]
    assert not {"script", "img", "link", "iframe"} & {tag for tag, _ in told.tags}
    for name, value in (pair for _, attributes in told.tags for pair in attributes.items()):
        assert not name.startswith(("on", "src", "style"))
        assert name != "href" or value.startswith("#")
    assert not re.search(r"https?:|url\(|@import", told.html)


def test_damage_is_reported_and_adds_nothing_to_the_curve(page):
    run = runs.Run(4)
    run.unit(1, 1)
    run.unit(2, 2, at="yesterday")
    run.unit(3, 99)
    run.unit(4, 3)
    run.event(5, "resume", at=None, unit=["?"], findings=7)
    run.event(6, "output")
    run.event(7, "replan", rules=3, decisions=[1, ["only one"]])
    run.save()
    first, *_, last = run.output.read_bytes().splitlines(keepends=True)
    run.output.write_bytes(run.output.read_bytes() + first + last.replace(b"done", b"skipped") + b'\xff\n{"id":"4"')
    before = contents(".")

    told = page()

    assert all(kind in told["findings"] for kind in ("orphan", "duplicate", "conflict", "corrupt-line", "torn-line"))
    assert told.heights == [25, 50]
    assert "time unknown" in told["mark-1"]
    assert contents(".") == before


@pytest.mark.parametrize("name", ["units.jsonl", "output.jsonl"])
def test_a_lost_file_never_reads_as_healthy(name, started, waypost, page):
    waypost("done", "1..7")
    (started / "phases/main" / name).unlink()
    told = page()
    assert name in told["findings"]
    assert "Complete" not in told["state"]


def test_a_flood_of_losses_is_counted_and_hides_no_refusal(waypost, page):
    runs.flood(20_000)
    told = page()
    listed = len(re.findall(r"\d\. Loss", told["marks"]))
    assert len(told.html.encode()) < 400_000
    assert f"{20_000 - listed:,} of 20,000 losses are left out" in told["marks"]
    assert "The only refusal." in told["marks"]
    assert re.search(r"No answer for 1\..*No answer for 19999\..* of 10,000 entries are left out", told["blocked"])
    command = re.search("waypost (.*) shows everything", told["blocked"])[1]
    assert waypost(*command.split()).stdout.count("No answer") == 10_000


@pytest.mark.parametrize(("text", "times"), [("'" * 5000, 40), ("'" * 80, 300)], ids=["long", "many"])
def test_the_worst_texts_in_every_list_stay_under_two_megabytes(text, times, waypost, page):
    runs.saying(text, times)
    told = page()
    assert len(told.html.encode()) < 2_000_000
    assert "are left out" in told["decisions"]
    assert ("Long texts are cut." in told["decisions"]) == ("The goal is cut." in told["header"]) == (len(text) > 80)
    for command in set(re.findall("<code>waypost (log .*?|show)</code>", told.html)):
        assert text in waypost(*command.split()).stdout, command


def test_the_file_is_named_for_the_task_and_nothing_else_changes(started, project, waypost):
    before = contents(project)
    assert waypost.json("report") == {"task": "plan", "path": "waypost-report-plan.html", "findings": []}
    after = contents(project)
    assert after.pop(project / "waypost-report-plan.html").startswith(b"<!DOCTYPE html>")
    assert after == before


@pytest.mark.parametrize("out", ["plan.md", "./plan.md", ".waypost/tasks/plan/task.md", ".waypost", "no/such.html"])
def test_the_tasks_files_and_input_are_never_overwritten(out, started, project, waypost):
    before = contents(project)
    assert "--out" in waypost("report", "--out", out, code=2).stderr
    assert contents(project) == before


def test_the_default_name_does_not_overwrite_an_input_either(waypost):
    Path("waypost-report-x.html").write_text(PLAN)
    waypost("start", "--records", "waypost-report-x.html", "--format", "lines", "--goal", "Read", "--name", "x")
    waypost("report", code=2)
    assert Path("waypost-report-x.html").read_text() == PLAN


def test_standard_output_cannot_be_both_json_and_html(started, waypost):
    assert "both JSON and HTML" in waypost.json("report", "--out", "-", code=2)["error"]
