"""Adds steps or records that were found on the way. They are in no plan or input, and survive replans."""

from collections.abc import Sequence
from itertools import count
from string import ascii_lowercase

from waypost.errors import InputError
from waypost.externalize import added_steps, appending
from waypost.externalize.staging import StagedUpdate
from waypost.externalize.state import TaskState
from waypost.externalize.units import fingerprint
from waypost.importing.matching import same_title
from waypost.importing.sources import own_step
from waypost.model import Unit

ONLY_PLANS = "Only a plan takes more steps. Add to this task's input, then run `waypost replan`."


def add_steps(state: TaskState, texts: Sequence[str], after: Unit | None, *, again: bool) -> list[Unit]:
    """Add steps after this one, or else at the end, and return those of them that are open.

    One that the task has is left out, but with `again` only while it is open.
    """
    log = state.logs[0]
    if log.kind != "step" or len(state.phases) > 1:
        raise InputError(ONLY_PLANS)
    steps = list(log.units())
    present = [step for step in steps if not again or log.status_of(step) == "open"]
    used = {*state.removed_ids(log.name), *(step.id for step in steps), *(step.label for step in steps)}
    place = after.index + 1 if after else len(steps)
    asked, added = [], []
    for text in texts:
        step = own_step(_free_id(state, steps[place - 1], used, last=place == len(steps)), text)
        if known := next((one for one in present if same_title(one, step) and one.text == step.text), None):
            if log.status_of(known) == "open":
                asked.append(known)
            continue
        steps.insert(place, step)
        used.add(step.id)
        asked.append(step)
        added.append(step)
        place += 1
    if added:
        with StagedUpdate(state) as update:
            update.commit_added(update.units(log.phase, steps), added)
        added_steps.remember(state, added)
    return asked


def add_records(state: TaskState, records: Sequence[Unit]) -> list[Unit]:
    """Add records at the end, and return them. Those that the task has are left out, so that a script can run again."""
    log = state.logs[0]
    if state.source.get("id_field"):
        known = [log.find(record.id) for record in records]
        pairs = list(zip(records, known, strict=True))
        if clash := next((old for record, old in pairs if old and fingerprint(old) != fingerprint(record)), None):
            raise InputError(f"Record {clash.id} is already there with other data, so nothing was added. Use a new id.")
        new = [record._replace(added=True) for record, old in pairs if not old]
    else:
        removed = set(state.removed_ids(log.name))
        numbers = map(str, count(log.total + len(removed) + 1))
        ids = (id for id in numbers if id not in removed and not log.find(id))
        new = [record._replace(id=next(ids), added=True) for record in records if not log.has_record(record)]
    if new:
        appending.append(state, new)
    return new


def _free_id(state: TaskState, before: Unit, used: set[str], *, last: bool) -> str:
    """Choose "3a" after "3", which no later edit of the plan is likely to want. With no plan, the end gets a number."""
    if last and not state.source.get("path"):
        return next(id for id in map(str, count(1)) if id not in used)
    stem = before.id.rstrip(ascii_lowercase) if before.added else before.label or before.id
    ids = (f"{stem}{letter * times}" for times in count(1) for letter in ascii_lowercase)
    return next(id for id in ids if id not in used)
