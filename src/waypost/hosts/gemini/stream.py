"""What Gemini CLI prints with `-o stream-json`."""

from collections.abc import Iterator

from waypost.conversation.events import Event
from waypost.conversation.readers import tools
from waypost.conversation.readers.jsonl import Reader
from waypost.conversation.readers.shapes import Json, first, obj, string
from waypost.conversation.readers.source import Source
from waypost.conversation.readers.typed import typed


def events(source: Source) -> Iterator[Event]:
    return _Stream().events(source.lines())


class _Stream(Reader):
    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[Event] = []  # of the reply that is being streamed

    def record(self, record: Json) -> Iterator[Event]:
        kind, text, id = record.get("type"), string(record.get("content")), string(record.get("tool_id"))
        if kind == "message" and record.get("role") == "assistant":
            self.pieces.append(Event("reply", self.position, text, self.at))
            return
        yield from self.finish()
        error, ok = first(obj(record.get("error")), "message"), record.get("status") == "success"
        if kind == "message" and record.get("role") == "user" and (words := typed(text)):
            yield Event("prompt", self.position, words, self.at)
        elif kind == "tool_use":
            name, given = string(record.get("tool_name")), obj(record.get("parameters"))
            yield tools.call(self.position, self.at, id, name, given)
            if name in tools.TODO_TOOLS:
                yield from tools.todos(self.position, self.at, given)
        elif kind == "tool_result":
            # "success" says that the tool ran, whatever a command's exit code was.
            yield Event(
                "result", self.position, first(record, "output") or error, self.at, id, ok=None if ok else False
            )
        elif kind == "result":
            yield self.end("" if ok else f"failed: {error}")

    def finish(self) -> Iterator[Event]:
        pieces, self.pieces = self.pieces, []
        if text := "".join(piece.text for piece in pieces).strip():
            yield pieces[0]._replace(text=text)
