"""Open a transcript in any format. Hooks come through here, so a reader is imported only when its format is met."""

from collections.abc import Iterator
from importlib import import_module

from waypost.conversation.events import Event, Location
from waypost.conversation.readers.detect import lines_format
from waypost.conversation.readers.source import Source
from waypost.errors import InputError

# Each format's host, what its positions count, and its module.
_FORMATS = {
    "claude-code-jsonl": ("Claude Code", "line", "hosts.claude.transcript"),
    "codex-rollout": ("Codex", "line", "hosts.codex.transcript"),
    "copilot-cli-events": ("Copilot CLI", "line", "hosts.copilot.transcript"),
    "gemini-cli-jsonl": ("Gemini CLI", "line", "hosts.gemini.transcript"),
    "gemini-cli-json": ("Gemini CLI", "message", "hosts.gemini.document"),
    "gemini-cli-stream": ("Gemini CLI", "line", "hosts.gemini.stream"),
    "opencode-export": ("opencode", "message", "hosts.opencode.transcript"),
    "opencode-db": ("opencode", "message", "hosts.opencode.database"),
    "vscode-copilot-json": ("VS Code Copilot", "message", "hosts.vscode.transcript"),
    "vscode-copilot-jsonl": ("VS Code Copilot", "message", "hosts.vscode.log"),
    "vscode-copilot-copy-all": ("VS Code Copilot", "line", "conversation.readers.chat"),
    "claude-code-export": ("Claude Code", "line", "hosts.claude.export"),
    "chat-text": ("a pasted chat", "line", "conversation.readers.chat"),
    "plain-text": ("pasted text", "line", "conversation.readers.plain"),
}


class Transcript:
    """A conversation's events, streamed. It can be gone through once."""

    def __init__(self, format: str, events: Iterator[Event]) -> None:
        self.format = format
        self.host, self.position_noun, _ = _FORMATS[format]
        self._events = events

    def __iter__(self) -> Iterator[Event]:
        return self._events


def read(location: Location, *, encoding: str | None = None) -> Transcript:
    """Open the transcript at `location`, where the path "-" is standard input. Raises InputError if it is not one."""
    stream = _stream(location, encoding)
    # Started here, so that a bad file fails now, and so that the file is closed even if no event is ever asked for.
    return Transcript(next(stream).name, stream)


def _stream(location: Location, encoding: str | None) -> Iterator[Event]:
    """An event that only names the format, then the transcript's own."""
    source = None
    try:
        source = Source(location.path, encoding)
        format = _format(source)
        reader = import_module(f"waypost.{_FORMATS[format][2]}")
        events = reader.events(source, location.id) if format == "opencode-db" else reader.events(source)
        yield Event("unlabelled", 0, name=format)
        yield from events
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


def _format(source: Source) -> str:
    if source.start == b"SQLite format 3\0":
        return "opencode-db"
    if found := lines_format(source.lines()):
        return found
    from waypost.conversation.readers.document import array_format, document_format
    from waypost.conversation.readers.pasted import text_format

    return document_format(source) or array_format(source) or text_format(source)
