"""progress.json: a second record of the cursor, to check the output against. Anything odd in it means "lost"."""

from typing import NamedTuple

from waypost.denials.patterns import Patterns
from waypost.externalize.journal_state import JournalState
from waypost.externalize.outputs import MAX_REV
from waypost.model import statement_id
from waypost.shapes import at
from waypost.system import disk, jsonl


class Progress(NamedTuple):
    phase: str
    cursor: int
    last: tuple[str, str, int] | None = None  # phase, id and rev of the newest output line


def parse(content: bytes) -> Progress | None:
    match jsonl.decode(content):
        case {"phase": str(phase), "cursor": int(cursor), "last": [str(where), str(id), int(rev)]} if rev < MAX_REV - 2:
            return Progress(phase, cursor, (where, id, rev))
        case {"phase": str(phase), "cursor": int(cursor)}:
            return Progress(phase, cursor)
    return None


def rules(path: str) -> dict[str, dict[str, object]]:
    """The text and patterns of each rule given by command that was in force when it was written."""
    match jsonl.decode(disk.read(path) or b""):
        case {"rules": dict(saved)} as stated:
            return {
                id: {"text": text, **Patterns.of(at(stated, "patterns", id)).stored()}
                for id, text in saved.items()
                if isinstance(text, str) and id == statement_id("rule", text)
            }
    return {}


def save(path: str, progress: Progress, journal: JournalState) -> bytes:
    """Write the file, and return what it holds now."""
    stated = {"phase": progress.phase, "cursor": progress.cursor, "last": progress.last}
    copies = {"rules": journal.given, "patterns": journal.added_patterns}
    return disk.overwrite(path, jsonl.encode(stated | {key: one for key, one in copies.items() if one})[:-1])
