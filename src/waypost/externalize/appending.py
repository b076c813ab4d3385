"""Adds records to the end of units.jsonl, at a cost that does not depend on how many it has."""

import os
from collections.abc import Sequence
from functools import partial

from waypost.externalize.phase_log import PhaseLog
from waypost.externalize.repair import move_aside
from waypost.externalize.state import TaskState
from waypost.model import Unit


def append(state: TaskState, records: Sequence[Unit]) -> None:
    """Add records. Their lines go first and count once whole. The journal then says how many there must be."""
    log = _without_torn_end(state)
    first = log.total
    record = partial(state.record, "append", phase=log.name, digest=log.phase.digest, first=first)
    if not state.has_appended_records:
        record(total=first)  # says where the lines that the digest covers end
    # The output still has the lines of a record that a replan removed, and only a scan finds them.
    returning = {one.id for one in records}.intersection(state.removed_ids(log.name))
    is_indexed = log.append_units(records, may_have_lines=bool(returning))
    record(total=first + len(records))
    if not is_indexed:
        state.open_logs()


def _without_torn_end(state: TaskState) -> PhaseLog:
    """Move aside what a killed `add` left after the last record."""
    log = state.logs[0]
    with log.units_file.open() as file:
        end = file.seek(log.units_end)
        torn = file.read()
    if torn.strip():
        move_aside(state.directory, "units.jsonl", torn)
        log.units_file.require_current()
        os.truncate(log.units_file.path, end)
        state.open_logs()
    return state.logs[0]
