import pytest
from support import PLAN, contents


def test_start_says_what_it_understood(cli, plan):
    text = cli("start", plan)
    assert all(part in text for part in ("7 steps", "Steps", "first: 1  Write the grammar", "last:  7  Tag the"))


def test_start_takes_a_name_a_goal_and_more_rules(cli, plan):
    reply = cli.json("start", plan, "--name", "v2", "--goal", "Ship it.", "--rule", "Be brief.")
    assert (reply["task"], reply["goal"], reply["cursor"]) == ("v2", "Ship it.", 0)
    assert reply["rules"] == ["Never push to main.", "Use uv, not pip.", "Be brief."]


def test_an_option_for_records_with_no_file_names_none(cli):
    assert "`waypost start --records FILE`" in cli("start", "--goal", "Label each.", "--id-field", "id", code=2)


def test_start_never_overwrites_a_task(cli, started, plan):
    cli("done", 1)
    before = contents(started)
    assert "waypost resume --task plan" in cli("start", plan, "--goal", "Another.", code=2)
    assert contents(started) == before


def test_ticked_steps_start_as_done(cli, project):
    (project / "plan.md").write_text(PLAN.replace("[ ]", "[x]", 2))
    assert cli.json("start", "plan.md")["unit"]["id"] == "3"


def test_start_takes_steps_from_a_named_section(cli, project):
    (project / "plan.md").write_text(PLAN + "\n## Later\n1. Rest\n2. Travel\n")
    assert cli.json("start", "plan.md", "--section", "Later")["unit"]["title"] == "Rest"


def test_a_plan_can_be_piped_in(waypost):
    assert waypost.json("start", "-", input=PLAN)["counts"]["total"] == 7


def test_records_can_be_piped_in_and_stay_text(waypost):
    reply = waypost.json("start", "--records", "-", "--goal", "G", "--id-field", "id", input="id,n\n007,1\n008,2\n")
    assert (reply["unit"]["id"], reply["unit"]["data"]) == ("007", {"id": "007", "n": "1"})


def test_a_dry_run_of_start_makes_nothing(cli, project, plan):
    reply = cli.json("start", plan, "--dry-run")
    assert (reply["goal"], reply["rules"][0]) == ("Ship version 2 of the parser.", "Never push to main.")
    assert reply["units"][2] == {"id": "3", "title": "Lint the sources", "status": "open"}
    assert "Tag the release" in cli("start", plan, "--dry-run")
    assert not (project / ".waypost").exists()


@pytest.mark.parametrize("bad", ['{"id": ', '{"id": 1}'], ids=["malformed", "repeated id"])
def test_a_bad_line_is_named_and_leaves_no_task(cli, project, bad):
    good = '{"id": 1}\n{"id": 2}\n'
    words = ("start", "--records", "in.jsonl", "--goal", "G", "--id-field", "id")
    (project / "in.jsonl").write_text(f'{good}{bad}\n{{"id": 4}}\n')
    assert "line 3" in cli(*words, code=2).lower()
    assert not list(project.glob(".waypost/tasks/*"))
    (project / "in.jsonl").write_text(good)
    assert cli.json(*words)["counts"]["total"] == 2


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("", "Name a plan"),
        ("absent.md", "Cannot read"),
        ("empty.md", "step"),
        ("plan.md --records plan.md", "not both"),
        ("--records plan.md", "--goal"),
        ("--records empty.md --goal G", "record"),
        ("--records empty.md --goal G --dry-run", "record"),
        ("plan.md --id-field id", "--records"),
        ("plan.md --name ../up", "cannot name"),
    ],
)
def test_a_start_that_cannot_work_says_why(cli, project, plan, line, said):
    (project / "empty.md").touch()
    assert said in cli("start", *line.split(), code=2)
    assert not list(project.glob(".waypost/tasks/*"))
