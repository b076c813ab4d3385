"""One worker's loop: take units, start a process, judge what it left."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress

from waypost import masking
from waypost.api.worker import ATTEMPTS, Assignment, WorkerStore
from waypost.model import Unit, UnitKind
from waypost.runner import agents, answers, prompts
from waypost.runner.job import Executor, Job, Result
from waypost.runner.options import Agent, Options
from waypost.runner.run_state import RunState
from waypost.system import tree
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
    """One thread of a run."""

    def __init__(
        self, store: WorkerStore, executors: Mapping[str, Executor], options: Options, state: RunState
    ) -> None:
        self._store, self._executors, self._options, self._state = store, executors, options, state
        self._kind: UnitKind = "step"  # of the phase in hand

    def work(self) -> None:
        while self._state.may_start():
            assignment = self._take()
            if assignment.units:
                self._attempt(assignment)
            elif assignment.to_review:
                self._review(assignment.to_review)
            elif assignment.position.phase != self._store.phase:
                self._state.phase_ended = True
                return
            elif assignment.position.state == "complete" or self._state.limited or not assignment.others_busy:
                return
            else:
                self._state.stopping.wait(_POLL_SECONDS)

    def _take(self) -> Assignment:
        state = self._state
        assignment = self._store.take(state.admit, state.unclear)
        state.observe(assignment.position)
        self._kind = assignment.position.kind
        if untrusted := assignment.untrusted:
            state.halt(f"{untrusted.message} Look at it, and allow it with `{untrusted.command}`.")
        return assignment

    def _attempt(self, assignment: Assignment) -> None:
        units = assignment.units
        variables = {"WAYPOST_WORKER": self._store.name, "WAYPOST_UNITS": "\n".join(unit.id for unit in units)}
        result = self._run(self._options.agent, units, prompts.work(assignment), variables)
        outcomes = self._store.outcomes(units)
        left = [unit for unit, outcome in outcomes if outcome.status == "open"]
        causes = {} if result.outage else self._submit_all(assignment, left, result)
        for unit, outcome in outcomes:
            if causes.get(unit.id):
                self._failed(unit, causes[unit.id])
            elif outcome.status == "blocked":
                self._state.messages.append(f"{unit.id} was blocked by its agent: {outcome.reason}")
                self._state.count_blocked()
            elif outcome.status != "open" or unit.id in causes:
                self._review(unit)

    def _submit_all(self, assignment: Assignment, units: list[Unit], result: Result) -> dict[str, str]:
        """Record the results. Returns, for each unit that is still this worker's, why that failed, or ""."""
        if result.failure or not units:
            return dict.fromkeys((unit.id for unit in units), result.failure)
        # What a step prints is only an account of its work, unless a schema makes it the result.
        if result.garbled and (self._kind == "record" or units[0].schema is not None):
            return dict.fromkeys((unit.id for unit in units), _NOT_UTF8)
        try:
            outputs = self._outputs(assignment, result.text)
        except answers.Unreadable as error:
            return dict.fromkeys((unit.id for unit in units), str(error))
        summary = ""
        if not assignment.batched and units[0].schema is None:
            summary = one_line(self._cleaned(result.text[:_SUMMED_CHARACTERS]))
        causes = {unit.id: self._submit(unit, summary, outputs) for unit in units}
        return {id: cause for id, cause in causes.items() if cause is not None}

    def _submit(self, unit: Unit, summary: str, outputs: dict[str, object]) -> str | None:
        if self._state.error:  # a check that was started now would outlive the run
            raise Stopped
        empty = outputs.get(unit.id) in (None, "") and not unit.has_evidence and self._kind == "record"
        if empty or unit.id not in outputs:
            return "The answer had no result for this id."
        return self._store.submit(unit, summary, outputs[unit.id])

    def _outputs(self, assignment: Assignment, text: str) -> dict[str, object]:
        unit = assignment.units[0]
        if len(assignment.units) > 1:
            return answers.by_id(text, assignment.units)
        with suppress(answers.Unreadable):  # a batch of one was asked for a plain result, and may give either
            if assignment.batched and (listed := answers.by_id(text, [unit])):
                return listed
        if unit.schema is not None:
            return {unit.id: answers.single(text)}
        shown = unit.has_evidence or self._options.agent.is_script
        if not shown and assignment.position.kind == "step" and not self._store.is_reviewed():
            raise answers.Unreadable(_NOT_RECORDED)
        if not unit.has_evidence and assignment.position.kind == "record" and not text.strip():
            raise answers.Unreadable("The process printed no result, and did not run `waypost done`.")
        return {unit.id: text.strip() or None}

    def _failed(self, unit: Unit, cause: str, *, rejected: bool = False) -> None:
        if self._state.error:  # its check was ended by the interruption
            raise Stopped
        cause = self._cleaned(cause)
        blocked = self._store.fail(unit, cause, rejected=rejected)
        fate = "is blocked" if blocked else "failed, and will be tried again"
        self._state.messages.append(f"{unit.id} {fate}: {cause}")
        self._state.count_failure()
        if blocked:
            self._state.count_blocked()

    def _cleaned(self, printed: str) -> str:
        return masking.cleaned(printed, self._store.project)

    def _review(self, unit: Unit) -> None:
        if not self._options.reviewer or not (prompt := self._review_prompt(unit)):
            self._state.count_finished()
            return
        unclear = 0
        while unclear < ATTEMPTS:
            if not self._state.may_start():
                raise Stopped
            result = self._run(self._options.reviewer, [unit], prompt, {"WAYPOST_REVIEW": "1"})
            if verdict := None if result.failure else answers.verdict(result.text):
                break
            if not result.outage:
                unclear += 1
        if not verdict:
            self._state.unclear.add(unit.key)
            answer = result.failure or json.dumps(one_line(result.text), ensure_ascii=False)
            self._state.messages.append(
                f"{unit.id} stays in review: the reviewer gave no clear verdict. It said: {answer}"
            )
            self._state.count_blocked()
        elif verdict.approved:
            self._store.approve(unit)
            self._state.count_finished()
        else:
            self._failed(unit, f"The reviewer sent it back: {verdict.reason or 'it gave no reason.'}", rejected=True)

    def _review_prompt(self, unit: Unit) -> str:
        """Make the reviewer's prompt. It is empty if the unit is not in review."""
        if not (found := self._store.in_review(unit)):
            return ""
        position, outcome = found
        diff = tree.diff(self._store.project, outcome.base, list(outcome.changed)) if outcome.changed else ""
        return prompts.review(position, unit, outcome, diff, position.decisions[-50:])

    def _run(self, agent: Agent, units: Sequence[Unit], prompt: str, more: dict[str, str]) -> Result:
        phase, ids = units[0].phase, [unit.id for unit in units]
        variables = {"WAYPOST_TASK": self._store.task.name, "WAYPOST_PHASE": phase, "WAYPOST_UNIT": ids[0], **more}
        ended = self._executors[self._kind].execute(
            Job(agent.command, self._store.project, variables, prompt, self._options.timeout)
        )
        role = "reviewer" if agent is self._options.reviewer else "agent"
        self._store.log_attempt(
            phase=phase, units=ids, role=role, code=ended.code, stdout=ended.stdout, stderr=ended.stderr
        )
        if self._state.error:
            raise Stopped
        result = agents.read(agent.host, ended, units, reviewing=role == "reviewer")
        self._state.add_result(result, agent)
        if result.fatal:
            self._state.halt(f"The {role} cannot run, and no attempt was counted: {result.failure}")
            raise Stopped
        return result
