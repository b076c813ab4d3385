"""The small JSON files of local/. Each carries a checksum, so that a damaged one reads as an absent one."""

import json
from typing import Any
from zlib import crc32

from waypost.system import disk, jsonl

_encode = json.JSONEncoder(separators=(",", ":")).encode  # ASCII, because a folder's name need not be valid Unicode


def sealed(value: dict[str, Any]) -> bytes:
    return seal(_encode(value).encode())


def load(path: str) -> dict[str, Any]:
    """What was saved, or nothing."""
    return unsealed(disk.read(path) or b"")


def unsealed(content: bytes) -> dict[str, Any]:
    saved = content.rstrip()
    text = saved[_PREFIX:-1]
    return (jsonl.decode(text) or {}) if saved == seal(text) else {}


def seal(text: bytes) -> bytes:
    return b'{"crc":"%08x","value":%b}' % (crc32(text), text)


_PREFIX = len('{"crc":"00000000","value":')
