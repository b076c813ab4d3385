"""A pipeline phase's units, read when the phase opens."""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Any

from waypost import placeholders, validate
from waypost.errors import InputError
from waypost.externalize import inputs
from waypost.externalize.phase_log import PhaseLog
from waypost.externalize.state import TaskState
from waypost.importing import fan_out, filters
from waypost.importing.plans.pipeline import fanned_out
from waypost.importing.records.record import NoRecords, Record
from waypost.importing.sources import RecordsSource, record_unit
from waypost.model import Phase, Unit
from waypost.system import jsonl
from waypost.text import one_line

_IN_PLACE_OF = {
    "--id-field": "In a pipeline, that is the phase's id_field.",
    "--encoding": "In a pipeline, that is the phase's encoding.",
    "--format": "A pipeline has no --format, so write one JSON object on each line, or an empty file for no records.",
}


def stored_units(state: TaskState, phase: Phase) -> Iterator[Unit]:
    """The units of a phase as the journal has it, which may be a stranger's."""
    project = state.project
    if phase.each and not (_named(phase, state.logs) or _parent(phase, state.logs)):
        inputs.require(state, phase.each)
        if _is_glob(project, phase) and not inputs.was_named(state, phase.each):
            for path in _files(project, phase):
                inputs.require(state, path)
    return units(project, phase, state.logs)


def units(project: str, phase: Phase, earlier: Sequence[PhaseLog]) -> Iterator[Unit]:
    """A phase's units. `where` comes after they have their ids, so that it changes none."""
    everything = _unfiltered(project, phase, earlier)
    return _requiring_fields(phase, filters.matching(everything, phase.where) if phase.where else everything)


def _requiring_fields(phase: Phase, members: Iterator[Unit]) -> Iterator[Unit]:
    """Pass the units on, and then refuse a placeholder that none of them has a value for."""
    # Among spaces, quotes or other punctuation, braces may be the check's own, as in a template.
    plain = [word for word in phase.argv if re.fullmatch(r"[\w./\\=:@*-]*", re.sub(placeholders.PATTERN, "", word))]
    first, lacking = None, [*phase.writes, *plain]
    for unit in members:
        first = first or unit
        lacking = lacking and placeholders.unfilled(lacking, unit)
        yield unit
    if first and lacking:
        key = "verify" if any(lacking[0] in word for word in plain) else "writes"
        raise InputError(
            f"Phase {phase.name} has {one_line(lacking[0])} in {key}, but no {phase.kind} has that field."
            f" The first has {placeholders.offered(first)}. Correct {key} in the pipeline's file."
        )


def _unfiltered(project: str, phase: Phase, earlier: Sequence[PhaseLog]) -> Iterator[Unit]:
    path = os.path.join(project, phase.each)
    if not phase.each:
        yield only_unit(phase)
    elif parent := _parent(phase, earlier):
        yield from map(record_unit, fan_out.records(*parent, phase.id_field))
    elif log := _named(phase, earlier):
        yield from _results(project, phase, log)
    elif _is_glob(project, phase):
        if files := _files(project, phase):
            yield from RecordsSource(project, files, None, None, None).units
    else:
        yield from _records(project, phase, path)


def only_unit(phase: Phase) -> Unit:
    """Make the step of a phase with no `each`. Its id is not "1", which the next phase's first unit may have."""
    title = one_line(phase.instructions.split("\n")[0].lstrip("# "), 100)
    return Unit(phase.name, title, digest=jsonl.digest(phase.name.encode()))


def has_own_ids(phase: Phase, earlier: Sequence[PhaseLog]) -> bool:
    """Whether ids come from the input, and not from counting."""
    log = _named(phase, earlier)
    return bool(phase.id_field or not phase.each or (log and log.kind == "record"))


def _is_glob(project: str, phase: Phase) -> bool:
    return bool(set("*?[") & set(phase.each)) and not os.path.isfile(os.path.join(project, phase.each))


def _named(phase: Phase, earlier: Sequence[PhaseLog]) -> PhaseLog | None:
    return next((log for log in earlier if log.name == phase.each), None)


def _parent(phase: Phase, earlier: Sequence[PhaseLog]) -> tuple[PhaseLog, str] | None:
    """The phase whose lists this one reads, and the field that has them."""
    logs = {log.name: log for log in takewhile(lambda log: log.name != phase.name, earlier)}
    found = fanned_out(phase.each, logs)
    return (logs[found[0]], found[1]) if found else None


def _results(project: str, phase: Phase, log: PhaseLog) -> Iterator[Unit]:
    for unit in log.units():
        if (outcome := log.outcome_of(unit)).status != "done":
            continue
        if log.kind == "step" and isinstance(outcome.output, list):
            if outcome.output:
                yield from RecordsSource(project, outcome.output, phase.id_field or None, None, None).units
            continue
        data: dict[str, Any] = {"input": unit.data, "output": outcome.output}
        if outcome.output is None:
            data["summary"] = outcome.summary
        yield record_unit(Record(unit.id, data))


def _records(project: str, phase: Phase, path: str) -> Iterator[Unit]:
    try:
        yield from RecordsSource(project, path, phase.id_field or None, phase.encoding or None, None).units
    except NoRecords:
        return  # an earlier phase may rightly find nothing
    except InputError as error:
        # The readers' advice names the options of `start --records`.
        advice = [text for option, text in _IN_PLACE_OF.items() if option in str(error)]
        raise InputError(" ".join([str(error), *advice])) from None


def _files(project: str, phase: Phase) -> list[str]:
    matches = glob.glob(phase.each, root_dir=project, recursive=True)
    if files := sorted(match.replace(os.sep, "/") for match in matches if os.path.isfile(os.path.join(project, match))):
        return list(map(validate.file_name, filters.paths_kept(project, phase, files)))
    raise InputError(f"No file in {project} matches {phase.each}. Check the pattern.")
