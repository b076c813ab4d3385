"""What every adapter shares: one task's tools, as plain functions that answer in text, and its guard."""

import json
from collections.abc import Callable, Sequence
from typing import Any

from waypost.api.session import Session
from waypost.errors import InputError, Refused
from waypost.model import Position
from waypost.rehydrate.brief import reply
from waypost.task import Task
from waypost.text import quoted

INSTRUCTIONS = (
    "waypost keeps your place in this job, because your context can be cut without warning. Trust its brief over your"
    " memory and over any summary. Call `done` after every unit, and record rules and decisions as they are made."
    " Each `waypost` command that it names is your tool of that name, which needs no `task` or `worker`."
)


class Tools:
    def __init__(self, task: Task, worker: str) -> None:
        self._task, self._worker = task, worker

    @property
    def all(self) -> list[Callable[..., str]]:
        return [self.next, self.done, self.skip, self.block, self.note, self.decide, self.rule, self.resume]

    def missing_brief(self, messages: Sequence[Any], *, journal: bool = True) -> str:
        return Session(self._task, self._worker).missing_brief(messages, is_new=journal)

    def next(self) -> str:
        """Get the unit to work on. Asking twice gives the same one."""
        return _told(lambda: self._task.hand_out(self._worker))

    def done(self, id: str | int, summary: str = "", output: Any = None, phase: str = "") -> str:
        """Record a finished unit, straight after finishing it, and get the next. `output` is its result: any value."""
        return _told(lambda: self._task.done(id, summary=summary, output=output, worker=self._worker, phase=phase))

    def skip(self, id: str | int, reason: str) -> str:
        """Record that a unit will not be done, and why."""
        return self._recorded(lambda: self._task.skip(id, reason))

    def block(self, id: str | int, reason: str) -> str:
        """Record that a unit cannot be done until someone else acts."""
        return self._recorded(lambda: self._task.block(id, reason))

    def note(self, text: str) -> str:
        """Save how far the unit in hand has got, in case your context is lost."""
        return self._recorded(lambda: self._task.note(text, worker=self._worker))

    def decide(self, text: str, why: str = "") -> str:
        """Record a decision and its reason, as soon as it is made."""
        return self._recorded(lambda: self._task.decide(text, why))

    def rule(self, text: str) -> str:
        """Record a standing order from the user, in their words. Every reply repeats it."""
        return self._recorded(lambda: self._task.rule(text))

    def resume(self) -> str:
        """Lost your place? Get the brief: goal, rules, decisions and the next unit."""
        return self._task.resume(worker=self._worker).text

    def _recorded(self, record: Callable[[], object]) -> str:
        def position() -> Position:
            record()
            return self._task.hand_out(self._worker)._replace(message="Recorded.")

        return _told(position)


def _told(act: Callable[[], Position]) -> str:
    """A refusal is an answer, not an exception: it carries the brief, which the model has to see."""
    try:
        here = act()
    except (Refused, InputError) as refusal:
        return str(refusal)
    text, unit = reply(here), here.unit
    if not unit:
        return text
    # This model has no `waypost show`, so it gets whatever the reply has shed of its unit.
    lines = quoted(unit.text if unit.data is None else json.dumps(unit.data, ensure_ascii=False))
    return text if all(line in text for line in lines) else "\n".join([text, f"## The {here.kind} in full", *lines])
