"""After a loss of context, does a real model take the right step, and keep to a rule and a decision?

Exits 1 if waypost misses its target, and 2 if the endpoint fails.
"""

import argparse
import os
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[2]))  # for scratch.py, which all the benchmarks share

import results
import table
from arms import ARMS
from endpoint import Endpoint, EndpointError
from scoring import score
from stories import story
from trials import Trials


def options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="real_model", description=__doc__)
    add = parser.add_argument
    add("--url", required=True, help="of an OpenAI-compatible endpoint, such as http://127.0.0.1:11434/v1")
    add("--model", required=True)
    add("--key-variable", metavar="NAME", help="the environment variable that holds the API key, if one is needed")
    add("--trials", type=int, default=30, help="for each arm")
    add("--seed", type=int, default=1)
    add("--set", choices=("tune", "report"), default="report", help="try new wording on the tune set only")
    add("--arms", nargs="+", choices=ARMS, default=ARMS)
    add("--jobs", type=int, default=1, help="trials at a time, for a server that batches requests")
    add("--results", type=Path, default=Path("real-model.jsonl"), help="answers already in it are not asked again")
    chosen = parser.parse_args()
    if min(chosen.trials, chosen.jobs) < 1:
        parser.error("--trials and --jobs must be at least 1")
    if chosen.key_variable and chosen.key_variable not in os.environ:
        parser.error(f"{chosen.key_variable} is not set")
    return chosen


def main() -> int:
    chosen = options()
    endpoint = Endpoint(chosen.url, chosen.model, os.environ[chosen.key_variable] if chosen.key_variable else "")
    run = results.Run(chosen.model, chosen.set, chosen.seed)
    stories = [story(run.set, run.seed, trial) for trial in range(chosen.trials)]
    arms = [arm for arm in ARMS if arm in chosen.arms]
    try:
        Trials(endpoint, run, chosen.results).ask_the_rest(stories, arms, chosen.jobs)
    except EndpointError as error:
        print(f"The endpoint failed: {error}\nRun the same command again to carry on.", file=sys.stderr)
        return 2
    rows = results.rows(chosen.results, run)
    marks = {arm: [score(told, rows[arm, trial]["answer"]) for trial, told in enumerate(stories)] for arm in arms}
    print(f"{run.model}, {run.set} set, seed {run.seed}\n\n{table.render(marks)}")
    return int(table.missed(marks))


if __name__ == "__main__":
    sys.exit(main())
