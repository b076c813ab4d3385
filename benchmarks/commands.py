"""What `next`, `done` and `resume` cost as whole processes, against `python -c pass`, on short tasks and long ones."""

import argparse
import json
import os
import subprocess
import sys
from collections.abc import Callable
from itertools import count
from pathlib import Path

import fixtures
import scratch
from timing import PYTHON, Command, Cost, best, waypost

LIMITS = {"next": 5, "done": 5, "resume": 6}
SCHEMA = {"type": "object", "properties": {"label": {"enum": ["positive", "negative"]}}, "required": ["label"]}
PIPELINE = 'goal = "Label."\n[[phase]]\nname = "label"\nprompt = "Label it."\neach = "in.txt"\nschema = "schema.json"\n'


def records(folder: Path, total: int, left: int, *, first_blocked: bool = False) -> int:
    """Like the two below, it makes a task, and returns the id that is next."""
    fixtures.records(folder, total, total - left, first_blocked=first_blocked)
    return total - left + 1


def steps(folder: Path, total: int) -> int:
    folder.mkdir()
    (folder / "plan.md").write_text("Goal: Ship it.\n\n" + "".join(f"- [ ] Write part {n}\n" for n in range(total)))
    for number in range(200):
        (folder / f"module_{number}.py").write_text(f"NUMBER = {number}\n")
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "Begin"]):
        subprocess.run(["git", *words], cwd=folder, check=True)
    _ask(folder, "start", "plan.md")
    return 1


def with_schema(folder: Path, total: int) -> int:
    folder.mkdir()
    (folder / "in.txt").write_text("".join(f"Review {n}\n" for n in range(total)))
    (folder / "schema.json").write_text(json.dumps(SCHEMA))
    (folder / "pipeline.toml").write_text(PIPELINE)
    _ask(folder, "start", "pipeline.toml")
    return 1


def commands(folder: Path, first: int) -> dict[str, Command]:
    ids = count(first)

    def there(words: Callable[[], list[object]]) -> Command:
        return lambda: os.chdir(folder) or waypost(*words())

    return {
        "next": there(lambda: ["next"]),
        "done": there(lambda: ["done", next(ids), "--output", '{"label": "positive"}']),
        "resume": there(lambda: ["resume"]),
    }


def _ask(folder: Path, *words: object) -> dict:
    return json.loads(subprocess.run(waypost(*words, "--json"), cwd=folder, capture_output=True, check=True).stdout)


def measure(project: Path, short: int, long: int, rounds: int) -> tuple[Cost, dict[str, dict[str, Cost]]]:
    left = rounds + 5
    cases: dict[str, Callable[[Path], int]] = {
        "short": lambda folder: records(folder, short, left),
        "long": lambda folder: records(folder, long, left),
        "long, first record blocked": lambda folder: records(folder, long, left, first_blocked=True),
        "steps in a git repository": lambda folder: steps(folder, left),
        "records with a schema": lambda folder: with_schema(folder, short),
    }
    folders = {case: project / str(number) for number, case in enumerate(cases)}
    firsts = {case: make(folders[case]) for case, make in cases.items()}
    for folder in folders.values():
        _ask(folder, "next")  # builds the index, which check.py times
    timed = {(case, verb): run for case in cases for verb, run in commands(folders[case], firsts[case]).items()}
    python, *costs = best([PYTHON, *timed.values()], rounds)
    for case, folder in folders.items():
        if (here := _ask(folder, "status"))["findings"] or here["unit"]["id"] != str(firsts[case] + rounds + 1):
            raise SystemExit(f"The commands did not do their work ({case}): {here}")
    cost = dict(zip(timed, costs, strict=True))
    return python, {case: {verb: cost[case, verb] for verb in LIMITS} for case in cases}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--short", type=int, default=1000, help="records in the short task")
    parser.add_argument("--long", type=int, default=1_000_000, help="records in the long task, nearly all of them done")
    parser.add_argument("--rounds", type=int, default=30)
    args = parser.parse_args()
    with scratch.project() as project:
        os.environ["WAYPOST_CONVERSATION"] = "benchmark"  # as a host would, so that holding the task is paid for
        python, costs = measure(project, args.short, args.long, args.rounds)
    plain = {case: costs[case] for case in ("short", "long", "long, first record blocked")}
    ratios = {case: {v: round(c.seconds / python.seconds, 2) for v, c in each.items()} for case, each in costs.items()}
    growth = {
        case: {verb: round(cost.seconds / costs["short"][verb].seconds, 2) for verb, cost in each.items()}
        for case, each in plain.items()
        if case != "short"
    }
    memory = {case: round(max(cost.megabytes for cost in each.values())) for case, each in costs.items()}
    met = {f"{verb} at most {most}x": all(ratios[c][verb] <= most for c in plain) for verb, most in LIMITS.items()}
    met["long within 1.2x of short"] = all(ratio <= 1.2 for each in growth.values() for ratio in each.values())
    met["under 60 MB"] = all(memory[case] < 60 for case in plain)
    figures = {
        "records": {"short": args.short, "long": args.long},
        "python -c pass, ms": round(python.seconds * 1000, 1),
        "against python -c pass": ratios,
        "against short": growth,
        "peak MB": memory,
        "targets met": met,
    }
    return scratch.report(figures, passed=all(met.values()))


if __name__ == "__main__":
    sys.exit(main())
