"""Bytes in, a plan out."""

import json
import re

from waypost.errors import InputError
from waypost.importing.plans.json_plan import read_json
from waypost.importing.plans.limits import MAX_PLAN_BYTES
from waypost.importing.plans.markdown import read_markdown
from waypost.importing.plans.plan import Plan

# Markdown may open with a bracket too: a checkbox, a link, a template tag.
_JSON = re.compile(
    r"""\s*+(?://.*+\s*+)*+(?:\{\s*+(?:["'}/\w]|\Z)|\[\s*+(?:[{"]|\[\s*+[\[{"\]]|[-\d\s,.]*+\]?\s*+\Z))"""
)
_BINARY = re.compile(r"[\x00-\x06\x0e-\x19]")
_SURROGATE = re.compile(r"[\ud800-\udfff]")


def read_plan(data: bytes, *, name: str, section: str | None = None, encoding: str | None = None) -> Plan:
    """Read a Markdown or JSON plan, or raise `InputError`.

    `name` is used only in messages. `section` is the heading, or in JSON the key, that holds the steps.
    """
    try:
        text = _decode(data, encoding)
        bare = _unfenced(text)
        return read_json(bare, section) if _JSON.match(bare) else read_markdown(text, section)
    except InputError as error:
        raise InputError(f"Cannot read the plan {name}: {error}") from None


def _unfenced(text: str) -> str:
    """JSON pasted from a chat comes inside a code fence."""
    fenced = re.fullmatch(r"\s*+```(?:json)?(.*)```", text.rstrip(), re.S)
    return fenced[1] if fenced and "\n```" not in fenced[1] else text


def _decode(data: bytes, encoding: str | None) -> str:
    if len(data) > MAX_PLAN_BYTES:
        raise InputError(f"it is over the limit of {MAX_PLAN_BYTES:,} bytes. Split it, or import it with --records.")
    codec = encoding or json.detect_encoding(data)
    try:
        text = data.decode(codec)
    except UnicodeError:
        raise InputError(
            f"it is not {codec} text. Save it as UTF-8, or pass --encoding NAME (such as cp932, gbk or cp1252)."
        ) from None
    except (LookupError, ValueError):
        raise InputError(f"{codec!r} is not a text encoding. Pass --encoding NAME, such as utf-8 or cp932.") from None
    if _BINARY.search(text) or _SURROGATE.search(text):
        raise InputError("it holds binary data, not text. Save it as UTF-8 Markdown or JSON, or pass --encoding NAME.")
    return text.removeprefix("\ufeff")
