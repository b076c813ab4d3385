import json
import shlex
import subprocess
import sys

import pytest
from support import contents, kinds, read_lines

from waypost import __version__
from waypost.commands import COMMANDS

OUTPUT = "phases/main/output.jsonl"


def test_the_script_and_the_module_give_the_version(waypost):
    script = subprocess.run(["waypost", "--version"], capture_output=True, text=True)
    assert script.stdout == waypost("--version").stdout == f"waypost {__version__}\n"


def test_help_leads_with_what_a_live_chat_needs(cli):
    text = cli("--help")
    listed = [line.split()[0] for line in text.splitlines() if line.startswith("  ")]
    assert " ".join(listed[:10]) == "resume rescue recall start done replan note decide rule retire"
    assert sorted(listed) == sorted(COMMANDS)
    assert cli(code=2) == text


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_takes_task_and_json(cli, capsys, command):
    with pytest.raises(SystemExit, match="0"):
        cli(command, "--help")
    assert {"--task", "--json"} <= set(capsys.readouterr().out.split())


def test_a_mistyped_command_gets_a_suggestion(cli):
    assert "Did you mean `resume`?" in cli("resum", code=2)


@pytest.mark.parametrize(
    "line",
    [
        "done",
        "skip 1",
        "block 1",
        "note ' '",
        "retire r0",
        "approve 1",
        "resume --budget 10",
        "next --lease 0",
        "log --limit 0",
        "log --only nonsense",
        "show 1 --rules",
        "done 1 --output {",
        "done 1 --output NaN",
        "done 1 --output-file absent.json",
        "done 1..2 --output 1",
        "done 2..1",
    ],
)
def test_bad_input_exits_2_and_writes_nothing(cli, started, line):
    before = contents(started)
    assert cli(*shlex.split(line), code=2).startswith("waypost: ")
    assert cli.json(*shlex.split(line), code=2)["error"]
    assert contents(started) == before


def test_a_failing_disk_exits_1(cli, project, plan):
    (project / ".waypost").write_text("a file, where the folder should be")
    assert "The disk failed" in cli("start", plan, code=1)


def test_with_no_task_the_error_says_how_to_begin(cli, project):
    assert "waypost start PLAN" in cli("next", code=2)
    assert not list(project.iterdir())


@pytest.mark.parametrize("line", ["next", "resume", "status", "check", "done 1..2", "note n", "decide d", "rule r"])
def test_json_replies_give_the_position(cli, started, line):
    cli("done", "1..2")
    reply = cli.json(*line.split())
    assert (reply["task"], reply["phase"], reply["state"], reply["cursor"]) == ("plan", "main", "ready", 2)
    assert reply["counts"] == {"done": 2, "skipped": 0, "blocked": 0, "review": 0, "open": 5, "total": 7}
    assert reply["unit"].items() >= {"id": "3", "title": "Lint the sources", "data": None}.items()
    assert reply["findings"] == []
    assert ("brief" in reply) == (line == "resume")


@pytest.mark.parametrize(
    "line",
    ["next", "resume", "done 1", "skip 1 --reason r", "reopen 1", "readback 1 ok"],
)
def test_every_reply_stands_alone_and_ends_with_a_command_that_works(cli, started, line):
    text = cli(*line.split())
    assert "Ship version 2 of the parser." in text
    assert "- Never push to main." in text
    command = text.splitlines()[-1].partition("run: waypost ")[2]
    assert "is done" in cli(*shlex.split(command))


def test_asking_twice_gives_the_same_unit(cli, started):
    assert cli("next") == cli("next")


def test_a_retried_done_is_harmless_and_a_later_one_is_refused(cli, started):
    cli("done", 1, "--output", '{"n": 1}')
    assert "nothing was written" in cli("done", 1, "--output", '{"n": 1}')
    assert kinds(cli.json("done", 1, "--output", '{"n": 2}', code=3)) == ["repeated"]
    assert [line["output"] for line in read_lines(started / OUTPUT)] == [{"n": 1}]


def test_an_unknown_unit_is_refused_with_the_brief(cli, started):
    reply = cli.json("done", 99, code=3)
    assert kinds(reply) == ["unknown-unit"]
    assert "The next step is 1" in reply["brief"]


def test_a_blocked_step_stops_the_work_until_it_is_reopened(cli, started):
    last = "Stop and wait. When you are told that it is settled, run: waypost reopen 1"
    for said in (cli("block", 1, "--reason", "needs a key"), cli("next"), cli("resume")):
        assert said.splitlines()[-1] == last
    assert cli.json("next")["state"] == "waiting"
    assert cli.json("reopen", 1, "--reason", "the key is in the vault")["unit"]["id"] == "1"
    assert "the key is in the vault" in cli("resume")


def test_a_complete_task_says_what_was_skipped(cli, started):
    cli("skip", 1, "--reason", "there is one already")
    assert "there is one already" in cli("done", "2..7")
    reply = cli.json("next")
    assert (reply["state"], reply["unit"], reply["cursor"]) == ("complete", None, 7)


@pytest.mark.parametrize("command", ["rule", "decide"])
def test_what_is_retired_leaves_the_brief(cli, started, command):
    id = cli.json(command, "Indent with tabs")["id"]
    assert "Indent with tabs" in cli("resume")
    cli("retire", id)
    assert "Indent with tabs" not in cli("resume") + cli("show")


def test_a_wrong_readback_is_refused(cli, started):
    assert kinds(cli.json("readback", 2, "the tokenizer", code=3)) == ["readback-wrong"]


def test_replan_prints_the_mapping(cli, started, project):
    with open(project / "plan.md", "a") as file:
        file.write("- [ ] 8. Announce it\n")
    assert "Announce it" in cli("replan", "--dry-run")
    assert cli.json("status")["counts"]["total"] == 7
    assert cli.json("replan")["counts"]["total"] == 8


def test_trust_says_when_there_is_nothing_to_allow(cli, started):
    assert "nothing to allow" in cli("trust")
    assert cli.json("trust")["commands"] == []


def test_an_output_can_come_from_a_file_or_a_pipe(cli, waypost, started, project):
    (project / "out.json").write_text('"日本語"', encoding="utf-16")
    cli("done", 1, "--output-file", "out.json")
    waypost("done", 2, "--output-file", "-", input="[1]")
    assert [line["output"] for line in read_lines(started / OUTPUT)] == ["日本語", [1]]


@pytest.mark.parametrize("refused", [False, True], ids=["in turn", "out of turn"])
@pytest.mark.parametrize(
    ("output", "why"),
    [(json.dumps("x" * 2**20), "limit"), (json.dumps("x" * 2**22), "limit"), ("[" * 200 + "]" * 200, "nested")],
    ids=["long", "very long", "deep"],
)
def test_an_output_past_the_limits_is_not_stored(cli, started, project, output, why, refused):
    (project / "out.json").write_text(output)
    before = contents(started)
    assert why in cli("done", 4 if refused else 1, "--output-file", "out.json", code=2)
    assert contents(started) == before


def test_a_reader_that_goes_away_causes_no_error(started):
    command = [sys.executable, "-m", "waypost", "log", "--all"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


@pytest.mark.parametrize("line", ["next", "done 1", "resume", "status", "log"])
def test_hot_and_piped_commands_import_only_the_standard_library(started, line):
    script = (
        "import sys; before = set(sys.modules); from waypost.cli import main; assert main(sys.argv[1:]) == 0;"
        "print(*{name.partition('.')[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)"
    )
    ran = subprocess.run([sys.executable, "-c", script, *line.split()], capture_output=True, text=True, check=True)
    assert set(ran.stdout.splitlines()[-1].split()) <= {"waypost"}


@pytest.fixture
def in_a_run(cli, project, monkeypatch):
    """As `waypost run` leaves things for the process that it gives record 1."""
    (project / "words.txt").write_text("apple\noak\n")
    cli("start", "--records", "words.txt", "--goal", "Sort them.")
    monkeypatch.setenv("WAYPOST_WORKER", "ann")
    cli("next")
    monkeypatch.setenv("WAYPOST_UNITS", "1")


@pytest.mark.parametrize("command", ["note", "decide", "rule"])
def test_a_worker_that_records_something_is_kept_to_its_own_unit(cli, in_a_run, command):
    assert cli.json(command, "Use lower case.")["unit"]["id"] == "1"


@pytest.mark.parametrize("command", ["skip", "block"])
def test_a_process_of_run_that_gives_its_unit_up_is_told_to_stop(cli, in_a_run, command):
    text = cli(command, 1, "--reason", "Unclear.")
    assert text.endswith("Stop now.\n")
    assert "record 2" not in text


def test_show_names_a_wrong_phase_and_not_the_id(cli, started):
    assert "'other' has opened. Choose from: main." in cli("show", 1, "--phase", "other", code=2)


def test_an_amount_that_is_no_number_is_refused_in_plain_words(cli):
    assert "soon is not a positive number of seconds" in cli("next", "--lease", "soon", code=2)
    assert "5€ is not a positive number of dollars" in cli("run", "--max-cost", "5€", code=2)
