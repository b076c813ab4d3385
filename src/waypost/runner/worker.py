"""One worker's loop: take units, start a process, judge what it left."""

import json
from collections.abc import Mapping, Sequence

from waypost.externalize import slots
from waypost.model import Unit
from waypost.runner import agents, answers, reviews
from waypost.runner.desk import Assignment, Desk
from waypost.runner.job import Executor, Job, Result
from waypost.runner.options import ATTEMPTS, Agent, Options
from waypost.runner.tally import Tally
from waypost.text import one_line

_POLL_SECONDS = 0.1
_NOT_RECORDED = (
    "The process ended without running `waypost done`."
    " This step declares no files, schema or check, so nothing else can"
    " show that it is finished."
)


class Stopped(Exception):
    """The run is ending, and what was in hand counts neither way."""


class Worker:
    def __init__(self, desk: Desk, executors: Mapping[str, Executor], options: Options, tally: Tally) -> None:
        self.desk, self._executors, self._options, self._tally = desk, executors, options, tally
        self._unclear: set[str] = set()

    def work(self) -> None:
        while self._tally.may_start():
            assignment = self.desk.take()
            if assignment.units:
                self._attempt(assignment)
            elif self._options.reviewer and self._review_leftovers():
                continue
            elif assignment.here.state == "complete" or self._tally.limited or not self._others_busy(assignment):
                return
            else:
                self._tally.stopping.wait(_POLL_SECONDS)

    def _others_busy(self, assignment: Assignment) -> bool:
        # A unit in review has no lease, but the worker that is having it reviewed will go on.
        in_review = self._options.reviewer and assignment.here.counts.review
        return assignment.others_busy or bool(in_review and reviews.with_others(self.desk))

    def _attempt(self, assignment: Assignment) -> None:
        units = assignment.units
        variables = {"WAYPOST_WORKER": self.desk.worker, "WAYPOST_UNITS": "\n".join(unit.id for unit in units)}
        result = self._run(self._options.agent, units, assignment.prompt, variables)
        outcomes = self.desk.outcomes(units)
        left = [unit for unit, outcome in zip(units, outcomes, strict=True) if outcome.status == "open"]
        causes = {} if result.outage else self._hand_in(assignment, left, result)
        for unit, outcome in zip(units, outcomes, strict=True):
            if causes.get(unit.id):
                self._failed(unit, causes[unit.id])
            elif outcome.status == "blocked":
                self._tally.messages.append(f"{unit.id} was blocked by its agent: {outcome.reason}")
                self._tally.count("blocked")
            elif outcome.status != "open" or unit.id in causes:
                self._review(unit)

    def _hand_in(self, assignment: Assignment, units: list[Unit], result: Result) -> dict[str, str]:
        """For each unit, why the attempt failed, or "" if it is recorded."""
        if result.failure or not units:
            return dict.fromkeys((unit.id for unit in units), result.failure)
        try:
            outputs = self._outputs(assignment, result.text)
        except answers.Unreadable as error:
            return dict.fromkeys((unit.id for unit in units), str(error))
        summary = "" if assignment.batched or units[0].schema is not None else one_line(result.text)
        missing = "The answer had no result for this id."
        return {u.id: self.desk.hand_in(u, summary, outputs[u.id]) if u.id in outputs else missing for u in units}

    def _outputs(self, assignment: Assignment, text: str) -> dict[str, object]:
        unit = assignment.units[0]
        if assignment.batched:
            try:
                return answers.by_id(text, assignment.units)
            except answers.Unreadable:
                if len(assignment.units) > 1:  # a batch of one was asked for a plain result, and may give either
                    raise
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
        blocked = self.desk.fail(unit, cause, rejected=rejected)
        self._tally.messages.append(
            f"{unit.id} {'is blocked' if blocked else 'failed, and will be tried again'}: {cause}"
        )
        self._tally.count("failed")
        if blocked:
            self._tally.count("blocked")

    def _review_leftovers(self) -> bool:
        """Units that an earlier run, or a live chat, left in review."""
        unit = reviews.leftover(self.desk, self._unclear)
        if not unit or not self._tally.admit([unit.key]):
            return False
        self._review(unit)
        return True

    def _review(self, unit: Unit) -> None:
        if not self._options.reviewer or not (prompt := reviews.prompt(self.desk, unit)):
            self._tally.count("finished")
            return
        unclear = 0
        while unclear < ATTEMPTS:
            if not self._tally.may_start():
                raise Stopped
            result = self._run(self._options.reviewer, [unit], prompt, {"WAYPOST_REVIEW": "1"})
            if verdict := None if result.failure else answers.verdict(result.text):
                break
            unclear += not result.outage
        if not verdict:
            self._unclear.add(unit.key)
            said = result.failure or json.dumps(one_line(result.text), ensure_ascii=False)
            self._tally.messages.append(
                f"{unit.id} stays in review: the reviewer gave no clear verdict. It said: {said}"
            )
            self._tally.count("blocked")
        elif verdict.approved:
            reviews.approve(self.desk, unit)
            self._tally.count("finished")
        else:
            self._failed(unit, f"The reviewer sent it back: {verdict.reason or 'it gave no reason.'}", rejected=True)

    def _run(self, agent: Agent, units: Sequence[Unit], prompt: str, more: dict[str, str]) -> Result:
        folder, phase, ids = self.desk.store.folder, units[0].phase, [unit.id for unit in units]
        variables = {"WAYPOST_TASK": folder.name, "WAYPOST_PHASE": phase, "WAYPOST_UNIT": ids[0], **more}
        ran = self._executors[self.desk.kind].execute(
            Job(agent.command, folder.home.project, variables, prompt, self._options.timeout)
        )
        role = "reviewer" if agent is self._options.reviewer else "agent"
        slots.keep_attempt(folder, phase=phase, units=ids, role=role, **ran._asdict())
        if self._tally.error:
            raise Stopped
        result = agents.read(agent.host, ran)
        self._tally.heard(result)
        if result.fatal:
            self._tally.halt(f"The {role} cannot run, and no attempt was counted: {result.failure}")
            raise Stopped
        return result
