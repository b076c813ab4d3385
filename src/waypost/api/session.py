"""Session: a task as one live conversation uses it, through its commands, its hooks or a framework's tools."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from waypost import validate
from waypost.core import recovery
from waypost.core.transaction import Transaction
from waypost.model import Brief, Finding, Position, Selection, Unit
from waypost.recognize import edits, working_tree
from waypost.rehydrate.budget import DEFAULT
from waypost.task import Task

if TYPE_CHECKING:
    from waypost.conversation.conversation import Conversation


class UnrecordedWork(NamedTuple):
    """Signs that a step has been worked on since the last checkpoint."""

    position: Position
    unit: Unit
    files: list[str]  # empty if the only sign is a tick in the plan
    is_ticked: bool
    key: str  # the same until the next checkpoint
    checkpoint_ns: int  # when the last one was made


class Session:
    """A task, and the worker's name that the conversation uses in it, if any."""

    def __init__(self, task: Task, worker: str = "") -> None:
        self.task, self.worker = task, worker

    def resume(
        self,
        budget: int = DEFAULT,
        *,
        conversation: "Conversation | None" = None,
        losses: Sequence[Finding] = (),
        is_new: bool = True,
        is_loss: bool = True,
    ) -> Brief:
        """As `Task.resume`, with the conversation's words and what the host has told us of the loss."""

        def resume(tx: Transaction) -> Brief:
            return recovery.resume(tx, budget, losses=losses, conversation=conversation, is_new=is_new, is_loss=is_loss)

        return self.task.transact(resume, "look", worker=self.worker)

    def preview(self, budget: int = DEFAULT, *, conversation: "Conversation | None" = None) -> Brief:
        """As `Task.brief`, with the conversation's words."""
        return self.task.transact(
            lambda tx: recovery.preview(tx, budget, conversation=conversation), "read", worker=self.worker
        )

    def missing_brief(self, messages: Sequence[Any], *, is_new: bool = True, kept: bool = True) -> str:
        """The brief, if these messages have lost the task's spec or its position."""

        def look(tx: Transaction) -> str:
            return recovery.missing_brief(tx, messages, needs_position=True, is_new=is_new, kept=kept)

        return self.task.transact(look, "look", worker=self.worker)

    def record_restart(self) -> None:
        self._record_finding("restarted", "The host was restarted in a conversation that holds the task.")

    def record_denial(self, message: str) -> None:
        self._record_finding("denied", message)

    def _record_finding(self, kind: str, message: str) -> None:
        def record(tx: Transaction) -> None:
            if not tx.unwritable:
                tx.state.record("finding", kind=kind, message=message)

        self.task.transact(record, "look")

    def reopen_selected(self, which: Selection, reason: str, phase: str = "") -> Position:
        from waypost.core import bulk

        reason = validate.optional(reason, "reason")
        return self.task.transact(lambda tx: bulk.reopen_selected(tx, which, reason, phase))

    def skip_blocked(self, reason: str, phase: str = "") -> Position:
        from waypost.core import bulk

        reason = validate.optional(reason, "reason")
        return self.task.transact(lambda tx: bulk.skip_blocked(tx, reason, phase), worker=self.worker)

    def unrecorded_work(self) -> UnrecordedWork | None:
        def read(tx: Transaction) -> UnrecordedWork | None:
            state, unit = tx.state, tx.next_unit()
            if not unit or state.current.kind != "step" or state.is_shelved:
                return None
            files = working_tree.changed_files(state, unit)
            is_ticked = bool(edits.plan_edits(state).ticked)
            if not files and not is_ticked:
                return None
            key, at = f"{unit.key} {state.progress_mark('')}", state.current.output_file.stamp.modified_ns
            return UnrecordedWork(tx.position(unit), unit, files, is_ticked, key, at)

        return self.task.transact(read, "read")
