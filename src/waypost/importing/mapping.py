"""Which unit of the task each unit of a new reading is."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from waypost.externalize import units
from waypost.externalize.phase_log import PhaseLog
from waypost.importing.matching import MOST_COMPARED, likeness, match, only_gained, same_title
from waypost.model import FINISHED, Outcome, Status, Unit

_MOST_ROWS = 1000


class Row(NamedTuple):
    """What a replan does with one unit."""

    change: Literal["kept", "added", "removed"]
    id: str
    label: str  # in the new plan
    status: Status
    title: str


class Mapping:
    """Gives each new unit its old id, or one that has never been used."""

    def __init__(self, log: PhaseLog, removed_before: list[str]) -> None:
        self._log = log
        self._status = log.statuses_by_id()
        self._used = set(removed_before)
        self._fresh = 0
        self._last_item: dict[str, int] = {}  # by the parent's id
        self.rows: list[Row] = []
        self.removed: list[str] = []
        self.reused: dict[str, str] = {}  # the digests of the new records whose own ids already have output lines
        self.dropped: list[str] = []  # the titles of the removed steps that were not finished
        self.reworded: list[str] = []  # the names of the steps that were kept, in other words
        self.as_given = units.Digest()  # of the records, with the ids that they came with
        self.carried: list[Outcome] = []  # results to record again, under the new id of a step that lost its own

    def steps(self, new: Sequence[Unit], same: dict[str, str], added: Sequence[Unit] = ()) -> list[Unit]:
        """Map a plan's steps. `added` are steps given by command, which stay even if the units have lost them."""
        # A merge of two replans lists a step once for each branch that moved it.
        old = list({(unit.id, unit.digest): unit for unit in self._log.units()}.values())
        old += [step for step in added if not any(same_title(step, unit) for unit in old)]
        own = [unit for unit in old if unit.added and not any(same_title(unit, step) for step in new)]
        everything, old = old, [unit for unit in old if unit not in own]
        pairs = match(old, new, {id for id, status in self._status.items() if status != "open"}, same)
        self._used.update(unit.id for unit in everything)
        result: dict[str, Unit] = {}
        for at, step in enumerate(new):
            # Two branches that each added a step may have given both the same id.
            kept = old[pairs[at]] if at in pairs and old[pairs[at]].id not in result else None
            id = kept.id if kept else self._unused(step.id)
            # A rewritten step takes a new digest if it can, so that a merge cannot bring it the old wording's "done".
            digest = kept.digest if kept and (id in self._status or only_gained(kept, step)) else step.digest
            result[id] = step._replace(id=id, digest=digest, label=step.id if id != step.id else "")
            status = self._status.get(id, "open") if kept else "open"
            if kept and status not in FINISHED and (kept.title, kept.text) != (step.title, step.text):
                self.reworded.append(result[id].name)
            if at in pairs and not kept and (outcome := self._log.outcome_by_digest(old[pairs[at]])):
                self.carried.append(outcome._replace(id=id))
            self.rows.append(Row("kept" if at in pairs else "added", id, step.id, status, step.title))
        self._remove({unit.id: unit.title for unit in old if unit.id not in result})
        self.dropped = self._not_reworded()
        steps = list(result.values())
        for unit in own:
            self._keep_added(unit, everything, steps)
        return steps

    def _not_reworded(self) -> list[str]:
        """The titles of the unfinished steps that were removed, less those that came back in other words."""
        gone = [row.title for row in self.rows if row.change == "removed" and row.status not in FINISHED]
        new = [row.title for row in self.rows if row.change == "added"]
        if len(gone) * len(new) > MOST_COMPARED:
            return gone
        return [title for title in gone if not any(likeness(title, other) for other in new)]

    def _keep_added(self, unit: Unit, old: list[Unit], steps: list[Unit]) -> None:
        """Put a step that was given by command after the nearest step that it followed and that is still there."""
        places = {step.id: place for place, step in enumerate(steps, 1)}
        place = next((places[one.id] for one in reversed(old[: old.index(unit)]) if one.id in places), 0)
        id, status = unit.id, self._status.get(unit.id, "open")
        if id in places:  # two branches gave one id to different steps
            id = self._unused(id)
            if outcome := self._log.outcome_by_digest(unit):
                self.carried.append(outcome._replace(id=id))
        steps.insert(place, unit._replace(id=id))
        self.rows.insert(place, Row("kept", id, id, status, unit.title))

    def records(
        self, new: Iterable[Unit], *, own_ids: bool, items: bool = False, restore: bool = False
    ) -> Iterator[Unit]:
        """Map records. `items` have ids such as 3.1, and stay with their parent, 3. Those that `add` gave stay.

        With `restore`, a record that an earlier replan removed gets its id back, and so its result.
        """

        def key(unit: Unit) -> str:
            return unit.digest + unit.id.rpartition(".")[0] if items else unit.digest

        by_digest: dict[str, list[str]] = defaultdict(list)
        added: dict[tuple[str, str], Unit] = {}
        for unit in self._log.units():
            if unit.added:
                added[unit.id, unit.digest] = unit._replace(title="")
            by_digest[key(unit)].insert(0, unit.id)
            self._used.add(unit.id)
        left = {id: "" for ids in by_digest.values() for id in ids}
        gone = self._log.ids_by_digest(self._used - left.keys()) if restore else {}
        for record in new:
            self.as_given.add(record)
            alike = by_digest.get(key(record), [])
            if own_ids:
                id, kept = record.id, record.id in alike
                if not kept and id in self._status:
                    self.reused[id] = record.digest
            elif not alike and gone.get(record.digest):
                id, kept = gone[record.digest].pop(0), False
            else:
                kept = bool(alike) and alike[-1] in left
                id = alike.pop() if kept else self._unused_item(record.id) if items else self._unused(record.id)
            left.pop(id, None)
            if not kept and len(self.rows) < _MOST_ROWS:
                status = "open" if own_ids else self._status.get(id, "open")
                self.rows.append(Row("added", id, record.id, status, ""))
            yield record._replace(id=id, added=added.pop((id, record.digest), None) is not None)
        stays: set[str] = set()
        for unit in added.values():
            if unit.id in left:
                del left[unit.id]
                stays.add(unit.id)
                yield unit
            elif unit.id in stays or not own_ids:  # two branches gave one id to different records
                self.rows.append(Row("added", id := self._unused(unit.id), unit.id, "open", ""))
                yield unit._replace(id=id)
        self._remove(left)

    @property
    def results_removed(self) -> int:
        return sum(self._status.get(id) in ("done", "review") for id in self.removed)

    @property
    def takes_away(self) -> bool:
        """Whether a record is removed, or has other data than its result was made from."""
        return bool(self.removed) or any(self._status[id] != "open" for id in self.reused)

    def _remove(self, titles: dict[str, str]) -> None:
        self.removed = list(titles)
        self.rows += [
            Row("removed", id, "", self._status.get(id, "open"), titles[id]) for id in self.removed[:_MOST_ROWS]
        ]

    def _unused_item(self, id: str) -> str:
        parent, _, place = id.rpartition(".")
        if id in self._used:
            number = self._last_item.get(parent, int(place))
            while (id := f"{parent}.{number}") in self._used:
                number += 1
            self._last_item[parent] = number
        self._used.add(id)
        return id

    def _unused(self, id: str) -> str:
        if id in self._used:
            self._fresh = max(self._fresh, len(self._used))
            while (id := str(self._fresh + 1)) in self._used:
                self._fresh += 1
        self._used.add(id)
        return id
