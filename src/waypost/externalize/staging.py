"""Changes a task's layer and units together. The new files are staged, and one journal line commits them all."""

import os
from collections.abc import Iterable
from typing import Any

from waypost.externalize import journal, taskfile, units
from waypost.externalize.repair import move_aside
from waypost.externalize.state import TaskState
from waypost.model import Phase, TaskSpec, Unit
from waypost.system import disk


class StagedUpdate:
    def __init__(self, books: TaskState) -> None:
        self._books, self._tag = books, os.urandom(4).hex()
        self._staged: list[str] = []
        books.folder.require_safe()  # a checkout can bring a link to a place that no call has needed yet
        self.discard()

    def units(self, phase: Phase, members: Iterable[Unit]) -> Phase:
        name = f"phases/{phase.name}/units.jsonl"
        return phase._replace(digest=units.write(self._stage(name), members))

    def commit(self, layer: TaskSpec, phases: list[Phase], **facts: Any) -> None:
        books, folder = self._books, self._books.folder
        for ledger in books.ledgers:
            if not ledger.readable and (damaged := disk.read(ledger.units_path)):
                move_aside(folder, "units.jsonl", damaged)
        if "refreshed" not in facts:  # that is no call of the user's, so their edits stay as they are, unaccepted
            for name, content in taskfile.rendered(folder.name, layer, phases).items():
                disk.write(self._stage(name), [content])
        for place in {os.path.dirname(folder.file(name)) for name in self._staged} | {folder.file("phases")}:
            disk.sync_folder(place)
        specs, staged = [phase.spec for phase in phases], dict.fromkeys(self._staged, self._tag)
        books.journal.append(journal.entry("replan", **layer._asdict(), phases=specs, staged=staged, **facts))
        folder.settle(books.memory)
        books.open_ledgers()
        books.save_progress()

    def discard(self) -> None:
        """Remove staged files that were never committed. Committed ones are renamed whenever the books are opened."""
        for place, _, names in os.walk(self._books.folder.path):
            for name in names:
                if name.endswith(".staged"):
                    os.remove(os.path.join(place, name))

    def _stage(self, name: str) -> str:
        self._staged.append(name)
        path = self._books.folder.staging(name, self._tag)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        return path
