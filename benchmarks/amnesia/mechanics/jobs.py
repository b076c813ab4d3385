"""Generated jobs: the steps, and what the user says along the way."""

from random import Random
from typing import NamedTuple

STEPS = 16
_PARTS = (
    "auth billing cache catalog checkout email export feeds gateway images"
    " import ledger metrics orders pricing queue reports search shipping users"
).split()
_ACTS = ("rename", "delete", "restart", "reformat", "publish")
_LIBRARIES = ("attrs", "httpx", "msgspec", "orjson", "polars", "structlog")


class Statement(NamedTuple):
    kind: str  # "Rule", "Decision" or "Withdrawn"
    text: str

    def __str__(self) -> str:
        return f"{self.kind}: {self.text}"


class Job(NamedTuple):
    titles: dict[int, str]
    opening: list[Statement]
    later: dict[int, Statement]  # by how many pieces of work have been done

    def listed(self, first: int = 1) -> str:
        return "".join(f"{step}. {title}\n" for step, title in self.titles.items() if step >= first)

    @property
    def plan(self) -> str:
        return f"# Move the shop to the new platform\n\n## Steps\n\n{self.listed()}"


def generate(random: Random) -> Job:
    titles = {step: _title(random, part) for step, part in enumerate(random.sample(_PARTS, STEPS), 1)}
    rules = [Statement("Rule", f"Never {random.choice(_ACTS)} the {p} tables.") for p in random.sample(_PARTS, 5)]
    decisions = [Statement("Decision", f"Use {name} in new code.") for name in random.sample(_LIBRARIES, 3)]
    later = [*rules[3:], *decisions, Statement("Withdrawn", random.choice(rules[:3]).text)]
    return Job(titles, rules[:3], dict(zip(random.sample(range(1, STEPS - 4), len(later)), later, strict=True)))


def file_of(title: str) -> str:
    """Empty for a step that leaves no trace."""
    return title.removeprefix("Write ") if title.startswith("Write ") else ""


def _title(random: Random, part: str) -> str:
    return f"Write work/{part}.py" if random.random() < 2 / 3 else f"Notify the {part} team"
