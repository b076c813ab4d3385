import pytest
from support import contents


@pytest.fixture
def two(cli, plan):
    for name in ("alpha", "beta"):
        cli("start", plan, "--name", name, "--goal", f"The {name} goal.")


def test_with_several_open_tasks_the_error_lists_them(cli, two):
    assert "alpha (open), beta (open)" in cli("next", code=2)


def test_tasks_move_apart_and_replies_name_theirs(cli, two):
    assert cli("done", 1, "--task", "alpha").endswith("--task alpha\n")
    assert [cli.json("status", "--task", name)["cursor"] for name in ("alpha", "beta")] == [1, 0]


def test_an_unknown_task_is_an_error_that_offers_the_others(cli, two):
    assert "alpha, beta" in cli("--task", "gamma", "next", code=2)


def test_the_task_option_overrides_waypost_task(cli, two, monkeypatch):
    monkeypatch.setenv("WAYPOST_TASK", "beta")
    assert cli.json("next")["task"] == "beta"
    assert cli.json("next", "--task", "alpha")["task"] == "alpha"


def test_the_only_open_task_needs_no_name(cli, two):
    cli("done", "1..7", "--task", "alpha")
    assert cli.json("next")["task"] == "beta"


@pytest.mark.parametrize("line", ["next --task beta", "resume --task beta", "done 1 --task beta", "start plan.md"])
def test_only_the_conversation_that_worked_on_a_task_holds_it(cli, two, monkeypatch, line):
    monkeypatch.setenv("WAYPOST_CONVERSATION", "one")
    task = cli.json(*line.split())["task"]
    assert cli.json("status")["task"] == task
    for other in ("two", ""):
        monkeypatch.setenv("WAYPOST_CONVERSATION", other)
        assert "several tasks" in cli("next", code=2)


@pytest.mark.parametrize("command", ["status", "show", "log"])
def test_read_only_commands_take_no_hold_and_change_no_file(cli, two, project, monkeypatch, command):
    monkeypatch.setenv("WAYPOST_CONVERSATION", "one")
    (project / ".waypost/tasks/beta/progress.json").unlink()
    before = contents(project)
    cli(command, "--task", "beta")
    assert contents(project) == before


def test_a_shelved_task_is_set_aside_until_it_is_resumed(cli, two):
    assert "Do no more work" in cli("shelve", "--task", "alpha")
    assert cli.json("next")["task"] == "beta"
    assert "waypost resume --task alpha" in cli("done", 1, "--task", "alpha", code=2)
    assert cli.json("status", "--task", "alpha")["shelved"] is True
    cli("resume", "--task", "alpha")
    assert cli.json("status", "--task", "alpha")["shelved"] is False


def test_every_task_is_listed_even_beside_one_that_cannot_be_read(cli, two, plan, project):
    cli("shelve", "--task", "beta")
    cli("start", plan)
    (project / ".waypost/tasks/plan/journal.jsonl").write_text('{"format": 99}\n')
    alpha, beta, damaged = cli("status", "--all").splitlines()
    assert alpha.split(None, 3) == ["alpha", "ready", "0/7", "The alpha goal."]
    assert (beta.split()[1], damaged.split()[1]) == ("shelved", "damaged")
    assert [task["shelved"] for task in cli.json("status", "--all")["tasks"]] == [False, True, False]


def test_status_all_with_no_tasks_gives_an_empty_list(cli):
    assert cli.json("status", "--all") == {"tasks": []}


def test_the_task_is_found_from_a_subfolder(cli, started, project, monkeypatch):
    (project / "src").mkdir()
    monkeypatch.chdir(project / "src")
    assert cli.json("next")["task"] == "plan"


def test_waypost_dir_moves_the_files(cli, plan, project, tmp_path, monkeypatch):
    monkeypatch.setenv("WAYPOST_DIR", str(tmp_path / "state"))
    cli("start", plan)
    assert cli.json("done", 1)["cursor"] == 1
    assert (tmp_path / "state/tasks/plan/journal.jsonl").exists()
    assert not (project / ".waypost").exists()
