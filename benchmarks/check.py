"""The commands that read everything: `check` against a bare json.loads, a `resume` with no index, and `start`."""

import argparse
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import fixtures
import scratch
from timing import JSON_LOADS, Cost, best, waypost


def reading(folder: Path, lines: int, rounds: int) -> dict[str, Cost]:
    output = fixtures.records(folder, lines + 1, lines)
    os.chdir(folder)
    commands = {
        "json.loads": [*JSON_LOADS, output],
        "check": waypost("check"),  # exits 3 on any finding
        "resume with no index": lambda: fixtures.forget(folder) or waypost("resume"),
    }
    costs = dict(zip(commands, best(list(commands.values()), rounds), strict=True))
    _require("done", lines)
    return costs


def starting(folder: Path, rows: int) -> Cost:
    folder.mkdir()
    os.chdir(folder)
    with open("reviews.csv", "w") as file:
        file.write("key,product,text\n")
        file.writelines(f'R{n},P{n % 977},"Review {n}: works well, mostly."\n' for n in range(rows))
    start = waypost("start", "--records", "reviews.csv", "--goal", fixtures.GOAL)
    [cost] = best([lambda: shutil.rmtree(".waypost", ignore_errors=True) or start], 1)
    _require("open", rows)
    return cost


def _require(status: str, number: int) -> None:
    counts = json.loads(subprocess.run(waypost("status", "--json"), capture_output=True, check=True).stdout)["counts"]
    if counts[status] != number:
        raise SystemExit(f"{number} units should be {status}: {counts}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lines", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=2)
    args = parser.parse_args()
    with scratch.project() as project:
        costs = reading(project / "read", args.lines, args.rounds)
        costs["start --records, CSV"] = starting(project / "start", args.lines)
    ratio = round(costs["check"].seconds / costs["json.loads"].seconds, 2)
    met = {"check within 3x": ratio <= 3, "under 200 MB": all(cost.megabytes < 200 for cost in costs.values())}
    figures = {
        "lines": args.lines,
        "seconds": {name: round(cost.seconds, 2) for name, cost in costs.items()},
        "check against json.loads": ratio,
        "peak MB": {name: round(cost.megabytes) for name, cost in costs.items()},
        "targets met": met,
    }
    return scratch.report(figures, passed=all(met.values()))


if __name__ == "__main__":
    sys.exit(main())
