"""What `waypost run` adds to each unit, against a loop that only starts the same processes."""

import argparse
import json
import subprocess
import sys

import fixtures
import scratch
from timing import best, waypost

from waypost import Task

AGENT = ["echo", "positive"]
BARE = """
import subprocess, sys
for _ in range(int(sys.argv[1])):
    subprocess.run(sys.argv[2:], input=b"a prompt", capture_output=True, check=True)
"""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--units", type=int, default=300, help="in each run")
    parser.add_argument("--rounds", type=int, default=7)
    args = parser.parse_args()
    expected = (args.units + 2) * (args.rounds + 1)
    with scratch.project():
        Task.start(({"text": f"Review {n}"} for n in range(expected + 1)), goal=fixtures.GOAL, rules=[fixtures.RULE])
        # A run of one unit is taken off each, because starting up is paid once and not for every unit.
        sizes = (args.units + 1, 1)
        runs = [waypost("run", "--limit", size, "--", *AGENT) for size in sizes]
        loops = [[sys.executable, "-c", BARE, size, *AGENT] for size in sizes]
        run, run_of_one, loop, loop_of_one = (cost.seconds * 1000 for cost in best([*runs, *loops], args.rounds))
        status = json.loads(subprocess.run(waypost("status", "--json"), capture_output=True, check=True).stdout)
    ours, bare = (run - run_of_one) / args.units, (loop - loop_of_one) / args.units
    met = {"under 5 ms a unit": ours - bare < 5, "every unit recorded": status["counts"]["done"] == expected}
    figures = {
        "ms a unit": {"waypost run": round(ours, 2), "bare loop": round(bare, 2), "added": round(ours - bare, 2)},
        "ms for a run of one unit": round(run_of_one),
        "targets met": met,
    }
    return scratch.report(figures, passed=all(met.values()))


if __name__ == "__main__":
    sys.exit(main())
