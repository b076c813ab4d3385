"""Says what an edit to a plan changes, and whether an agent may take that in on its own."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise, product
from typing import NamedTuple

from waypost.errors import InputError
from waypost.externalize.state import TaskState
from waypost.importing.matching import MOST_COMPARED, likeness, match, only_gained, same_title
from waypost.importing.plans.boxes import blanked, unboxed
from waypost.importing.sources import FALLBACK_GOAL, PipelineSource, PlanSource
from waypost.model import TaskSpec, Unit
from waypost.text import count, some


class StepChanges(NamedTuple):
    """How the steps of an edited plan differ from the task's."""

    steps: list[Unit]  # as the plan has them now, less those that it has struck out since
    same: dict[str, str]  # for each of the task's ids, the plan's label for it, or "" if it is dropped
    summary: list[str]  # phrases that name steps by id or label, and quote nothing
    needs_the_user: list[str]  # those of the changes that an agent may not take in on its own
    reworded_finished: list[Unit]
    reworded: dict[str, Unit]  # by the task's id, the plan's version of each step that says something else now
    first_open: str | None  # the id of the plan's first unfinished step; None if that one is new or has changed


def step_changes(state: TaskState, source: PlanSource, given: dict[str, str] | None = None) -> StepChanges:
    """Pair the plan's steps with the task's. Unlike a plain replan, this takes a similar step for a reworded one."""
    # Work is recorded with `done`, so a step that has been struck out while it was open was dropped.
    log, statuses = state.logs[0], {step.id: "skipped" if step.struck else step.status for step in source.plan.steps}
    old = [unit for unit in log.units() if not unit.added or any(same_title(unit, step) for step in source.units)]
    recorded = {id for id, status in log.statuses_by_id().items() if status != "open"}
    done_as = _done_as(state, old, source.units)
    given = {id: label for id, label in done_as.items() if label not in (given or {}).values()} | (given or {})
    pairs = match(old, source.units, recorded, given)
    pairs |= _reworded(old, source.units, pairs, recorded, statuses, given)
    kept = {source.units[new].id: old[at] for new, at in pairs.items()}
    struck = {
        id for id, status in statuses.items() if status == "skipped" and not (id in kept and kept[id].id in recorded)
    }
    steps = [step for step in source.units if step.id not in struck]
    paired = [(kept[step.id], step) for step in steps if step.id in kept]
    same = dict.fromkeys((unit.id for unit in old), "") | {unit.id: step.id for unit, step in paired}
    dropped = [unit for unit in old if not same[unit.id]]
    reworded = {unit.id: step for unit, step in paired if _substance(unit) != _substance(step)}
    rewritten = [
        unit
        for unit, step in paired
        if unit.id in recorded and not only_gained(unit, step) and done_as.get(unit.id) != step.id
    ]
    summary = [
        _phrase(dropped, "dropped"),
        _phrase([unit for unit, _ in paired if unit.id in reworded], "reworded"),
        _phrase([step for step in steps if step.id not in kept], "added", "a new "),
    ]
    if any(before.index > after.index for (before, _), (after, _) in pairwise(paired)):
        summary.append("steps reordered")
    elif not any(summary) and any(step.id != (unit.label or unit.id) for unit, step in paired):
        summary.append("steps renumbered")
    needs_the_user = [
        _phrase([unit for unit in dropped if unit.id in recorded], "dropped", "recorded "),
        _phrase(rewritten, "reworded", "recorded "),
        _phrase([unit for unit, step in paired if _loses_evidence(unit, step)], "with less evidence"),
        _phrase(dropped if state.needs_review else [], "dropped in a task with review"),
    ]
    first = next((kept.get(step.id) for step in steps if step.id not in kept or kept[step.id].id not in recorded), None)
    first_open = first.id if first and first.id not in reworded else None
    return StepChanges(
        steps, same, [*filter(None, summary)], [*filter(None, needs_the_user)], rewritten, reworded, first_open
    )


def spec_changes(old: TaskSpec, new: TaskSpec) -> tuple[list[str], list[str]]:
    """Count what has changed in a spec: what an agent may take in on its own, and what it may not."""
    summary, needs_the_user = list[str](), ["a new goal"] if old.goal != new.goal else []
    for noun, then, now in (("rule", old.rules, new.rules), ("success criterion", old.criteria, new.criteria)):
        before, after = set(map(blanked, then)), set(map(blanked, now))
        for told, texts, verb in ((summary, after - before, "added"), (needs_the_user, before - after, "removed")):
            if texts:
                told.append(f"{count(len(texts), noun).replace('criterions', 'criteria')} {verb}")
    return summary, needs_the_user


def merged_spec(state: TaskState, spec: TaskSpec, source: PlanSource | PipelineSource) -> TaskSpec:
    """Combine task.md's spec with what the plan has changed since it was last read."""

    def merge(ours: Sequence[str], then: Sequence[str], now: Sequence[str]) -> tuple[str, ...]:
        gone = {blanked(text) for text in then} - {blanked(text) for text in now}
        added = [text for text in now if blanked(text) not in map(blanked, then)]
        return tuple(dict.fromkeys([text for text in ours if blanked(text) not in gone] + added))

    plan, before = source.spec, state.source.get("said", {})
    from_plan = spec.goal == before.get("goal") or (not before.get("goal") and spec.goal.startswith(FALLBACK_GOAL))
    goal = plan.goal if plan.goal and from_plan else spec.goal
    criteria = merge(spec.criteria, before.get("criteria", ()), plan.criteria)
    return TaskSpec(goal, criteria, merge(spec.rules, before.get("rules", ()), plan.rules))


class NeedsTheUser(InputError):
    """A safe replan met an edit that only the user's words can allow."""


def _done_as(state: TaskState, old: list[Unit], new: list[Unit]) -> dict[str, str]:
    """The plan's labels for the steps that it had already reworded when they were done."""
    labels, digests = {step.digest: step.id for step in new}, state.reworded_before_done
    return {unit.id: labels.pop(digests[unit.id]) for unit in old if digests.get(unit.id) in labels}


def _reworded(
    old: list[Unit],
    new: list[Unit],
    pairs: dict[int, int],
    recorded: set[str],
    statuses: Mapping[str, str],
    given: dict[str, str],
) -> dict[int, int]:
    """Pair the steps that are left by how alike their titles are, the most alike first."""
    olds = [at for at, unit in enumerate(old) if at not in pairs.values() and unit.id not in given]
    news = [at for at in range(len(new)) if at not in pairs]

    def candidates() -> Iterator[tuple[float, int, int]]:
        for old_at, new_at in product(olds, news):
            unit, step = old[old_at], new[new_at]
            # A result moves only to a step that has kept its label and, if it has a box, its tick.
            keeps_result = step.id == (unit.label or unit.id) and (not step.box or statuses[step.id] != "open")
            if (ratio := likeness(unit.title, step.title)) and (unit.id not in recorded or keeps_result):
                yield ratio, old_at, new_at

    found: dict[int, int] = {}
    for _, old_at, new_at in sorted(candidates(), reverse=True) if len(olds) * len(news) <= MOST_COMPARED else ():
        if new_at not in found and old_at not in found.values():
            found[new_at] = old_at
    return found


def _phrase(units: list[Unit], what: str, adjective: str = "") -> str:
    if len(units) > 1:
        return f"{adjective.removeprefix('a ')}steps {some([unit.name for unit in units])} {what}"
    return f"{adjective}step {units[0].name} {what}" if units else ""


def _substance(step: Unit) -> tuple[object, ...]:
    return step.title, unboxed(step.text), step.parallel, step.writes, step.verify


def _loses_evidence(old: Unit, new: Unit) -> bool:
    return not set(old.writes) <= set(new.writes) or old.verify not in ("", new.verify)
