"""The small JSON files of local/. Each carries a checksum, so that a damaged one reads as an absent one."""

import json
from typing import Any
from zlib import crc32

from waypost.externalize import disk, lines


def sealed(value: dict[str, Any]) -> bytes:
    # ASCII, because a folder's name need not be valid Unicode.
    return _seal(json.dumps(value, separators=(",", ":")).encode())


def load(path: str) -> dict[str, Any]:
    """What was saved, or nothing."""
    saved = (disk.read(path) or b"").rstrip()
    text = saved[_PREFIX:-1]
    return (lines.decode(text) or {}) if saved == _seal(text) else {}


def _seal(text: bytes) -> bytes:
    return b'{"crc":"%08x","value":%b}' % (crc32(text), text)


_PREFIX = len('{"crc":"00000000","value":')
