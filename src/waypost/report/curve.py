"""How many units were finished at each moment."""

from array import array
from bisect import bisect_right

from waypost.model import FINISHED, Event

_UNKNOWN = float("-inf")  # a line whose time cannot be read counts from the start


class Curve:
    """Ends at the task's own count, because a line adds to it only if it stands or a later rev took it back.

    Duplicates, orphans and the lines of a removed step do neither.
    """

    def __init__(self) -> None:
        self.ups, self.downs = array("d"), array("d")
        self._former: dict[tuple[str, str], tuple[int, float]] = {}

    def add(self, line: Event, at: float | None) -> None:
        key, moment = (line["phase"], line["unit"]), _UNKNOWN if at is None else at
        if key in self._former and self._former[key][0] < line["rev"]:
            since = self._former.pop(key)[1]
            self.ups.append(since)
            self.downs.append(max(since, moment))
        if line["status"] in FINISHED and line["stands"]:
            self.ups.append(moment)
        elif line["status"] in FINISHED:
            self._former[key] = line["rev"], moment

    def close(self) -> None:
        self.ups, self.downs = array("d", sorted(self.ups)), array("d", sorted(self.downs))

    def height(self, at: float) -> int:
        """Only after `close`."""
        return bisect_right(self.ups, at) - bisect_right(self.downs, at)
