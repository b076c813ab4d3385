"""A transcript that is one JSON document, taken a message at a time, so that a cut one keeps all before the cut."""

import json
import re
from collections.abc import Iterator

from waypost.conversation.readers.source import DAMAGED
from waypost.shapes import Json, obj


def as_lines(array: str) -> Iterator[str]:
    """Turn a JSON array of records into JSON Lines."""
    for record in messages('{"messages":' + array)[1]:
        yield (DAMAGED if record is None else json.dumps(record, separators=(",", ":"))) + "\n"


def messages(text: str) -> tuple[Json, Iterator[Json | None]]:
    """The fields before the list of messages, and the messages. None stands for one that is damaged."""
    decode, gap = json.JSONDecoder(strict=False).raw_decode, re.compile(r"[\s,:]*")

    def after(index: int) -> int:
        return found.end() if (found := gap.match(text, index)) else index

    def items(index: int) -> Iterator[Json | None]:
        while not text.startswith("]", index := after(index)):
            try:
                message, end = decode(text, index)
            except (ValueError, RecursionError):
                yield None
                if (index := _next_message(text, index)) < 0:
                    return
            else:
                yield None if text.find(DAMAGED, index, end) >= 0 else obj(message)
                index = end

    header: Json = {}
    index = text.find("{") + 1
    try:
        while True:
            key, index = decode(text, after(index))
            if key in ("messages", "requests") and text.startswith("[", after(index)):
                return {**header, key: None}, items(after(index) + 1)
            header[str(key)], index = decode(text, after(index))
    except (ValueError, RecursionError):
        return header, iter(())


def _next_message(text: str, index: int) -> int:
    """In an indented document, the next message opens at the same depth as the damaged one at `index`."""
    indent = text[text.rfind("\n", 0, index) + 1 : index]
    return text.find(f"\n{indent}{{", index) if indent.isspace() else -1
