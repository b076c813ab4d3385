"""Reads a phase's results, for `Task.results` and for export."""

from collections.abc import Iterable
from contextlib import ExitStack
from typing import NamedTuple

from waypost.core.transaction import Transaction
from waypost.errors import InputError, WaypostError
from waypost.externalize.results import Results
from waypost.model import Finding, Outcome, Phase, Unit
from waypost.recognize import storage

_HARMLESS = ("cursor-behind", "progress-lost", "duplicate")  # no result is missing or in doubt


class PhaseResults(NamedTuple):
    """A phase's units with their outcomes. `rows` can be iterated more than once, and holds no lock."""

    phase: Phase
    total: int
    findings: list[Finding]  # that put results in doubt
    stale: bool
    rows: Iterable[tuple[Unit, Outcome]]


def of_phase(tx: Transaction, phase: str | None, files: ExitStack, option: str = "--phase") -> PhaseResults:
    """The results of a phase (default: the last that has opened). They can be read until `files` is closed."""
    state = tx.state
    if not (log := state.logs[-1] if phase is None else state.log(phase)):
        known = any(one.name == phase for one in state.phases)
        problem = f"Phase {phase} has not opened yet" if known else f"There is no phase {phase!r}"
        raise InputError(f"{problem}. Give {option} one of: {', '.join(log.name for log in state.logs)}.")
    if not log.readable:
        shown = state.directory.shown(log.units_file.path)
        raise WaypostError(f"{shown} is missing or damaged. Run `{tx.commands('check')}`.")
    findings = [finding for finding in storage.findings(state) if finding.kind not in _HARMLESS]
    stale = log.name in (*state.stale_phases, *state.newly_stale_phases)
    return PhaseResults(log.phase, log.total, findings, stale, files.enter_context(Results(log)))
