"""Tells which steps of an edited plan are which steps of the task. When in doubt, a step is new."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from difflib import SequenceMatcher

from waypost.errors import InputError
from waypost.importing.plans.boxes import unboxed
from waypost.model import Unit
from waypost.text import one_line, some

_ALIKE_BY_WORD, _ALIKE_BY_LETTER = 0.6, 0.8
MOST_COMPARED = 2500  # pairs of titles
# Renumbering a step renumbers the items under it. The number in "10 replicas" is no label.
_ITEM_NUMBER = r"^(?:(?:[-*+] )?(?:\[ \] )?\d+(?:\.\d+)*[.)]|[-*+] (?:\[ \] )?\d+(?:\.\d+)+) "

Pairs = dict[int, int]  # new position: old position


def match(old: Sequence[Unit], new: Sequence[Unit], recorded: set[str], given: Mapping[str, str]) -> Pairs:
    """Pair the plan's steps with the task's, or refuse where a recorded result could go to the wrong one.

    `recorded` are the ids that are not open. `given` maps an id to the plan's label for it, or to "" for none.
    """
    matcher = _Matcher(old, new, recorded)
    matcher.pair_given(given)
    # Not the digest: a step keeps that through edits, so it may describe what the step used to say.
    matcher.pair_unique(_content)
    matcher.pair_unique(_wording)
    matcher.pair_unique(lambda unit: (_title(unit), _group(unit)))
    matcher.pair_unique(lambda unit: (_title(unit), _text(unit)))
    matcher.pair_unique(_title)
    matcher.pair_grown()
    matcher.pair_identical()
    matcher.refuse_uncertain()
    return matcher.pairs


def same_title(one: Unit, other: Unit) -> bool:
    return _title(one).casefold() == _title(other).casefold()


def likeness(title: str, other: str) -> float:
    """How alike two titles are, or 0 if one cannot be a rewording of the other."""
    title, other = title.casefold(), other.casefold()
    by_word = SequenceMatcher(None, title.split(), other.split()).ratio()
    if by_word >= _ALIKE_BY_WORD:
        return by_word
    # A short title, such as "Document --out", shares too few whole words with its rewording.
    return by_word if by_word and SequenceMatcher(None, title, other).ratio() >= _ALIKE_BY_LETTER else 0


def only_gained(old: Unit, new: Unit) -> bool:
    """Whether a step still says everything that it said."""
    return _title(old) == _title(new) and set(_text(old)) <= set(_text(new))


class _Matcher:
    """The pairs found so far, and the passes that add to them."""

    def __init__(self, old: Sequence[Unit], new: Sequence[Unit], recorded: set[str]) -> None:
        self.old, self.new, self.recorded = old, new, recorded
        self.pairs: Pairs = {}
        self.taken: set[int] = set()
        self._headings = set(map(_group, new))
        self._uncertain: Pairs = {}

    def pair_given(self, given: Mapping[str, str]) -> None:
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
            if len(found) == len(olds.get(value, ())) == 1:
                self._consider(found[0], olds[value][0])

    def refuse_uncertain(self) -> None:
        unsure = [(old, new) for new, old in self._uncertain.items() if new not in self.pairs and old not in self.taken]
        if unsure:
            raise InputError(_renamed([(self.old[old], self.new[new]) for old, new in unsure]))

    def pair_grown(self) -> None:
        """Pair steps that share a title and have gained text, by the text that they kept."""
        olds, news = self._unpaired(_name)
        for name in olds.keys() & news.keys():
            fitting = [(n, o) for n in news[name] for o in olds[name] if only_gained(self.old[o], self.new[n])]
            new_fits, old_fits = Counter(new for new, _ in fitting), Counter(old for _, old in fitting)
            for new, old in fitting:
                if new_fits[new] == old_fits[old] == 1 and _text(self.old[old]):
                    self._pair(new, old)

    def pair_identical(self) -> None:
        """Pair steps that read exactly alike, or did until text was added, by the step that they follow."""
        old_after = _anchors(len(self.old), {at: at for at in self.pairs.values()})
        new_after = _anchors(len(self.new), self.pairs)
        for key in (_wording, _name):
            olds, news = self._unpaired(key)
            for value, found in news.items():
                for anchor in {new_after[at] for at in found}:
                    here = [at for at in found if new_after[at] == anchor]
                    there = [at for at in olds.get(value, []) if old_after[at] == anchor]
                    pairs = list(zip(here, there, strict=True)) if len(here) == len(there) else []
                    if all(only_gained(self.old[old], self.new[new]) for new, old in pairs):
                        for pair in pairs:
                            self._pair(*pair)
        olds, news = self._unpaired(_wording)
        for value, found in news.items():
            if unsure := [self.old[at] for at in olds.get(value, ()) if self.old[at].id in self.recorded]:
                raise InputError(_ambiguous(unsure[0], [self.new[at] for at in found]))
            for pair in zip(found, olds.get(value, ()), strict=False):
                self._pair(*pair)
        olds, news = self._unpaired(_name)
        for name, found in olds.items():
            for step in (self.old[at] for at in found if self.old[at].id in self.recorded):
                if grown := [self.new[at] for at in news.get(name, ()) if only_gained(step, self.new[at])]:
                    raise InputError(_ambiguous(step, grown))

    def _unpaired(self, key: Callable[[Unit], Hashable]) -> tuple[dict[Hashable, list[int]], dict[Hashable, list[int]]]:
        olds = _by(key, self.old, (at for at in range(len(self.old)) if at not in self.taken))
        return olds, _by(key, self.new, (at for at in range(len(self.new)) if at not in self.pairs))

    def _pair(self, new: int, old: int) -> None:
        if new not in self.pairs and old not in self.taken:
            self.pairs[new] = old
            self.taken.add(old)

    def _consider(self, new_at: int, old_at: int) -> None:
        """Pair two steps if that is safe: the old one is open, or has only gained text."""
        old, new = self.old[old_at], self.new[new_at]
        if old.id not in self.recorded:
            self._pair(new_at, old_at)
        elif only_gained(old, new):
            # "Deploy" under "Staging" is not "Deploy" under "Production", and that edit looks just like a rename.
            then, now = (set(re.findall(r"\w+", _group(unit).casefold())) for unit in (old, new))
            if _group(old) in self._headings or then <= now or now <= then:
                self._pair(new_at, old_at)
            else:
                self._uncertain[new_at] = old_at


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


def _content(unit: Unit) -> Hashable:
    return unit.title, unboxed(unit.text), unit.group


def _wording(unit: Unit) -> Hashable:
    """Its content, less what renumbering and rewrapping change."""
    return _title(unit), _text(unit), _group(unit)


def _name(unit: Unit) -> Hashable:
    return _title(unit), _group(unit)


def _title(unit: Unit) -> str:
    return " ".join(unit.title.replace("~~", "").split())


def _text(unit: Unit) -> tuple[str, ...]:
    lines = (re.sub(_ITEM_NUMBER, "", line.strip()) for line in unboxed(unit.text).split("\n"))
    return tuple(filter(None, lines))


def _group(unit: Unit) -> str:
    return re.sub(r"^\w+ \d+(\.\d+)*: ", "", unit.group)  # "Phase 2: " changes when a phase is inserted


def _renamed(pairs: list[tuple[Unit, Unit]]) -> str:
    old, new = pairs[0]
    same = " ".join(f"--same {old.id}={new.id}" for old, new in pairs)
    return (
        f'Step {old.name} ("{one_line(old.title, 80)}") has a recorded result under "{one_line(old.group, 80)}", but'
        f' that heading is gone and the plan has such a step under "{one_line(new.group, 80)}". Nothing was changed.'
        f" If it is the same work, add {same}; if it is new work, add {' '.join(f'--same {o.id}=' for o, _ in pairs)}"
    )


def _ambiguous(old: Unit, candidates: list[Unit]) -> str:
    labels = [unit.id for unit in candidates]
    return (
        f'Step {old.name} ("{one_line(old.title, 80)}") has a recorded result, and other steps read just like it.'
        f" It could be {some(labels)} in the plan, or none. Nothing was changed. Say which with"
        f" --same {old.id}={labels[0]}, or none with --same {old.id}="
    )
