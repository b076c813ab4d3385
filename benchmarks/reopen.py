"""How long it takes to count, reopen and skip the records of a large phase, against `json.loads` over its output."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import scratch
from timing import JSON_LOADS, waypost

from waypost import Task

PIPELINE = """
goal = "Rate the reviews"
[[phase]]
name = "rate"
prompt = "Rate this review."
each = "reviews.txt"
schema = { type = "object", properties = { stars = { type = "integer", maximum = %d } } }
"""
OUTPUT = ".waypost/tasks/job/phases/rate/output.jsonl"


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float  # which a busy machine changes less


def timed(command: list[object]) -> tuple[Cost, bytes]:
    began, before = time.perf_counter(), os.times()
    ran = subprocess.run(list(map(str, command)), capture_output=True, check=True)
    after = os.times()
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    return Cost(time.perf_counter() - began, cpu), ran.stdout


def best_from_copy(command: list[object], rounds: int) -> tuple[Cost, bytes]:
    """Time a command, each time from the task as it is now. A copy has no valid index, so each also makes one."""
    shutil.copytree(".waypost", "../saved")
    times = []
    for _ in range(rounds):
        times.append(timed(command))
        shutil.rmtree(".waypost")
        shutil.copytree("../saved", ".waypost")
    shutil.rmtree("../saved")
    return min(times)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=20_000)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    ids, costs = range(1, args.records + 1), {}
    with scratch.project():
        Path("reviews.txt").write_text("".join(f"Review {n}\n" for n in ids))
        Path("job.toml").write_text(PIPELINE % 10)
        task = Task.start("job.toml")
        for n in ids:
            task.done(n, output={"stars": n % 10})
        Path("job.toml").write_text(PIPELINE % 5)
        floor = min(timed([*JSON_LOADS, OUTPUT])[0].seconds for _ in range(args.rounds))
        costs["replan"], told = best_from_copy(waypost("replan"), args.rounds)
        invalid = sum(n % 10 > 5 for n in ids)
        right = [
            f"{args.records:,} results are outdated".encode() in told,
            f" {invalid:,} results are no".encode() in told,
        ]
        task.replan()
        for what in ("--outdated", "--invalid", "--all", f"1..{args.records}"):
            costs[f"reopen {what}"], told = best_from_copy(waypost("reopen", what, "--json"), args.rounds)
            right.append(json.loads(told)["counts"]["open"] == (invalid if what == "--invalid" else args.records))
        task.reopen(f"1..{args.records}")
        for n in ids:
            task.block(n, "It cannot be read.")
        costs["skip --blocked"], told = best_from_copy(waypost("skip", "--blocked", "--json"), args.rounds)
        right.append(json.loads(told)["counts"]["skipped"] == args.records)
    met = {"under 5 s": max(costs.values()).seconds < 5, "every count is right": all(right)}
    figures = {
        "seconds": {name: round(cost.seconds, 2) for name, cost in costs.items()},
        "seconds of CPU": {name: round(cost.cpu_seconds, 2) for name, cost in costs.items()},
        "against json.loads": {name: round(cost.seconds / floor, 1) for name, cost in costs.items()},
        "targets met": met,
    }
    return scratch.report(figures, passed=all(met.values()))


if __name__ == "__main__":
    sys.exit(main())
