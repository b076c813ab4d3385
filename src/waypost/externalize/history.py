"""A task's past as one sequence of events: journal entries and output lines, merged by time.

The files only grow or are replaced whole, so they are read without the lock, and a pager never holds up an agent.
"""

import heapq
import json
import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple, cast

from waypost.externalize import outputs
from waypost.externalize.journal_state import Entry
from waypost.externalize.state import TaskState
from waypost.model import STATUSES, Event, Outcome
from waypost.system import jsonl

_ENTRIES = ("start", "note", "decision", "rule", "retire", "refusal", "finding", "resume", "readback", "early", "pick")
_OF_UNITS = ("replan", "append", "phase", "stale")
KINDS = (*_ENTRIES, *_OF_UNITS, "failure", "repair", "shelve", "reworded", "output", *STATUSES)
_BLOCK = 1 << 16


class File(NamedTuple):
    path: str
    phase: str = ""  # empty for the journal
    pending: Sequence[Entry] = ()  # entries that are on their way to the journal


def files(state: TaskState) -> list[File]:
    journal = File(state.journal.file.path, "", tuple(state.journal.pending))
    return [journal, *(File(log.output_file.path, log.name) for log in state.logs)]


def everything(sources: list[File], kinds: Collection[str] = ()) -> Iterator[Event]:
    return heapq.merge(*(_of_kinds(file, _forwards, kinds) for file in sources), key=_time)


def latest(sources: list[File], most: int, kinds: Collection[str] = ()) -> list[Event]:
    """The last events, oldest first. Only the ends of the files are read."""
    ends = (list(islice(_of_kinds(file, _backwards, kinds), most))[::-1] for file in sources)
    return list(heapq.merge(*ends, key=_time))[-most:]


def of_unit(sources: list[File], phase: str, id: str) -> list[Event]:
    spellings = [json.dumps(id, ensure_ascii=False).encode(), jsonl.encode(id)[:-1], json.dumps(id).encode()]
    found = (_events(file, _holding(_forwards(file), spellings)) for file in sources)
    return [event for event in heapq.merge(*found, key=_time) if (event.get("phase"), event.get("unit")) == (phase, id)]


def outcomes(file: File) -> Iterator[Outcome]:
    return filter(None, map(outputs.parse, _forwards(file)))


def _of_kinds(file: File, read: Callable[[File], Iterator[bytes]], kinds: Collection[str]) -> Iterator[Event]:
    if not kinds or (file.phase and "output" in kinds):
        return _events(file, read(file))
    if file.phase and not set(kinds) & set(STATUSES):
        return iter(())
    likely = _holding(read(file), [f'"{kind}"'.encode() for kind in kinds])
    return (event for event in _events(file, likely) if (event["status"] if file.phase else event["event"]) in kinds)


def _holding(raws: Iterable[bytes], words: list[bytes]) -> Iterator[bytes]:
    """Keep the lines that have one of these words. Searching bytes is ten times as fast as parsing them."""
    return filter(re.compile(b"|".join(map(re.escape, dict.fromkeys(words)))).search, raws)


def _events(file: File, raws: Iterable[bytes]) -> Iterator[Event]:
    """Parse lines as events. Damaged ones are passed over: reporting them is the job of `check`."""
    seen = set()  # an entry that was written back may be in the journal twice
    for line in filter(None, map(jsonl.decode, raws)):
        if not file.phase and isinstance(line.get("event"), str):
            uid = str(line.pop("uid", ""))
            if uid not in seen and line["event"] != "undone":  # that only repeats an output line
                yield cast(Event, line)
            if uid:
                seen.add(uid)
        elif file.phase and isinstance(line.get("id"), str) and line.get("status") in STATUSES:
            yield cast(Event, line | {"event": "output", "phase": file.phase, "unit": line["id"]})


def _time(event: Event) -> str:
    # Steps that were ticked in the plan are stamped a moment before the start that imports them.
    return "" if event["event"] == "start" else str(event.get("at", ""))


def _forwards(source: File) -> Iterator[bytes]:
    with suppress(FileNotFoundError), open(source.path, "rb") as file:
        yield from file
    yield from map(jsonl.encode, source.pending)


def _backwards(source: File) -> Iterator[bytes]:
    yield from map(jsonl.encode, reversed(source.pending))
    with suppress(FileNotFoundError), open(source.path, "rb") as file:
        end, rest = file.seek(0, os.SEEK_END), b""
        while end:
            start = file.seek(max(0, end - max(_BLOCK, len(rest))))
            rest, *whole = (file.read(end - start) + rest).split(b"\n")
            yield from reversed(whole)
            end = start
        yield rest
