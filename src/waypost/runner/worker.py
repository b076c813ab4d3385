"""One worker's loop: take units, start a process, judge what it left."""

import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext, suppress

from waypost import masking
from waypost.api.worker import ATTEMPTS, Assignment, WorkerStore
from waypost.denials import patterns
from waypost.model import Outcome, Position, Unit, UnitKind
from waypost.runner import agents, answers, prompts
from waypost.runner.isolation import Attempt, Conflict, Failed, Isolation, Overtaken
from waypost.runner.job import Executor, Job, Result
from waypost.runner.options import Agent, Options
from waypost.runner.run_state import RunState
from waypost.runner.shared_tree import Changes, SharedTree
from waypost.system import tree
from waypost.system.repository import GitError, InTheWay
from waypost.text import one_line

_POLL_SECONDS = 0.1
_MOST_FILES = 200
_FREE_CONFLICTS = 10  # for each unit; later ones count as failed attempts, so that no unit is paid for without end
_SUMMED_CHARACTERS = 4000  # far more than a summary holds, so that no secret is cut before it is masked
_NOT_UTF8 = "The process printed bytes that are not UTF-8, so its result cannot be read. Have it print UTF-8."
_NOT_RECORDED = (
    "The process ended without running `waypost done`. This step declares no files, schema or check,"
    " so nothing else can show that it is finished."
)

Submit = Callable[[Unit, str, object], str | None]


class Stopped(Exception):
    """The run is ending, and what was in hand counts neither way."""


class Worker:
    """One thread of a run."""

    def __init__(
        self,
        store: WorkerStore,
        executors: Mapping[str, Executor],
        options: Options,
        state: RunState,
        files: Isolation | SharedTree | None,
    ) -> None:
        """`files` says where units work. It is None for the user's own tree, if no reviewer needs their changes."""
        self._isolation = files if isinstance(files, Isolation) else None
        self._shared = files if isinstance(files, SharedTree) else None
        self._store, self._executors, self._options, self._state = store, executors, options, state
        self._kind: UnitKind = "step"  # of the phase in hand

    def work(self) -> None:
        while self._state.may_start():
            assignment = self._take()
            if assignment.units and self._isolation:
                self._attempt_isolated(assignment, self._isolation)
            elif assignment.units:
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
        state.observe(assignment.position, assignment.untrusted)
        self._kind = assignment.position.kind
        return assignment

    def _attempt(self, assignment: Assignment) -> None:
        units = assignment.units
        with self._shared.watching(units) if self._shared else nullcontext():
            result = self._run_agent(assignment)
        outcomes = self._store.outcomes(units)
        left = [unit for unit, outcome in outcomes if outcome.status == "open"]
        causes = {} if result.outage else self._submit_all(assignment, left, result, self._store.submit)
        self._follow_up(outcomes, causes)

    def _follow_up(self, outcomes: list[tuple[Unit, Outcome]], causes: Mapping[str, str]) -> None:
        for unit, outcome in outcomes:
            if causes.get(unit.id):
                self._failed(unit, causes[unit.id])
            elif outcome.status == "blocked":
                self._state.messages.append(f"{unit.name} was blocked by its agent: {outcome.reason}")
                self._state.count_blocked()
            elif outcome.status != "open" or unit.id in causes:
                self._review(unit)

    def _attempt_isolated(self, assignment: Assignment, isolation: Isolation) -> None:
        """Attempt a unit in a worktree. It stays open through its check and review, until its commit has landed."""
        (unit,), latest = assignment.units, assignment.position.outcome
        try:
            with isolation.attempt(unit, latest.rev if latest else 0, self._store.name) as attempt:
                self._work_in(attempt, assignment)
        except Failed as failure:
            self._failed(unit, str(failure))
        except Conflict as conflict:
            if isolation.count_conflict(unit) > _FREE_CONFLICTS:
                self._failed(unit, str(conflict))
            else:
                self._store.fail(unit, cause := self._cleaned(str(conflict)), counted=False)
                self._state.messages.append(f"{unit.name} will be done again: {cause}")
        except InTheWay as obstacle:
            self._block(unit, str(obstacle))
        except GitError as error:
            self._state.halt(f"No commit can land, and no attempt was counted. {error}")
        except Overtaken:
            pass

    def _work_in(self, attempt: Attempt, assignment: Assignment) -> None:
        (unit,) = assignment.units
        result = self._run_agent(assignment, attempt)
        outcomes = self._store.outcomes([unit])
        if not outcomes or outcomes[0][1].status != "open":  # as when the agent has blocked or skipped it
            self._follow_up(outcomes, {})
            return
        if not attempt.has_result():
            if result.outage:
                return
            if cause := self._submit_all(assignment, [unit], result, attempt.take_result)[unit.id]:
                raise Failed(cause)
        attempt.check()
        if self._options.reviewer:
            outcome, changes = attempt.work.outcome, Changes(attempt.work.changed, attempt.diff())
            prompt = _review_prompt(self._store.position_of(unit), unit, outcome, changes)
            verdict = self._verdict(self._options.reviewer, unit, prompt, attempt)
            if isinstance(verdict, str):
                self._block(unit, f"Nothing landed, because {verdict}")
                return
            if not verdict.approved:
                raise Failed(_sent_back(verdict))
        attempt.land()
        self._state.count_finished()

    def _block(self, unit: Unit, cause: str) -> None:
        self._store.block(unit, cause := self._cleaned(cause))
        self._state.messages.append(f"{unit.name} is blocked: {cause}")
        self._state.count_blocked()

    def _submit_all(self, assignment: Assignment, units: list[Unit], result: Result, submit: Submit) -> dict[str, str]:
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
        causes = {unit.id: self._submit(unit, summary, outputs, submit) for unit in units}
        return {id: cause for id, cause in causes.items() if cause is not None}

    def _submit(self, unit: Unit, summary: str, outputs: dict[str, object], submit: Submit) -> str | None:
        if self._state.error:  # a check that was started now would outlive the run
            raise Stopped
        empty = outputs.get(unit.id) in (None, "") and not unit.has_evidence and self._kind == "record"
        if empty or unit.id not in outputs:
            return "The answer had no result for this id."
        return submit(unit, summary, outputs[unit.id])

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
        self._state.count_failure(unit.id, cause, blocked=self._store.fail(unit, cause, rejected=rejected))

    def _cleaned(self, printed: str) -> str:
        return masking.cleaned(printed, self._store.project)

    def _review(self, unit: Unit) -> None:
        if not self._options.reviewer or not (found := self._store.in_review(unit)):
            self._state.count_finished()
            return
        position, outcome = found
        prompt = _review_prompt(position, unit, outcome, self._changes(unit, outcome))
        verdict = self._verdict(self._options.reviewer, unit, prompt, None)
        if isinstance(verdict, str):
            self._state.unclear.add(unit.key)
            self._state.messages.append(f"{unit.name} stays in review: {verdict}")
            self._state.count_blocked()
        elif verdict.approved:
            self._store.approve(unit)
            self._state.count_finished()
            if self._shared:
                self._shared.forget(unit)
        else:
            self._failed(unit, _sent_back(verdict), rejected=True)

    def _changes(self, unit: Unit, outcome: Outcome) -> Changes:
        """Find a unit's changes. A step's checkpoint lists all since the one before: right unless steps overlap."""
        is_listed = self._kind == "step" and not (unit.parallel and self._options.jobs > 1)
        if self._shared and not is_listed and (own := self._shared.changes(unit)) is not None:
            return own
        diff = tree.diff(self._store.project, outcome.base, list(outcome.changed)) if outcome.changed else ""
        return Changes(outcome.changed, diff)

    def _verdict(self, reviewer: Agent, unit: Unit, prompt: str, attempt: Attempt | None) -> answers.Verdict | str:
        """Ask the reviewer. If it gives no verdict, the result is a sentence that says so."""
        unclear = 0
        while unclear < ATTEMPTS:
            if not self._state.may_start():
                raise Stopped
            result = self._run(reviewer, [unit], prompt, {"WAYPOST_REVIEW": "1"}, attempt)
            if verdict := None if result.failure else answers.verdict(result.text):
                return verdict
            if not result.outage:
                unclear += 1
        answer = result.failure or json.dumps(one_line(result.text), ensure_ascii=False)
        return f"the reviewer gave no clear verdict. It said: {answer}"

    def _run_agent(self, assignment: Assignment, attempt: Attempt | None = None) -> Result:
        units = assignment.units
        variables = {"WAYPOST_WORKER": self._store.name, "WAYPOST_UNITS": "\n".join(unit.id for unit in units)}
        prompt = prompts.work(assignment, attempt.notice() if attempt else "")
        return self._run(self._options.agent, units, prompt, variables, attempt)

    def _run(
        self, agent: Agent, units: Sequence[Unit], prompt: str, more: dict[str, str], attempt: Attempt | None
    ) -> Result:
        folder, more = (attempt.folder, more | attempt.variables) if attempt else (self._store.project, more)
        phase, ids = units[0].phase, [unit.id for unit in units]
        variables = {"WAYPOST_TASK": self._store.task.name, "WAYPOST_PHASE": phase, "WAYPOST_UNIT": ids[0], **more}
        variables[patterns.VARIABLE] = self._store.patterns_path
        ended = self._executors[self._kind].execute(
            Job(agent.command, folder, variables, prompt, self._options.timeout)
        )
        role = "reviewer" if agent is self._options.reviewer else "agent"
        self._store.log_attempt(
            phase=phase, units=ids, role=role, code=ended.code, stdout=ended.stdout, stderr=ended.stderr
        )
        if self._state.error:
            raise Stopped
        result = agents.read(agent.host, ended, units, folder, reviewing=role == "reviewer")
        if attempt:  # a path in the worktree would soon lead nowhere
            text, failure = (one.replace(folder, self._store.project) for one in (result.text, result.failure))
            result = result._replace(text=text, failure=failure)
        self._state.add_result(result, agent)
        if result.fatal:
            self._state.halt(f"The {role} cannot run, and no attempt was counted: {result.failure}")
            raise Stopped
        return result


def _sent_back(verdict: answers.Verdict) -> str:
    return f"The reviewer sent it back: {verdict.reason or 'it gave no reason.'}"


def _review_prompt(position: Position, unit: Unit, outcome: Outcome, changes: Changes) -> str:
    outcome = outcome._replace(changed=changes.files[:_MOST_FILES])
    return prompts.review(position, unit, outcome, changes.diff, position.decisions[-50:])
