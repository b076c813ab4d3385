"""Tells which steps of an edited plan are which steps of the task. When in doubt, a step is new."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence

from waypost.errors import InputError
from waypost.model import Unit
from waypost.plans.boxes import blanked
from waypost.text import one_line, some

Pairs = dict[int, int]  # new position: old position


def match(old: Sequence[Unit], new: Sequence[Unit], recorded: set[str], given: Mapping[str, str]) -> Pairs:
    """`recorded` are the ids that are not open. `given` maps an id to the plan's label for it, or to "" for none."""
    matcher = _Matcher(old, new, recorded)
    matcher.obey(given)
    matcher.pair_unique(lambda unit: unit.digest)
    matcher.pair_unique(lambda unit: (_title(unit), _text(unit), _group(unit)))
    matcher.pair_unique(lambda unit: (_title(unit), _group(unit)))
    matcher.pair_unique(lambda unit: (_title(unit), _text(unit)))
    matcher.pair_unique(_title)
    matcher.pair_twins()
    return matcher.pairs


class _Matcher:
    def __init__(self, old: Sequence[Unit], new: Sequence[Unit], recorded: set[str]) -> None:
        self.old, self.new, self.recorded = old, new, recorded
        self.pairs: Pairs = {}
        self.taken: set[int] = set()
        self._old_groups, self._new_groups = (_by(_group, units, range(len(units))) for units in (old, new))

    def obey(self, given: Mapping[str, str]) -> None:
        olds, news = ({unit.id: at for at, unit in enumerate(units)} for units in (self.old, self.new))
        for id, label in given.items():
            if id not in olds or (label and (label not in news or news[label] in self.pairs)):
                raise InputError(
                    f"--same {id}={label} does not name a step of the task and a free step of the plan. Check both."
                )
            self.taken.add(olds[id])
            if label:
                self.pairs[news[label]] = olds[id]

    def pair_unique(self, key: Callable[[Unit], Hashable]) -> None:
        # Unique in the whole plan, not among what is left: the last of five "Commit"s is not known by elimination.
        olds, news = (_by(key, units, range(len(units))) for units in (self.old, self.new))
        for value, found in news.items():
            if len(found) == len(olds.get(value, ())) == 1 and self._same_work(
                self.old[olds[value][0]], self.new[found[0]]
            ):
                self._pair(found[0], olds[value][0])

    def pair_twins(self) -> None:
        """Steps that read exactly alike are known by the step that they follow."""
        old_after, new_after = (
            _anchors(len(self.old), {at: at for at in self.pairs.values()}),
            _anchors(len(self.new), self.pairs),
        )
        olds, news = self._left()
        for value, found in news.items():
            rivals = olds.get(value, [])
            for anchor in {new_after[at] for at in found}:
                here, there = (
                    [at for at in found if new_after[at] == anchor],
                    [at for at in rivals if old_after[at] == anchor],
                )
                for pair in zip(here, there, strict=True) if len(here) == len(there) else ():
                    self._pair(*pair)
        olds, news = self._left()
        for value, found in news.items():
            if unsure := [self.old[at] for at in olds.get(value, ()) if self.old[at].id in self.recorded]:
                raise InputError(_ambiguous(unsure[0], [self.new[at] for at in found]))
            for pair in zip(found, olds.get(value, ()), strict=False):
                self._pair(*pair)

    def _left(self) -> tuple[dict[Hashable, list[int]], dict[Hashable, list[int]]]:
        def key(unit: Unit) -> Hashable:
            return _title(unit), _text(unit), _group(unit)

        olds = _by(key, self.old, (at for at in range(len(self.old)) if at not in self.taken))
        return olds, _by(key, self.new, (at for at in range(len(self.new)) if at not in self.pairs))

    def _pair(self, new: int, old: int) -> None:
        if new not in self.pairs and old not in self.taken:
            self.pairs[new] = old
            self.taken.add(old)

    def _same_work(self, old: Unit, new: Unit) -> bool:
        """An open step has nothing to give away. A recorded one may gain text, but not have it rewritten."""
        if old.id not in self.recorded or old.digest == new.digest:
            return True
        if not set(_text(old)) <= set(_text(new)):
            return False
        if _group(old) in self._new_groups or _group(new) in self._old_groups or not (old.group and new.group):
            return True
        # One heading has gone and another has come. It is the same heading, renamed, if most of its steps came along.
        before = {_title(self.old[at]) for at in self._old_groups[_group(old)]}
        after = {_title(self.new[at]) for at in self._new_groups[_group(new)]}
        return 2 * len(before & after) > len(before)


def _by(key: Callable[[Unit], Hashable], units: Sequence[Unit], positions: Iterable[int]) -> dict[Hashable, list[int]]:
    groups = defaultdict(list)
    for at in positions:
        groups[key(units[at])].append(at)
    return dict(groups)


def _anchors(total: int, matched: Pairs) -> list[int]:
    """For each position, the old position of the nearest matched step before it."""
    anchors = [-1]
    for at in range(total):
        anchors.append(matched.get(at, anchors[-1]))
    return anchors


def _title(unit: Unit) -> str:
    return " ".join(unit.title.split())


def _text(unit: Unit) -> tuple[str, ...]:
    # Renumbering a step renumbers the items under it.
    lines = (
        re.sub(r"^([-*+] )?(\[ \] )?\d+(\.\d+)*[.)]? ", "", line.strip()) for line in blanked(unit.text).split("\n")
    )
    return tuple(filter(None, lines))


def _group(unit: Unit) -> str:
    return re.sub(r"^\D{0,12}?\d+(\.\d+)*\W*(?=\w)", "", unit.group)


def _ambiguous(old: Unit, candidates: list[Unit]) -> str:
    labels = [unit.id for unit in candidates]
    return (
        f'Step {old.id} ("{one_line(old.title, 80)}") has a recorded result, and other steps read just like it.'
        f" It could be {some(labels)} in the plan, or none. Nothing was changed. Say which with"
        f" --same {old.id}={labels[0]}, or none with --same {old.id}="
    )
