"""Kills `waypost run --isolate` with SIGKILL, then counts commits lost and doubled. POSIX only."""

import argparse
import json
import os
import random
import signal
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import scratch
from timing import waypost

from waypost import Task

PIPELINE = """\
goal = "Sign the lists."
[[phase]]
name = "sign"
prompt = "Add your id to your list."
each = "ids.txt"
verify = "! grep -r broken lists"
"""
# Neighbours in a pair write to one file, and so conflict. One attempt in ten is bad.
AGENT = """
list=lists/$((WAYPOST_UNIT / 2)); mkdir -p lists; echo $WAYPOST_UNIT >> $list
[ $(($$ % 10)) = 0 ] && echo broken >> $list; echo signed
"""
RUN = ("run", "--isolate", "--jobs", "3")
OUTPUT = Path(".waypost/tasks/job/phases/sign/output.jsonl")
USERS = {"edited.txt": "uncommitted\n", "staged.txt": "staged\n", "untracked.txt": "untracked\n"}


def git(*words: str) -> str:
    return subprocess.run(["git", "--no-optional-locks", *words], check=True, capture_output=True, text=True).stdout


def prepare(units: int) -> Task:
    Path("job.toml").write_text(PIPELINE)
    Path("ids.txt").write_text("".join(f"{number}\n" for number in range(1, units + 1)))
    Path("edited.txt").write_text("committed\n")
    for words in (["init"], ["add", "."], ["commit", "-m", "Start"]):
        git(*words)
    for name, text in USERS.items():
        Path(name).write_text(text)
    git("add", "staged.txt")
    task = Task.start("job.toml")
    subprocess.run(waypost("trust"), check=True, capture_output=True)
    return task


def committed() -> list[str]:
    return [unit.split("/")[-1] for unit in git("log", "--format=%(trailers:key=Waypost-Unit,valueonly)").split()]


def recorded() -> list[str]:
    """Judged from the bytes, without waypost."""
    lines = [json.loads(raw) for raw in OUTPUT.read_bytes().split(b"\n")[:-1]]
    return [line["id"] for line in lines if line["status"] == "done"]


def notes() -> set[tuple[Path, int]]:
    """The note that exists only while a commit lands."""
    try:
        return {(path, path.stat().st_mtime_ns) for path in Path(".git/waypost").glob("landing-*.json")}
    except FileNotFoundError:
        return set()


def kill_one(chance: random.Random, seconds: float) -> tuple[bool, float]:
    """Kill a run, in a landing or at any time in `seconds`. Returns whether it was alive, and how long it had run."""
    command, quiet = waypost(*RUN, "--", "sh", "-c", AGENT), subprocess.DEVNULL
    old, began = notes(), time.monotonic()
    run = subprocess.Popen(command, stdout=quiet, stderr=quiet, start_new_session=True)
    if seconds:
        time.sleep(chance.uniform(0, seconds))
    else:
        while notes() <= old and run.poll() is None:
            time.sleep(0.001)
        time.sleep(chance.uniform(0, 0.025))
    if run.poll() is None:
        os.killpg(run.pid, signal.SIGKILL)
    return run.wait() == -signal.SIGKILL, time.monotonic() - began


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    for option, default in (("kills", 200), ("seed", 1)):
        parser.add_argument(f"--{option}", type=int, default=default)
    args, began = parser.parse_args(), time.monotonic()
    chance, tally, to_land = random.Random(args.seed), Counter[str](), 0.0
    with scratch.project():
        task = prepare(args.kills * 20 + 100)
        for number in range(args.kills):
            # Every other kill is aimed at a landing. The rest fall anywhere from start-up to well past the first one.
            was_alive, took = kill_one(chance, 2 * to_land if number % 2 else 0)
            to_land = to_land if number % 2 else took
            done, commits = set(recorded()), set(committed())
            tally.update(kills=was_alive, landing=bool(notes()), between=bool(commits - done), lost=len(done - commits))
        last = subprocess.run(waypost(*RUN, "--limit", "3", "--", "sh", "-c", AGENT), capture_output=True)
        commits_made, done_lines = committed(), recorded()
        signed = [line for path in Path("lists").iterdir() for line in path.read_text().split()]
        dirty = {line[3:] for line in git("status", "--porcelain").splitlines()} - {".waypost/"}
        left = [*Path.home().glob(".local/state/waypost/worktrees/*/*"), *Path().glob(".git/worktrees/*")]
        faults = {
            "commits_lost": tally["lost"] + len(set(done_lines) - set(commits_made)),
            "commits_doubled": len(commits_made) - len(set(commits_made)),
            "commits_not_recorded": len(set(commits_made) - set(done_lines)),
            "lines_doubled": len(done_lines) - len(set(done_lines)),
            "edits_wrong": int(sorted(signed) != sorted(done_lines)),
            "users_files_changed": sum(Path(name).read_text() != text for name, text in USERS.items()),
            "stray_files": len(dirty ^ set(USERS)),
            "worktrees_left": len(left),
            "last_run_failed": int(last.returncode not in (0, 3)),  # 3: three bad attempts have blocked a unit
            "findings_left": len(task.check().findings),
        }
    figures = {
        **vars(args),
        "kills": tally["kills"],
        "times_a_landing_was_unfinished": tally["landing"],
        "times_a_commit_had_no_checkpoint_yet": tally["between"],
        "commits": len(commits_made),
        **faults,
        "seconds": round(time.monotonic() - began),
    }
    return scratch.report(figures, passed=tally["kills"] == args.kills and not any(faults.values()))


if __name__ == "__main__":
    sys.exit(main())
