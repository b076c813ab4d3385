"""Adds steps that were found on the way. They are in no plan, and survive its replans."""

from collections.abc import Sequence
from itertools import count
from string import ascii_lowercase

from waypost.errors import InputError
from waypost.externalize.staging import StagedUpdate
from waypost.externalize.state import TaskState
from waypost.importing.matching import same_title
from waypost.importing.sources import own_step
from waypost.model import Unit


def add_steps(state: TaskState, texts: Sequence[str], after: Unit | None) -> list[Unit]:
    """Add steps after this one, or else at the end. One that is already there and open is not added again."""
    log = state.logs[0]
    if log.kind != "step" or len(state.phases) > 1:
        raise InputError("Only a plan takes more steps. Add to this task's input, then run `waypost replan`.")
    steps, leases = list(log.units()), log.leases()
    waiting = [step for step in steps if log.status_of(step) == "open"]
    used = {*state.removed_ids(log.name), *(step.id for step in steps), *(step.label for step in steps)}
    place = after.index + 1 if after else len(steps)
    asked, added = [], []
    for text in texts:
        step = own_step(_free_id(state, steps[place - 1], used, last=place == len(steps)), text)
        if known := next((one for one in waiting if same_title(one, step) and one.text == step.text), None):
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
        state.logs[0].restore_leases(leases)
    return asked


def _free_id(state: TaskState, before: Unit, used: set[str], *, last: bool) -> str:
    """Choose "3a" after "3", which no later edit of the plan is likely to want. With no plan, the end gets a number."""
    if last and not state.source.get("path"):
        return next(id for id in map(str, count(1)) if id not in used)
    stem = before.id.rstrip(ascii_lowercase) if before.added else before.label or before.id
    ids = (f"{stem}{letter * times}" for times in count(1) for letter in ascii_lowercase)
    return next(id for id in ids if id not in used)
