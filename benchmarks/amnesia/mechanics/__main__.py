"""How much of a job survives context loss, with and without waypost? A scripted agent; no model is asked."""

import argparse
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[2]))  # for this package, and scratch.py

from amnesia.mechanics.study import report

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="mechanics", description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--trials", type=int, default=8, help="jobs for each arm and condition (%(default)s)")
    args = parser.parse_args()
    if args.trials < 1:
        parser.error("--trials must be at least 1")
    print(report(args.seed, args.trials), end="")
