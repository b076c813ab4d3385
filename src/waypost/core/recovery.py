"""The operations for after a loss of context: giving the brief, seeing whether one is needed, and the full check."""

import os
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from waypost.core import position
from waypost.core.transaction import Transaction
from waypost.externalize import added_steps, baseline, inputs
from waypost.externalize.state import TaskState
from waypost.model import LEASE_SECONDS, SAVED_MESSAGES, Brief, Finding, Position
from waypost.recognize import agent, edits, storage, working_tree
from waypost.rehydrate.brief import brief
from waypost.rehydrate.budget import DEFAULT

if TYPE_CHECKING:
    from waypost.conversation.conversation import Conversation

_GONE = Finding("compacted", "Your context no longer had this task's goal and rules as they stand now.")
_CHANGED = Finding("task-changed", "The rules or goal have changed since the brief that you have. This one holds.")
_BEHIND = Finding("restarted", "Your context is behind the task's files, and the files are right.")


def resume(
    tx: Transaction,
    budget: int = DEFAULT,
    *,
    losses: Sequence[Finding] = (),
    conversation: "Conversation | None" = None,
    is_new: bool = True,
    is_loss: bool = True,
) -> Brief:
    """Give the brief, and journal the loss if it `is_new`. `losses` is what the host has told us of it.

    Without `is_loss`, the caller is known to have lost nothing, so this does not count towards `stalled`.
    """
    if not (tx.unwritable or tx.is_deferring):
        with suppress(OSError):  # the finding then stands, with its command
            _restore_spec_files(tx)
    # The brief is made first, so that a budget which is too small records nothing.
    told = preview(tx, budget, losses=losses, conversation=conversation, is_new=is_new, is_loss=is_loss)
    if is_new and not tx.unwritable:
        _record_resume(tx, told.position, is_loss=is_loss)
    return told


def preview(
    tx: Transaction,
    budget: int = DEFAULT,
    *,
    losses: Sequence[Finding] = (),
    conversation: "Conversation | None" = None,
    is_new: bool = False,
    is_loss: bool = True,
) -> Brief:
    """Give the brief, and record nothing."""
    state, unit = tx.state, tx.next_unit()
    found = [*losses, *position.outside_findings(state, tx.worker, unit)]
    found += agent.after_loss(state, unit, tx.worker, is_new=is_new) if is_loss else []
    if (phase := state.phase_to_open) and not tx.has_blocking_finding:
        found.append(Finding("phase-input", f"Phase {phase.name} has not read its input yet."))
    if error := tx.unwritable:
        message = f"Nothing was recorded, and no work can be until this is mended: {error.cause}. {error.cure}"
        found.insert(0, Finding("read-only", message))
    return _brief(state, tx.position(unit, found), budget, conversation)


def missing_brief(
    tx: Transaction, messages: Sequence[Any], *, needs_position: bool, is_new: bool = True, kept: bool = True
) -> str:
    """Give the brief if these messages have lost the task's spec, or with `needs_position` its position.

    Where earlier briefs were not `kept`, their absence shows no loss, so none is reported or journalled.
    """
    from waypost.recognize import context
    from waypost.rehydrate import spec

    state = tx.state
    if state.is_shelved:
        return ""
    now = position.describe(state, tx.worker, tx.next_unit() if needs_position else None)
    heading, reply = spec.openings(now)
    blocks = spec.blocks(now, state.spec.criteria)
    if not context.has_spec(messages, heading, reply, blocks):
        if state.spec_changed_since_resume and context.has_spec(messages, heading, reply, []):
            losses = [_CHANGED]
        else:
            losses = [_GONE] if state.was_resumed or context.has_history(messages) else []
    elif needs_position and not spec.tells_position(context.newest(messages, heading, reply), now):
        losses = [_BEHIND]
    else:
        return ""
    told = resume(tx, losses=losses if kept else (), is_new=is_new and kept, is_loss=kept and losses != [_CHANGED])
    if not kept and not tx.unwritable:
        _lease_to_worker(tx, told.position)
    return spec.with_missing_blocks(told.text, blocks)


def check(tx: Transaction, *, repair: bool) -> Position:
    """Compare everything but the verify commands. With `repair`, also make the repairs that only it makes."""
    state = tx.state
    if repair:
        state.journal.write_back()
        _restore_spec_files(tx)
        if lost := storage.lost_steps(state):
            added_steps.give_up(state)
            tx.report_repairs(finding._replace(comes_first=False) for finding in lost)
        if working_tree.moved(state, tx.worker):
            inputs.accept_working_tree(state)
    unit = tx.next_unit()
    return tx.position(unit, position.outside_findings(state, tx.worker, unit, records=True))


def readback(tx: Transaction, id: str, text: str) -> Position:
    """Record which unit the caller believes is next, and refuse if that is wrong."""
    log, unit = tx.state.current, tx.next_unit()
    named = log.find(id)
    right = bool(unit and named and (named == unit or (named.parallel and named in position.ready_steps(log))))
    tx.state.record("readback", phase=log.name, unit=id, text=text, right=right)
    if not right:
        tx.refuse(agent.wrong_readback(tx.state, id, unit, tx.worker))
    return tx.answer("Your readback names the right unit.")


def _brief(state: TaskState, now: Position, budget: int, conversation: "Conversation | None") -> Brief:
    context, folder = position.brief_context(state, now), state.directory.local(SAVED_MESSAGES)
    if not conversation and not os.path.isdir(folder):
        return brief(now, context, budget)
    from waypost.conversation import saved_messages
    from waypost.rehydrate.with_conversation import task_brief

    saved = saved_messages.load(folder, but=conversation.id if conversation else "")
    return task_brief(now, context, budget, conversation, saved)


def _restore_spec_files(tx: Transaction) -> None:
    if unreadable := {name: finding for name, finding in edits.spec_edits(tx.state).items() if finding.repair}:
        from waypost.externalize.repair import restore_spec_files

        restore_spec_files(tx.state, unreadable)
        tx.report_repairs(unreadable.values())


def _lease_to_worker(tx: Transaction, now: Position) -> None:
    if now.unit and tx.worker:
        tx.lease([now.unit], LEASE_SECONDS)


def _record_resume(tx: Transaction, now: Position, *, is_loss: bool) -> None:
    state = tx.state
    _lease_to_worker(tx, now)
    if not baseline.load(state.directory):
        inputs.accept_working_tree(state)
    before = state.journal.appended
    try:
        state.record(
            "resume",
            phase=now.phase,
            cursor=now.cursor,
            unit=now.unit.id if now.unit else "",
            mark=state.progress_mark(tx.worker),
            findings=sorted({finding.kind for finding in now.findings}),
            **({} if is_loss else {"loss": False}),
        )
    except OSError:
        if state.journal.appended == before:  # otherwise only a cache has failed
            raise
