"""The plan that a task was imported from, as it is on disk now."""

import errno
import os
from typing import Any

from waypost.externalize import inputs
from waypost.externalize.state import TaskState
from waypost.importing.plans.boxes import PlanText, blanked
from waypost.importing.plans.plan import Plan
from waypost.model import SourceInfo, TaskSpec, Unit
from waypost.system import checkout, jsonl

_MOST_BYTES = 1 << 24  # more than any plan may have, so a larger file is seen as changed and refused by the reader


def locate(project: str, path: str) -> str | None:
    """The file that a task follows. One that was never committed is only in a linked worktree's main checkout."""
    places = filter(None, [project, checkout.main(project)])
    return next(filter(os.path.isfile, (os.path.join(place, path) for place in places)), None)


class PlanFile:
    """A plan's file, whose boxes can be read and ticked."""

    def __init__(self, project: str, source: SourceInfo) -> None:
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

    def live_text(self, unit: Unit) -> str:
        """A step's text, with each box ticked as it is in the plan now."""
        return self._text.with_ticks(unit.text, unit.line if self.unchanged else self._line(unit))

    def still_says(self, prose: str) -> str:
        """Those paragraphs of the accepted prose that no edit has touched."""
        if self.unchanged:
            return prose
        parts = prose.split("\n\n")
        return "\n\n".join(part for part in parts if all(map(self._text.has, part.split("\n"))))

    def tick(self, unit: Unit, *, on: bool) -> None:
        line = self._line(unit)
        if edit := line and self._text.edit(line, tick=on):
            # One byte in place keeps the file's links, mode and every other byte, and cannot be left half done.
            with open(self.path, "r+b", buffering=0) as file:
                file.seek(edit[0])
                os.write(file.fileno(), edit[1])

    def _line(self, unit: Unit) -> int | None:
        return self._text.locate(unit.box, unit.line, unchanged=self.unchanged) if unit.box else None


def is_refused(state: TaskState) -> bool:
    """Whether the file that the task follows is there, but must be left alone."""
    found = locate(state.project, state.source["path"])
    return bool(found and not inputs.may_read(state, found))


def fingerprint(project: str, path: str) -> str:
    """Digest a file. Empty for one that is gone: the journal has all that it said."""
    if not os.path.isfile(path := os.path.join(project, path)):
        return ""
    with open(path, "rb") as file:
        return jsonl.digest(file.read().replace(b"\r\n", b"\n"))


def spec_as_said(plan: Plan | TaskSpec) -> dict[str, Any]:
    """What a plan says of the spec, as the journal stores it for the next replan."""
    return {"goal": plan.goal, "criteria": [blanked(text) for text in plan.criteria], "rules": list(plan.rules)}


def followed(state: TaskState) -> PlanFile | None:
    """The plan that the task follows, if there is one that can be read."""
    if state.source.get("type") != "plan" or not state.source.get("path") or is_refused(state):
        return None
    try:
        return PlanFile(state.project, state.source)
    except OSError:
        return None
