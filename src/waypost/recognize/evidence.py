"""Whether a unit's evidence bears out "done": its output, its files and its check."""

import os
import re
from collections.abc import Iterator
from itertools import dropwhile, islice, takewhile
from typing import Any, NamedTuple

from waypost.externalize import inputs
from waypost.externalize.state import TaskState
from waypost.model import CommandFormatter, Finding, Unit, UnitKind
from waypost.placeholders import filled, offered, unfilled
from waypost.recognize.storage import MOST_OF_A_KIND
from waypost.system import jsonl, trust
from waypost.text import one_line, some

_EVIDENCE_CHARACTERS = 1500


class Evidence(NamedTuple):
    """What shows that a unit is done. It holds all that a check needs, so that the check can run without the lock."""

    project: str
    task: str
    kind: UnitKind
    unit: Unit
    output: Any
    commands: CommandFormatter
    later_inputs: tuple[str, ...]  # these may be empty, since a phase may rightly find nothing
    option: str = ""  # a value of a stranger's record that the check would take for an option
    worktree: str = ""  # where the files are, if not in the project; trust is the project's either way

    @classmethod
    def of(cls, state: TaskState, unit: Unit, output: Any, worker: str = "") -> "Evidence":
        phase, *later = dropwhile(lambda phase: phase.name != unit.phase, state.phases)
        commands = state.commands(worker, phase.name)
        later_inputs = tuple(phase.each for phase in later if phase.each)
        option = _option(unit)
        if option and inputs.named_here(state):
            option = ""
        return cls(state.project, state.name, phase.kind, unit, output, commands, later_inputs, option)

    def lacking(self) -> list[str]:
        """Each declared path that has nothing in it, with what is wrong."""
        folder = self.worktree or self.project
        excused = {os.path.normpath(path) for path in self.later_inputs}
        faults = ((path, _fault(folder, path)) for path in self.unit.writes)
        return [
            f"{path} is {fault}"
            for path, fault in faults
            if fault and not (fault == "empty" and os.path.normpath(path) in excused)
        ]

    def check(self) -> Finding | None:
        """Say why the unit may not be recorded, if so. waypost runs the check itself, because agents forge logs."""
        unit, again = self.unit, self.commands("done", self.unit.id)
        name = f"{self.kind.capitalize()} {unit.name}"
        if unit.schema is not None:
            from waypost.importing.plans.schema import fault

            if wrong := fault(unit.schema, jsonl.plain(self.output)):
                why = "it has none" if self.output is None else wrong
                again = self.commands("done", unit.id, "--output '<the result, as JSON>'")
                return Finding("schema-failed", f"{name} needs an output that fits the schema, but {why}.", again)
        if lacking := self.lacking():
            return Finding("evidence-missing", f"{name} must write its files, but {some(lacking)}.", again)
        return self.run_verify(again) if unit.verify else None

    def untrusted(self) -> Finding | None:
        if not self.unit.verify or trust.time_limit(self.project, self.unit.verify) is not None:
            return None
        return Finding(
            "untrusted", f"{self._check} has not been approved to run in this folder.", self.commands("trust")
        )

    def run_verify(self, command: str) -> Finding | None:
        import tempfile

        from waypost import masking
        from waypost.system import process

        unit, seconds = self.unit, trust.time_limit(self.project, self.unit.verify)
        if seconds is None:
            return self.untrusted()
        if refused := self._unsafe_arguments():
            return Finding(
                "verify-failed", f"{self._check} was not run: {refused}", self.commands("replan", options="PIPELINE")
            )
        variables = {"WAYPOST_TASK": self.task, "WAYPOST_PHASE": unit.phase, "WAYPOST_UNIT": unit.id}
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            # Files, because a value can be too long for the environment.
            for name, value in (("WAYPOST_DATA", unit.data), ("WAYPOST_OUTPUT", self.output)):
                variables[name] = os.path.join(folder, f"{name}.json")
                with open(variables[name], "wb") as file:
                    file.write(jsonl.encode(value))
            words = [filled(word, unit) for word in unit.argv] or unit.verify
            code, tail = process.run(words, self.worktree or self.project, variables, seconds)
        if code == 0:
            return None
        printed = masking.cleaned(tail, self.worktree or self.project)[-_EVIDENCE_CHARACTERS:]
        ended = f"was stopped at its time limit of {seconds:g} s" if code is None else f"exited {code}"
        message = f"{self._check} should exit 0, but {ended}."
        if lacking := unfilled(unit.argv, unit):
            message += f" It got {one_line(lacking[0])} as those letters, since this {self.kind} has {offered(unit)}."
        return Finding("verify-failed", message, command, evidence=printed)

    def _unsafe_arguments(self) -> str:
        import shlex

        # The user approves `verify`, but `argv` is what runs.
        if self.unit.argv and shlex.join(self.unit.argv) != self.unit.verify:
            return "the journal gives it other arguments than those that were approved."
        if self.option:
            return f"the record's value {one_line(self.option)!r} would be an option, and the task was made elsewhere."
        return ""

    @property
    def _check(self) -> str:
        return f"The check for {self.unit.name}, `{one_line(self.unit.verify)}`,"


def _option(unit: Unit) -> str:
    """The first argument of a check that a record's value turns into an option."""
    for word in takewhile(lambda word: word != "--", unit.argv):
        if word.startswith("{") and re.match(r"-[^\d\s]", value := filled(word, unit)):
            return value
    return ""


def verify_commands(state: TaskState) -> list[str]:
    steps = (unit for log in state.logs if log.readable and log.kind == "step" for unit in log.units())
    commands = [*(unit.verify for unit in steps), *(phase.verify for phase in state.phases)]
    return list(dict.fromkeys(filter(None, commands)))


def of_finished(state: TaskState, *, records: bool = False) -> Iterator[Evidence]:
    """The evidence of the finished steps that declare files or a check. Records are optional, being many."""
    for log in state.logs:
        phase = log.phase
        wanted = phase.kind == "step" or (records and (phase.writes or phase.verify))
        if not (wanted and log.readable and (log.counts.done or log.counts.review)):
            continue
        for unit in log.units():
            if (unit.writes or unit.verify) and log.status_of(unit) in ("done", "review"):
                yield Evidence.of(state, unit, log.outcome_of(unit).output)


def lost_evidence(state: TaskState, *, records: bool = False) -> list[Finding]:
    found = (
        Finding(
            "evidence-missing",
            f"{one.kind.capitalize()} {one.unit.name} is recorded as done, but {some(lacking)}.",
            one.commands("reopen", one.unit.id),
        )
        for one in of_finished(state, records=records)
        if (lacking := one.lacking())
    )
    return list(islice(found, MOST_OF_A_KIND))


def _fault(project: str, path: str) -> str:
    """Say what is wrong with a path that a unit should have written, if anything is."""
    found = [os.path.join(project, path)]
    if not os.path.exists(found[0]):
        import glob

        found = [os.path.join(project, match) for match in glob.glob(path, root_dir=project, recursive=True)]
    if not found:
        return "missing"
    try:
        return "" if any(map(_has_content, found)) else "empty"
    except OSError:
        return "unreadable"


def _has_content(path: str) -> bool:
    if os.path.isdir(path):
        return bool(os.listdir(path))
    return os.path.isfile(path) and os.path.getsize(path) > 0
