"""Every arm under every condition."""

from collections import Counter

from . import losses, tables
from .baselines import Nothing, Pinned
from .by_hand import ByHand, Rereading
from .jobs import STEPS
from .losses import Condition
from .product import Commands, Guarded, Hooked
from .run import trial

ARMS = (Nothing, Pinned, ByHand, Rereading, Commands, Hooked, Guarded)
_OFTEN = {1: "once", 5: "five times"}
_LOSSES = {f"{kind.capitalize()}, {_OFTEN[n]}": Condition(kind, n) for kind in losses.KINDS for n in _OFTEN}
_CONTROL = {"No loss": Condition("", 0)}
_VARIANTS = {
    "Variant: summary invents progress but is announced, five times": Condition(
        losses.FALSE_SUMMARY, 5, announced=True
    ),
    "Variant: the rule is withdrawn in words only; wipe, five times": Condition(losses.WIPE, 5, words_only=True),
}
_OPENING = """\
# Amnesia benchmark: mechanics

**This measures the mechanism, not a model.** The agent is a script that reads and obeys perfectly, and knows only what
is in its context. Its assumptions are listed in benchmarks/amnesia/mechanics/__init__.py.

Seed {seed}. Jobs: {trials}, the same in every table, each with {steps} steps, 5 rules (1 withdrawn) and 3 decisions.
"""


def report(seed: int, trials: int) -> str:
    seeds = [f"{seed} {number}" for number in range(trials)]
    scores = {title: _measure(condition, seeds) for title, condition in (_CONTROL | _LOSSES | _VARIANTS).items()}
    overall = {arm.name: sum((scores[title][arm.name] for title in _LOSSES), Counter()) for arm in ARMS}
    parts = [
        tables.table(title, rows) for title, rows in {"All losses, without the variants": overall, **scores}.items()
    ]
    return "\n".join([_OPENING.format(seed=seed, trials=trials, steps=STEPS), tables.LEGEND, *parts])


def _measure(condition: Condition, seeds: list[str]) -> dict[str, Counter[str]]:
    return {arm.name: sum((trial(arm, condition, seed) for seed in seeds), Counter()) for arm in ARMS}
