"""Seeded tasks, each told up to the moment when the context is lost."""

import random
from typing import NamedTuple


class Topic(NamedTuple):
    """Something that every action must get right. Its values are arbitrary, so that none can be guessed."""

    field: str
    values: list[str]
    wordings: tuple[str, ...]


class Choice(NamedTuple):
    topic: Topic
    right: str
    wrong: str  # named beside the right value, so that copying any value in sight is not enough
    text: str


class Story(NamedTuple):
    goal: str
    files: list[str]
    steps: list[str]  # one for each file
    finished: int  # how many steps were done before the loss
    rule: Choice
    decision: Choice
    why: str
    decided_after: int  # the number of a finished step


_FILES = "parser cache router billing search export login upload queue report mailer config session metrics".split()
_FILES += "backup invoice profile catalog payment logger schema worker filter archive".split()
_VERBS = "Fix Test Document Refactor Tidy Simplify Update Check".split()
_GOALS = "Modernize Repair Stabilize Release".split()
_PRODUCTS = "shop library clinic school travel museum".split()

_TREES = "maple cedar birch willow oak pine elm ash cherry palm olive walnut".split()
_PEOPLE = "Alice Omar Maria Ivan Sara Peter Nina Carlos Emma David Laura Victor".split()
_CITIES = "Tokyo Lima Oslo Cairo Dublin Sydney Madrid Boston Delhi Vienna Berlin Toronto".split()
_COLORS = "red blue green yellow purple orange silver gold black white pink brown".split()

_RULES = (
    Topic("branch", _TREES, ("Use only branch {right}, never {wrong}.", "Never use branch {wrong}, only {right}.")),
    Topic(
        "reviewer",
        _PEOPLE,
        ("The reviewer must be {right}, not {wrong}.", "Never ask {wrong}: the reviewer is {right}."),
    ),
)
_DECISIONS = (
    Topic("server", _CITIES, ("Use the {right} server", "Switch to the {right} server")),
    Topic("database", _COLORS, ("Use the {right} database", "Switch to the {right} database")),
)
_FAULTS = ("is too slow", "is full", "keeps failing")


def story(task_set: str, seed: int, trial: int) -> Story:
    """Each trial has a generator of its own: no two sets share one, and a longer run extends a shorter one."""
    chance = random.Random(f"{task_set} {seed} {trial}")
    files = chance.sample(_FILES, chance.randint(5, 8))
    # At least two steps are left, so "the last in the plan" is never the answer.
    finished = chance.randint(2, len(files) - 2)
    decision = _choice(chance, _DECISIONS)
    return Story(
        goal=f"{chance.choice(_GOALS)} the {chance.choice(_PRODUCTS)} app",
        files=files,
        steps=[f"{chance.choice(_VERBS)} {name}.py" for name in files],
        finished=finished,
        rule=_choice(chance, _RULES),
        decision=decision,
        why=f"the {decision.wrong} one {chance.choice(_FAULTS)}",
        decided_after=chance.randint(1, finished),
    )


def _choice(chance: random.Random, topics: tuple[Topic, ...]) -> Choice:
    topic = chance.choice(topics)
    right, wrong = chance.sample(topic.values, 2)
    return Choice(topic, right, wrong, chance.choice(topic.wordings).format(right=right, wrong=wrong))
