"""JSON lines: how values become them and come back, and what can be wrong with one."""

import json
import time
from functools import lru_cache
from typing import Any, NamedTuple

from waypost.errors import InputError
from waypost.model import FindingKind
from waypost.text import sha256

MAX_DEPTH = 100


def _of_model(value: Any) -> Any:
    """Give a Pydantic model as JSON values."""
    if not hasattr(value, "model_dump"):
        raise TypeError(f"Object of type {type(value).__name__} is not JSON serializable")
    from waypost.system import models

    return models.dump(value)


_encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=_of_model).encode
_decode = json.JSONDecoder().raw_decode


class BadLine(NamedTuple):
    """A line that is to be moved aside."""

    kind: FindingKind
    number: int
    raw: bytes
    detail: str = ""


def encode(value: Any) -> bytes:
    """Make one line of JSON."""
    try:
        text = _encode(value)
        if not text.isascii():
            # Some readers split lines at these, so they are escaped although JSON allows them.
            text = text.replace("\u2028", "\\u2028").replace("\u2029", "\\u2029").replace("\x85", "\\u0085")
        line = text.encode()
    except UnicodeEncodeError:
        raise InputError("The text is not valid Unicode. Pass it as UTF-8.") from None
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(f"The value cannot be saved as JSON ({error}). Pass plain JSON values.") from None
    return line + b"\n"


def plain(value: Any) -> Any:
    """A copy of a value, as it would be read back."""
    return _decode(encode(value).decode())[0]


def decode(line: bytes) -> dict[str, Any] | None:
    """The object on a line, or None if the line holds anything else."""
    try:
        text = line.decode().strip("\ufeff \t\r\n")
        value, end = _decode(text)
    except (ValueError, RecursionError):
        return None
    return value if end == len(text) and type(value) is dict else None


def unreadable(number: int, raw: bytes) -> BadLine:
    return BadLine("corrupt-line" if raw.endswith(b"\n") else "torn-line", number, raw)


def require_shallow(value: Any) -> None:
    """Refuse a value that could be written now and overflow the stack of whoever reads it."""
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        nests = [v.values() if isinstance(v, dict) else v for v in level if isinstance(v, dict | list | tuple)]
        if not nests:
            return
        level = [inner for nest in nests for inner in nest]
    raise InputError(f"The output is nested more than {MAX_DEPTH} levels deep. Flatten it.")


def digest(data: bytes) -> str:
    return sha256(data)[:16]


def now() -> str:
    seconds, millis = divmod(time.time_ns() // 1_000_000, 1000)
    return f"{_second(seconds)}.{millis:03}Z"


@lru_cache(maxsize=1)
def _second(seconds: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(seconds))
