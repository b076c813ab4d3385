"""Commands, crashes, damage and git in any order, against a model: a status for each unit, and a set of rules."""

import errno
import shutil
import subprocess
from contextlib import closing, suppress

import pytest
from hypothesis import HealthCheck, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test
from storage import faults, jobs
from storage.jobs import JOURNAL, LOCAL, OUTPUT, PROGRESS, TASK
from support import git, read_lines

from waypost import Task
from waypost.errors import Refused, WaypostError

PICK = st.integers(0, 40)
MISHAPS = st.none() | st.tuples(st.sampled_from(["kill", "full", "power"]), st.integers(0, 12), st.booleans())
GIT = st.sampled_from(["stash", "stash pop", "commit -am x", "checkout -- .", "reset --hard", "reset --hard HEAD~"])
RIVALS = st.none() | st.tuples(st.integers(0, 60), GIT)
MOVES = {"open": ["done", "done", "skipped", "blocked"], "blocked": ["open", "skipped"]}


class CrashesAndDamage(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        jobs.wipe()
        self.values = ["a", "b", "c", "d"]
        self.task = Task.start(self.values, name="job", goal="Label each.")
        self.model, self.rules = dict.fromkeys("1234", "open"), {}

    def seen(self):
        _, rules, units = jobs.state()
        return {id: status for id, _, status, _ in units}, set(rules)

    def attempt(self, action, mishap):
        """Whether the action was acknowledged."""
        kind, at, short = mishap or ("full", -1, False)
        fail = faults.failing(errno.ENOSPC) if kind == "full" else faults.die
        acknowledged = False
        with closing(faults.Platter()) as platter:
            fault = faults.Fault(at, fail, short=short, lasting=kind != "full", then=platter)
            with faults.intercepted(fault), suppress(*((faults.Died, WaypostError) if mishap else ())):
                action()
                acknowledged = True
            if kind == "power":
                faults.restore(platter.image())
        if not acknowledged:
            self.task = Task.open()
        return acknowledged

    def change(self, action, mishap, model):
        acknowledged = self.attempt(action, mishap)
        if acknowledged or self.seen()[0] == model:
            self.model = model
        if mishap:
            self.task.check(repair=True)
        return self.model is model

    @rule(pick=PICK, move=PICK, mishap=MISHAPS)
    def checkpoint(self, pick, move, mishap):
        id = list(self.model)[pick % len(self.model)]
        moves = MOVES.get(self.model[id], ["open"])
        status = moves[move % len(moves)]
        action = {
            "done": lambda: self.task.done(id, output=move, early="Any order."),
            "skipped": lambda: self.task.skip(id, "Not needed."),
            "blocked": lambda: self.task.block(id, "No access."),
            "open": lambda: self.task.reopen(id),
        }[status]
        self.change(action, mishap, self.model | {id: status})

    @rule(mishap=MISHAPS)
    def replan(self, mishap):
        values = [*self.values, f"value {len(self.values)}"]
        if self.change(lambda: self.task.replan(values), mishap, self.model | {str(len(values)): "open"}):
            self.values = values

    @rule(text=st.sampled_from(["Be brief.", "Never push.", "Ask first."]))
    def give_or_retire_a_rule(self, text):
        if text in self.rules:
            self.task.retire(self.rules.pop(text))
        else:
            self.rules[text] = self.task.rule(text)

    @precondition(lambda self: OUTPUT.stat().st_size)
    @rule(pick=PICK, garble=st.booleans(), mishap=MISHAPS)
    def lose_a_line(self, pick, garble, mishap):
        lines = read_lines(OUTPUT)
        at = pick % len(lines)
        jobs.edit(OUTPUT, lambda rows: [*rows[:at], b"garbled\n" * garble, *rows[at + 1 :]])
        lost = lines.pop(at)
        left = sorted((line["rev"], line["status"]) for line in lines if line["id"] == lost["id"])
        self.attempt(lambda: self.task.check(repair=True), mishap)
        self.task.check(repair=True)
        if not left or left[-1][0] < lost["rev"]:
            # Where the line that named it went earlier, a unit can fall back to an older line, if that is unfinished.
            older = left[-1][1] if left and left[-1][1] == "blocked" else "open"
            self.model[lost["id"]] = older if self.seen()[0][lost["id"]] == older else "open"

    @rule(path=st.sampled_from([OUTPUT, JOURNAL]), junk=st.sampled_from([b'{"id":"1","re', b"\0\0\n"]), mishap=MISHAPS)
    def add_junk(self, path, junk, mishap):
        jobs.add(path, junk)
        assert jobs.found()
        self.attempt(self.task.resume, mishap)
        self.task.resume()
        assert junk in jobs.aside()

    @rule(path=st.sampled_from([PROGRESS, TASK / "task.md"]))
    def delete(self, path):
        path.unlink()
        assert jobs.clear()

    @rule()
    def forget(self):
        shutil.rmtree(LOCAL)
        self.task.check(repair=True)

    @invariant()
    def agrees_with_the_model(self):
        assert self.seen() == (self.model, set(self.rules))
        here = self.task.check()
        assert [finding for finding in here.findings if not finding.repaired] == []
        finished = [status in ("done", "skipped") for status in self.model.values()]
        assert (here.cursor, here.state == "complete") == ([*finished, False].index(False), all(finished))


class BesideGit(RuleBasedStateMachine):
    """Results are judged by the output file itself, and rules and decisions by what was acknowledged."""

    def __init__(self):
        super().__init__()
        jobs.wipe()
        git("init", "-q")
        self.task, self.said = Task.start(list("abcd"), name="job", goal="Label each."), set()
        git("add", "-A")
        git("commit", "-qm", "start")

    def beside(self, rival, action):
        at, command = rival or (-1, "")
        with faults.interleaved(at, lambda: run_git(command)), suppress(Refused):
            action()

    @rule(command=GIT)
    def run_git(self, command):
        run_git(command)

    @rule(rival=RIVALS)
    def finish_the_next(self, rival):
        self.beside(rival, lambda: (unit := self.task.next()) and self.task.done(unit.id))

    @rule(rival=RIVALS, id=st.sampled_from("1234"))
    def reopen(self, rival, id):
        self.beside(rival, lambda: self.task.reopen(id))

    @rule(rival=RIVALS, say=st.sampled_from([Task.rule, Task.decide]))
    def state(self, rival, say):
        self.said.add(text := f"Statement {len(self.said)}.")
        self.beside(rival, lambda: say(self.task, text))

    @rule(rival=RIVALS)
    def resume(self, rival):
        self.beside(rival, self.task.resume)

    @rule()
    def change_process(self):
        self.task = Task.open()

    @invariant()
    def claims_only_what_the_files_have(self):
        latest = {line["id"]: line["status"] for line in sorted(read_lines(OUTPUT), key=lambda line: line["rev"])}
        here = self.task.status()
        assert here.counts == self.task.check().counts
        assert here.counts.done <= list(latest.values()).count("done")
        assert {*here.rules, *here.decisions} == self.said


def run_git(command):
    subprocess.run(["git", *command.split()], capture_output=True)  # a pop or a reset may have nothing to work on


@pytest.mark.parametrize("machine", [CrashesAndDamage, BesideGit])
def test_the_files_agree_with_the_model(machine):
    quick = settings(
        max_examples=15, stateful_step_count=25, deadline=None, database=None, suppress_health_check=list(HealthCheck)
    )
    run_state_machine_as_test(seed(1)(machine), settings=quick)
