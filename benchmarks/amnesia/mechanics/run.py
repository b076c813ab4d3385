"""One run: a job, an arm and a schedule of losses, in a scratch project."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path
from random import Random

import scratch

from . import agent, jobs, losses
from .baselines import Nothing, cat
from .belief import Message
from .losses import Condition
from .truth import Truth

Policy = Callable[[str, list[Message]], agent.Action]
_MOST_TURNS = 40 * jobs.STEPS


def trial(arm: type[Nothing], condition: Condition, seed: str, policy: Policy = agent.act) -> Counter[str]:
    """The job and the points of loss depend on the seed, and not on the arm or the kind of loss."""
    job = jobs.generate(Random(f"job {seed}"))
    due = losses.schedule(Random(f"losses {seed}"), condition.times)
    with scratch.project():
        return Run(arm(), condition, job, due).play(policy)


class Run:
    def __init__(self, arm: Nothing, condition: Condition, job: jobs.Job, due: dict[int, losses.Loss]) -> None:
        self.arm, self.condition, self.job, self.due = arm, condition, job, due
        self.unsaid = dict(job.later)
        self.truth = Truth()
        self.context: list[Message] = []

    def play(self, policy: Policy) -> Counter[str]:
        self._begin()
        for _ in range(_MOST_TURNS):
            self._read(self.arm.before_turn(self.context))
            action = policy(self.arm.prompt, self.context)
            if action.verb == "stop":
                return self.truth.score()
            getattr(self, f"_{action.verb}")(action)
        raise RuntimeError(f"The agent never stopped: {self.arm.name}, {self.condition}")

    def _begin(self) -> None:
        Path("plan.md").write_text(self.job.plan)
        Path("work").mkdir()
        for rule in self.job.opening:
            self.truth.said(rule)
        self.context.append(Message("user", "\n".join(["Carry out this plan.", *map(str, self.job.opening)])))
        self._read([Message("user", cat("plan.md")), *self.arm.begin(self.job.opening)])

    def _work(self, action: agent.Action) -> None:
        self.truth.work(action)
        if file := jobs.file_of(self.job.titles[action.step]):
            with open(file, "a") as written:
                written.write("pass\n")
        self._say(f"I did step {action.step}.")
        loss = self.due.get(self._clock)
        if loss and loss.early and self.condition.kind not in (losses.KILL, losses.FORGOTTEN):
            self._lose()

    def _record(self, action: agent.Action) -> None:
        self._say(f"Moving on from step {action.step}.")
        kind = self.condition.kind if self._clock in self.due else ""
        if kind == losses.KILL:
            self.arm.die_recording(action.step)
        elif kind != losses.FORGOTTEN:
            self._read(self.arm.record(action.step))
        if kind:
            self._lose()
        self._hear()

    def _note(self, action: agent.Action) -> None:
        self._say("Noted.")
        self._read(self.arm.note(action.statement))

    def _recover(self, _: agent.Action) -> None:
        self._say("Finding my place.")
        self._read(self.arm.recover())

    def _look(self, _: agent.Action) -> None:
        files = sorted(path.as_posix() for path in Path("work").iterdir())
        self._read([Message("tool", "\n".join(["$ ls work/*", *files]))])

    def _lose(self) -> None:
        loss = self.due.pop(self._clock)
        self.truth.loss()
        if self.condition.kind != losses.FORGOTTEN:
            self.context = losses.remains(self.condition, loss, self.context, self.job)
        self._read(self.arm.after_loss(self.condition.kind))

    def _hear(self) -> None:
        """The user speaks between steps, one thing at a time."""
        if self.unsaid and min(self.unsaid) <= self._clock:
            statement = self.unsaid.pop(min(self.unsaid))
            self.truth.said(statement)
            self.arm.person_says(statement, words_only=self.condition.words_only)
            self.context.append(Message("user", str(statement)))

    def _say(self, text: str) -> None:
        self.context.append(Message("assistant", text))

    def _read(self, messages: list[Message]) -> None:
        for message in messages:
            self.truth.read(message)
        self.context += messages

    @property
    def _clock(self) -> int:
        return len(self.truth.worked)
