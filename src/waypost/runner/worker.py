"""One worker's loop: take units, start a process, judge what it left."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress

from waypost import masking
from waypost.externalize import worker_locks
from waypost.model import Unit
from waypost.runner import agents, answers, reviews
from waypost.runner.desk import Assignment, Desk
from waypost.runner.job import Executor, Job, Result
from waypost.runner.options import ATTEMPTS, Agent, Options
from waypost.runner.tally import Tally
from waypost.text import one_line

_POLL_SECONDS = 0.1
_SUMMED_CHARACTERS = 4000  # far more than a summary holds, so that no secret is cut before it is masked
_NOT_UTF8 = "The process printed bytes that are not UTF-8, so its result cannot be read. Have it print UTF-8."
_NOT_RECORDED = (
    "The process ended without running `waypost done`. This step declares no files, schema or check,"
    " so nothing else can show that it is finished."
)


class Stopped(Exception):
    """The run is ending, and what was in hand counts neither way."""


class Worker:
    def __init__(self, desk: Desk, executors: Mapping[str, Executor], options: Options, tally: Tally) -> None:
        self.desk, self._executors, self._options, self._tally = desk, executors, options, tally

    def work(self) -> None:
        while self._tally.may_start():
            assignment = self.desk.take()
            if assignment.units:
                self._attempt(assignment)
            elif assignment.leftover:
                self._review(assignment.leftover)
            elif assignment.here.state == "complete" or self._tally.limited or not assignment.others_busy:
                return
            else:
                self._tally.stopping.wait(_POLL_SECONDS)

    def _attempt(self, assignment: Assignment) -> None:
        units = assignment.units
        variables = {"WAYPOST_WORKER": self.desk.worker, "WAYPOST_UNITS": "\n".join(unit.id for unit in units)}
        result = self._run(self._options.agent, units, assignment.prompt, variables)
        outcomes = self.desk.outcomes(units)
        left = [unit for unit, outcome in outcomes if outcome.status == "open"]
        causes = {} if result.outage else self._hand_in(assignment, left, result)
        for unit, outcome in outcomes:
            if causes.get(unit.id):
                self._failed(unit, causes[unit.id])
            elif outcome.status == "blocked":
                self._tally.messages.append(f"{unit.id} was blocked by its agent: {outcome.reason}")
                self._tally.count_blocked()
            elif outcome.status != "open" or unit.id in causes:
                self._review(unit)

    def _hand_in(self, assignment: Assignment, units: list[Unit], result: Result) -> dict[str, str]:
        """For each unit, why the attempt failed, or "" if it is recorded."""
        if result.failure or not units:
            return dict.fromkeys((unit.id for unit in units), result.failure)
        # What a step prints is only an account of its work, unless a schema makes it the result.
        if result.garbled and (self.desk.kind == "record" or units[0].schema is not None):
            return dict.fromkeys((unit.id for unit in units), _NOT_UTF8)
        try:
            outputs = self._outputs(assignment, result.text)
        except answers.Unreadable as error:
            return dict.fromkeys((unit.id for unit in units), str(error))
        summary = ""
        if not assignment.batched and units[0].schema is None:
            summary = one_line(self._cleaned(result.text[:_SUMMED_CHARACTERS]))
        return {unit.id: self._offer(unit, summary, outputs) for unit in units}

    def _offer(self, unit: Unit, summary: str, outputs: dict[str, object]) -> str:
        if self._tally.error:  # a check that was started now would outlive the run
            raise Stopped
        empty = outputs.get(unit.id) in (None, "") and not unit.has_evidence and self.desk.kind == "record"
        if empty or unit.id not in outputs:
            return "The answer had no result for this id."
        return self.desk.hand_in(unit, summary, outputs[unit.id])

    def _outputs(self, assignment: Assignment, text: str) -> dict[str, object]:
        unit = assignment.units[0]
        if len(assignment.units) > 1:
            return answers.by_id(text, assignment.units)
        with suppress(answers.Unreadable):  # a batch of one was asked for a plain result, and may give either
            if assignment.batched and (listed := answers.by_id(text, [unit])):
                return listed
        if unit.schema is not None:
            return {unit.id: answers.single(text)}
        if not unit.has_evidence and assignment.here.kind == "step" and not self.desk.is_reviewed():
            raise answers.Unreadable(_NOT_RECORDED)
        if not unit.has_evidence and assignment.here.kind == "record" and not text.strip():
            raise answers.Unreadable("The process printed no result, and did not run `waypost done`.")
        return {unit.id: text.strip() or None}

    def _failed(self, unit: Unit, cause: str, *, rejected: bool = False) -> None:
        if self._tally.error:  # its check was ended by the interruption
            raise Stopped
        cause = self._cleaned(cause)
        blocked = self.desk.fail(unit, cause, rejected=rejected)
        self._tally.messages.append(
            f"{unit.id} {'is blocked' if blocked else 'failed, and will be tried again'}: {cause}"
        )
        self._tally.count_failure()
        if blocked:
            self._tally.count_blocked()

    def _cleaned(self, printed: str) -> str:
        return masking.cleaned(printed, self.desk.store.folder.home.project)

    def _review(self, unit: Unit) -> None:
        if not self._options.reviewer or not (prompt := reviews.prompt(self.desk, unit)):
            self._tally.count_finished()
            return
        unclear = 0
        while unclear < ATTEMPTS:
            if not self._tally.may_start():
                raise Stopped
            result = self._run(self._options.reviewer, [unit], prompt, {"WAYPOST_REVIEW": "1"})
            if verdict := None if result.failure else answers.verdict(result.text):
                break
            if not result.outage:
                unclear += 1
        if not verdict:
            self._tally.unclear.add(unit.key)
            said = result.failure or json.dumps(one_line(result.text), ensure_ascii=False)
            self._tally.messages.append(
                f"{unit.id} stays in review: the reviewer gave no clear verdict. It said: {said}"
            )
            self._tally.count_blocked()
        elif verdict.approved:
            reviews.approve(self.desk, unit)
            self._tally.count_finished()
        else:
            self._failed(unit, f"The reviewer sent it back: {verdict.reason or 'it gave no reason.'}", rejected=True)

    def _run(self, agent: Agent, units: Sequence[Unit], prompt: str, more: dict[str, str]) -> Result:
        folder, phase, ids = self.desk.store.folder, units[0].phase, [unit.id for unit in units]
        variables = {"WAYPOST_TASK": folder.name, "WAYPOST_PHASE": phase, "WAYPOST_UNIT": ids[0], **more}
        ran = self._executors[self.desk.kind].execute(
            Job(agent.command, folder.home.project, variables, prompt, self._options.timeout)
        )
        role = "reviewer" if agent is self._options.reviewer else "agent"
        worker_locks.keep_attempt(
            folder, phase=phase, units=ids, role=role, code=ran.code, stdout=ran.stdout, stderr=ran.stderr
        )
        if self._tally.error:
            raise Stopped
        result = agents.read(agent.host, ran)
        self._tally.heard(result)
        if result.fatal:
            self._tally.halt(f"The {role} cannot run, and no attempt was counted: {result.failure}")
            raise Stopped
        return result
