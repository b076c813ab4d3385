"""units.jsonl: a phase's units, one a line, in order."""

import json
import re
import sys
from array import array
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, takewhile
from operator import attrgetter
from typing import Any, NamedTuple

from waypost.externalize.version import FileVersion
from waypost.model import Unit
from waypost.system import disk, jsonl

_STORED = ("title", "data", "text", "label", "group", "line", "box", "parallel", "writes", "verify", "added")
_of_a_step = attrgetter(*(name for name in _STORED if name != "data"))
_TYPES = {"data": object, "line": int, "parallel": bool, "added": bool, "writes": list}
_BOM = b"\xef\xbb\xbf"
_HEAD = r'(?m)^\{"id":"([^"\\]*(?:\\.[^"\\]*)*)","digest":"(\w+)"'
_ADDED = rb'(?m)^\{"id":"[^"\\]*(?:\\.[^"\\]*)*","digest":"([0-9a-f]{16})","added":true(?:,"data":(.*))?\}$'
_TITLE_CHARS = 80
_with_sorted_keys = json.JSONEncoder(sort_keys=True).encode
_as_text = json.JSONEncoder(ensure_ascii=False).encode


class Table(NamedTuple):
    """Where each unit's line starts, with its id and digest, read without parsing the rest."""

    offsets: Sequence[int]  # not "array[int]": a quoted type here loads Python's compiler, on every command
    ids: list[str]
    digests: list[str]


def encode(unit: Unit) -> bytes:
    line: dict[str, Any] = {"id": unit.id, "digest": unit.digest}
    if unit.added and not unit.title:
        line["added"] = True  # before a record's data, where a scan finds it without parsing
    if any(_of_a_step(unit)):
        line.update((name, value) for name in _STORED if (value := getattr(unit, name)))
    if unit.data is not None:
        line["data"] = unit.data
    return jsonl.encode(line)


def decode(raw: bytes, index: int, key_prefix: str, phase: str = "") -> Unit | None:
    """Read a unit from its line. `key_prefix` makes its key unique among tasks and phases."""
    stored = jsonl.decode(raw)
    if not stored or not isinstance(stored.get("id"), str) or "digest" not in stored:
        return None
    id, digest = stored["id"], stored["digest"]
    key = f"{key_prefix}:{id}:{digest}"
    if len(stored) == 3 and "data" in stored:  # a record, of which there may be a million
        return Unit(id, title_of(stored["data"]), stored["data"], "", key, index, digest, phase=phase)
    fields = {name: value for name, value in stored.items() if name in _STORED}
    for name, value in fields.items():
        if not isinstance(value, _TYPES.get(name, str)):
            return None
    if "writes" in fields:
        fields["writes"] = tuple(fields["writes"])
    if not fields.get("title"):
        fields["title"] = title_of(fields.get("data"))
    return Unit(id, index=index, digest=digest, key=key, phase=phase, **fields)


def fingerprint(record: Unit) -> int:
    """A number, never 0, that records with equal data share, whatever the order of their keys."""
    return int(jsonl.digest(_with_sorted_keys(jsonl.plain(record.data)).encode()), 16) or 1


class Digest:
    """The digest that a file of these units has, or would have."""

    def __init__(self, units: Iterable[Unit] = ()) -> None:
        self._hashed = _sha256()
        for unit in units:
            self.add(unit)

    def add(self, unit: Unit) -> bytes:
        self._hashed.update(line := encode(unit))
        return line

    @property
    def text(self) -> str:
        return str(self._hashed.hexdigest()[:16])


def write(path: str, units: Iterable[Unit]) -> str:
    """Write a file of units, and return its digest."""
    digest = Digest()
    disk.write(path, map(digest.add, units))
    return digest.text


def read_all(file: FileVersion, key_prefix: str, phase: str = "") -> Iterator[Unit]:
    """Every unit that can still be read."""
    rows = enumerate(filter(bytes.strip, file.lines()))
    return filter(None, (decode(raw, index, key_prefix, phase) for index, raw in rows))


class Reader:
    """Yields the file as tables of a few thousand units. Afterwards `digest` is the file's, less appended records."""

    def __init__(self, file: FileVersion, appended: Sequence[int] = ()) -> None:
        """`appended` is how many units the digest covers and how many there must be, if records have been added."""
        self.file, self.digest = file, ""
        self._covered, self._least = appended or (sys.maxsize, 0)

    def __iter__(self) -> Iterator[Table]:
        if not self.file.exists:
            return
        hashed, offset, seen, is_torn = _sha256(), 0, 0, False
        with self.file.open() as file:
            while not is_torn and (rows := file.readlines(1 << 20)):
                offsets = array("Q", accumulate(map(len, rows), initial=offset))
                offset = offsets.pop()
                block, heads = _heads(rows)
                covered = max(self._covered - seen, 0)
                if len(heads) != len(rows) or not block.endswith(b"\n") or covered < len(rows):
                    # An editor's BOM, blank lines or dropped final newline change no unit.
                    offsets = array("Q", (at for at, row in zip(offsets, rows, strict=True) if row.strip()))
                    rows = [row.removeprefix(_BOM).strip() + b"\n" for row in rows if row.strip()]
                    whole = covered + sum(1 for _ in takewhile(_is_appended, rows[covered:]))
                    is_torn, rows, offsets = whole < len(rows), rows[:whole], offsets[:whole]
                    block, heads = _heads(rows)
                if len(heads) != len(offsets):
                    return
                hashed.update(block if covered >= len(rows) else b"".join(rows[:covered]))
                seen += len(rows)
                ids = [_unescaped(id) if "\\" in id else id for id, _ in heads]
                yield Table(offsets, ids, [digest for _, digest in heads])
        if seen >= self._least:
            self.digest = hashed.hexdigest()[:16]


def _is_appended(row: bytes) -> bool:
    """Whether a line is a whole added record. The file's digest does not cover it, so its own has to fit."""
    found = re.match(_ADDED, row)
    return bool(found and found[1].decode() == jsonl.digest((found[2] or b"null") + b"\n"))


def _sha256() -> Any:
    """Start a hash with OpenSSL, which is worth its import for a whole file."""
    from hashlib import sha256

    return sha256()


def _heads(rows: list[bytes]) -> tuple[bytes, list[tuple[str, str]]]:
    block = b"".join(rows).replace(b"\r\n", b"\n")
    return block, re.findall(_HEAD, block.decode(errors="replace"))


def _unescaped(id: str) -> str:
    return str((jsonl.decode(f'{{"id":"{id}"}}'.encode()) or {}).get("id"))


def title_of(data: Any) -> str:
    """Make a record's title, which is not stored: it is the start of its values."""
    values = data.values() if isinstance(data, dict) else [data]
    parts = [value if isinstance(value, str) else _as_text(value) for value in values]
    title = " ".join(", ".join([part[: _TITLE_CHARS + 1] for part in parts if part])[: 2 * _TITLE_CHARS].split())
    return title if len(title) <= _TITLE_CHARS else title[: _TITLE_CHARS - 1] + "…"
