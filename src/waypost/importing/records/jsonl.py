"""JSONL: one JSON value on each line."""

import json
from typing import Any

from waypost.importing.records.source import Found, Source
from waypost.importing.records.values import Unfit, decode, syntax_problem


def read_jsonl(source: Source) -> Found:
    """The value on each line that is not blank."""
    for number, line in source.lines():
        if text := line.strip():
            try:
                yield number, _only_value(text)
            except Unfit as problem:
                raise source.error(number, str(problem)) from None


def _only_value(text: str) -> Any:
    try:
        value, end = decode(text)
        if end < len(text):
            raise json.JSONDecodeError("Extra text", text, end)
    except json.JSONDecodeError as error:
        raise Unfit(f"{syntax_problem(error)} Fix the line so that it holds one whole value.") from None
    return value
