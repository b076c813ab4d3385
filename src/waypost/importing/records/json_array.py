"""Reads a JSON array, bare or wrapped in an object, one item at a time."""

import json
import re
from collections.abc import Iterator
from typing import Any

from waypost.errors import InputError
from waypost.importing.records.json_values import BadValue, decode, syntax_problem
from waypost.importing.records.record import MAX_RECORD, TOO_LONG
from waypost.importing.records.record_file import NumberedValues, RecordFile
from waypost.text import in_quotes

_TOKEN = re.compile(r"[^ \t\r\n]")
# A token that the buffer's end cuts in two fails, or parses as less, within this many characters of that end.
_MARGIN = 16
_UNWRAP = "Save only the array of records, or use --format jsonl if each line is one record."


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
            raise self.error(f"{syntax_problem(error)} Fix it, or export the file again.") from None
        self._advance(end)
        return line, value

    def _decode(self) -> tuple[Any, int]:
        while True:
            try:
                value, end = decode(self._text, self._at)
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
