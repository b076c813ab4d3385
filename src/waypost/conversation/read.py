"""Opens a transcript in any format. Hooks come through here, so a reader is imported only when its format is met."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from importlib import import_module
from itertools import islice

from waypost.conversation.events import Event, Location
from waypost.conversation.readers.source import OutOfTimeError, Source
from waypost.errors import InputError
from waypost.hosts import registry
from waypost.hosts.registry import Format
from waypost.shapes import obj, parsed, string
from waypost.text import plain

_HEAD = _LAST_BYTES = 4_000_000
_CHAT = Format("chat-text", "waypost.conversation.readers.chat", marks_ends=False)
_PLAIN = Format("plain-text", "waypost.conversation.readers.pasted")
_HOST_TITLES = {format: host.title for host in map(registry.get, registry.NAMES) for format in host.formats}
_TITLES = _HOST_TITLES | {_CHAT: "a pasted chat", _PLAIN: "pasted text"}


class Transcript:
    """A conversation's events, streamed. It can be gone through once."""

    def __init__(self, name: str, events: Iterator[Event]) -> None:
        format = next(format for format in _TITLES if format.name == name)
        self.format, self.host = name, _TITLES[format]
        self.position_noun, self.marks_ends = format.position_noun, format.marks_ends
        self.is_pasted = bool(format.is_text) or format not in _HOST_TITLES
        self._format, self._events = format, events

    def __iter__(self) -> Iterator[Event]:
        return self._events

    def last_events(self, path: str) -> list[Event]:
        """Read only the last lines of its file, if that is JSON Lines."""
        if self._format.is_record and path != "-":
            with suppress(OSError, InputError), open(path, "rb") as file, closing(Source(path, None)) as end:
                file.seek(max(file.seek(0, os.SEEK_END) - _LAST_BYTES, 0))
                file.readline()  # a part of a line, or a header, which may point to a fork's long parent
                end.replace(line.decode(errors="replace") for line in file)
                return list(_events(self._format, end))
        return []


def read(location: Location, *, encoding: str | None = None, deadline: float | None = None) -> Transcript:
    """Open the transcript at `location`, where the path "-" is standard input. Raises InputError if it is not one."""
    stream = _stream(location, encoding, deadline)
    # Started here, so that a bad file fails now, and so that the file is closed even if no event is ever asked for.
    return Transcript(next(stream).name, stream)


def _stream(location: Location, encoding: str | None, deadline: float | None) -> Iterator[Event]:
    """An event that only names the format, then the transcript's own."""
    source = None
    try:
        source = Source(location.path, encoding, location.id)
        format = _detect(source)
        source.deadline = deadline
        try:
            events = _events(format, source)
        except OutOfTimeError:  # in a reader's first pass; the caller learns of it with the first event
            events = _out_of_time()
        yield Event("unlabelled", 0, name=format.name)
        for event in events:
            coloured = event.kind == "result" and "\x1b" in event.text
            yield event._replace(text=plain(event.text)) if coloured else event
    except OSError as error:
        raise InputError(
            f"Cannot read {location.path}: {error.strerror or error}. "
            "Give a transcript's file, or run `waypost rescue --list` to see this folder's."
        ) from None
    except UnicodeError:
        raise InputError(f"{location.path} cannot be read as {encoding or 'text'}. Try another --encoding.") from None
    finally:
        if source:
            source.close()


def _events(format: Format, source: Source) -> Iterable[Event]:
    events: Iterable[Event] = getattr(import_module(format.module), format.function)(source)
    return events


def _out_of_time() -> Iterator[Event]:
    yield from ()
    raise OutOfTimeError


def _detect(source: Source) -> Format:
    binary = next((one for one in _TITLES if one.signature and source.start.startswith(one.signature)), None)
    return binary or _lines_format(source.lines()) or _json_format(source) or _text_format(source)


def _lines_format(lines: Iterable[str]) -> Format | None:
    """Tell JSON Lines from their first records. A chat that quotes a few records is still a chat."""
    found, records, others = None, 0, 0
    for line in islice(filter(str.strip, lines), 2000):
        if line.lstrip().startswith('{"'):
            records += 1
            found = found or _record_format(line)
        else:
            others += 1
        if (found and (not others or records > 20)) or others > 20:
            break
    return found if records >= others else None


def _record_format(line: str) -> Format | None:
    record = obj(parsed(line))
    if "messages" in record or "requests" in record:  # a whole document on one line
        return None
    kind = string(record.get("type"))
    return next((format for format in _TITLES if format.is_record and format.is_record(kind, record)), None)


def _json_format(source: Source) -> Format | None:
    """Tell a JSON document, or JSON Lines that were saved as one array (`jq -s`), which gets its lines back."""
    from waypost.conversation.readers.document import as_lines, messages

    # A line may come first: a code fence, a comment, or what an export command says as it starts.
    if re.match(r"\s*(?:(?:```|//|# |Exporting session)[^{\n]*\s*)?\{", source.head(400)):
        header, items = messages(source.head(_HEAD))
        fields = header.keys() | (next(items, None) or {}).keys()
        keys = [key for key in ("requests", "messages") if key in header]
        return next((one for key in keys for one in _TITLES if one.is_document and one.is_document(key, fields)), None)
    if re.match(r"\s*\[\s*\{", source.head(400)) and (found := _lines_format(as_lines(source.head(_HEAD)))):
        source.replace(as_lines(source.whole()))
        return found
    return None


def _text_format(source: Source) -> Format:
    from waypost.conversation.readers import pasted, speakers

    text = pasted.checked_head(source)
    turns = speakers.turns(text.split("\n"))
    return next((one for one in _TITLES if one.is_text and one.is_text(text, turns)), _CHAT if turns else _PLAIN)
