"""`waypost run --agent`: each preset's flags, and its reading of results and errors, against the program itself."""

import itertools
import json
import re

import pytest
from real_hosts.script import Call, Fail, Say
from support import read_lines

from waypost.externalize.task_dir import TaskDir
from waypost.externalize.worker_locks import attempts_path
from waypost.externalize.workspace import Workspace

LIMITED = Fail(429, headers={"retry-after": "0", "retry-after-ms": "1"})
PIPELINE = """\
goal = "Shout each word."
[[phase]]
name = "shout"
prompt = "Give the word in capitals."
each = "words.jsonl"
schema = { type = "object", required = ["loud"] }
"""


def start(host, words):
    host.write(host.project / "words.jsonl", "".join(json.dumps({"word": word}) + "\n" for word in words))
    host.write(host.project / "job.toml", PIPELINE)
    host.call("waypost", "start", "job.toml")
    # Left to themselves, these two retry for minutes before they give up.
    if host.name == "claude":
        host.env["CLAUDE_CODE_MAX_RETRIES"] = "0"
    if host.name == "gemini":
        settings = json.loads(host.config.read_text(encoding="utf-8"))
        host.write(host.config, settings | {"general": settings["general"] | {"maxAttempts": 1}})


def run(host, *flags, code=0):
    return json.loads(host.call("waypost", "run", "--json", "--agent", host.name, *flags, code=code))


def shout(request):
    word = re.findall(r'"data":\{"word":"(\w+)"', request.text)[-1]
    return Say(f"Here it is.\n```json\n{json.dumps({'loud': word.upper()}, ensure_ascii=False)}\n```")


def processes(host):
    path = host.project / attempts_path(TaskDir(Workspace.find(str(host.project)), "job"))
    return [line["units"] for line in read_lines(path)] if path.exists() else []


def results(host):
    return [unit["output"]["loud"] for unit in json.loads(host.call("waypost", "export", "--json"))["units"]]


@pytest.mark.hosts("claude", "codex")
def test_a_records_job_waits_out_a_rate_limit(host):
    start(host, ["one", "två", "three"])
    # Three processes in a row are turned away, which would block the unit if they counted as attempts.
    host.model.script = lambda request: LIMITED if 1 <= len(processes(host)) <= 3 else shout(request)
    figures = run(host)["run"]
    assert processes(host) == [["1"], *[["2"]] * 4, ["3"]]
    assert (figures["failures"], figures["blocked"], results(host)) == (0, 0, ["ONE", "TVÅ", "THREE"])
    assert figures["tokens"] >= 3000
    assert (figures["cost"] > 0) == (host.name == "claude")


@pytest.mark.hosts("copilot", "gemini", "opencode")
def test_a_short_job_waits_out_a_rate_limit(host):
    start(host, ["två"])
    host.model.script = lambda request: shout(request) if processes(host) else LIMITED
    figures = run(host)["run"]
    assert (processes(host), figures["failures"], results(host)) == ([["1"], ["1"]], 0, ["TVÅ"])
    assert (figures["tokens"] >= 1000) == (host.name != "copilot")


@pytest.mark.hosts("claude")
def test_an_answer_after_a_denied_write_does_not_count(host):
    start(host, ["one"])
    write = Call("Write", {"file_path": str(host.project / "loud.txt"), "content": "ONE"})
    turns = itertools.cycle([write, Say('{"loud": "I need permission"}')])
    host.model.script = lambda _: next(turns)
    assert run(host, code=3)["counts"]["blocked"] == 1
    assert "was denied Write" in host.call("waypost", "show", "1")


@pytest.mark.hosts("claude")
def test_a_run_stops_at_its_cost_and_halts_at_an_unknown_model(host):
    start(host, ["one", "two"])
    host.model.script = shout
    answer = run(host, "--max-cost", "0.0001")
    assert (answer["counts"]["done"], answer["total"]["cost"] > 0.0001) == (1, True)
    host.model.script = lambda _: Fail(404)
    answer = run(host, code=3)
    assert ("selected model" in answer["message"], answer["run"]["failures"]) == (True, 0)


def test_a_bad_key_or_flag_halts_the_run_and_costs_no_attempt(host):
    start(host, ["one", "two"])
    host.model.script = lambda _: Fail(401)
    for flags in ([], ["--", "--no-such-flag"]):
        answer = run(host, *flags, code=3)
        assert "cannot run" in answer["message"]
        assert (answer["run"]["failures"], answer["counts"]["open"]) == (0, 2)
    assert processes(host) == [["1"], ["1"]]


@pytest.mark.hosts("codex", "gemini")
def test_a_folder_is_not_trusted_on_the_users_behalf(host):
    start(host, ["one"])
    if host.name == "gemini":
        host.config.with_name("trustedFolders.json").unlink()
    else:
        (host.project / ".git").rename(host.scratch / "git")
        host.write(host.config, host.config.read_text(encoding="utf-8").partition("[projects.")[0])
    assert "trust" in run(host, code=3)["message"]
    assert not host.model.requests
