"""The small JSON files of local/. Each carries a checksum, so that a damaged one reads as an absent one."""

import json
from typing import Any
from zlib import crc32

from waypost.system import disk, jsonl

_encode = json.JSONEncoder(separators=(",", ":")).encode  # ASCII, because a folder's name need not be valid Unicode
_PREFIX = len('{"crc":"00000000","value":')


def with_checksum(value: dict[str, Any]) -> bytes:
    return _wrapped(_encode(value).encode())


def verified(content: bytes) -> dict[str, Any]:
    """The value in this content, or nothing if its checksum is wrong."""
    saved = content.rstrip()
    text = saved[_PREFIX:-1]
    return (jsonl.decode(text) or {}) if saved == _wrapped(text) else {}


def load(path: str) -> dict[str, Any]:
    return verified(disk.read(path) or b"")


def _wrapped(text: bytes) -> bytes:
    return b'{"crc":"%08x","value":%b}' % (crc32(text), text)
