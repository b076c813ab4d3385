"""Ids that are unique and safe to type in a shell."""

import re
import unicodedata
from collections import Counter

from waypost.importing.plans.plan import Step

_LONGEST = 48


def with_ids(steps: list[Step]) -> tuple[Step, ...]:
    """Give each step its label as its id, or else its position. A repeated id gets a suffix: "6.3-2"."""
    labels = [_safe(step.label) for step in steps]
    if labels.count("1") > 1:
        # Numbering that starts again says nothing about a step's place in the whole.
        labels = ["" if label.isdigit() else label for label in labels]
    reserved, taken = set(labels), set[str]()
    repeats = Counter[str]()
    result = []
    for position, (step, label) in enumerate(zip(steps, labels, strict=True), 1):
        name = base = label or (f"s{position}" if str(position) in reserved else str(position))
        while name in taken or (name != label and name in reserved):
            repeats[base] += 1
            name = f"{base}-{repeats[base] + 1}"
        taken.add(name)
        result.append(step._replace(id=name))
    return tuple(result)


def _safe(label: str) -> str:
    plain = re.sub(r"[^A-Za-z0-9_.]+", "-", unicodedata.normalize("NFKC", label)[:_LONGEST])
    return re.sub(r"\.{2,}", ".", plain).strip("-.")
