"""A transcript that is one JSON document, taken a message at a time, so that a cut one keeps all before the cut."""

import json
import re
from collections.abc import Iterator

from waypost.conversation.readers.detect import lines_format
from waypost.conversation.readers.shapes import Json, obj
from waypost.conversation.readers.source import DAMAGED, Source

_HEAD = 4_000_000


def document_format(source: Source) -> str:
    # A line may come first: a code fence, a comment, or what `opencode export` says as it starts.
    if not re.match(r"\s*(?:(?:```|//|# |Exporting session)[^{\n]*\s*)?\{", source.head(400)):
        return ""
    header, found = messages(source.head(_HEAD))
    fields = header.keys() | (next(found, None) or {}).keys()
    if "requests" in header and fields & {"responderUsername", "initialLocation", "sessionId", "message"}:
        return "vscode-copilot-json"
    if "messages" not in header:
        return ""
    if "info" in fields:
        return "opencode-export"
    return "gemini-cli-json" if "projectHash" in fields or fields >= {"type", "content"} else ""


def array_format(source: Source) -> str:
    """A host's JSON Lines that were saved again as one array, as by `jq -s`. The source is given back its lines."""
    if not re.match(r"\s*\[\s*\{", source.head(400)):
        return ""
    if found := lines_format(_as_lines(source.head(_HEAD))):
        source.replace(_as_lines(source.whole()))
    return found


def _as_lines(array: str) -> Iterator[str]:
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
