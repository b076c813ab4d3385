"""Puts a unit's commit on the user's branch and records the unit, so that a kill at any point leaves both or neither.

The order is: a note of what is about to happen, the branch, the checkpoint, and then the note's removal. Whoever
next takes the lock and finds a note finishes what it describes.
"""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from waypost.api.isolated import IsolatedTask, Work
from waypost.system import disk, jsonl
from waypost.system.filelock import FileLock
from waypost.system.repository import GitError, InTheWay, Repository
from waypost.text import sha256

_turn = threading.Lock()  # so that a run's own workers wait without the file lock's notice


class Landing:
    """One worker's way of landing commits."""

    def __init__(self, repository: Repository, task: IsolatedTask) -> None:
        self._repository, self._task = repository, task
        # In git's folder, which neither `git clean` nor a clone can touch.
        self._folder = os.path.join(repository.own, "waypost")
        name = os.path.relpath(task.folder, repository.top)
        self._note = os.path.join(self._folder, f"landing-{sha256(os.fsencode(name))[:12]}.json")
        os.makedirs(self._folder, exist_ok=True)

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Keep every other worker and run from landing on this checkout."""
        with _turn, FileLock(os.path.join(self._folder, "landing.lock")) as self._lock:
            self._finish_interrupted()
            yield

    def recover(self) -> None:
        """Finish the landing that a killed run was at, if there is one."""
        if os.path.exists(self._note):
            with self.turn():
                pass

    def land(self, work: Work, commit: str, mark: str) -> bool:
        """In our turn, land a child of `work.base` whose message has this line. False if the branch has moved."""
        self._repository.require_clear(work.base, commit)
        note = {"branch": self._repository.branch, "commit": commit, "mark": mark, "work": work._asdict()}
        disk.replace(self._note, [jsonl.encode(note)])
        try:
            return self._advance(work, commit)
        except InTheWay:
            os.remove(self._note)
            raise

    def _advance(self, work: Work, commit: str) -> bool:
        """Move the branch and record the unit. After an error the note stays, so the next run lands the commit."""
        if landed := self._repository.advance(work.base, commit, self._lock):
            self._task.record(work)
        os.remove(self._note)
        return landed

    def _finish_interrupted(self) -> None:
        if not (note := jsonl.decode(disk.read(self._note) or b"")):
            return
        repository, work, branch = self._repository, Work(**note["work"]), note["branch"]
        if repository.has(branch, work.base, note["mark"]):
            self._task.record(work)
        elif branch == repository.branch and repository.tip(branch) == work.base and self._task.awaits(work):
            is_begun = repository.adopt(work.base, note["commit"])
            try:
                self._advance(work, note["commit"])
                return
            except InTheWay as obstacle:
                if is_begun:  # giving up now would leave half of a commit in the user's files
                    raise GitError(f"git was stopped while it wrote that commit's files. {obstacle}") from None
        os.remove(self._note)  # if it did not land, the unit is still open, and is done again
