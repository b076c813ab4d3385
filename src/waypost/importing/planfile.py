"""The plan that a task was imported from, as it is on disk now."""

import errno
import os
from typing import Any

from waypost.importing.plans.boxes import PlanText
from waypost.model import Unit
from waypost.system import checkout

_MOST_BYTES = 1 << 24  # more than any plan may have, so a larger file is seen as changed and refused by the reader


def locate(project: str, path: str) -> str | None:
    """The file that a task follows. One that was never committed is only in a linked worktree's main checkout."""
    places = filter(None, [project, checkout.main(project)])
    return next(filter(os.path.isfile, (os.path.join(place, path) for place in places)), None)


class PlanFile:
    def __init__(self, project: str, source: dict[str, Any]) -> None:
        """Raises OSError if the file cannot be read."""
        if not (path := locate(project, source["path"])):
            raise FileNotFoundError(errno.ENOENT, "the file is gone")
        self.path = path
        with open(self.path, "rb") as file:
            self.data = file.read(_MOST_BYTES)
        self._text = PlanText(self.data, source.get("encoding"))
        self.unchanged = self._text.fingerprint == source.get("fingerprint")

    @property
    def has_ticks(self) -> bool:
        return self._text.has_ticks

    def ticked(self, unit: Unit) -> bool:
        line = self._line(unit)
        return bool(line and self._text.ticked(line))

    def tick(self, unit: Unit, *, on: bool) -> None:
        line = self._line(unit)
        if edit := line and self._text.edit(line, tick=on):
            # One byte in place keeps the file's links, mode and every other byte, and cannot be left half done.
            with open(self.path, "r+b", buffering=0) as file:
                file.seek(edit[0])
                os.write(file.fileno(), edit[1])

    def _line(self, unit: Unit) -> int | None:
        return self._text.locate(unit.box, unit.line, unchanged=self.unchanged) if unit.box else None
