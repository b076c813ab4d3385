"""Reads JSONL and single JSON values. A value is stored exactly as it was given, or refused."""

import json
import math
import re
from collections import Counter
from collections.abc import Mapping
from decimal import Decimal, InvalidOperation
from typing import Any, NoReturn

from waypost.importing.records.record import MAX_DEPTH, MAX_RECORD, TOO_DEEP, TOO_LONG
from waypost.importing.records.record_file import NumberedValues, RecordFile
from waypost.text import in_quotes

_SURROGATE = re.compile("[\ud800-\udfff]")
_ESCAPED_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_TOO_MANY_DIGITS = "a whole number has too many digits. Write it as a string."


def read_jsonl(source: RecordFile) -> NumberedValues:
    """The value on each line that is not blank."""
    for number, line in source.lines():
        if text := line.strip():
            try:
                yield number, _only_value(text)
            except BadValue as problem:
                raise source.error(number, str(problem)) from None


def _only_value(text: str) -> Any:
    try:
        value, end = decode(text)
        if end < len(text):
            raise json.JSONDecodeError("Extra text", text, end)
    except json.JSONDecodeError as error:
        raise BadValue(f"{syntax_problem(error)} Fix the line so that it holds one whole value.") from None
    return value


class BadValue(Exception):
    """A value that cannot be a record. The caller adds where it stands."""


def decode(text: str, start: int = 0) -> tuple[Any, int]:
    """The value at `start`, and where it ends. Raises `JSONDecodeError` or `BadValue`."""
    try:
        value, end = _DECODER.raw_decode(text, start)
    except RecursionError:
        raise BadValue(TOO_DEEP) from None
    except json.JSONDecodeError:
        raise
    except ValueError:
        raise BadValue(_TOO_MANY_DIGITS) from None
    if end - start > MAX_RECORD:
        raise BadValue(TOO_LONG)
    # Walking a value costs more than parsing it, so the text says first whether a walk could find anything.
    brackets = text.count("[", start, end) + text.count("{", start, end)
    if brackets > MAX_DEPTH or _ESCAPED_SURROGATE.search(text, start, end):
        _copy(value, MAX_DEPTH)
    return value, end


def as_json(value: Any) -> Any:
    """A copy of a Python value, made only of JSON's types. Raises `BadValue`."""
    copy = _copy(value, MAX_DEPTH)
    try:
        size = len(_ENCODER.encode(copy))
    except ValueError:
        raise BadValue(_TOO_MANY_DIGITS) from None
    if size > MAX_RECORD:
        raise BadValue(TOO_LONG)
    return copy


def syntax_problem(error: json.JSONDecodeError) -> str:
    """The parser's complaint, and the text that it stopped at."""
    rest = error.doc[error.pos : error.pos + 30].partition("\n")[0].rstrip()
    return f"not valid JSON ({error.msg.removesuffix(' at').lower()} at {in_quotes(rest) if rest else 'the end'})."


def _copy(value: Any, levels: int) -> Any:
    if isinstance(value, str):
        return _whole_text(value)
    if isinstance(value, float) and not math.isfinite(value):
        _refuse_constant(json.dumps(value))
    if value is None or isinstance(value, int | float):
        return value
    if not isinstance(value, list | tuple | Mapping):
        raise BadValue(
            f"a value of type {type(value).__name__} is not JSON. Convert it to a str, number, list or dict."
        )
    if not levels:
        raise BadValue(TOO_DEEP)
    if isinstance(value, Mapping):
        return {_key(key): _copy(item, levels - 1) for key, item in value.items()}
    return [_copy(item, levels - 1) for item in value]


def _key(key: object) -> str:
    if not isinstance(key, str):
        raise BadValue(f"a key of type {type(key).__name__} is not JSON. Convert it to a str.")
    return _whole_text(key)


def _whole_text(text: str) -> str:
    if not text.isascii() and (found := _SURROGATE.search(text)):
        raise BadValue(f"{in_quotes(found[0])} is a lone surrogate, half of a character. Complete it or remove it.")
    return text


def _refuse_constant(name: str) -> NoReturn:
    raise BadValue(f"{name} is not a JSON number. Use null or a string.")


def _exact_float(text: str) -> float:
    number = float(text)
    if repr(number) != text and not _keeps_digits(number, text):
        raise BadValue(f"the number {in_quotes(text)} would be changed to {number!r}. Put it in quotes to keep it.")
    return number


def _keeps_digits(number: float, text: str) -> bool:
    try:
        typed = Decimal(text)
    except InvalidOperation:
        return False
    # Some programs print more digits than a float needs: 0.10000000000000001 is their 0.1.
    places = min(len(typed.as_tuple().digits), 800) - 1
    return typed == Decimal(repr(number)) or typed == Decimal(f"{number:.{places}e}")


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    value = dict(pairs)
    if len(value) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise BadValue(f"the key {in_quotes(key)} appears twice in one object. Remove or rename one.")
    return value


_DECODER = json.JSONDecoder(parse_float=_exact_float, parse_constant=_refuse_constant, object_pairs_hook=_unique_keys)
_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))
