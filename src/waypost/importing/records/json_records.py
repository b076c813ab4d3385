"""Reads JSONL and JSON arrays, one value at a time. A value is stored exactly as it was given, or refused."""

import json
import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from decimal import Decimal, InvalidOperation
from typing import Any, NoReturn

from waypost.errors import InputError
from waypost.importing.records.record import MAX_RECORD, TOO_DEEP, TOO_LONG
from waypost.importing.records.record_file import NumberedValues, RecordFile
from waypost.system.jsonl import MAX_DEPTH
from waypost.text import in_quotes

_SURROGATE = re.compile("[\ud800-\udfff]")
_ESCAPED_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_TOO_MANY_DIGITS = "a whole number has too many digits. Write it as a string."

_TOKEN = re.compile(r"[^ \t\r\n]")
# A token that the buffer's end cuts in two fails, or parses as less, within this many characters of that end.
_MARGIN = 16
_UNWRAP = "Save only the array of records, or use --format jsonl if each line is one record."


def read_jsonl(source: RecordFile) -> NumberedValues:
    """Read the value on each line that is not blank."""
    for number, line in source.lines():
        if not (text := line.strip()):
            continue
        try:
            value, end = _parse_value(text)
            if end < len(text):
                raise json.JSONDecodeError("Extra text", text, end)
        except json.JSONDecodeError as error:
            advice = f"{_syntax_problem(error)} Fix the line so that it holds one whole value."
            raise source.error(number, advice) from None
        except BadValue as problem:
            raise source.error(number, str(problem)) from None
        yield number, value


class BadValue(Exception):
    """A value that cannot be a record. The caller adds where it stands."""


def _parse_value(text: str, start: int = 0) -> tuple[Any, int]:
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


def _syntax_problem(error: json.JSONDecodeError) -> str:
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


class JsonArray:
    """The items of a file's one array. `reading` says where the array was, once it is reached."""

    def __init__(self, source: RecordFile) -> None:
        self.reading = "a JSON array"
        self._source = source
        self._scanner = _Scanner(source)

    def __iter__(self) -> NumberedValues:
        scanner = self._scanner
        if scanner.peek() == "{":
            yield from self._wrapped()
        elif scanner.peek() == "[":
            yield from self._items()
        elif scanner.peek():
            raise scanner.error("this is not a JSON array. Put the records in [ ], or choose another --format.")
        if scanner.peek():
            raise scanner.error("more text follows the JSON. Remove it, or use --format jsonl for one record a line.")

    def _items(self) -> NumberedValues:
        for _ in self._scanner.members("]"):
            yield self._scanner.value()

    def _wrapped(self) -> NumberedValues:
        scanner = self._scanner
        array, has_others, all_objects = None, False, True
        for _ in scanner.members("}"):
            key = scanner.key()
            if scanner.peek() != "[":
                scanner.value()
                has_others = True
                continue
            if array is not None:
                raise scanner.error(f"both {in_quotes(array)} and {in_quotes(key)} are arrays. {_UNWRAP}")
            array = key
            for line, item in self._items():
                all_objects = all_objects and isinstance(item, dict)
                yield line, item
        # {"name": "Ada", "tags": ["a", "b"]} is one record, not two.
        if array is None or (has_others and not all_objects):
            raise InputError(f"{self._source.name} holds a JSON object, not an array of records. {_UNWRAP}")
        self.reading = f"the JSON array under {in_quotes(array)}" + (", other keys left out" if has_others else "")


class _Scanner:
    """A window on the text that holds little more than the value being parsed."""

    def __init__(self, source: RecordFile) -> None:
        self._source = source
        self._chunks = source.chunks()
        self._text = ""
        self._at = 0
        self._line = 1

    def error(self, problem: str) -> InputError:
        return self._source.error(self._line, problem)

    def peek(self) -> str:
        """The next character that is not white space; empty at the end of the file."""
        while not (found := _TOKEN.search(self._text, self._at)):
            self._advance(len(self._text))
            if not self._extend():
                return ""
        self._advance(found.start())
        return found[0]

    def members(self, closer: str) -> Iterator[None]:
        """Step through the array or object that opens here, stopping before each member for the caller to read it."""
        self._at += 1
        if self.peek() == closer:
            self._at += 1
            return
        yield
        while self._take(",", closer) == ",":
            yield

    def key(self) -> str:
        _, key = self.value()
        if not isinstance(key, str):
            raise self.error("not valid JSON (a key is not a string). Put the key in double quotes.")
        self._take(":")
        return key

    def value(self) -> tuple[int, Any]:
        self.peek()
        line = self._line
        try:
            value, end = self._decode()
        except BadValue as problem:
            raise self.error(str(problem)) from None
        except json.JSONDecodeError as error:
            self._advance(error.pos)
            raise self.error(f"{_syntax_problem(error)} Fix it, or export the file again.") from None
        self._advance(end)
        return line, value

    def _decode(self) -> tuple[Any, int]:
        while True:
            try:
                value, end = _parse_value(self._text, self._at)
            except json.JSONDecodeError as error:
                cut_short = error.msg.startswith("Unterminated") or error.pos + _MARGIN > len(self._text)
                if not (cut_short and self._extend()):
                    raise
            except BadValue:
                # The first digits of a long number may be inexact where the whole is not.
                if not (self._text[-1].isdigit() or self._text[-1] in "eE+-") or not self._extend():
                    raise
            else:
                if end + _MARGIN <= len(self._text) or not self._extend():
                    return value, end

    def _take(self, *expected: str) -> str:
        found = self.peek()
        if found not in expected:
            instead = in_quotes(found) if found else "the end of the file"
            wanted = " or ".join(map(in_quotes, expected))
            raise self.error(f"not valid JSON (expected {wanted}, found {instead}). Fix it, or export the file again.")
        self._at += 1
        return found

    def _advance(self, to: int) -> None:
        self._line += self._text.count("\n", self._at, to)
        self._at = to

    def _extend(self) -> bool:
        """Doubles the unread text, so that a long value is parsed only a few times. False at the end of the file."""
        unread = len(self._text) - self._at
        if unread > MAX_RECORD + _MARGIN:
            raise self.error(TOO_LONG)
        pieces, size = [self._text[self._at :]], unread
        for chunk in self._chunks:
            pieces.append(chunk)
            size += len(chunk)
            if size >= 2 * unread or size > MAX_RECORD + _MARGIN:
                break
        if size > unread:
            self._text, self._at = "".join(pieces), 0
        return size > unread
