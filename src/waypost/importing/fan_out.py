"""`each = "PHASE[]"`: one record for each item of an earlier phase's lists."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import tee
from typing import Any

from waypost.errors import InputError
from waypost.externalize.phase_log import PhaseLog
from waypost.importing.filters import MISSING, Field, parsed_if_json
from waypost.importing.records.record import NoRecords, Record
from waypost.model import CommandFormatter, Unit
from waypost.text import one_line


def records(log: PhaseLog, field: str, id_field: str) -> Iterator[Record]:
    """The items of each output, or of its `field`. An id is the parent's and the item's place, as in 3.1."""
    numbered = _numbered(log, field)
    if not id_field:
        yield from numbered
        return
    from waypost.importing.records.read import from_values

    numbered, again = tee(numbered)
    with suppress(NoRecords):
        for named in from_values((record.data["item"] for record in again), id_field=id_field):
            yield next(numbered)._replace(id=named.id)


def _numbered(log: PhaseLog, name: str) -> Iterator[Record]:
    field = Field(name)
    for unit in log.units():
        if (outcome := log.outcome_of(unit)).status != "done":
            continue
        output = parsed_if_json(outcome.summary if outcome.output is None else outcome.output)
        items = field.of(output)
        if name and isinstance(output, dict) and (items is MISSING or items is None):
            continue  # an optional field
        if not isinstance(items, list):
            raise _no_list(log, unit, name, output)
        for place, item in enumerate(items, 1):
            yield Record(f"{unit.id}.{place}", {"input": unit.data, "item": item})
    field.require_found("each", f"output of phase {log.name}")


def _no_list(log: PhaseLog, unit: Unit, name: str, output: Any) -> InputError:
    problem = (
        f"The output of {log.kind} {unit.id} in phase {log.name} {f'has no list {name}' if name else 'is no list'}."
    )
    lists = [key for key, value in output.items() if isinstance(value, list)] if isinstance(output, dict) else []
    if lists:
        return InputError(f'{problem} For the list in it, write each = "{log.name}.{one_line(lists[0])}[]".')
    reopen = CommandFormatter(phase=log.name)("reopen", unit.id)
    return InputError(f"{problem} To have it done again, run `{reopen}`.")
