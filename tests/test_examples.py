"""Each example, by the commands in its README."""

import csv
import json
import re
import shlex
import shutil
import subprocess

from support import REPOSITORY, git


def follow_readme(example, project, waypost, change=lambda: None):
    shutil.copytree(REPOSITORY / "examples" / example, project, dirs_exist_ok=True)
    change()
    (commands,) = re.findall(r"```sh\n(.*?)```", (project / "README.md").read_text(encoding="utf-8"), re.DOTALL)
    for program, *words in map(shlex.split, commands.splitlines()):
        if program == "waypost":
            waypost(*words)
        else:
            subprocess.run([program, *words], check=True)
    assert waypost.json("status")["state"] == "complete"
    assert waypost.json("check")["findings"] == []


def table(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_the_review_reports_both_bugs_and_drops_the_false_alarm(project, waypost):
    follow_readme("review", project, waypost)
    assert (project / "review/report.md").read_text(encoding="utf-8").splitlines()[2:] == [
        "- high: shop/prices.py: `subtotal([100, 250])` should be 350, but is 250.",
        "- low: shop/stock.py: `can_supply(3, 3)` should be True, but is False.",
        "",
        "Not reproduced: 1.",
    ]
    verdicts = {
        json.loads(row["input.item"])["function"]: row["output.confirmed"] for row in table(project / "verdicts.csv")
    }
    assert verdicts == {"subtotal": "true", "can_supply": "true", "changes": "false"}


def test_a_review_that_suspects_nothing_still_reaches_its_report(project, waypost):
    def remove_the_bugs():
        (project / "shop/prices.py").unlink()
        (project / "shop/stock.py").unlink()

    follow_readme("review", project, waypost, remove_the_bugs)
    assert (project / "review/report.md").read_text(encoding="utf-8").endswith("\n\n\nNot reproduced: 0.\n")


def test_the_records_job_sorts_every_ticket(project, waypost):
    follow_readme("records", project, waypost)
    rows = table(project / "triaged.csv")
    assert [row["output.team"] for row in rows] == ["billing", "shipping", "accounts", "shipping", "billing", "other"]
    assert [row["id"] for row in rows if row["output.urgent"] == "true"] == ["'0072", "'0074"]
    assert rows[1]["input.customer"] == "山田 太郎"
    assert rows[4]["input.message"].startswith("'=SUM(")


def test_the_migration_lands_one_commit_for_each_call_and_not_its_bad_edit(project, waypost):
    follow_readme("migrate", project, waypost)
    assert sorted(subject[:5] for subject in git("log", "-4", "--format=%s").splitlines()) == [
        f"fix {number}" for number in range(1, 5)
    ]
    assert git("grep", "-c", "datetime.UTC)", "accounts").split() == [
        "accounts/audit.py:1",
        "accounts/sessions.py:2",
        "accounts/tokens.py:1",
    ]
    assert "now(datetime.UTC:" in (project / ".waypost/local/tasks/migrate/diffs/fix/1-1.diff").read_text()
    assert (project / "MIGRATION.md").read_text(encoding="utf-8").count("is now") == 4
