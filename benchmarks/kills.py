"""Kills workers in mid-work with SIGKILL, then counts acknowledged units lost and output lines doubled. POSIX only."""

import argparse
import json
import os
import random
import select
import signal
import sys
import time
import traceback
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

import scratch

from waypost import Task
from waypost.errors import Refused


def work(name: str, pipe: int) -> NoReturn:
    """A unit is acknowledged on the pipe only after `done` has returned."""
    try:
        task = Task.open()
        while True:
            try:
                unit = task.next(name)
            except Refused:  # the rest is leased to others
                time.sleep(0.01)
                continue
            if not unit:
                os._exit(0)
            task.done(unit.id, output={"square": unit.data**2, "pid": os.getpid()}, worker=name)
            os.write(pipe, f"{unit.id} {os.getpid()}\n".encode())
    except BaseException:
        traceback.print_exc()
        os._exit(1)


class Crew:
    def __init__(self, size: int) -> None:
        self._reading, self._writing = os.pipe()
        self._partial = b""
        self.acknowledged: list[tuple[str, int]] = []
        self.pids = {name: self._spawn(name) for name in (f"w{number}" for number in range(size))}
        self.failures = 0

    def listen(self, seconds: float) -> bool:
        if heard := bool(select.select([self._reading], [], [], seconds)[0]):
            *whole, self._partial = (self._partial + os.read(self._reading, 1 << 16)).split(b"\n")
            self.acknowledged += [(id.decode(), int(pid)) for id, pid in map(bytes.split, whole)]
        return heard

    def kill(self, name: str) -> bool:
        """Replace a worker. True if it was still at work."""
        os.kill(self.pids[name], signal.SIGKILL)
        code = os.waitstatus_to_exitcode(os.waitpid(self.pids[name], 0)[1])
        self.failures += code > 0
        self.pids[name] = self._spawn(name)
        return code == -signal.SIGKILL

    def reap(self) -> None:
        for name, pid in list(self.pids.items()):
            ended, status = os.waitpid(pid, os.WNOHANG)
            if ended:
                self.failures += status != 0
                del self.pids[name]

    def dismiss(self) -> None:
        for pid in self.pids.values():
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)

    def _spawn(self, name: str) -> int:
        return os.fork() or work(name, self._writing)


def lock_holder(crew: Crew) -> str | None:
    """The worker that is inside a call now, where the system tells. The others only wait for the lock."""
    with suppress(OSError):
        holders = {line.split()[4] for line in Path("/proc/locks").read_text().splitlines() if "->" not in line}
        return next((name for name, pid in crew.pids.items() if str(pid) in holders), None)
    return None


def run(crew: Crew, records: int, kills: int, chance: random.Random) -> Counter[str]:
    tally: Counter[str] = Counter()
    # Spread over the work, not over time, so that a fast machine does not finish before the kills do.
    for due in sorted(chance.sample(range(1, int(records * 0.8)), kills)):
        while len(crew.acknowledged) < due and (crew.listen(5) or Task.open().status().state != "complete"):
            crew.reap()
            if crew.failures or not crew.pids:
                return tally
        time.sleep(chance.random() / 1000)
        holder = lock_holder(crew) if chance.random() < 0.8 else None
        if crew.pids and crew.kill(holder or chance.choice(sorted(crew.pids))):
            tally.update(kills=1, kills_aimed_at_lock_holder=bool(holder))
    while crew.listen(0.05) or (crew.pids and not crew.failures):
        crew.reap()
    return tally


def audit(folder: Path, acknowledged: list[tuple[str, int]], records: int) -> dict[str, int]:
    """Judged from the bytes, without waypost."""
    lines = [json.loads(raw) for raw in (folder / "phases/main/output.jsonl").read_bytes().splitlines()]
    recorded = {(line["id"], line["output"]["pid"]) for line in lines}
    ids = {id for id, _ in recorded}
    return {
        "acknowledged_lost": len(set(acknowledged) - recorded),
        "lines_doubled": len(lines) - len(ids),
        "units_unfinished": records - len(ids),
        "outputs_wrong": sum(line["output"]["square"] != int(line["id"]) ** 2 for line in lines),
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    for option, default in (("kills", 1000), ("workers", 8), ("records", 100_000), ("seed", 1)):
        parser.add_argument(f"--{option}", type=int, default=default)
    args, began = parser.parse_args(), time.monotonic()
    if args.kills >= int(args.records * 0.8):
        parser.error("--kills must be under 80% of --records")
    with scratch.project() as project:
        task = Task.start(range(1, args.records + 1), name="squares", goal="Square each number.")
        crew, folder = Crew(args.workers), project / ".waypost/tasks/squares"
        try:
            tally = run(crew, args.records, args.kills, random.Random(args.seed))
        finally:
            crew.dismiss()
        faults = audit(folder, crew.acknowledged, args.records)
        faults |= {"workers_failed": crew.failures, "findings_left": len(task.check().findings)}
        repairs = Counter(json.loads(raw).get("kind") for raw in (folder / "journal.jsonl").read_bytes().splitlines())
    figures = {
        **vars(args),
        "kills": tally["kills"],
        "kills_aimed_at_lock_holder": tally["kills_aimed_at_lock_holder"],
        "recorded_but_killed_before_acknowledging": args.records - faults["units_unfinished"] - len(crew.acknowledged),
        "repairs": {kind: count for kind, count in repairs.items() if kind},
        **faults,
        "seconds": round(time.monotonic() - began),
    }
    return scratch.report(figures, passed=tally["kills"] == args.kills and not any(faults.values()))


if __name__ == "__main__":
    sys.exit(main())
