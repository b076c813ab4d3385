"""Runs random git operations against live loops and `waypost run`, and counts false claims and tracebacks."""

import argparse
import json
import random
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import scratch

from waypost import Task

OPERATIONS = (
    "stash",
    "stash pop",
    "commit -am more",
    "checkout -- .",
    "reset --hard",
    "reset --hard HEAD~",
    "switch --force -C other HEAD~",
    "switch --force main",
    "clean -fdx",
)
OPERATIONS_A_ROUND = 10
OUTPUT = Path(".waypost/tasks/job/phases/main/output.jsonl")
LOOP = """
import sys
from waypost import Refused, Task

task, worker = Task.open(), sys.argv[1]
while True:
    try:
        if not (unit := task.next(worker)):
            break
        task.done(unit.id, output=unit.data, worker=worker)
    except Refused:  # git has opened earlier records again, or the other worker has the last one
        pass
"""
JOBS = {
    "loop": (600, [["-c", LOOP, ""]]),
    "two workers": (600, [["-c", LOOP, "ann"], ["-c", LOOP, "bob"]]),
    "run": (80, [["-m", "waypost", "run", "--jobs", "2", "--", "echo", "result"]]),
}


def git(command: str) -> bool:
    return subprocess.run(["git", *command.split()], capture_output=True).returncode == 0


def results_in_file() -> int:
    """Judged from the bytes, without waypost."""
    lines = sorted(map(json.loads, OUTPUT.read_bytes().splitlines()), key=lambda line: line["rev"])
    return list({line["id"]: line["status"] for line in lines}.values()).count("done")


def start(commands: list[list[str]]) -> list[subprocess.Popen[bytes]]:
    size = OUTPUT.stat().st_size
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    children = [subprocess.Popen([sys.executable, *words], **pipes) for words in commands]
    while OUTPUT.stat().st_size == size and children[0].poll() is None:
        time.sleep(0.002)
    return children


def finish(children: list[subprocess.Popen[bytes]], tally: Counter[str]) -> None:
    for child in children:
        errors = child.communicate(timeout=300)[1].decode()
        tally.update(tracebacks="Traceback" in errors, stopped_with_an_error=child.returncode != 0)
        if child.returncode:
            print(errors[-2000:], file=sys.stderr)


def one_round(records: int, commands: list[list[str]], chance: random.Random, tally: Counter[str]) -> None:
    git("init -b main")
    task = Task.start(range(records), name="job", goal="Copy each number.")
    git("add -A")
    git("commit -m start")
    children = start(commands)
    for _ in range(OPERATIONS_A_ROUND):
        time.sleep(chance.uniform(0, 0.03))
        if all(child.poll() is not None for child in children):
            break
        tally.update(operations=git(chance.choice(OPERATIONS)))
    finish(children, tally)
    tally.update(false_claims=task.status().counts.done != results_in_file())
    finish(start(commands), tally)  # git may have had the last word
    tally.update(false_claims=task.status().state == "complete" and results_in_file() < records)
    tally.update(left_unfinished=results_in_file() < records, rounds=1)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--operations", type=int, default=1000, help="counting those that succeed during live work")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    chance, tally = random.Random(args.seed), Counter[str]()
    while tally["operations"] < args.operations:
        for records, commands in JOBS.values():
            with scratch.project():
                one_round(records, commands, chance, tally)
    faults = {name: int(tally[name]) for name in ("false_claims", "tracebacks", "left_unfinished")}
    return scratch.report({**{name: int(n) for name, n in tally.items()}, **faults}, passed=not any(faults.values()))


if __name__ == "__main__":
    sys.exit(main())
