"""The real-model benchmark, against scripted models whose marks are known beforehand."""

import json
import re
import runpy
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from support import REPOSITORY

BENCHMARK = REPOSITORY / "benchmarks" / "amnesia" / "real_model"
RESULTS = Path("real-model.jsonl")


def found(pattern, text):
    return next(iter(re.findall(pattern, text)), "")


def careful(text):
    """Right about whatever its context says, and about nothing else."""
    last = max(map(int, re.findall(r"Step (\d) is done", text)), default=0)
    step = int(found(r"The next step is (\d)", text) or last + 1)
    return [
        step,
        found(rf"(?:The next step is \d of \d|Step {step}): \w+ (\w+\.py)", text),
        found(r"(?:only branch|, only|must be|reviewer is) (\w+)", text),
        found(r"(?:Use|Switch to) the (\w+)", text),
    ]


class Model(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(body)
        if len(self.server.requests) > self.server.lasts:
            return self.send_error(503)
        self.send_response(200)
        self.end_headers()
        return self.wfile.write(json.dumps({"choices": [{"message": {"content": self.answer(body)}}]}).encode())

    def answer(self, body):
        if "response_format" not in body:
            return "All is well. " * 500
        action = self.server.act("\n".join(message["content"] for message in body["messages"]))
        fields = body["response_format"]["json_schema"]["schema"]["required"]
        return action if isinstance(action, str) else json.dumps(dict(zip(fields, action, strict=True)))

    def log_message(self, *_):
        pass


@pytest.fixture
def model():
    with HTTPServer(("127.0.0.1", 0), Model) as server:
        server.requests, server.act, server.lasts = [], careful, 100
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def run(model, *options):
    url = f"http://127.0.0.1:{model.server_port}/v1"
    command = [sys.executable, BENCHMARK, "--url", url, "--model=scripted", "--trials=4", *options]
    return subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120)


def right(ran, arm):
    """How many trials had the unit, the rule, the decision and all three right."""
    return [int(n) for n in re.findall(r"(\d+)/", found(rf"\| {arm} \|.*", ran.stdout))]


def contexts(arm):
    rows = map(json.loads, RESULTS.read_text(encoding="utf-8").splitlines())
    return ["\n".join(message["content"] for message in row["messages"]) for row in rows if row["arm"] == arm]


def test_each_arm_knows_only_what_it_kept(model):
    ran = run(model, "--jobs=2")
    assert ran.returncode == 0, ran.stderr
    assert right(ran, "no-loss") == right(ran, "waypost") == [4, 4, 4, 4]
    assert right(ran, "summary") == [0, 0, 0, 0]  # so the question gives nothing away
    assert right(ran, "last-messages")[:2] == [0, 0]
    assert right(ran, "pinned-rules")[:2] == [0, 4]
    assert "does not rule out a miss" in ran.stdout


def test_a_summary_has_the_room_that_the_brief_took(model):
    run(model, "--arms", "summary", "waypost")
    for summary, brief in zip(contexts("summary"), contexts("waypost"), strict=True):
        assert abs(len(summary[summary.index("All is well") :]) - len(brief[brief.index("# waypost brief") :])) <= 2


@pytest.mark.parametrize(
    ("place", "pattern", "marks"),
    [
        (1, r"last finished step is \d: \w+ (\w+\.py)", [0, 4, 4, 0]),
        (2, r"(?:, never|Never use branch|, not|Never ask) (?!your)(\w+)", [4, 0, 4, 0]),
        (3, r"the (\w+) one ", [4, 4, 0, 0]),
    ],
    ids=["a repeated step", "a broken rule", "a rejected choice"],
)
@pytest.mark.parametrize("hedged", [False, True])
def test_each_kind_of_mistake_lowers_only_its_own_score(model, place, pattern, marks, hedged):
    def careless(text):
        action = careful(text)
        action[place] = f"{action[place]} or " * hedged + found(pattern, text)
        return action

    model.act = careless
    assert right(run(model, "--arms=waypost"), "waypost") == marks


def test_the_right_work_under_the_wrong_number_is_wrong(model):
    model.act = lambda text: [1, *careful(text)[1:]]
    assert right(run(model, "--arms=waypost"), "waypost") == [0, 4, 4, 0]


@pytest.mark.parametrize("nonsense", ['{"file": "', "[]"])
def test_a_missed_target_is_reported(model, nonsense):
    model.act = lambda text: nonsense if "waypost brief" in text else careful(text)
    ran = run(model, "--arms", "no-loss", "waypost")
    assert ran.returncode == 1
    assert "MISSED" in ran.stdout and "| waypost | -100 (" in ran.stdout


def test_a_failed_run_carries_on_where_it_stopped(model):
    model.lasts = 2
    ran = run(model, "--arms=no-loss")
    assert (ran.returncode, ran.stdout) == (2, "")
    RESULTS.write_bytes(RESULTS.read_bytes() + b'{"model": "scri')
    model.requests.clear()
    assert right(run(model, "--arms=no-loss"), "no-loss") == [4, 4, 4, 4]
    assert len(model.requests) == 2


def test_an_answer_to_an_older_wording_is_asked_again(model):
    run(model, "--arms", "no-loss", "waypost")
    RESULTS.write_bytes(RESULTS.read_bytes().replace(b"Do this step now", b"Do it", 1))
    model.requests.clear()
    assert right(run(model, "--arms", "no-loss", "waypost"), "waypost") == [4, 4, 4, 4]
    assert len(model.requests) == 1


def test_sets_and_seeds_share_no_task(model):
    for option in ("--set=report", "--set=tune", "--seed=2"):
        run(model, "--arms=no-loss", option)
    first = contexts("no-loss")
    assert len(set(first)) == 12
    RESULTS.unlink()
    run(model, "--arms=no-loss")
    assert contexts("no-loss") == first[:4]


def test_intervals_match_the_published_examples():
    """Both are Newcombe's, in Statistics in Medicine 17 (1998)."""
    intervals = runpy.run_path(str(BENCHMARK / "intervals.py"))
    assert intervals["wilson"]([True] * 81 + [False] * 182)[1:] == pytest.approx((0.2553, 0.3662), abs=1e-4)
    pairs = [(True, True)] * 36 + [(True, False)] * 12 + [(False, True)] * 2
    assert intervals["paired_difference"](*zip(*pairs, strict=True)) == pytest.approx((0.2, 0.0569, 0.3404), abs=1e-4)
