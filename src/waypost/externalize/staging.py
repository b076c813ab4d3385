"""Changes a task's spec and units together. The new files are staged, and one journal line commits them all."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Self

from waypost.externalize import taskfile, units
from waypost.externalize.journal_state import stored_phase, stored_steps
from waypost.externalize.repair import move_aside
from waypost.externalize.state import TaskState
from waypost.model import Phase, SourceInfo, TaskSpec, Unit
from waypost.system import disk


class StagedUpdate:
    """One replan. Use it in a `with` statement, which removes the staged files unless they were committed."""

    def __init__(self, state: TaskState) -> None:
        self._state, self._tag = state, os.urandom(4).hex()
        self._staged: list[str] = []
        self._committing = False

    def __enter__(self) -> Self:
        self._discard()
        return self

    def __exit__(self, *error: object) -> None:
        if not self._committing:  # after that, even a failure may have left the line that names them
            self._discard()

    def units(self, phase: Phase, members: Iterable[Unit]) -> Phase:
        """Stage a phase's units. Returns the phase with their digest."""
        return phase._replace(digest=units.write(self._stage(f"phases/{phase.name}/units.jsonl"), members))

    def commit_replan(
        self,
        spec: TaskSpec,
        phases: list[Phase],
        source: SourceInfo,
        removed: Mapping[str, list[str]],
        **more: object,
    ) -> None:
        """Commit a new spec and source. Those of `more` that are not empty go into the journal too."""
        for name, content in taskfile.rendered(self._state.name, spec, phases).items():
            disk.write(self._stage(name), [content])
        stated = {key: value for key, value in more.items() if value or key == "background"}
        self._commit(spec, phases, source=source, removed=removed, **stated)

    def commit_added(self, phase: Phase, added: Sequence[Unit]) -> None:
        """Commit more steps. The journal has them too, so that they survive damage to the units."""
        self._commit(self._state.spec, [phase], added=stored_steps(added))

    def commit_refresh(self, fresh: Phase, removed: list[str], **more: object) -> None:
        """Commit one phase's new input. The user did not ask for that, so their edits stay as they are, unaccepted."""
        phases = [fresh if other.name == fresh.name else other for other in self._state.phases]
        stated = {key: value for key, value in more.items() if value}
        self._commit(self._state.spec, phases, removed={fresh.name: removed}, refreshed=fresh.name, **stated)

    def _commit(self, spec: TaskSpec, phases: list[Phase], **fields: object) -> None:
        state, directory = self._state, self._state.directory
        for log in state.logs:
            if not log.readable and (damaged := disk.read(log.units_file.path)):
                move_aside(directory, "units.jsonl", damaged)
        for place in {os.path.dirname(directory.file(name)) for name in self._staged} | {directory.file("phases")}:
            disk.sync_folder(place)
        leases = [log.leases() for log in state.logs]
        staged, self._committing = dict.fromkeys(self._staged, self._tag), True
        state.record("replan", **spec._asdict(), phases=list(map(stored_phase, phases)), staged=staged, **fields)
        directory.finish_renames(staged)
        state.open_logs()
        for log, held in zip(state.logs, leases, strict=False):
            log.restore_leases(held)
        state.save_progress()

    def _discard(self) -> None:
        """Remove staged files that were never committed. Committed ones are renamed whenever the task is opened."""
        for place, _, names in os.walk(self._state.directory.path):
            for name in names:
                if name.endswith(".staged"):
                    os.remove(os.path.join(place, name))

    def _stage(self, name: str) -> str:
        self._staged.append(name)
        path = self._state.directory.staging(name, self._tag)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        return path
