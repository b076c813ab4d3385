"""Runs varied operations in which nothing goes wrong, on plans in git and on records, and counts false findings."""

import argparse
import random
import shutil
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterable
from contextlib import chdir
from pathlib import Path

import scratch

from waypost import Task
from waypost.errors import Refused
from waypost.model import Finding, Position

WEIGHTS = {"done": 12, "next": 4, "status": 2, "check": 3, "resume": 2, "note": 2, "decide": 1, "rule": 1}
WEIGHTS |= {"retire": 1, "skip": 1, "block": 1, "reopen": 2, "readback": 1, "replan": 1, "commit": 1, "forget": 1}


def git(*words: str) -> None:
    subprocess.run(["git", *words], check=True, capture_output=True)


class Job:
    """One task and its well-behaved agent. Each operation is a method, and returns the findings that it was told."""

    def __init__(self, chance: random.Random, *, plan: bool) -> None:
        self.chance, self.plan, self.serial = chance, plan, 0
        self.finished: list[str] = []
        self.standing: list[str] = []
        self.in_hand: set[str] = set()
        self.losses = 0
        self.review = plan and chance.random() < 0.3
        self.source = Path("plan.md" if plan else "records.csv")
        if plan:
            git("init", "-q")
        self.source.write_text("# Job\n\nGoal: Finish.\n\n## Steps\n" if plan else "key,text\n")
        for _ in range(chance.randint(5, 20) if plan else chance.randint(20, 80)):
            self._extend()
        if plan:
            self.task = Task.start(self.source, review=self.review)
        else:
            self.task = Task.start(records=self.source, goal="Label each.", id_field=chance.choice([None, "key"]))
        self.here = self.task.status()

    def done(self) -> Iterable[Finding]:
        if self.plan:
            Path(f"work-{self.id}.txt").write_text(self._words())
        id, output = self.id, self.chance.choice([None, {"label": self._words()}, [1, 2.5], "line\u2028break"])
        found = self._changed(self.task.done(id, summary=self._words(), output=output))
        self.finished.append(id)
        return (*found, *self._changed(self.task.approve(id))) if self.review else found

    def next(self) -> Iterable[Finding]:
        self.in_hand.add(self.id)
        return self.task.hand_out().findings

    def status(self) -> Iterable[Finding]:
        return Task.open().status().findings

    def check(self) -> Iterable[Finding]:
        return self.task.check(repair=self.chance.random() < 0.5).findings

    def resume(self) -> Iterable[Finding]:
        """Two warnings are true here: of a unit that was in hand, and of a third loss in a row."""
        self.losses += 1
        true = {"interrupted": self.id in self.in_hand, "stalled": self.losses >= 3}
        self.task = Task.open()
        return [finding for finding in self.task.resume().findings if not true.get(finding.kind)]

    def note(self) -> None:
        self.task.note(self._words())
        self.losses = 0

    def decide(self) -> None:
        self.standing.append(self.task.decide(self._words(), "It is simpler."))

    def rule(self) -> None:
        self.standing.append(self.task.rule(self._words()))

    def retire(self) -> None:
        if self.standing:
            self.task.retire(self.standing.pop())
        else:
            self.rule()

    def skip(self) -> Iterable[Finding]:
        self.finished.append(self.id)
        return self._changed(self.task.skip(self.id, "Not needed."))

    def block(self) -> Iterable[Finding]:
        id = self.id
        found = self._changed(self.task.block(id, "No access."))
        return (*found, *self._changed(self.task.reopen(id))) if self.plan else found

    def reopen(self) -> Iterable[Finding]:
        if not self.finished:
            return self.done()
        return self._changed(self.task.reopen(self.finished.pop(self.chance.randrange(len(self.finished))), "Again."))

    def readback(self) -> Iterable[Finding]:
        return self.task.readback(self.id, "Understood.").findings

    def replan(self) -> Iterable[Finding]:
        self._extend()
        self.task.replan()
        self.here = self.task.status()
        return self.here.findings

    def commit(self) -> Iterable[Finding]:
        if self.plan:
            git("add", "--all")
            git("commit", "-q", "--allow-empty", "-m", "Save")
        return self.check()

    def forget(self) -> Iterable[Finding]:
        shutil.rmtree(".waypost/local", ignore_errors=True)
        return self.check()

    @property
    def id(self) -> str:
        assert self.here.unit
        return self.here.unit.id

    def _changed(self, here: Position) -> Iterable[Finding]:
        self.here, self.losses = here, 0
        return here.findings

    def _extend(self) -> None:
        words = self._words()
        with self.source.open("a", encoding="utf-8") as file:
            file.write(f"- [ ] Build {words}\n" if self.plan else f"k{self.serial},{words}\n")

    def _words(self) -> str:
        self.serial += 1
        return f"{self.chance.choice(['part', 'größe', '部品', 'item 🙂'])} {self.serial}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--operations", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=1)
    args, began = parser.parse_args(), time.monotonic()
    chance, jobs = random.Random(args.seed), 0
    ran: Counter[str] = Counter()
    false: list[str] = []
    with scratch.project() as project:
        while ran.total() < args.operations:
            jobs += 1
            (folder := project / str(jobs)).mkdir()
            with chdir(folder):
                job = Job(chance, plan=jobs % 2 == 1)
                while job.here.unit and ran.total() < args.operations:
                    (name,) = chance.choices(list(WEIGHTS), list(WEIGHTS.values()))
                    ran["on_plans" if job.plan else "on_records"] += 1
                    try:
                        found = getattr(job, name)() or ()
                    except Refused as refusal:
                        found = refusal.findings
                    false += (f"job {jobs}, {name}: {finding.kind}: {finding.message}" for finding in found)
    figures = {**vars(args), **ran, "tasks": jobs, "false_findings": len(false), "examples": false[:5]}
    return scratch.report(figures | {"seconds": round(time.monotonic() - began)}, passed=not false)


if __name__ == "__main__":
    sys.exit(main())
