"""Tells which prompt and schema made a result."""

from functools import cached_property

from waypost.externalize.journal_state import phases_of, states_a_task
from waypost.externalize.outputs import made_with
from waypost.externalize.phase_log import PhaseLog
from waypost.externalize.state import TaskState
from waypost.model import Outcome


class Provenance:
    """The prompts and schemas that one phase has had."""

    def __init__(self, state: TaskState, log: PhaseLog) -> None:
        self._state, self._log = state, log

    def was_always(self, checksum: str) -> bool:
        return checksum == self._log.made_with and not self._state.was_reprompted(self._log.name)

    def of(self, outcome: Outcome) -> str:
        """A result's `made_with`. A line without one, as the first release wrote, has what was in force at its time."""
        if outcome.made_with:
            return outcome.made_with
        earlier = (checksum for at, checksum in reversed(self._stated) if at < outcome.at)
        return next(earlier, self._stated[0][1] if self._stated else self._log.made_with)

    @cached_property
    def _stated(self) -> list[tuple[str, str]]:
        """The time and checksum of each statement of the phase, oldest first."""
        entries = self._state.journal.entries()
        stating = (one for one in entries if one.get("event") in ("start", "replan") and states_a_task(one))
        phases = ((str(one.get("at")), phase) for one in stating for phase in phases_of(one))
        return sorted(
            ((at, made_with(phase)) for at, phase in phases if phase.name == self._log.name), key=lambda one: one[0]
        )
