"""The loop that all readers of JSON Lines share."""

import json
from collections.abc import Iterable, Iterator

from waypost.conversation.events import Event
from waypost.shapes import Json, Recent, obj, parsed, string


class Reader:
    """Turns one host's records into events. `position` and `at` are those of the record in hand."""

    opening = '{"type":'  # how the host starts a record that matters

    def __init__(self) -> None:
        self.position = 0
        self.at = ""
        self.jobs: Recent[str] = Recent()  # a background job's handle, and the id of the call that started it
        self._place = ("", "")

    def is_noise(self, line: str) -> bool:
        """Whether the line's start shows it to be bookkeeping, which is most of the bytes and not worth parsing."""
        return False

    def record(self, record: Json) -> Iterable[Event]:
        raise NotImplementedError

    def finish(self) -> Iterable[Event]:
        return ()

    def events(self, lines: Iterable[str]) -> Iterator[Event]:
        decode, is_noise, read = json.JSONDecoder().raw_decode, self.is_noise, self.record
        for self.position, line in enumerate(lines, 1):
            noise = is_noise(line)
            # Damage can run a record that matters into one that does not.
            if noise and line.endswith("}\n") and "\0" not in line and line.find(self.opening, 1) < 0:
                continue
            try:
                record, end = decode(line)
            except (ValueError, RecursionError):
                record, end = None, 0
            if record is None or len(line) - end > 1:
                yield from self._recover(line)
            elif isinstance(record, dict) and not noise:
                at = record.get("timestamp")
                self.at = at if isinstance(at, str) else ""
                yield from read(record)
        yield from self.finish()

    def _recover(self, line: str) -> Iterator[Event]:
        line = line.strip().lstrip("\ufeff")
        record = parsed(line)
        if line and record is None:
            yield Event("unreadable", self.position)
            record = self._after_torn_record(line)
        if isinstance(record, dict):
            self.at = string(record.get("timestamp"))
            yield from self.record(record)

    def _after_torn_record(self, line: str) -> Json | None:
        """Find the record that a host appended to a torn one when it resumed after a crash."""
        start = len(line)
        for _ in range(8):
            start = line.rfind(self.opening, 1, start)
            if start < 0:
                break
            if (record := obj(parsed(line[start:]))).keys() & {"timestamp", "role"}:
                return record
        return None

    def end(self, how: str = "") -> Event:
        """The end of a turn, which finished unless `how` says otherwise."""
        return Event("end", self.position, how, self.at, ok=not how)

    def job_started(self, handle: str, call_id: str, text: str) -> Event:
        self.jobs.put(handle, call_id)
        return Event("result", self.position, text, self.at, call_id, running=True)

    def job_ended(self, handle: str, text: str, ok: bool | None) -> Iterator[Event]:
        """The second result of the call that started the job, if one did."""
        if handle in self.jobs:
            yield Event("result", self.position, text, self.at, self.jobs.pop(handle), ok=ok)

    def place(self, folder: object, branch: object) -> Iterator[Event]:
        folder = folder if isinstance(folder, str) and folder else self._place[0]
        branch = branch if isinstance(branch, str) else self._place[1]
        if (folder, branch) != self._place:
            self._place = (folder, branch)
            yield Event("place", self.position, folder, self.at, name=branch)


def without(events: Iterable[Event], spans: list[range]) -> Iterator[Event]:
    """Leave out the lines that the user took back. What happened to the conversation itself still happened."""
    ahead = sorted(spans, key=lambda span: span.start, reverse=True)
    for event in events:
        while ahead and ahead[-1].stop <= event.position:
            ahead.pop()
        if not ahead or event.position not in ahead[-1] or event.kind in ("place", "compaction", "unreadable"):
            yield event
