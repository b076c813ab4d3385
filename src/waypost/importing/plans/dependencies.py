"""Orders steps that name the steps on which they depend."""

import heapq
from graphlib import CycleError, TopologicalSorter

from waypost.importing.plans.plan import Step


def in_dependency_order(steps: list[Step], needs: list[object]) -> list[Step]:
    """Keep the plan's order, but hold each step back until the labels that it needs have come.

    A subtask's label, such as 2.1, stands for its task's. Any other that no step has, or that several have, is ignored.
    With a cycle, the plan's order stands.
    """
    places: dict[str, list[int]] = {}
    for place, step in enumerate(steps):
        places.setdefault(step.label, []).append(place)
    known = {label: found[0] for label, found in places.items() if label and len(found) == 1}
    sorter = TopologicalSorter[int]()
    for place, needed in enumerate(needs):
        labels = [label for label in needed if isinstance(label, str)] if isinstance(needed, list) else []
        labels = [label if label in places else label.partition(".")[0] for label in labels]
        sorter.add(place, *(known[label] for label in labels if known.get(label, place) != place))
    try:
        sorter.prepare()
    except CycleError:
        return steps
    ready: list[int] = []
    ordered = []
    while sorter.is_active():
        for place in sorter.get_ready():
            heapq.heappush(ready, place)
        place = heapq.heappop(ready)
        ordered.append(steps[place])
        sorter.done(place)
    return ordered
