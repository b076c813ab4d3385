"""journal.jsonl: reading it, appending to it, and making up from the backup for what it has lost."""

import os
from collections.abc import Hashable, Iterator
from contextlib import suppress
from typing import Any
from zlib import crc32

from waypost.denials.patterns import stated
from waypost.errors import InputError
from waypost.externalize import cache, progress
from waypost.externalize.backup import OBSERVATIONS, STATEMENTS, Backup, identity
from waypost.externalize.journal_state import FORMAT, Entry, JournalState, needs_format_2, states_a_task
from waypost.externalize.task_dir import TaskDir
from waypost.externalize.version import FileVersion
from waypost.system import disk, jsonl
from waypost.system.jsonl import BadLine

# Saving the cache costs as much as all the decisions so far. So after the frequent events it is saved only once
# for this many of its bytes, and another process that finds it out of date reads the journal instead.
_CACHE_BYTES_PER_APPEND = 8192
_FREQUENT = ("decision", "note", "failure")


def entry(event: str, **fields: Any) -> Entry:
    made = {"event": event, "at": jsonl.now(), **fields}
    # A reader of format 1 would drop, at its next replan, the steps that are in no plan. It would take
    # appended records for damage.
    if event == "append" or fields.get("added") or fields.get("source", {}).get("own_steps"):
        made["format"] = 2
    if event in ("start", "replan") and any(map(needs_format_2, fields.get("phases", ()))):
        made["format"] = 2
    # It would also keep a rule and check none of its patterns.
    rules = [fields.get("text", "")] if event == "rule" else fields.get("rules", ())
    if fields.get("deny") or fields.get("protect") or any(map(stated, rules)):
        made["format"] = 2
    if event in STATEMENTS + OBSERVATIONS:
        made["uid"] = os.urandom(6).hex()
    return made


def first_entry(**fields: Any) -> Entry:
    return {"format": 1, **entry("start", **fields)}


class Journal:
    """One version of the journal, and in `state` what it adds up to, with the `pending` entries on top."""

    def __init__(self, directory: TaskDir, *, rescan: bool = False) -> None:
        self._directory, self.file = directory, FileVersion(directory.file("journal.jsonl"))
        self.state = JournalState()
        self.bad_lines: list[BadLine] = []
        self.pending: list[Entry] = []  # in the backup and not in the file
        self.appended = 0  # how many entries this object has recorded
        self.deferring = False  # observations go only to the backup
        self._not_backed_up: list[Entry] = []
        self._appends, self._cache_size = 0, 0  # since the cache was saved, and its size then
        saved = cache.load(directory.local("memory.json"))
        self.created = str(saved.get("created", ""))  # the time of the start entry
        self._backup = Backup(directory, self.created)
        self._last_line = saved.get("last line")  # its checksum
        self._cut = bool(saved.get("cut"))  # the file has lost that line
        self.known_head = _head_of(saved)  # as this machine last saw it
        self._cached = saved.get("stamps") == self._stamps() and saved["memory"].keys() == vars(self.state).keys()
        self.scanned = rescan or not self._cached
        if self.scanned:
            self._scan()
        else:
            vars(self.state).update(saved["memory"])
            self.pending = saved["pending"]
        self.missing_start = not self.state.started

    @property
    def intact(self) -> bool:
        return not (self.bad_lines or self.missing_start)

    @property
    def lost(self) -> list[str]:
        """The kind of each rule, decision, note and retirement that only the backup has."""
        return [one["event"] for one in self.pending if one["event"] in STATEMENTS]

    @property
    def is_behind(self) -> bool:
        """Whether the file lacks lines that this machine has seen."""
        return self._cut or bool(self.pending)

    def is_current(self) -> bool:
        return self.file.is_current() and self._backup.is_current()

    def entries(self) -> Iterator[Entry]:
        yield from filter(None, map(jsonl.decode, self.file.lines()))
        yield from self.pending

    def undone(self, phase: str) -> dict[str, int]:
        """For each unit that was reopened after it was finished, the highest rev that did so."""
        revs: dict[str, int] = {}
        for raw in self.file.lines():
            match jsonl.decode(raw) if b'"undone"' in raw else None:
                case {"event": "undone", "phase": where, "unit": str(id), "rev": int(rev)} if where == phase:
                    revs[id] = max(rev, revs.get(id, 0))
        return revs

    def append(self, *entries: Entry) -> None:
        """Record entries, after any that are pending. While `deferring`, observations become pending instead."""
        encoded = list(map(jsonl.encode, entries))
        if self.deferring and all(one["event"] in OBSERVATIONS for one in entries):
            self._backup.append(entries)
            self.pending += entries
        else:
            self._write(encoded)
            self._backup.append([one for one in entries if one["event"] in STATEMENTS])
        for one in entries:
            self.state.apply(one)
        self.appended += len(entries)
        self._cached, self._appends = False, self._appends + 1
        frequent = all(one["event"] in _FREQUENT for one in entries)
        if not frequent or self._appends * _CACHE_BYTES_PER_APPEND >= self._cache_size:
            self._save_cache()

    def write_back(self) -> None:
        """Put the pending entries into the file, and accept it as it is then."""
        self.deferring = False
        if self.is_behind:
            self._write([])
            self._save_cache()

    def secure(self) -> None:
        """After a scan, sync what a killed process may not have, and bring the backup and the cache up to date."""
        if self._cached or self._appends:
            return
        if self.file.exists:
            disk.sync_file(self.file.path)
            disk.sync_folder(self._directory.path)
            disk.sync_folder(os.path.dirname(self._directory.path))
        self._backup.append(self._not_backed_up)
        self._not_backed_up = []
        if self.intact:
            self._save_cache()

    def _write(self, encoded: list[bytes]) -> None:
        encoded = [*map(jsonl.encode, self.pending), *encoded]
        if encoded:
            self.file.append(b"".join(encoded))
        self._last_line = _checksum(encoded[-1]) if encoded else None
        self.pending, self._cut, self.deferring = [], False, False

    def _stamps(self) -> list[int]:
        return [*self.file.stamp, *self._backup.stamp]

    def _save_cache(self) -> None:
        state = {"stamps": self._stamps(), "memory": vars(self.state), "pending": self.pending}
        content = cache.with_checksum(state | {"created": self.created, "last line": self._last_line, "cut": self._cut})
        with suppress(FileNotFoundError):  # `git clean -x` has removed local/, and the entry is recorded all the same
            disk.replace(self._directory.local("memory.json"), [content], durable=False)
        self._cached, self._appends, self._cache_size = True, 0, len(content)

    def _scan(self) -> None:
        present: dict[Hashable, Entry | None] = {}  # with the entry itself if it is a statement
        known_start, known_line, last_line, replanned = self.created, self._last_line, None, ""
        self._cut = known_line is not None
        for number, raw in enumerate(self.file.lines(), 1):
            found = jsonl.decode(raw) or {}
            if not raw.strip():
                continue
            self._require_known(found.get("format"))
            event = found.get("event")
            # An entry that was written back is there twice once the stash or branch that had it returns.
            if not ("uid" in found and identity(found) in present):
                try:
                    self.state.apply(found)
                except (ValueError, TypeError, AttributeError):
                    self.bad_lines.append(jsonl.unreadable(number, raw))
                    continue
            if (last_line := _checksum(raw)) == known_line:
                self._cut = False
            if event in STATEMENTS + OBSERVATIONS:
                present[identity(found)] = found if event in STATEMENTS else None
            elif event == "start":
                self.created = str(found.get("at"))
            elif event == "replan":
                replanned = str(found.get("at"))
        if "goal" not in self.state.head:
            self.state.head = {}
        same_task = known_start in ("", self.created)
        if not (self._cut and same_task):
            self._cut, self._last_line = False, last_line
        self._compare_with_backup(present, replanned)
        if same_task:
            self._compare_with_progress()

    def _compare_with_backup(self, present: dict[Hashable, Entry | None], replanned: str) -> None:
        self._backup = Backup(self._directory, self.created)
        saved = {identity(one): one for one in self._backup.entries()}
        self._not_backed_up = [one for key, one in present.items() if one and key not in saved]
        # A lost entry has no say about a rule or decision that a later entry, which is still there, speaks of.
        settled = {one["id"] for one in self._not_backed_up if one["event"] != "note"}
        missing = []
        for key, one in reversed(saved.items()):
            if key in present:
                settled.add(str(one.get("id")))
            elif "id" not in one or str(one["id"]) not in settled:
                missing.append(one)
        for one in reversed(missing):
            # A replan may have put that rule back. In doubt, a rule stays in force.
            if not (one["event"] == "retire" and str(one.get("at")) < replanned):
                self._add_pending(one)

    def _compare_with_progress(self) -> None:
        """Take back the rules that only progress.json has, as when local/ is gone too."""
        for id, fields in progress.rules(self._directory.file("progress.json")).items():
            if id not in self.state.added and id not in self.state.retired:
                self._not_backed_up.append(rule := entry("rule", id=id, **fields))
                self._add_pending(rule)

    def _add_pending(self, one: Entry) -> None:
        with suppress(ValueError, TypeError, InputError):  # local/ may have come with a clone
            jsonl.encode(one)
            self.state.apply(one)
            self.pending.append(one)

    def _require_known(self, version: Any) -> None:
        if isinstance(version, int) and version > FORMAT:
            raise InputError(
                f"Task {self._directory.name} is stored in format {version}, and this waypost reads up to format"
                f" {FORMAT}. Nothing was changed. Upgrade waypost."
            )


def _checksum(raw: bytes) -> int:
    return crc32(raw.strip(b"\xef\xbb\xbf \t\r\n"))


def _head_of(saved: dict[str, Any]) -> Entry:
    """The task's statement in a cache, checked as a journal's would be, because local/ may have come with a clone."""
    match saved:
        case {"memory": {"head": dict(head), "removed": removed}} if states_a_task(head | {"removed": removed}):
            return head | {"removed": removed}
    return {}
